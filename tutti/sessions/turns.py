"""Rules of a turn's life, from the queue through its jobs to its outcome."""

from typing import Literal

from tutti.agents.interface import ConversationOpened, Quota, TurnEnd, Usage
from tutti.agents.journal import Asked, GuidanceTaken, Letter, MessageKind, Said
from tutti.lib.ids import derived_id
from tutti.progress.waits import OpenQuestion
from tutti.runtime.change import Change
from tutti.sessions.messages import (
    JobEnded,
    Journaled,
    PostLetter,
    RetryProvider,
    RunJob,
    Submit,
    TurnSettled,
    WentSilent,
)
from tutti.sessions.model import (
    AgentQuota,
    ChatMessage,
    Conversation,
    ProviderWait,
    Spending,
    TurnOutcome,
    TurnRecord,
)

SUMMARY_LENGTH = 4000
_GAP = " […] "
RETRY_SECONDS = 15 * 60
"""For a provider that names no time to come back, and for a login that may have been renewed."""
FIRST_OUTAGE_SECONDS = 5
OUTAGE_RETRIES = 32
"""About six hours of them. By then the cause is more likely the request, or a wrong address."""


def receptive(session_id: str) -> str:
    """Signalled while the session has no open turn."""
    return f"idle:{session_id}"


def queue(conversation: Conversation, command: Submit, change: Change) -> TurnRecord:
    session = conversation.session
    turn = TurnRecord(
        turn_id=command.new_turn_id
        or derived_id("turn", session.id, command.submit_id, change.now),
        agent_session_id=session.id,
        client_submit_id=command.submit_id,
        origin=command.origin,
        prompt=command.text,
        owes=command.owes,
        snapshot=session.mode,
    )
    conversation.turns.append(turn)
    session.latest_turn_id, session.unheeded_turn_id = turn.turn_id, None
    return turn


def advance(conversation: Conversation, change: Change) -> None:
    """Start the next turn if none is active."""
    turn = conversation.active_turn
    if turn and turn.phase != "settling":
        turn.phase = "waiting" if turn.questions or turn.provider_wait else "running"
    elif not conversation.open_turns:
        change.signal(receptive(conversation.session.id))
    elif not turn:
        conversation.open_turns[0].started_at_unix_ms = change.now
        start_job(conversation, conversation.open_turns[0], change)


def start_job(conversation: Conversation, turn: TurnRecord, change: Change) -> None:
    if turn.provider_wait:
        change.cancel(RetryProvider(turn.agent_session_id, turn.job_id))
    turn.phase, turn.provider_wait = "running", None
    turn.jobs, turn.journal_offset = turn.jobs + 1, 0
    stir(turn, change)
    change.emit(_job(turn))
    for letter in turn.untaken_guidance:
        change.emit(PostLetter(turn.agent_session_id, turn.job_id, letter))


def stir(turn: TurnRecord, change: Change) -> None:
    turn.active_at_unix_ms, turn.silent = change.now, False


def went_silent(conversation: Conversation, seen: WentSilent, change: Change) -> None:
    turn = conversation.open_turn(seen.turn_id)
    if turn and turn.active_at_unix_ms == seen.active_at_unix_ms:
        turn.silent = True


def cancel(conversation: Conversation, turn: TurnRecord, change: Change) -> None:
    if turn.phase == "submitted" or turn.provider_wait:
        change.cancel(RetryProvider(turn.agent_session_id, turn.job_id))
        settle(conversation, turn, "canceled", None, change)
    else:
        turn.phase, turn.questions = "settling", []
        change.interrupt(_job(turn))


def post(
    conversation: Conversation, turn: TurnRecord, text: str, question_id: str | None, change: Change
) -> Letter:
    turn.letters += 1
    letter = Letter(number=turn.letters, text=text, question_id=question_id)
    change.emit(PostLetter(conversation.session.id, turn.job_id, letter))
    return letter


