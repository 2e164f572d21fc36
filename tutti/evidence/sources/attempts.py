"""Autopilot's attempts, whose operations are their steps."""

from collections.abc import Iterator

from tutti.autopilot import store
from tutti.autopilot.model import Attempt, Step
from tutti.checks.model import failing
from tutti.evidence.model import EvidenceBranch, GraphOperation, Ref, StoredArtifact
from tutti.evidence.source import Contents, Observation, Outline, Produced, Source, State
from tutti.evidence.sources.common import (
    StageState,
    check_artifacts,
    failing_logs,
    lane_of,
    usage_text,
)
from tutti.lib.model import Model
from tutti.sessions.model import Spending
from tutti.sessions.store import current_turn
from tutti.storage.database import Reader


class AttemptSource(Source[Attempt]):
    """The source of attempts' records."""

    kind = "attempt"
    table = store.ATTEMPTS

    def outline(self, reader: Reader, document: Attempt) -> Outline:
        attempt, working = document, document.working_invocation
        turn = current_turn(reader, working.session_id) if working else None
        checks = attempt.validations[-1].checks if attempt.validations else []
        return Outline.of(
            self.progress(reader, "attempt", attempt.id),
            source="autopilot",
            started_at=attempt.started_at_unix_ms,
            agent=_agent(attempt),
            parent=Ref(kind="attempt", id=attempt.retry_of) if attempt.retry_of else None,
            job_id=turn.job_id if turn else None,
            own_sessions=[each.id for each in attempt.invocations if not each.resumes],
            grounds=failing_logs("attempt", attempt.id, checks),
        )

    def contents(self, reader: Reader, document: Attempt) -> Contents:
        attempt, invocations = document, {each.step: each for each in document.invocations}
        ids = [str(step.number) for step in attempt.steps]
        return Contents(
            branches=[
                EvidenceBranch(id=each.id, title=each.name, operation_id=str(each.step))
                for each in attempt.invocations
                if not each.resumes
            ],
            operations=[
                GraphOperation(
                    id=ids[index],
                    title=step.name,
                    status=lane_of(_lane(attempt, step)),
                    raw_status=step.status,
                    depends_on=ids[index - 1 : index],
                    agent=each.effective.agent_target_id
                    if (each := invocations.get(step.number))
                    else "",
                )
                for index, step in enumerate(attempt.steps)
            ],
            summary=attempt.publication.body if attempt.publication else "",
            facts={
                "Ticket": attempt.ticket.url,
                "Author": attempt.ticket.author,
                "Branch": attempt.branch,
                "Started from": attempt.snapshot.base if attempt.snapshot else None,
                "Commit": attempt.commit,
                "Draft": attempt.request.url if attempt.request else None,
                "Review": attempt.review_url,
                "Usage": usage_text(Spending.total(*(each.usage for each in attempt.invocations))),
            },
        )

    def observe(self, written: Model) -> Iterator[Observation]:
        if not isinstance(written, Attempt):
            return
        for step in written.steps:
            id, lane = str(step.number), _lane(written, step)
            yield written.id, State("stage", id, step.name, lane, step.error, id)
        for artifact in _artifacts(written):
            yield written.id, Produced(artifact)


def _agent(attempt: Attempt) -> str:
    return attempt.invocations[0].effective.agent_target_id if attempt.invocations else ""


def _lane(attempt: Attempt, step: Step) -> StageState:
    if step.status in ("running", "canceled"):
        return step.status
    checks = [c for each in attempt.validations if each.step == step.number for c in each.checks]
    return "succeeded" if step.status == "completed" and not failing(checks) else "failed"


def _artifacts(attempt: Attempt) -> Iterator[StoredArtifact]:
    changed = attempt.snapshot and attempt.snapshot.diffstat.files_changed
    yield _artifact("report", f"ticket:{attempt.id}", "The ticket", attempt.ticket, None)
    if attempt.snapshot and changed:
        id = f"diffstat:{attempt.id}"
        yield _artifact("diffstat", id, "Changed files", attempt.snapshot.diffstat, None)
    for each in attempt.invocations:
        if each.report:
            name = f"The report of {each.name}"
            yield _artifact("report", f"report:{each.id}", name, each.report, str(each.step))
    for validation in attempt.validations:
        for artifact in check_artifacts(validation.checks, f"{attempt.id}:{validation.step}"):
            yield artifact.model_copy(update={"operation_id": str(validation.step)})


def _artifact(kind: str, id: str, name: str, content: Model, step: str | None) -> StoredArtifact:
    return StoredArtifact(
        artifact_id=id, kind=kind, name=name, operation_id=step, content_json=content.model_dump()
    )
