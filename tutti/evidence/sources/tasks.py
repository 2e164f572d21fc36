"""Solo tasks, whose operations are the stages of their latest round."""

from collections.abc import Iterator

from tutti.checks.model import failing
from tutti.evidence.model import EvidenceBranch, StoredArtifact
from tutti.evidence.source import Contents, Observation, Outline, Produced, Source, State
from tutti.evidence.sources.common import (
    StageState,
    check_artifacts,
    failing_logs,
    repair_states,
    repairs_text,
    stage_chain,
    usage_text,
)
from tutti.lib.model import Model
from tutti.rounds.model import Round, Stage
from tutti.sessions.store import current_turn
from tutti.solo.model import SoloTask
from tutti.solo.store import SOLO_TASKS
from tutti.storage.database import Reader

_TITLES: dict[str, str] = {
    "prepare": "Prepare the worktree",
    "work": "The agent works",
    "save": "Commit its work",
    "check": "Run the checks",
    "review": "Review and close",
}
_ENDINGS: dict[str, StageState] = {"closed": "succeeded", "abandoned": "canceled"}
_DURING: dict[Stage, str] = {
    "preparing": "prepare",
    "working": "work",
    "saving": "save",
    "checking": "check",
}


class TaskSource(Source[SoloTask]):
    """The source of solo tasks' records."""

    kind = "task"
    table = SOLO_TASKS

    def outline(self, reader: Reader, document: SoloTask) -> Outline:
        task, turn = document, current_turn(reader, document.session_id)
        return Outline.of(
            self.progress(reader, "task", task.task_id),
            source="solo",
            started_at=task.created_at_unix_ms,
            agent=task.agent_target_id,
            job_id=turn.job_id if turn else None,
            own_sessions=[task.session_id],
            grounds=failing_logs("task", task.task_id, task.verified_checks),
        )

    def contents(self, reader: Reader, document: SoloTask) -> Contents:
        task, current = document, next(iter(document.unended), document.latest)
        stages = _stages(task, current) | _review(task)
        began = current.stage == "working" or any(each.reached_agent for each in task.rounds)
        branch = EvidenceBranch(id=task.session_id, title=task.title, operation_id="work")
        return Contents(
            branches=[branch] if began else [],
            operations=stage_chain(stages, _TITLES, task.agent_target_id),
            summary=task.account.summary,
            facts={
                "Review": task.review_state.replace("_", " "),
                "Outcome": task.outcome,
                "Turns": str(len(task.asked)),
                "Repairs": repairs_text(task.rounds),
                "Model": task.settings.model,
                "Permissions": task.settings.permission_mode_id,
                "Branch": task.branch,
                "Started from": task.base,
                "Result": task.head_commit,
                "Usage": usage_text(task.usage),
            },
        )

    def observe(self, written: Model) -> Iterator[Observation]:
        if not isinstance(written, SoloTask):
            return
        id = written.task_id
        for round in written.rounds:
            for stage, lane in _stages(written, round).items():
                if lane != "queued":
                    title = f"{_name(written, round)}: {_TITLES[stage].lower()}"
                    subject = f"{round.number}:{stage}"
                    yield id, State("stage", subject, title, lane, operation_id=stage)
        yield from ((id, state) for state in repair_states(written.rounds))
        yield id, State("review", "", "Review", written.review_state, operation_id="review")
        for artifact in _artifacts(written):
            yield id, Produced(artifact)


def _name(task: SoloTask, round: Round) -> str:
    alike = [
        each for each in task.rounds[: round.number] if bool(each.repair) == bool(round.repair)
    ]
    return f"{'Repair' if round.repair else 'Turn'} {len(alike)}"


def _stages(task: SoloTask, round: Round) -> dict[str, StageState]:
    """A stage that the round will never reach is left out."""
    ended, stages = round.stage == "ended", dict[str, StageState]()
    unfinished: StageState = "canceled" if round.outcome == "cancelled" else "failed"
    if round.reached_agent or round.stage == "working":
        stages["prepare"] = "succeeded"
    elif ended:
        return {"prepare": unfinished}
    if round.reached_agent:
        worked = round.outcome in ("done", "needs_input", "blocked", "unknown")
        stages["work"] = "succeeded" if worked else unfinished
    if round.commit or ended:
        stages["save"] = "succeeded" if round.commit else "failed"
    if round.verified_checks:
        stages["check"] = "failed" if failing(round.verified_checks) else "succeeded"
    for stage, id in {} if ended else _DURING.items():
        if id != "check" or task.footing.project.has_checks:
            stages.setdefault(id, "running" if stage == round.stage else "queued")
    return stages


def _review(task: SoloTask) -> dict[str, StageState]:
    if task.finished:
        return {"review": _ENDINGS.get(task.state, "failed")}
    if task.unended:
        return {"review": "queued"}
    closing = task.close_intent and not task.close_intent.error
    return {"review": "running" if closing else "awaiting_approval"}


def _artifacts(task: SoloTask) -> Iterator[StoredArtifact]:
    for round in task.rounds:
        if round.report:
            yield StoredArtifact(
                artifact_id=f"report:{round.turn_id}",
                kind="report",
                name=f"The agent's report on {_name(task, round).lower()}",
                operation_id="work",
                content_json=round.report.model_dump(),
            )
        for artifact in check_artifacts(round.verified_checks or [], round.turn_id):
            name = f"{artifact.name}, after {_name(task, round).lower()}"
            yield artifact.model_copy(update={"operation_id": "check", "name": name})
    if task.diffstat:
        yield StoredArtifact(
            artifact_id=f"diffstat:{task.task_id}",
            kind="diffstat",
            name="Changed files",
            operation_id="save",
            content_json=task.diffstat.model_dump(),
        )
