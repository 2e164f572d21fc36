"""Runs, whose operations are their stages."""

import shlex
from collections.abc import Iterator

from tutti.checks.model import failing, warning
from tutti.evidence.model import EvidenceBranch, Ref, StoredArtifact
from tutti.evidence.source import Contents, Observation, Outline, Produced, Source, State
from tutti.evidence.sources.common import (
    StageState,
    check_artifacts,
    failing_logs,
    numbered,
    repair_states,
    repairs_text,
    short,
    stage_chain,
    usage_text,
)
from tutti.executions.model import Checkpoint, Issue, Run, Task, execution_id
from tutti.executions.progress import subject_of
from tutti.executions.store import CHECKPOINTS, ISSUES, RUNS, TASKS, task_key
from tutti.lib.model import Model
from tutti.progress.actions import Action
from tutti.progress.model import weighed
from tutti.progress.status import Health, StatusInput
from tutti.rounds.progress import round_waits
from tutti.sessions.progress import turn_actions
from tutti.sessions.store import TURNS, current_turn
from tutti.storage.database import Reader

_TITLES = {
    "prepare": "Prepare the folder",
    "work": "The agent works",
    "save": "Commit its work",
    "check": "Merge and check",
}


class RunSource(Source[Run]):
    """The source of Runs' records."""

    kind = "run"
    table = RUNS

    def outline(self, reader: Reader, document: Run) -> Outline:
        run, issue = document, ISSUES.require(reader, document.issue_id)
        turn = current_turn(reader, run.agent_session_id) if run.live_round else None
        health, reason = _trouble(reader, run)
        known = StatusInput(
            raw_status=run.status,
            effective_health=health,
            ended_at=run.completed_at_unix_ms,
            reason=reason,
        )
        if run.stage == "prepared" and issue.pause:
            known.effective_health, known.reason = "needs_user", f"Paused. {issue.pause.reason}"
        agent, what = run.agent_target_id, repr(run.task_id)
        waits = (
            round_waits(subject_of(issue), run.rounds[-1], turn, agent, what)
            if run.live_round
            else []
        )
        return Outline(
            title=numbered(run.title, run.try_number),
            source="plan" if issue.managed else "issue",
            project=run.workspace_id,
            status=weighed(known, waits),
            started_at=run.created_at_unix_ms,
            agent=agent,
            parent=Ref(kind="execution", id=run.issue_id),
            job_id=turn.job_id if turn else None,
            own_sessions=[run.agent_session_id],
            grounds=failing_logs(
                "run", run.run_id, run.verification.checks if run.verification else []
            ),
            actions=list(turn_actions(turn, agent) if turn else _retry(reader, issue, run)),
        )

    def contents(self, reader: Reader, document: Run) -> Contents:
        run, stages = document, _stages(document)
        checkpoint = CHECKPOINTS.get(
            reader, f"{execution_id(run.issue_id)}:checkpoint:run:{run.run_id}"
        )
        if checkpoint and checkpoint.checking == "running":
            stages["check"] = "running"
        elif checkpoint and checkpoint.status != "pending" and not run.verification:
            stages.pop("check", None)
        branch = EvidenceBranch(id=run.agent_session_id, title=run.title, operation_id="work")
        return Contents(
            branches=[branch] if run.stage == "working" or run.turn_id else [],
            operations=stage_chain(stages, _TITLES, run.agent_target_id),
            summary=run.summary,
            related=_other_tries(reader, run),
            facts={
                "Task": run.task_id,
                "Model": run.settings.model,
                "Permissions": run.settings.permission_mode_id,
                "Branch": run.branch,
                "Started from": short(run.start_commit),
                "Result": short(run.result_commit),
                "Repairs": repairs_text(run.rounds),
                "Usage": usage_text(run.usage),
            },
        )

    def observe(self, written: Model) -> Iterator[Observation]:
        match written:
            case Checkpoint(checking="running", subject_run_id=str(run_id)):
                yield run_id, _reached("check", "running")
            case Task(latest_run_id=latest, rejected_run_id=rejected):
                yield from ((id, None) for id in (latest, rejected) if id)
            case Run(run_id=run_id):
                for id, lane in _stages(written).items():
                    if lane != "queued":
                        yield run_id, _reached(id, lane)
                yield from ((run_id, state) for state in repair_states(written.rounds))
                for artifact in _artifacts(written):
                    yield run_id, Produced(artifact, written.agent_session_id)


