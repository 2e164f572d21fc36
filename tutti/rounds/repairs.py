"""When failed work goes back to the agent that wrote it, and what people are told of that."""

from collections.abc import Sequence
from typing import Literal

from tutti.checks.model import CheckResult
from tutti.lib.model import Model
from tutti.lib.templates import render
from tutti.rounds.model import Round

RepairStatus = Literal["waiting", "running", "changed", "unchanged", "failed", "canceled"]
_RESULTS: dict[RepairStatus, str] = {
    "waiting": "it waits to start",
    "running": "the agent is at work",
    "changed": "the agent changed the work",
    "unchanged": "the agent changed nothing",
    "failed": "it failed",
    "canceled": "it was stopped",
}


class RepairView(Model):
    """A repair as people see it."""

    number: int
    status: RepairStatus
    text: str
    """Its cause and its result, in a line."""
    summary: str
    """The agent's own account."""
    tokens: int | None
    cost: float | None
    """In US dollars."""


def repairable(
    checks: Sequence[CheckResult], accepted: Sequence[CheckResult] = ()
) -> list[CheckResult]:
    """The failures that this work caused. `accepted` is the verdict on what it builds on."""

    def is_new(check: CheckResult) -> bool:
        before = check.counterpart(accepted)
        if before and before.status != "pass":
            return bool(check.tests and before.tests and not check.no_worse_than(before))
        return bool(before or check.on_base == "pass" or check.new_failures)

    return [check for check in checks if check.status == "fail" and is_new(check)]


def another_may_follow(earlier: Sequence[Round], most: int) -> bool:
    """Changing nothing is how an agent says that red is intended, or that it cannot help."""
    tried = (_ended_well(each) and each.repair and each.repair.changed for each in earlier)
    return len(earlier) < most and all(tried)


def status_of(round: Round) -> RepairStatus:
    assert round.repair
    if round.stage not in ("saved", "checking", "ended"):
        return "running" if round.has_slot else "waiting"
    if round.stopping or round.outcome == "cancelled":
        return "canceled"
    if not _ended_well(round) or (round.repair.changed and round.repair.markers):
        return "failed"
    return "changed" if round.repair.changed else "unchanged"


def repair_views(rounds: Sequence[Round]) -> list[RepairView]:
    repairs = [each for each in rounds if each.repair]
    return [
        RepairView(
            number=number,
            status=status_of(each),
            text=f"Repair {number}, of {_cause(each)}: {_result(each)}.",
            summary=each.summary or each.last_words,
            tokens=each.usage.tokens if each.usage else None,
            cost=each.usage.cost_usd if each.usage else None,
        )
        for number, each in enumerate(repairs, 1)
    ]


def brief(round: Round) -> str:
    return render(__package__, "repair.md", repair=round.repair)


def _ended_well(round: Round) -> bool:
    return round.outcome in ("done", "unknown") and not round.stopping


def _cause(round: Round) -> str:
    assert round.repair
    if round.repair.checks:
        return ", ".join(f"“{check.name}”" for check in round.repair.checks)
    return f"the conflict in {', '.join(round.repair.conflicts[:8])}"


def _result(round: Round) -> str:
    assert round.repair
    status = status_of(round)
    if status == "failed" and _ended_well(round):
        return "conflict markers were left"
    why = round.error.partition("\n")[0].rstrip(".") if status == "failed" else ""
    return _RESULTS[status] + f" ({why})" * bool(why)