def say(
    conversation: Conversation,
    turn: TurnRecord,
    role: Literal["user", "tutti"],
    text: str,
    change: Change,
    *,
    key: str,
    kind: MessageKind = "text",
) -> None:
    conversation.new_messages.append(
        ChatMessage(
            id=f"{turn.turn_id}:{key}",
            agent_session_id=turn.agent_session_id,
            turn_id=turn.turn_id,
            role=role,
            kind=kind,
            text=text,
            created_at_unix_ms=change.now,
        )
    )


def journaled(conversation: Conversation, page: Journaled, change: Change) -> None:
    session, turn = conversation.session, conversation.open_turn(page.turn_id)
    assert turn, "a job's lease ends with its turn"
    turn.journal_offset = page.offset
    conversation.minor = not turn.silent and all(isinstance(e, Said) for e in page.entries)
    if page.entries:
        stir(turn, change)
    for entry in page.entries:
        match entry:
            case ConversationOpened():
                session.conversation_id, session.outgrown = entry.conversation_id, False
            case Said():
                _record(conversation, turn, entry, change)
                if entry.kind == "tool_call":
                    turn.outages = 0
            case Usage():
                _spend(conversation, turn, entry)
            case Quota():
                conversation.quota = AgentQuota(
                    agent_target_id=session.agent_target_id,
                    remaining_percent=entry.remaining_percent,
                    known_until=entry.resets_at_unix_ms or change.now + RETRY_SECONDS * 1000,
                )
            case Asked(question_id=id, question=question) if turn.phase != "settling":
                asked = OpenQuestion(question_id=id, asked_at_unix_ms=change.now, **dict(question))
                turn.questions.append(asked)
                say(conversation, turn, "tutti", question.title, change, key=id, kind="notice")
            case GuidanceTaken():
                left = [each for each in turn.untaken_guidance if each.number != entry.number]
                turn.untaken_guidance = left


def job_ended(conversation: Conversation, report: JobEnded, change: Change) -> None:
    turn, outcome = conversation.open_turn(report.turn_id), report.outcome
    assert turn, "a job's lease ends with its turn"
    turn.worked_seconds += outcome.worked_seconds
    turn.questions = []
    end = TurnEnd.model_validate({"status": "failed"} | outcome.result)
    if end.trouble == "context":
        conversation.session.outgrown = True
    if outcome.status == "failed" and turn.phase == "settling":
        settle(conversation, turn, "canceled", None, change)
    elif outcome.status == "failed" and (wait := _provider_wait(turn, end, outcome.error, change)):
        turn.provider_wait = wait
        turn.outages += wait.reason == "outage"
        retry = RetryProvider(turn.agent_session_id, turn.job_id)
        change.emit(retry, after=(wait.until_unix_ms - change.now) / 1000)
        key = f"wait:{turn.jobs}"
        say(conversation, turn, "tutti", wait.detail, change, key=key, kind="notice")
    elif outcome.status == "completed" and _needs_reminding(turn):
        turn.reminded = True
        notice = "The turn ended without a report, so Tutti asked for one."
        say(conversation, turn, "tutti", notice, change, key="reminder", kind="notice")
        start_job(conversation, turn, change)
    elif outcome.status == "timed_out":
        settle(conversation, turn, "canceled", outcome.error, change, timed_out=True)
    else:
        settle(conversation, turn, outcome.status, outcome.error or None, change)


def _provider_wait(
    turn: TurnRecord, end: TurnEnd, detail: str, change: Change
) -> ProviderWait | None:
    """The wait after which the turn can go on, if there is one."""
    if end.trouble == "outage" and turn.outages < OUTAGE_RETRIES:
        until = change.now + min(FIRST_OUTAGE_SECONDS << turn.outages, RETRY_SECONDS) * 1000
    elif end.trouble in ("usage_limit", "credit", "login"):
        # A reset in the past would make the turn spin against the provider.
        until = max(end.resets_at_unix_ms or change.now + RETRY_SECONDS * 1000, change.now + 1000)
    else:
        return None
    return ProviderWait(
        reason=end.trouble, detail=detail, since_unix_ms=change.now, until_unix_ms=until
    )


