"""What a session's turn waits for."""

import re
import shlex
from collections.abc import Iterator

from tutti.lib.ids import short_id
from tutti.progress.actions import Action, WorkRef
from tutti.progress.waits import Wait, WaitReason, wait
from tutti.sessions.model import Turn

DAY_MS = 24 * 3600_000
QUOTED_LENGTH = 1000


def turn_waits(turn: Turn, agent: str, stage: WaitReason = "agent", doing: str = "") -> list[Wait]:
    """Of an open turn. While it works, that is `stage`, and `doing` says at what."""
    waits = list(_hindrances(turn, agent))
    if turn.phase == "waiting":
        return waits
    session, since = _session(turn), turn.started_at_unix_ms or turn.created_at_unix_ms
    if turn.phase == "settling":
        stage, doing = "ending", f"{agent} is being stopped."
    text = doing or f"{agent} is at work."
    working = wait(session, "agent", stage, text, since, watch(turn), key=turn.turn_id)
    return [*waits, working.but(last_activity=turn.active_at_unix_ms)]


def turn_actions(turn: Turn, agent: str) -> Iterator[Action]:
    if turn.phase != "settling":
        yield _cancel(turn)
    if turn.provider_wait:
        yield _retry_provider(turn, agent)


def watch(turn: Turn) -> Action:
    return _session(turn).action("watch", _command("logs -f", turn.agent_session_id))


def reply(session_id: str) -> Action:
    session = WorkRef(kind="session", id=session_id)
    return session.action("reply", f"{_command('send', session_id)} TEXT")


def retry(turn: Turn) -> Action:
    command = _command("retry", turn.agent_session_id)
    return _session(turn).action("retry_turn", command, turn_id=turn.turn_id)


def dismiss(turn: Turn) -> Action:
    command = _command("dismiss", turn.agent_session_id)
    return _session(turn).action("dismiss", command, turn_id=turn.turn_id)


def mode_on(session_id: str) -> Action:
    session = WorkRef(kind="session", id=session_id)
    return session.action("mode_on", f"{_command('mode', session_id)} on")


def how_it_ended(turn: Turn) -> str:
    """Of a planner's settled turn. A question comes last, so the end of its words is kept."""
    if turn.outcome == "canceled" and not turn.timed_out:
        return "Its turn was canceled."
    if turn.outcome != "completed":
        return f"Its turn failed. {turn.error or ''}".strip()
    words = turn.summary.strip()
    cut = "…" * (len(words) > QUOTED_LENGTH)
    return f"It said: {cut}{words[-QUOTED_LENGTH:]}" if words else "It said nothing."


def ends_with_a_question(turn: Turn) -> bool:
    last_paragraphs = " ".join(turn.summary.strip().split("\n\n")[-2:])
    return bool(re.search(r"\?(?![\w.?\[])|[\uff1f\u061f]", last_paragraphs))


def _hindrances(turn: Turn, agent: str) -> Iterator[Wait]:
    session = _session(turn)
    for question in turn.questions:
        id, text = question.question_id, f"{agent} asks: {question.title}"
        word = "allow" if question.kind == "permission" else "TEXT"
        answer = session.action("answer", f"tutti inbox answer {id} {word}", question_id=id)
        asked = wait(
            session, "user", question.kind, text, question.asked_at_unix_ms, answer, key=id
        )
        yield asked.but(question=question)
    if stop := turn.provider_wait:
        text, since = f"{agent} is paused. {stop.detail}", stop.since_unix_ms
        again = _retry_provider(turn, agent)
        if stop.reason in ("login", "credit"):
            # It is tried again and again, but is worth only one notice a day.
            yield wait(session, "user", "login", text, since, again, key=since // DAY_MS)
        else:
            paused = wait(session, "provider", "provider", text, since, again)
            yield paused.but(until=stop.until_unix_ms)
    elif turn.silent and turn.phase == "running":
        text = (
            f"{agent} has said and done nothing for a while. It may be stuck, or in a long command."
        )
        since = turn.active_at_unix_ms or turn.created_at_unix_ms
        yield wait(session, "user", "silence", text, since, watch(turn), _cancel(turn))


def _cancel(turn: Turn) -> Action:
    command = _command("cancel", turn.agent_session_id)
    return _session(turn).action("cancel_turn", command, turn_id=turn.turn_id)


def _retry_provider(turn: Turn, agent: str) -> Action:
    command = f"tutti agent resume {shlex.quote(agent)}"
    return _session(turn).action("retry_provider", command, turn_id=turn.turn_id)


def _session(turn: Turn) -> WorkRef:
    return WorkRef(kind="session", id=turn.agent_session_id)


def _command(verb: str, session_id: str) -> str:
    return f"tutti session {verb} {shlex.quote(short_id(session_id))}"
