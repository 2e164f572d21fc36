"""What Tutti established by itself: where work starts, and how it fared in the checks."""

from typing import Literal

from tutti.core.model import Model
from tutti.core.project import Project

CheckStatus = Literal["pass", "fail", "error"]
"""`error` means that the check could not run, which counts as failing."""


class Footing(Model):
    """What an Issue stands on, frozen when it is accepted."""

    base_commit: str | None = None
    """Absent in a workspace that is no Git repository."""
    base_label: str = ""
    base_branch: str | None = None
    result_branch: str | None = None
    project: Project = Project()


class CheckResult(Model):
    name: str
    command: str
    status: CheckStatus
    detail: str = ""
    duration_ms: int = 0
    job_id: str | None = None
    on_base: CheckStatus | None = None
    """How a check that did not pass fares on the base commit."""


class Verification(Model):
    """A Run's result merged with the head, or the head alone, and the checks on that commit."""

    head: str | None = None
    candidate: str | None = None
    conflict_paths: list[str] = []
    checks: list[CheckResult] = []
    worktree: str | None = None
    error: str | None = None
    """Why there is no candidate, if not for a conflict."""


def failing(checks: list[CheckResult] | None) -> list[CheckResult]:
    return [check for check in checks or [] if check.status != "pass"]
