"""How a result stands: its command, and what its draft waits for."""

from collections.abc import Iterator

from tutti.landing.model import Delivery, Errand, ErrandStage
from tutti.landing.origins import OriginKind
from tutti.progress.actions import Action, WorkKind, WorkRef
from tutti.progress.model import Heading, Progress
from tutti.progress.status import StatusInput
from tutti.progress.waits import Wait, WaitReason, wait
from tutti.rounds.progress import round_waits
from tutti.sessions.model import Turn

WORK_KINDS: dict[OriginKind, WorkKind] = {
    "issue": "execution",
    "task": "task",
    "attempt": "attempt",
}
_STAGES: dict[ErrandStage, tuple[WaitReason, str]] = {
    "reading": ("starting", "Reading the draft's CI and comments."),
    "checking": ("checks", "Bringing {branch} up to date, and checking it."),
    "landing": ("landing", "Merging with {target} and checking that, after any earlier landing."),
    "pushing": ("publishing", "Pushing {branch}."),
    "lending": ("setup", "Making a worktree of {branch} ready for you."),
    "tidying": ("ending", "Removing its worktrees."),
}
_ENDS = {"done": "completed", "failed": "failed", "canceled": "canceled"}


def progress(state: Delivery, turn: Turn | None) -> Progress:
    """`turn` is the open one of its session."""
    result = state.result
    subject = WorkRef(kind="result", id=result.id)
    heading = Heading(
        subject=subject,
        workspace_id=result.workspace_id,
        title=state.origin.title,
        updated_at_unix_ms=max(result.updated_at_unix_ms, turn.updated_at_unix_ms if turn else 0),
    )
    if errand := result.errand:
        waits = _errand_waits(subject, state, errand, turn)
        return heading.standing(StatusInput(raw_status="running"), waits, _stop(subject, state))
    failures = list(_failure(subject, state))
    if result.watched:
        waits = [_draft_wait(subject, state), *failures]
        return heading.standing(StatusInput(raw_status="open"), waits)
    last = result.errands[-1] if result.errands else None
    known = StatusInput(
        raw_status=_ENDS[last.outcome] if last and last.outcome else "completed",
        reason=last.summary if last else None,
    )
    return heading.standing(known, failures)


def draft_troubles(state: Delivery) -> Iterator[str]:
    watch = state.result.watch
    if watch.error and state.result.watched:
        yield f"The draft cannot be watched. {watch.error}"
    if not (watch.troubles and watch.state):
        return
    if watch.state.ci.status == "failed":
        yield f"CI fails on the draft: {', '.join(each.name for each in watch.state.ci.failing)}."
    if count := len(watch.threads):
        yield f"{count} review {'comments wait' if count > 1 else 'comment waits'} for an answer."
    if watch.state.conflicts:
        yield "The draft conflicts with its target."


def _errand_waits(
    subject: WorkRef, state: Delivery, errand: Errand, turn: Turn | None
) -> list[Wait]:
    since, publication = errand.since_unix_ms, state.result.publication
    if round := state.result.live_round:
        agent = state.origin.session.agent_target_id or "The agent"
        return round_waits(subject, round, turn, agent, "the result")
    if errand.stage == "lent":
        text = f"You have taken it over, in {errand.directory}."
        back = subject.action("hand_back", state.command("check"))
        return [wait(subject, "user", "takeover", text, since, back).but(expected=True)]
    if publication and publication.retry_at_unix_ms:
        delay = wait(subject, "tutti", "forge", publication.error, since, key=errand.step)
        return [delay.but(until=publication.retry_at_unix_ms)]
    reason, text = _STAGES[errand.stage]
    text = text.format(branch=state.origin.branch, target=state.target)
    return [wait(subject, "tutti", reason, text, since, key=errand.step)]


def _stop(subject: WorkRef, state: Delivery) -> Iterator[Action]:
    errand = state.errand
    if not (errand.stopping or errand.outcome or errand.stage == "lent"):
        command = f"{state.command('result')} --cancel"
        yield subject.action("cancel_command", command, number=errand.number)


def _look(state: Delivery) -> Action:
    work = WorkRef(kind=WORK_KINDS[state.origin.kind], id=state.origin.id)
    return work.action("review_result", state.command("result"))


def _failure(subject: WorkRef, state: Delivery) -> Iterator[Wait]:
    """The user may have stopped waiting for the command, and believe that the work is delivered."""
    for last in state.result.errands[-1:]:
        delivers = last.verb in ("sync", "land", "publish")
        if delivers and last.outcome == "failed" and not last.dismissed:
            text = f"`{state.command(last.verb)}` failed. {last.summary}"
            command = f"{state.command('result')} --cancel"
            actions = _look(state), subject.action("dismiss", command, number=last.number)
            yield wait(
                subject, "user", "failure", text, last.since_unix_ms, *actions, key=last.number
            )


def _draft_wait(subject: WorkRef, state: Delivery) -> Wait:
    result, origin, watch, look = state.result, state.origin, state.result.watch, _look(state)
    text, since = " ".join(draft_troubles(state)), watch.since_unix_ms or result.created_at_unix_ms
    untried = set(watch.troubles).difference(watch.tried_keys)
    if watch.troubles and not (untried and watch.fixes_left and not origin.halted):
        last = result.errands[-1] if result.errands else None
        if last and (last.verb, last.outcome) == ("fix", "failed"):
            text += f" The last fix failed: {last.summary}"
        fix = subject.action("fix", state.command("fix"))
        key = [watch.troubles, result.sequence]
        return wait(subject, "user", "draft", text, since, fix, look, key=key)
    if watch.error and watch.needs_user:
        return wait(subject, "user", "login", text, since, look, key="forge")
    return wait(subject, "tutti", "forge", text or "Its draft waits for CI and review.", since)
