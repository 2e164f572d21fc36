"""Rules of the Tutti Mode switch, which only the user moves."""

from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.runtime.change import Change
from tutti.sessions.messages import ModeChanged, ModeReply, SetMode
from tutti.sessions.model import Activation, ActivationRevision, Conversation
from tutti.storage.events import Event

DEFAULT_PREFERENCE = 50
PREFERENCES = ("effect", "speed", "orchestration_intensity")
SOURCES = {"active": "slash_command", "inactive": "badge_remove"}


def set_mode(conversation: Conversation, command: SetMode, change: Change) -> ModeReply:
    session, request = conversation.session, command.request
    old, current = session.tutti_mode_activation, session.mode
    revision = current.revision if current else 0
    if request.expected_revision not in (None, revision):
        raise Refusal(
            "tutti_mode_activation_revision_conflict",
            f"The activation is at revision {revision}. Read it again, then retry.",
        )
    if request.source != SOURCES[request.status]:
        raise Refusal(
            "invalid_tutti_mode_activation",
            f"Status {request.status} goes with source {SOURCES[request.status]}.",
        )
    before = {name: getattr(current, name, DEFAULT_PREFERENCE) for name in PREFERENCES}
    after = before | request.model_dump(include=set(PREFERENCES), exclude_none=True, by_alias=False)
    was_on, is_on = session.mode_is_on, request.status == "active"
    if was_on == is_on and (before == after or not current):
        return ModeReply(activation=old, changed=False)

    id = old.id if old else derived_id("activation", session.id, change.now)
    conversation.new_revision = ActivationRevision(
        id=derived_id(id, revision + 1),
        activation_id=id,
        revision=revision + 1,
        status=request.status,
        source=request.source,
        created_at_unix_ms=change.now,
        **after,
    )
    session.tutti_mode_activation = Activation(
        id=id,
        workspace_id=session.workspace_id,
        agent_session_id=session.id,
        status=request.status,
        current_revision=conversation.new_revision,
        created_at_unix_ms=old.created_at_unix_ms if old else change.now,
        updated_at_unix_ms=change.now,
    )
    conversation.minor = was_on == is_on
    if was_on and not is_on:
        change.emit(ModeChanged(session.id, id, revision + 1))
    payload = {
        "agentSessionId": session.id,
        "activationId": id,
        "revision": revision + 1,
        "status": request.status,
        "changeKind": "activated" if is_on else "deactivated",
    }
    change.events.append(Event("workspace.tuttimode.updated", session.workspace_id, payload))
    return ModeReply(activation=session.tutti_mode_activation, changed=True)


def mode_is_off() -> Refusal:
    return Refusal(
        "tutti_mode_inactive",
        "Tutti Mode is off for this conversation, and only the user can switch it on. "
        "Ask them to, then end your turn.",
    )
