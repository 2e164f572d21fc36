"""Conversations, and the sessions that other work opens."""

from collections.abc import Iterator

from tutti.evidence.model import EvidenceBranch
from tutti.evidence.source import Contents, Observation, Outline, Source, State
from tutti.lib.model import Model
from tutti.plans.model import Plan
from tutti.sessions.model import ActivationRevision, Session, TurnRecord
from tutti.sessions.store import SESSIONS, TURNS, current_turn
from tutti.storage.database import Reader


class SessionSource(Source[Session]):
    """The source of sessions' records."""

    kind = "session"
    table = SESSIONS

    def outline(self, reader: Reader, document: Session) -> Outline:
        turn = current_turn(reader, document.id)
        return Outline.of(
            self.progress(reader, "session", document.id),
            source="agent",
            started_at=document.created_at_unix_ms,
            agent=document.agent_target_id,
            job_id=turn.job_id if turn else None,
        )

    def contents(self, reader: Reader, document: Session) -> Contents:
        latest, settings = TURNS.get(reader, document.latest_turn_id or ""), document.settings
        return Contents(
            branches=[EvidenceBranch(id=document.id, title=document.title)],
            summary=latest.summary if latest else "",
            facts={
                "Model": settings.model,
                "Permissions": settings.permission_mode_id,
                "Effort": settings.reasoning_effort,
                "Folder": document.cwd,
                "Tutti Mode": "on" if document.mode_is_on else None,
            },
        )

    def observe(self, written: Model) -> Iterator[Observation]:
        match written:
            case TurnRecord():
                state = written.outcome or written.phase
                title = "Turn" if written.origin == "user" else "Turn begun by Tutti"
                yield (
                    written.agent_session_id,
                    State("turn", written.turn_id, title, state, written.error or ""),
                )
            case Session(mode=ActivationRevision(status=status)):
                yield written.id, State("mode", "", "Tutti Mode", status)
            case Plan():
                for review in written.checkpoints:
                    title = f"Review of {written.revisions[-1].title}"
                    yield (
                        written.workflow.source_session_id,
                        State("plan", review.id, title, review.status, review.decision_reason),
                    )
