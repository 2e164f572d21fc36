"""What several kinds of work have in common."""

from collections.abc import Iterator, Mapping, Sequence

from tutti.evidence.model import GraphOperation, Lane, StoredArtifact
from tutti.evidence.source import Control
from tutti.evidence.status import Health
from tutti.executions.waiting import Wait
from tutti.jobs.command import OUTPUT
from tutti.sessions.messages import CancelTurn, GoOn
from tutti.sessions.model import Spending, Turn
from tutti.worktrees.model import CheckResult, failing


def hindrance(waits: Sequence[Wait]) -> tuple[Health | None, str | None]:
    """Whether these waits hold the work up, and the one that matters most."""
    if on_user := [wait for wait in waits if wait.on == "user"]:
        return "needs_user", on_user[0].what
    if others := [wait for wait in waits if wait.on != "provider"]:
        return None, others[0].what
    return ("blocked", waits[0].what) if waits else (None, None)


def turn_controls(turn: Turn) -> Iterator[Control]:
    """For an open turn."""
    session = turn.agent_session_id
    if turn.phase != "settling":
        risk = "The agent stops at once, with everything that it started. Its edits stay."
        yield Control("cancel", "Cancel the turn", risk, session, CancelTurn(turn.turn_id))
    if turn.provider_wait:
        risk = "If the provider still refuses, the turn waits again."
        yield Control("retry", "Try again now", risk, session, GoOn())


def stage_chain(
    stages: Mapping[str, Lane], titles: Mapping[str, str], agent: str
) -> list[GraphOperation]:
    """Each stage follows the one before it, and the agent does the one named `work`."""
    return [
        GraphOperation(
            id=id,
            title=titles[id],
            status=lane,
            raw_status=lane,
            depends_on=list(stages)[index - 1 : index],
            agent=agent if id == "work" else "",
        )
        for index, (id, lane) in enumerate(stages.items())
    ]


def check_artifacts(checks: Sequence[CheckResult]) -> Iterator[StoredArtifact]:
    for check in checks:
        if check.job_id:
            yield StoredArtifact(
                artifact_id=f"check:{check.job_id}",
                kind="check",
                name=check.name,
                # A program that could not be started has printed nothing.
                display_path=None
                if check.status == "error"
                else f"{check.job_id}/artifacts/{OUTPUT}",
                outcome=check.status,
                media_type="text/plain",
                content_json=check.model_dump(exclude={"job_id"}),
            )


def failed_checks(checks: list[CheckResult] | None) -> str | None:
    names = ", ".join(check.name for check in failing(checks))
    return f"Checks that do not pass: {names}." if names else None


def short(commit: str | None) -> str | None:
    return commit and commit[:12]


def usage_text(usage: Spending | None) -> str | None:
    if not usage:
        return None
    cost = "" if usage.cost_usd is None else f", ${usage.cost_usd:.2f}"
    return f"{usage.tokens:,} tokens{cost}"
