"""Sessions as clients see them. Every reply that holds a session builds it here."""

from pydantic import Field

from tutti.lib.model import Model
from tutti.sessions.model import Phase, Session, Turn
from tutti.sessions.store import OPEN, SESSIONS, TURNS, open_turns
from tutti.storage.database import Reader


class SessionView(Session):
    """A session as clients see it, with its active and latest turns."""

    in_place: bool = Field(default=False, exclude=True)
    variables: str = Field(default="", exclude=True)
    unheeded_turn_id: str | None = Field(default=None, exclude=True)
    active_turn_id: str | None
    active_turn: Turn | None
    latest_turn: Turn | None


def session_view(reader: Reader, session: Session) -> SessionView:
    active = next(iter(open_turns(reader, session.id)), None)
    return SessionView(
        **dict(session),
        active_turn_id=active.turn_id if active else None,
        active_turn=active,
        latest_turn=TURNS.get(reader, session.latest_turn_id or ""),
    )


class RunningTurn(Model):
    """An agent at work."""

    workspace_id: str
    session_id: str
    title: str
    agent_target_id: str
    phase: Phase
    job_id: str
    started_at_unix_ms: int | None
    active_at_unix_ms: int | None


def running_turns(reader: Reader) -> list[RunningTurn]:
    turns = [turn for turn in TURNS.select(reader, OPEN) if turn.phase != "submitted"]
    return [
        RunningTurn(
            **dict(SESSIONS.require(reader, turn.agent_session_id)) | dict(turn),
            session_id=turn.agent_session_id,
            job_id=turn.job_id,
        )
        for turn in turns
    ]