def _reached(stage: str, lane: StageState) -> State:
    return State("stage", stage, _TITLES[stage], lane, operation_id=stage)


def _trouble(reader: Reader, run: Run) -> tuple[Health | None, str | None]:
    turn, verification = TURNS.get(reader, run.turn_id or ""), run.verification
    if run.status != "completed":
        return "timed_out" if turn and turn.timed_out else None, run.error_message or None
    if run.changed_nothing:
        return "no_result", "It changed nothing."
    if verification and verification.conflict_paths:
        return "flawed", f"It conflicts in {', '.join(verification.conflict_paths)}."
    if flaw := verification and (verification.error or warning(verification.checks)):
        return "flawed", flaw
    return None, None


def _other_tries(reader: Reader, run: Run) -> dict[str, Ref]:
    sql = "select id from runs where issue_id = ? and json_extract(body, '$.replacesRunId') = ?"
    tries = {
        "The try before": run.replaces_run_id,
        "The next try": reader.value(sql, run.issue_id, run.run_id),
    }
    return {label: Ref(kind="run", id=id) for label, id in tries.items() if id}


def _retry(reader: Reader, issue: Issue, run: Run) -> Iterator[Action]:
    """Only the planner reworks the tasks of a plan."""
    task = TASKS.get(reader, task_key(run.issue_id, run.task_id))
    if issue.managed or issue.archive or not task or task.latest_run_id != run.run_id:
        return
    if task.status in ("failed", "canceled"):
        command = f"tutti issue task rework {issue.short_id} {shlex.quote(task.task_id)}"
        yield subject_of(issue).action(
            "retry_task", command, task_id=run.task_id, run_id=run.run_id
        )


def _stages(run: Run) -> dict[str, StageState]:
    """A stage that the Run will never reach is left out."""
    stages: dict[str, StageState] = dict.fromkeys(_TITLES, "queued")
    canceled = "canceled" in (run.status, run.ending)
    unfinished: StageState = "canceled" if canceled else "failed"
    if run.stage == "preparing":
        stages["prepare"] = "running"
    elif run.stage == "settled" and not run.ending:
        return {"prepare": unfinished}
    else:
        stages["prepare"] = "succeeded"
    if run.ending:
        stages["work"] = "succeeded" if run.ending == "completed" else unfinished
    elif run.stage == "working":
        stages["work"] = "running"
    if run.stage == "saving":
        stages["save"] = "running"
    elif run.stage in ("unsaved", "settled"):
        stages["save"] = "succeeded" if run.result_commit else "failed"
    if found := run.verification:
        flawed = found.conflict_paths or found.error or failing(found.checks)
        stages["check"] = "failed" if flawed else "succeeded"
    if not run.start_commit:
        del stages["save"]
    if run.status in ("failed", "canceled"):
        del stages["check"]
    return stages


def _artifacts(run: Run) -> Iterator[StoredArtifact]:
    for kind, name, stage, content in (
        ("report", "The agent's report", "work", run.report),
        ("diffstat", "Changed files", "save", run.diffstat),
    ):
        if content:
            yield StoredArtifact(
                artifact_id=f"{kind}:{run.run_id}",
                kind=kind,
                name=name,
                operation_id=stage,
                content_json=content.model_dump(),
            )
    for artifact in check_artifacts(
        run.verification.checks if run.verification else [], run.run_id
    ):
        yield artifact.model_copy(update={"operation_id": "check"})
