"""Rules for what people and higher layers put into a session."""

from tutti.agents.commands import Role
from tutti.lib.errors import Refusal
from tutti.lib.secrets import redact
from tutti.runtime.change import Change
from tutti.sessions import turns
from tutti.sessions.activation import set_mode
from tutti.sessions.attachments import named_in
from tutti.sessions.messages import (
    Answer,
    CancelAll,
    CancelTurn,
    Dismiss,
    GoOn,
    Offer,
    Open,
    RecordReport,
    Repeat,
    Reported,
    SetMode,
    Submit,
    Submitted,
    Update,
)
from tutti.sessions.model import Conversation, Session

TITLE_LENGTH = 80
_UNSAVED = "so nothing would save what a further turn wrote. While it works, send --guidance."
_INSTEAD: dict[Role, str] = {
    "solo": "This session belongs to a task. Use `tutti task say`.",
    "run": f"This session belongs to a Run, {_UNSAVED} Afterwards, ask the planner with "
    "`tutti attach --message TEXT`, or use `tutti issue task rework` in an Issue without one.",
    "autopilot": f"This session belongs to an attempt, {_UNSAVED} Afterwards, use "
    "`tutti autopilot retry`.",
}
"""Only Tutti begins a turn in these, since only then is the work saved and checked."""


def title_from(text: str) -> str:
    return " ".join(redact(text).split())[:TITLE_LENGTH]


def open_session(conversation: Conversation, command: Open, change: Change) -> Submitted:
    session = conversation.session
    if session.latest_turn_id:
        raise Refusal(
            "request_id_conflict",
            f"Session {session.id!r} exists. Send it input, or choose another agentSessionId.",
        )
    session.title = session.title or title_from(command.text)
    if command.mode:
        set_mode(conversation, SetMode(command.mode), change)
    submitted = submit(conversation, command, change)
    if command.without_agent:
        turns.settle(conversation, conversation.turns[-1], "completed", None, change)
    return submitted


def submit(conversation: Conversation, command: Submit, change: Change) -> Submitted:
    """Queue the next turn, or guide the running one."""
    if conversation.marked_for_deletion:
        raise Refusal("workspace_agent_session_not_found", "This session is being deleted.")
    active = conversation.active_turn
    if command.guidance and command.turn_id and (not active or active.turn_id != command.turn_id):
        raise Refusal(
            "malformed_request",
            f"Turn {command.turn_id} is not running. Send the text without turnId.",
        )
    if command.guidance and active:
        turn = active
        letter = turns.post(conversation, turn, command.text, None, change)
        turn.untaken_guidance.append(letter)
    else:
        unowned = command.origin == "user" and not command.new_turn_id
        if unowned and (instead := _INSTEAD.get(conversation.session.role)):
            raise Refusal("forbidden", instead)
        session = conversation.session
        session.cwd = command.cwd or session.cwd
        if command.starting_point is not None:
            session.starting_point = command.starting_point
        turn = turns.queue(conversation, command, change)
        _note_attachments(conversation.session, command.text)
    turns.say(conversation, turn, command.origin, command.text, change, key=command.submit_id)
    return Submitted(turn_id=turn.turn_id)


def _note_attachments(session: Session, text: str) -> None:
    # Autopilot's texts are strangers', who could have seen an attachment's id in a draft.
    if session.role != "autopilot":
        session.attachment_ids = list(dict.fromkeys([*session.attachment_ids, *named_in(text)]))


def offer(conversation: Conversation, command: Offer, change: Change) -> None:
    session = conversation.session
    if conversation.open_turns or not session.mode_is_on:
        change.hold_until(turns.receptive(session.id))
    else:
        text, id = command.text, command.submit_id
        submit(
            conversation,
            Submit(session_id=session.id, submit_id=id, text=text, origin="tutti"),
            change,
        )
        conversation.turns[-1].coordinates = True


def repeat(conversation: Conversation, command: Repeat, change: Change) -> None:
    old = command.turn
    again = Submit(
        session_id=old.agent_session_id,
        submit_id=f"again:{old.turn_id}",
        text=old.prompt,
        origin=old.origin,
    )
    turn = turns.queue(conversation, again, change)
    turns.say(conversation, turn, "tutti", "Trying again.", change, key="again", kind="notice")


def dismiss(conversation: Conversation, _: Dismiss, change: Change) -> None:
    conversation.session.unheeded_turn_id = None


def update(conversation: Conversation, command: Update, change: Change) -> None:
    for name, value in vars(command).items():
        if value is not None:
            setattr(conversation.session, name, value)


def cancel_turn(conversation: Conversation, command: CancelTurn, change: Change) -> bool:
    if turn := conversation.open_turn(command.turn_id):
        turns.cancel(conversation, turn, change)
    if command.withdraw_queued:
        for queued in conversation.open_turns:
            if queued.phase == "submitted" and queued.origin == "user":
                turns.cancel(conversation, queued, change)
    return turn is not None


def cancel_all(conversation: Conversation, _: CancelAll, change: Change) -> None:
    for turn in conversation.open_turns:
        turns.cancel(conversation, turn, change)


def answer(conversation: Conversation, command: Answer, change: Change) -> None:
    turn = conversation.active_turn
    asked = [q for q in turn.questions if q.question_id == command.question_id] if turn else []
    if not (turn and asked):
        raise Refusal("not_found", "That question is no longer open. Run `tutti inbox`.")
    text = command.text.strip().lower() if asked[0].kind == "permission" else command.text
    if asked[0].kind == "permission" and text not in ("allow", "deny"):
        raise Refusal("malformed_request", "Answer a permission request with allow or deny.")
    turn.questions.remove(asked[0])
    turns.stir(turn, change)
    turns.post(conversation, turn, text, command.question_id, change)
    turns.say(
        conversation, turn, "user", text, change, key=f"answer:{command.question_id}", kind="notice"
    )


def go_on(conversation: Conversation, _: GoOn, change: Change) -> bool:
    turn = conversation.active_turn
    if turn and turn.provider_wait:
        turns.start_job(conversation, turn, change)
        return True
    return False


def record_report(conversation: Conversation, command: RecordReport, change: Change) -> Reported:
    if not (turn := conversation.open_turn(command.turn_id)):
        raise Refusal("unauthorized", "This turn has ended.")
    replayed, turn.report = turn.report == command.report, command.report
    return Reported(replayed=replayed)
