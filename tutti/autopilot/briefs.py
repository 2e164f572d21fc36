"""What agents are told at each stage, and what Tutti itself writes on the forge."""

from functools import partial
from textwrap import shorten

from tutti.autopilot.model import Attempt
from tutti.autopilot.workspaces.shared import repository_at, snapshot_of
from tutti.checks.model import CheckResult
from tutti.forges import Finding, draft_template, draft_text
from tutti.lib.templates import render

LISTED_LENGTH = 500
PATCH_BYTES = 100_000
"""An agent reads the rest of a larger change from the files."""


def implementation(attempt: Attempt) -> str:
    assert attempt.setup
    return render(__package__, "implement.md", attempt=attempt, commands=attempt.setup.commands)


def repair(failed: list[CheckResult]) -> str:
    return render(__package__, "repair.md", failed=failed)


def findings(blocking: list[Finding]) -> str:
    return render(__package__, "findings.md", findings=blocking)


def listed(findings: list[Finding]) -> str:
    places = (":".join(str(part) for part in (f.path, f.line) if part) for f in findings)
    return "\n".join(
        f"- {place}{': ' * bool(place)}{shorten(each.body, LISTED_LENGTH, placeholder='…')}"
        for place, each in zip(places, findings, strict=True)
    )


def writing(attempt: Attempt) -> str:
    return _about_the_change("write.md", attempt)


def review(attempt: Attempt) -> str:
    return _about_the_change("review.md", attempt)


def description(attempt: Attempt) -> str:
    report = render(__package__, "description.md", attempt=attempt, checks=_checks(attempt))
    files = partial(repository_at(attempt.repository_folder).contents, snapshot_of(attempt).base)
    ticket, template = attempt.ticket, draft_template(files)
    return draft_text(report, goal=ticket.title, ticket_url=ticket.url, template=template)


def status_comment(attempt: Attempt) -> str:
    """Anyone may read it, so it holds nothing that a command or an agent printed."""
    stopped_at = attempt.steps[-1].name if attempt.steps else ""
    failed = [each.name for each in _checks(attempt) if each.status != "pass"]
    return render(__package__, "status.md", attempt=attempt, stopped_at=stopped_at, failed=failed)


def _about_the_change(template: str, attempt: Attempt) -> str:
    snapshot = snapshot_of(attempt)
    patch = repository_at(attempt.repository_folder).patch(
        snapshot.base, snapshot.tree, limit=PATCH_BYTES
    )
    return render(__package__, template, attempt=attempt, patch=patch, checks=_checks(attempt))


def _checks(attempt: Attempt) -> list[CheckResult]:
    rounds = [each for each in attempt.validations if each.subject == "change"]
    return rounds[-1].checks if rounds else []