def _needs_reminding(turn: TurnRecord) -> bool:
    return bool(turn.owes) and not (turn.report or turn.reminded or turn.phase == "settling")


def retry_provider(conversation: Conversation, timer: RetryProvider, change: Change) -> None:
    turn = conversation.active_turn
    if turn and turn.provider_wait and turn.job_id == timer.after_job_id:
        start_job(conversation, turn, change)


def settle(
    conversation: Conversation,
    turn: TurnRecord,
    outcome: TurnOutcome,
    error: str | None,
    change: Change,
    *,
    timed_out: bool = False,
) -> None:
    turn.phase, turn.outcome, turn.error, turn.timed_out = "settled", outcome, error, timed_out
    turn.settled_at_unix_ms, turn.provider_wait, turn.silent = change.now, None, False
    in_conversation = conversation.session.role == "source"
    if in_conversation:
        conversation.session.unheeded_turn_id = turn.turn_id
    if outcome == "completed" or not in_conversation:
        turn.prompt = ""
    if error:
        say(conversation, turn, "tutti", error, change, key="error", kind="notice")
    if turn.untaken_guidance:
        _pass_on_guidance(conversation, turn, change)
    for holder in conversation.holders:
        change.emit(
            TurnSettled(
                holder=holder,
                session_id=turn.agent_session_id,
                turn_id=turn.turn_id,
                submit_id=turn.client_submit_id,
                origin=turn.origin,
                outcome=outcome,
                error=error,
                timed_out=timed_out,
                summary=turn.summary,
                usage=turn.usage,
                report=turn.report,
                role=conversation.session.role,
                conversation_id=conversation.session.conversation_id,
            )
        )


def _pass_on_guidance(conversation: Conversation, turn: TurnRecord, change: Change) -> None:
    text = "\n\n".join(letter.text for letter in turn.untaken_guidance)
    turn.untaken_guidance = []
    if conversation.session.role == "source" and turn.outcome != "canceled":
        id = f"guidance:{turn.turn_id}"
        queue(
            conversation, Submit(session_id=turn.agent_session_id, submit_id=id, text=text), change
        )
    else:
        notice = "The turn ended before the agent read the last guidance."
        say(conversation, turn, "tutti", notice, change, key="unread", kind="notice")


def _job(turn: TurnRecord) -> RunJob:
    return RunJob(turn.agent_session_id, turn.turn_id, turn.job_id)


def _record(conversation: Conversation, turn: TurnRecord, entry: Said, change: Change) -> None:
    id, new = f"{turn.job_id}:{entry.number}", conversation.new_messages
    if new and new[-1].id == id:
        # Each write of a message has its words indexed anew.
        new[-1].text += entry.text
        new[-1].artifact = new[-1].artifact or entry.artifact
    else:
        new.append(
            ChatMessage(
                id=id,
                agent_session_id=turn.agent_session_id,
                turn_id=turn.turn_id,
                role="assistant",
                created_at_unix_ms=change.now,
                **entry.model_dump(exclude={"type", "number"}),
            )
        )
    if entry.kind == "text" and not turn.reminded:
        so_far = turn.summary if turn.summary_message == id else ""
        turn.summary, turn.summary_message = _abridged(so_far + entry.text), id


def _abridged(words: str) -> str:
    """The end stays, since a conclusion or a question for the user comes last."""
    if len(words) <= SUMMARY_LENGTH:
        return words
    half = (SUMMARY_LENGTH - len(_GAP)) // 2
    return words[:half] + _GAP + words[-half:]


def _spend(conversation: Conversation, turn: TurnRecord, usage: Usage) -> None:
    session, spent = conversation.session, Spending.model_validate(usage.model_dump())
    if usage.cost_is_cumulative and usage.cost_usd is not None:
        restarted = usage.cost_usd < session.conversation_cost_usd
        spent.cost_usd = usage.cost_usd - (0 if restarted else session.conversation_cost_usd)
        session.conversation_cost_usd = usage.cost_usd
    turn.usage = Spending.total(turn.usage, spent)
