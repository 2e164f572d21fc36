"""Reads a session together with its plans and their executions."""

from tutti.executions.store import ISSUES, UNFINISHED
from tutti.plans.actor import PLANS
from tutti.plans.progress import Planning
from tutti.sessions.model import Session, Turn
from tutti.sessions.store import TURNS, current_turn
from tutti.storage.database import Reader


def load(reader: Reader, session: Session) -> Planning:
    planning = Planning(session, current_turn(reader, session.id))
    if not planning.open_turn:
        last = TURNS.get(reader, session.unheeded_turn_id or session.latest_turn_id or "")
        planning.last_turn = last
        planning.agent_acted = bool(last and not last.summary and _called_a_tool(reader, last))
    if session.tutti_mode_activation:
        planning.plans = PLANS.select(reader, "session_id = ?", session.id)
        issues = ISSUES.select(reader, f"session_id = ? and +{UNFINISHED}", session.id)
        planning.issues = [issue for issue in issues if issue.managed]
    return planning


def _called_a_tool(reader: Reader, turn: Turn) -> bool:
    last_call = reader.value(
        "select json_extract(detail, '$.turnId') from messages "
        "where session_id = ? and call_id is not null order by sequence desc limit 1",
        turn.agent_session_id,
    )
    return bool(last_call == turn.turn_id)
