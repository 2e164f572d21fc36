"""What Tutti tells an agent with each job of a turn, and never puts into the transcript."""

from tutti.agents.tiers import least_tier
from tutti.lib.model import Json
from tutti.lib.templates import render
from tutti.sessions.activation import DEFAULT_PREFERENCE, PREFERENCES
from tutti.sessions.model import ActivationRevision, Session, TurnRecord
from tutti.sessions.reports import SHAPES


def host_context(session: Session, turn: TurnRecord) -> str:
    if session.role == "source":
        # An agent that still has the conversation has been told how to plan and coordinate.
        briefed = turn.coordinates and session.conversation_id and not session.outgrown
        facts = _facts(turn.snapshot)
        return render(
            __package__,
            "host_context.md",
            session=session,
            facts=facts,
            least_tier=least_tier(facts["effect"]),
            coordinates=briefed,
        )
    if not (session.instructions or turn.owes):
        return ""
    return render(
        __package__, "worker_context.md", instructions=session.instructions, schema=_schema(turn)
    )


def prompt_for(turn: TurnRecord) -> str:
    """What the turn's latest job asks."""
    if turn.reminded:
        return render(__package__, "reminder.md", prompt=turn.prompt, schema=_schema(turn))
    return turn.prompt if turn.jobs == 1 else render(__package__, "go_on.md", prompt=turn.prompt)


def _schema(turn: TurnRecord) -> Json | None:
    return SHAPES[turn.owes].model_json_schema() if turn.owes else None


def _facts(snapshot: ActivationRevision | None) -> Json:
    effect, speed, intensity = (getattr(snapshot, name, DEFAULT_PREFERENCE) for name in PREFERENCES)
    return {
        "activationId": snapshot.activation_id if snapshot else "",
        "revisionId": snapshot.id if snapshot else "",
        "revision": snapshot.revision if snapshot else 0,
        "state": snapshot.status if snapshot else "inactive",
        **({"source": snapshot.source} if snapshot else {}),
        "effect": effect,
        "speed": speed,
        "parallelTarget": min(4, speed // 25 + 1),
        "orchestrationIntensity": intensity,
    }
