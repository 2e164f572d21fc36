"""How a check fared, and what that allows."""

from collections.abc import Sequence
from typing import Literal

from pydantic import computed_field

from tutti.lib.model import Model

CheckStatus = Literal["pass", "fail", "error"]
"""`error` means that the check could not run, which is no pass either."""

Flaw = Literal["fail", "error", "changed"]

LISTED = 8
_ON_BASE: dict[CheckStatus | None, str] = {
    None: "",
    "pass": "passes on the base",
    "fail": "fails on the base too",
    "error": "could not run on the base",
}


class Tally(Model):
    """The tests in a check's report."""

    passed: int
    failed: int
    failed_names: list[str]
    """Only the first ones, if they are very many."""

    def no_worse_than(self, other: "Tally") -> bool:
        """Fewer passes may mean that the run broke off before it met a new failure."""
        all_known = 0 < self.failed == len(self.failed_names) <= other.failed
        same = set(self.failed_names) <= set(other.failed_names)
        return all_known and same and self.passed >= other.passed


class FirstRun(Model):
    """A failure that a second run did not confirm."""

    doubt: str
    detail: str
    job_id: str | None


class CheckResult(Model):
    """How one check fared on one commit."""

    name: str
    command: str
    status: CheckStatus
    detail: str = ""
    """The failing tests, or the telling part of the output."""
    exit_code: int | None = None
    """Negative for a signal. Absent if the command did not start, or Tutti ended it."""
    duration_ms: int = 0
    job_id: str | None = None
    on_base: CheckStatus | None = None
    """How a check that did not pass fares on the base commit."""
    base_detail: str = ""
    """Its detail there, which tells an old failure from a new one beside it."""
    tests: Tally | None = None
    new_failures: list[str] = []
    """Tests that do not fail on a base on which others do."""
    only_old_failures: bool = False
    """Its report shows that no test fails that did not fail before this work."""
    passed_before: bool = False
    """It passed on the accepted work onto which this was merged."""
    first_run: FirstRun | None = None
    cached: bool = False
    in_place: bool = False
    changed_files: list[str] = []
    """Files that say what the check does, and that the work changed."""
    ignored_files: list[str] = []
    """For a check that did not pass: files that the agent wrote, and that no commit holds."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def remarks(self) -> list[str]:
        """A few words each, to stand beside the status."""
        said = [
            "the same tests fail on the base" if self.only_old_failures else _ON_BASE[self.on_base],
            "passed before this task" * (self.passed_before and self.on_base != "pass"),
            "on a second run" * bool(self.first_run),
            "cached" * self.cached,
            "in place" * self.in_place,
            "changed by this work" * bool(self.changed_files),
        ]
        return list(filter(None, said))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notes(self) -> list[str]:
        """Sentences, to stand under it."""
        lists = {
            "Failures that the base does not have": self.new_failures,
            "The work changed what this check does": self.changed_files,
            "Git ignores these files of the agent's, so the result lacks them": self.ignored_files,
        }
        doubted = [f"Its first run failed, but {self.first_run.doubt}."] if self.first_run else []
        return [*doubted, *(f"{lead}: {_some(names)}." for lead, names in lists.items() if names)]

    @property
    def is_red(self) -> bool:
        """It did not pass, and nothing shows that this work is innocent."""
        return self.status != "pass" and not self.only_old_failures

    def counterpart(self, others: Sequence["CheckResult"]) -> "CheckResult | None":
        same = (each for each in others if (each.name, each.command) == (self.name, self.command))
        return next(same, None)

    def no_worse_than(self, other: "CheckResult") -> bool:
        both_fail = self.status == other.status == "fail"
        return bool(
            both_fail and self.tests and other.tests and self.tests.no_worse_than(other.tests)
        )


def failing(checks: Sequence[CheckResult] | None) -> list[CheckResult]:
    return [check for check in checks or [] if check.status != "pass"]


def changed_files(checks: Sequence[CheckResult] | None) -> list[str]:
    return sorted({file for check in checks or [] for file in check.changed_files})


def needs_a_decision(checks: Sequence[CheckResult] | None) -> bool:
    """Whether work with this verdict may only be accepted or closed by someone who saw it."""
    return any(check.is_red or check.changed_files for check in checks or [])


def warning(checks: Sequence[CheckResult] | None) -> str:
    """All that keeps a verdict from being plainly green."""
    lists = {
        "Failing checks": [each.name for each in failing(checks) if each.status == "fail"],
        "Checks that could not run": [
            each.name for each in failing(checks) if each.status == "error"
        ],
        "The work changed what its checks do": changed_files(checks),
    }
    return " ".join(f"{lead}: {_some(names)}." for lead, names in lists.items() if names)


def worst_flaw(checks: Sequence[CheckResult] | None) -> Flaw | None:
    statuses = {check.status for check in checks or []}
    if "fail" in statuses:
        return "fail"
    return "error" if "error" in statuses else "changed" if changed_files(checks) else None


def _some(names: list[str]) -> str:
    return ", ".join(names[:LISTED]) + f" and {len(names) - LISTED} more" * (len(names) > LISTED)


def compare_with_accepted(checks: Sequence[CheckResult], accepted: Sequence[CheckResult]) -> None:
    """Note how those that did not pass fared before. Accepted work may have mended the base."""
    for check in checks:
        if check.status != "pass" and check.on_base and (before := check.counterpart(accepted)):
            check.passed_before = before.status == "pass"
            check.only_old_failures &= check.no_worse_than(before)
