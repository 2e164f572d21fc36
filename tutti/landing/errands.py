"""The course of an errand: its stages, its rounds and its end."""

import re

from tutti.checks.model import CheckResult
from tutti.landing import messages
from tutti.landing.messages import Head, Step
from tutti.landing.model import Answer, Delivery, Errand, ErrandOutcome, ErrandStage, Verb
from tutti.rounds import repairs
from tutti.rounds import rules as rounds
from tutti.rounds.model import Repair, Round, new_round
from tutti.runtime.change import Change

_STEPS: dict[ErrandStage, type[Step]] = {
    "reading": messages.ReadDraft,
    "checking": messages.Examine,
    "pushing": messages.Push,
    "lending": messages.Lend,
    "tidying": messages.Tidy,
}
_NUMBERED = re.compile(r"^\W{0,3}\[(\d+)\]\W*", re.MULTILINE)


def carrier(state: Delivery) -> Step | None:
    errand, holder = state.errand, state.result.holder
    if errand.stage == "landing":
        return messages.Land(holder, errand.step, f"{state.result.workspace_id}:{state.target}")
    return _STEPS[errand.stage](holder, errand.step) if errand.stage in _STEPS else None


def enter(state: Delivery, stage: ErrandStage, change: Change, after: float = 0) -> None:
    errand = state.errand
    errand.stage, errand.step, errand.since_unix_ms = stage, state.result.next_number(), change.now
    if errand.under_way and (effect := carrier(state)):
        change.emit(effect, after=after)


def end(
    state: Delivery,
    outcome: ErrandOutcome,
    summary: str,
    change: Change,
    remedy: Verb | None = None,
) -> None:
    errand, publication = state.errand, state.result.publication
    advice = f" Run `{state.command(remedy)}`." if remedy else ""
    errand.outcome, errand.summary, errand.remedy = outcome, summary + advice, remedy
    errand.threads = []
    if publication and publication.under_way:
        publication.status, publication.error = "failed", errand.summary
        publication.retry_at_unix_ms = None
    enter(state, "tidying", change)


def stopped(state: Delivery, change: Change) -> None:
    end(state, "canceled", f"`{state.command(state.errand.verb)}` was stopped.", change)


def note_head(state: Delivery, head: Head) -> None:
    result = state.result
    result.unplaced_commit = None if head.placed else head.commit
    if head.taken and not head.conflicts:
        result.taken_commit = head.taken


def own_rounds(state: Delivery) -> list[Round]:
    return state.rounds[state.errand.first_round - 1 :]


def may_repair(state: Delivery) -> bool:
    earlier = [each for each in own_rounds(state) if each.repair]
    return repairs.another_may_follow(earlier, state.project.repairs)


def conflict_of(head: Head) -> Repair | None:
    conflicts = list(head.conflicts)
    return Repair(conflicts=conflicts, onto=head.taken, of=head.commit) if conflicts else None


def begin_round(
    state: Delivery, head: str, change: Change, repair: Repair | None, message: str = ""
) -> None:
    """A merge starts in a new worktree, so that no try with markers stays in the history."""
    errand, number, earlier = state.errand, len(state.rounds) + 1, own_rounds(state)
    if not earlier or earlier[-1].commit != head or (repair and repair.conflicts):
        errand.worktree_name, errand.start_commit = f"round-{number}", head
    state.rounds.append(new_round(state.result.holder, number, change.now, message, repair))
    enter(state, "working", change)


def pass_gates(state: Delivery, change: Change) -> None:
    """A round's work is checked once it is on the branch, and not in the round."""
    if round := state.result.live_round:
        if round.stage in ("new", "queued"):
            rounds.seek_slot(state, round, change)
        elif round.stage == "ready":
            rounds.enter(state, round, "working", change)
        elif round.stage == "unsaved":
            rounds.give_up_saving(state, round, change)
        elif round.stage == "saved":
            rounds.enter(state, round, "ended", change)
    for ended in list(rounds.newly_ended(state.rounds, change)):
        _after_round(state, ended, change)
        pass_gates(state, change)


def red_names(checks: list[CheckResult], allowed: list[str] | None = None) -> str:
    red = (each for each in checks if each.is_red and each.name not in (allowed or ()))
    return ", ".join(f"“{each.name}”" for each in red)


def _after_round(state: Delivery, round: Round, change: Change) -> None:
    errand, repair, words = state.errand, round.repair, round.summary or round.last_words
    kept = ""
    if round.commit and round.commit != errand.start_commit:
        kept = f" What it wrote is in commit {round.commit[:12]}, and not on the branch."
    if errand.stopping or round.outcome == "cancelled":
        end(state, "canceled", f"The agent was stopped.{kept}", change)
    elif round.outcome not in ("done", "unknown"):
        why = f"The agent did not finish. {round.error or words}".strip()
        end(state, "failed", why + kept, change, "takeover")
    elif repair and repair.conflicts and (repair.markers or not repair.changed):
        if repair.of and repair.changed and may_repair(state):
            again = Repair(conflicts=repair.conflicts, onto=repair.onto, of=repair.of)
            begin_round(state, repair.of, change, again, round.message)
        else:
            why = f"The conflict in {', '.join(repair.conflicts[:8])} was not resolved. {words}"
            end(state, "failed", why.strip(), change, "takeover")
    else:
        errand.proposed_commit = round.commit
        if errand.threads:
            state.result.answers, errand.threads = _answers(errand, words), []
        enter(state, "checking", change)


def _answers(errand: Errand, summary: str) -> list[Answer]:
    """A comment that the agent has not answered by its number gets the whole summary."""
    _, *parts = _NUMBERED.split(summary)
    said = dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
    return [
        Answer(thread=thread, body=(said.get(number) or summary).strip())
        for number, thread in enumerate(errand.threads, 1)
    ]
