"""The instructions that go to the agent with every turn, and never into the transcript."""

from tutti.core.model import Json
from tutti.core.templates import render
from tutti.sessions.activation import DEFAULT_PREFERENCE, PREFERENCES
from tutti.sessions.model import ActivationRevision, Session


def host_context(session: Session, snapshot: ActivationRevision | None) -> str:
    if session.role != "source":
        return ""
    return render(__package__, "host_context.md", session=session, facts=_facts(snapshot))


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
