"""The one state machine of a round: what its owner may decide, and what reports do to it."""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Protocol

from tutti.rounds import messages
from tutti.rounds.messages import Owner, RoundEffect
from tutti.rounds.model import TRANSITIONS, Outcome, Round, Stage
from tutti.runtime.aggregate import Rules
from tutti.runtime.change import Change
from tutti.sessions.messages import TurnSettled
from tutti.sessions.reports import TaskReport
from tutti.worktrees import slots

_CARRIERS: dict[Stage, type[RoundEffect]] = {
    "queued": messages.TakeSlot,
    "preparing": messages.Prepare,
    "working": messages.StartTurn,
    "saving": messages.Save,
    "checking": messages.Check,
}


class OwnsRounds(Protocol):
    """What the rules of a round need of its owner."""

    @property
    def owner(self) -> Owner: ...
    @property
    def rounds(self) -> Sequence[Round]: ...
    @property
    def line(self) -> slots.Line: ...
    @property
    def claims(self) -> slots.Claims: ...
    @property
    def promised(self) -> Container[str]:
        """The ids of its open effects."""


def claims_of(rounds: Iterable[Round]) -> dict[str, bool]:
    return {each.turn_id: each.has_slot for each in rounds if each.stage not in ("new", "ended")}


def carrier(owner: Owner, round: Round) -> RoundEffect | None:
    kind = _CARRIERS.get(round.stage)
    return kind(owner, round.number, round.moves) if kind else None


def enter(state: OwnsRounds, round: Round, stage: Stage, change: Change) -> None:
    """The one way in which a stage changes."""
    assert stage in TRANSITIONS[round.stage], f"a round cannot go from {round.stage} to {stage}"
    if round.stage == "queued" and (waiting := carrier(state.owner, round)):
        change.cancel(waiting)
    round.stage, round.moves, round.moved_at_unix_ms = stage, round.moves + 1, change.now
    if effect := carrier(state.owner, round):
        change.emit(effect, when=slots.FREED if stage == "queued" else None)


def seek_slot(state: OwnsRounds, round: Round, change: Change) -> None:
    if state.line.room(state.claims, round.turn_id):
        enter(state, round, "preparing", change)
    elif round.stage == "new":
        enter(state, round, "queued", change)


def stop(state: OwnsRounds, round: Round, change: Change) -> None:
    """Whatever the agent has written is still saved."""
    round.stopping, effect = True, carrier(state.owner, round)
    if effect and round.stage in ("preparing", "checking"):
        change.interrupt(effect)
    elif effect and round.stage == "working" and effect.id not in state.promised:
        change.emit(messages.StopTurn(state.owner, round.number, round.moves))
    elif round.stage in ("new", "queued", "ready", "working"):
        abandon(state, round, "cancelled", change)


def abandon(
    state: OwnsRounds, round: Round, outcome: Outcome, change: Change, why: str = ""
) -> None:
    """End it at once. Nothing that it began is waited for."""
    if effect := carrier(state.owner, round):
        change.cancel(effect)
    _end(state, round, outcome, why, change)


def newly_ended(rounds: Iterable[Round], change: Change) -> Iterator[Round]:
    """Each round is given once, for its owner to draw the consequences."""
    for round in rounds:
        if round.stage == "ended" and round.ended_at_unix_ms is None:
            round.ended_at_unix_ms = change.now
            yield round


def outcome_of(fact: TurnSettled) -> Outcome:
    if fact.timed_out:
        return "timed_out"
    if fact.outcome == "completed":
        return fact.report.outcome if isinstance(fact.report, TaskReport) else "unknown"
    return "cancelled" if fact.outcome == "canceled" else "failed"


def turn_settled(state: OwnsRounds, fact: TurnSettled, change: Change) -> None:
    for round in state.rounds:
        if (round.turn_id, round.stage) == (fact.turn_id, "working"):
            round.reached_agent, round.outcome = True, outcome_of(fact)
            round.report = fact.report if isinstance(fact.report, TaskReport) else None
            round.last_words, round.error, round.usage = fact.summary, fact.error or "", fact.usage
            enter(state, round, "saving" if round.worktree else "saved", change)


def _slot_freed(state: OwnsRounds, _: messages.TakeSlot, change: Change) -> None:
    """The owner then seeks the slot, which withdraws this effect if it gets one."""
    change.hold_until(slots.FREED)


def _prepared(state: OwnsRounds, report: messages.PrepareReport, change: Change) -> None:
    round = _numbered(state, report.number)
    round.directory, round.worktree = report.directory, report.worktree
    round.unprepared = bool(report.error)
    if (repair := round.repair) and report.merging:
        repair.tree = report.merging.tree
        repair.conflicts = sorted({*repair.conflicts, *report.merging.conflicts})
    if round.stopping or report.error:
        _end(state, round, "cancelled" if round.stopping else "failed", report.error, change)
    else:
        enter(state, round, "ready", change)


def _saved(state: OwnsRounds, report: messages.SaveReport, change: Change) -> None:
    round = _numbered(state, report.number)
    round.commit, round.since_commit = report.commit, report.since_commit
    round.diffstat, round.note = report.diffstat, report.note
    round.ignored_work = report.ignored_work
    if round.repair:
        round.repair.changed, round.repair.markers = report.changed, list(report.markers)
    if report.error:
        _end(state, round, "failed", report.error, change)
    else:
        enter(state, round, "saved", change)


def _checked(state: OwnsRounds, report: messages.CheckReport, change: Change) -> None:
    round = _numbered(state, report.number)
    round.verified_checks = report.checks
    enter(state, round, "ended", change)


def _failed(state: OwnsRounds, report: messages.FailureReport, change: Change) -> None:
    round = _numbered(state, report.number)
    if report.work_at_risk:
        round.note = report.error
        enter(state, round, "unsaved", change)
    else:
        round.unprepared = round.stage == "preparing"
        stopped = round.stopping and not round.reached_agent
        _end(state, round, "cancelled" if stopped else "failed", report.error, change)


def give_up_saving(state: OwnsRounds, round: Round, change: Change) -> None:
    why, round.note = round.note, ""
    _end(state, round, "failed", why, change)


def _end(state: OwnsRounds, round: Round, outcome: Outcome, why: str, change: Change) -> None:
    round.outcome, round.error = outcome, " ".join(filter(None, [round.error, why]))
    enter(state, round, "ended", change)


def _numbered(state: OwnsRounds, number: int) -> Round:
    return next(each for each in state.rounds if each.number == number)


REPORTS: Rules = {
    messages.TakeSlot: _slot_freed,
    messages.PrepareReport: _prepared,
    messages.SaveReport: _saved,
    messages.CheckReport: _checked,
    messages.FailureReport: _failed,
    messages.LossReport: _failed,
}
"""The rules that every owner's actor has."""
