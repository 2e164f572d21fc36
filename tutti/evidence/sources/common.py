"""What several kinds of work have in common."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from tutti.checks.model import CheckResult, failing
from tutti.evidence.model import EvidenceRef, GraphOperation, Kind, Lane, StoredArtifact
from tutti.evidence.source import State
from tutti.jobs.command import OUTPUT
from tutti.rounds.model import Round
from tutti.rounds.repairs import repair_views
from tutti.sessions.model import Spending

StageState = Lane | Literal["canceled"]


def lane_of(state: StageState) -> Lane:
    """Lanes have no word for it, so `rawStatus` says that a stage was canceled."""
    return "failed" if state == "canceled" else state


def stage_chain(
    stages: Mapping[str, StageState], titles: Mapping[str, str], agent: str
) -> list[GraphOperation]:
    """Each stage follows the one before it, and the agent does the one named `work`."""
    return [
        GraphOperation(
            id=id,
            title=titles[id],
            status=lane_of(lane),
            raw_status=lane,
            depends_on=list(stages)[index - 1 : index],
            agent=agent if id == "work" else "",
        )
        for index, (id, lane) in enumerate(stages.items())
    ]


def check_artifacts(checks: Sequence[CheckResult], holder: str) -> Iterator[StoredArtifact]:
    """A cached pass shows another's job, so its id also names its `holder`."""
    for check in checks:
        suffix = f":{holder}" * check.cached
        if check.job_id:
            yield StoredArtifact(
                artifact_id=f"check:{check.job_id}{suffix}",
                kind="check",
                name=check.name,
                display_path=_output(check.job_id),
                outcome=check.status,
                media_type="text/plain",
                content_json=check.model_dump(exclude={"job_id"}),
            )
        if (first := check.first_run) and first.job_id:
            yield StoredArtifact(
                artifact_id=f"check:{first.job_id}{suffix}",
                kind="check",
                name=f"{check.name}, first run",
                display_path=_output(first.job_id),
                outcome="fail",
                media_type="text/plain",
                content_json=CheckResult(
                    name=check.name, command=check.command, status="fail", detail=first.detail
                ).model_dump(exclude={"job_id"}),
            )


def failing_logs(kind: Kind, id: str, checks: Sequence[CheckResult] | None) -> list[EvidenceRef]:
    return [
        EvidenceRef(kind=kind, id=id, artifact_id=f"check:{each.job_id}", label=each.name)
        for each in failing(checks)
        if each.job_id
    ]


def _output(job_id: str) -> str:
    return f"{job_id}/artifacts/{OUTPUT}"


def repair_states(rounds: Sequence[Round]) -> Iterator[State]:
    for each in repair_views(rounds):
        yield State("repair", str(each.number), f"Repair {each.number}", each.status, each.text)


def repairs_text(rounds: Sequence[Round]) -> str | None:
    made = [each for each in rounds if each.repair]
    cost = usage_text(Spending.total(*(each.usage for each in made)))
    return ", ".join(filter(None, [str(len(made)), cost])) if made else None


def short(commit: str | None) -> str | None:
    return commit and commit[:12]


def usage_text(usage: Spending | None) -> str | None:
    if not usage:
        return None
    cost = "" if usage.cost_usd is None else f", ${usage.cost_usd:.2f}"
    return f"{usage.tokens:,} tokens{cost}"


def numbered(title: str, try_number: int) -> str:
    return title + f" (try {try_number})" * (try_number > 1)
