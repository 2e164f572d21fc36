"""Sessions, their turns and messages, and the Tutti Mode switch."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from actors import Message
from actors.messages import Reply
from tutti.agents.interface import Settings
from tutti.agents.menu import Assignment
from tutti.evidence import artifacts
from tutti.evidence.model import Ref
from tutti.evidence.records import Records
from tutti.landing.follow_ups import where_plans_start
from tutti.lib.errors import Refusal
from tutti.lib.model import Model
from tutti.plans import written
from tutti.progress.status import StatusVerdict
from tutti.runtime.aggregate import Provided
from tutti.server.handlers import TextFile
from tutti.server.routing import WORKSPACE, Paged, PageReply, Routes, more
from tutti.server.services import Services
from tutti.sessions import messages, store
from tutti.sessions.composing import AttachmentIds, TicketName
from tutti.sessions.inputs import title_from
from tutti.sessions.model import Activation, BaseChoice, ChatMessage, Session, Turn
from tutti.sessions.views import SessionView, session_view
from tutti.sessions.workspaces import Environment, Workspace
from tutti.worktrees.survey import Survey, learn_secrets_of

route = Routes(f"{WORKSPACE}/agent-sessions")

Id = Annotated[str, Field(min_length=1, max_length=256, pattern=r"^[^\x00-\x1f]+$")]


class TextBlock(Model):
    """One part of a message."""

    type: Literal["text"]
    text: str = Field(pattern=r"\S")


Content = Annotated[list[TextBlock], Field(min_length=1)]


class NewSession(Settings):
    """A request to start a conversation."""

    agent_session_id: Id
    agent_target_id: str
    """Empty for the default agent."""
    client_submit_id: Id
    initial_content: Content = []
    """It may be left out with a `ticket` or a `plan`."""
    attachment_ids: AttachmentIds = []
    ticket: TicketName = ""
    plan: str = ""
    """A plan's document. It goes to review in place of a first turn, with Tutti Mode on."""
    title: str = ""
    cwd: str = ""
    visible: bool = True
    base: BaseChoice = BaseChoice()
    initial_tutti_mode_activation: messages.ModeRequest | None = None
    environment: Environment = None


class SessionReply(Model):
    """A reply that holds one session."""

    session: SessionView


@route("POST", "", status=201)
def create_session(app: Services, workspace: Workspace, body: NewSession) -> SessionReply:
    app.config.require_valid()
    with app.starting(workspace, body.environment) as workspace:
        _open(app, workspace, body)
    return SessionReply(session=_view(app, workspace, body.agent_session_id))


def _open(app: Services, workspace: Workspace, body: NewSession) -> None:
    if not (body.initial_content or body.ticket or body.plan):
        raise Refusal("malformed_request", "Say in initialContent what you want done.")
    agent = app.catalog.require(
        workspace.place, body.agent_target_id or app.catalog.default_id(workspace.place)
    )
    cwd = os.path.normpath(os.path.join(workspace.path, body.cwd))
    if not os.path.isdir(cwd):
        raise Refusal("malformed_request", f"{cwd} is not a folder.")
    if body.base.ref and body.base.wip:
        raise Refusal("malformed_request", "Choose a base ref or the uncommitted work, not both.")
    if "base" in body.model_fields_set:
        Survey(Path(workspace.path), body.base).preview()
    learn_secrets_of(Path(workspace.path))
    session = Session(
        id=body.agent_session_id,
        workspace_id=workspace.id,
        agent_target_id=agent.id,
        provider=agent.config.provider,
        cwd=cwd,
        variables=workspace.variables,
        title=body.title,
        visible=body.visible,
        settings=_supported(app, workspace, agent.id, Settings(**dict(body))),
        base=body.base,
    )
    words = _text(body.initial_content)
    document = app.plans.validate(workspace, session, body.plan.encode()) if body.plan else None
    words = words or (document.title if document else "")
    said = app.composer.compose(
        workspace, _reader(session), words, body.attachment_ids, body.ticket
    )
    session.title, session.ticket = body.title or title_from(said.subject), said.ticket
    command = messages.Open(
        session_id=session.id,
        submit_id=body.client_submit_id,
        text=said.text,
        session=session,
        mode=body.initial_tutti_mode_activation,
    )
    if document:
        written.put_to_review(app.plans, app.sessions, workspace, command, body.plan, document)
    else:
        app.sessions.ask(session.id, command)


class SessionQuery(Paged):
    """Which sessions to list."""

    agent_target_id: str = ""
    search_query: str = ""
    include_hidden: bool = False


class ListedSession(SessionView):
    """A session in a list, with its status."""

    verdict: StatusVerdict


class SessionPage(PageReply):
    """A page of sessions."""

    workspace_id: str
    sessions: list[ListedSession]


@route("GET", "")
def list_sessions(app: Services, workspace: Workspace, query: SessionQuery) -> SessionPage:
    where = (
        "workspace_id = ? and (visible or ?) and ? in ('', agent_id) "
        "and instr(folded(title), folded(?))"
    )
    filters = workspace.id, query.include_hidden, query.agent_target_id, query.search_query
    with app.db.read() as reader:
        page = store.SESSIONS.page(reader, query.cursor, query.limit, where, *filters)
        sessions = [
            ListedSession(
                **dict(session_view(reader, each)),
                verdict=Records(reader, app.jobs).verdict(Ref(kind="session", id=each.id)),
            )
            for each in page.items
        ]
    return SessionPage(workspace_id=workspace.id, sessions=sessions, **more(page.next_cursor))


class SessionDetail(SessionReply, PageReply):
    """A session with a page of its turns."""

    turns: list[Turn]


@route("GET", "/{sessionID}")
def get_session(
    app: Services, workspace: Workspace, session_id: str, query: Paged
) -> SessionDetail:
    """The latest turns, oldest first. The cursor leads to earlier ones."""
    with app.db.read() as reader:
        session = session_view(reader, store.require(reader, workspace.id, session_id))
        page = store.TURNS.page(reader, query.cursor, query.limit, "session_id = ?", session_id)
    return SessionDetail(session=session, turns=page.items[::-1], **more(page.next_cursor))


class SessionChanges(Model):
    """Changes to a session. What is absent stays."""

    title: str | None = None
    visible: bool | None = None
    pinned: bool | None = None
    settings: Settings | None = None


@route("PATCH", "/{sessionID}")
def update_session(
    app: Services, workspace: Workspace, session_id: str, body: SessionChanges
) -> SessionReply:
    session = _view(app, workspace, session_id)
    if body.settings:
        given = body.settings.model_dump(exclude_unset=True, by_alias=False)
        wanted = session.settings.model_copy(update=given)
        its_own = app.environment.seen_by(workspace, session.variables)
        body.settings = _supported(app, its_own, session.agent_target_id, wanted)
    app.sessions.ask(session_id, messages.Update(**dict(body)))
    return SessionReply(session=_view(app, workspace, session_id))


class Input(Model):
    """A message for a session's agent."""

    content: Content
    client_submit_id: Id
    attachment_ids: AttachmentIds = []
    guidance: bool = False
    turn_id: str | None = None


class InputReply(SessionReply):
    """The reply to a message, with the turn that has it."""

    kind: Literal["turn"] = "turn"
    turn_id: str
    turn: Turn


@route("POST", "/{sessionID}/input")
def send_input(app: Services, workspace: Workspace, session_id: str, body: Input) -> InputReply:
    """Queues as the next turn, unless it is guidance for the running one."""
    source = _view(app, workspace, session_id)
    if body.guidance and body.attachment_ids:
        message = "A running turn takes no files. Send them as the next message."
        raise Refusal("malformed_request", message)
    its_own = app.environment.seen_by(workspace, source.variables)
    said = app.composer.compose(its_own, _reader(source), _text(body.content), body.attachment_ids)
    with app.db.read() as reader:
        stored = store.require(reader, workspace.id, session_id)
    plans = stored.role == "source" and not body.guidance
    start = where_plans_start(app.db, app.state, stored, Path(workspace.path)) if plans else None
    command = messages.Submit(
        starting_point=start,
        session_id=session_id,
        submit_id=body.client_submit_id,
        text=said.text,
        guidance=body.guidance,
        turn_id=body.turn_id,
    )
    turn_id = _tell(app, workspace, session_id, command).turn_id
    with app.db.read() as reader:
        session = session_view(reader, store.require(reader, workspace.id, session_id))
        return InputReply(
            session=session, turn_id=turn_id, turn=store.TURNS.require(reader, turn_id)
        )


class Cancellation(Model):
    """Whether a turn was canceled, and if not, why."""

    canceled: bool
    reason: Literal["turn_canceled", "already_settled", "not_found"]


class CancelReply(Model):
    """The reply to canceling a turn."""

    cancel: Cancellation
    turn: Turn | None = None


class CancelRequest(Model):
    """A request to cancel a turn."""

    withdraw_queued: bool = False
    """Also cancel the user's messages that wait for a turn, or the first would start now."""


@route("POST", "/{sessionID}/turns/{turnID}/cancel")
def cancel_turn(
    app: Services, workspace: Workspace, session_id: str, turn_id: str, body: CancelRequest
) -> CancelReply:
    canceled = _tell(app, workspace, session_id, messages.CancelTurn(turn_id, body.withdraw_queued))
    with app.db.read() as reader:
        turn = store.TURNS.get(reader, turn_id)
    if not turn or turn.agent_session_id != session_id:
        return CancelReply(cancel=Cancellation(canceled=False, reason="not_found"))
    outcome = Cancellation(
        canceled=canceled, reason="turn_canceled" if canceled else "already_settled"
    )
    return CancelReply(cancel=outcome, turn=turn)


class AnswerRequest(Model):
    """The user's answer to an agent's question."""

    answer: str = Field(pattern=r"\S")


@route("POST", "/{sessionID}/questions/{questionID}/answer")
def answer_question(
    app: Services, workspace: Workspace, session_id: str, question_id: str, body: AnswerRequest
) -> SessionReply:
    """A permission request takes `allow` or `deny`."""
    _tell(app, workspace, session_id, messages.Answer(question_id, body.answer))
    return SessionReply(session=_view(app, workspace, session_id))


class MessageQuery(Model):
    """Which messages to give, forward from a sequence number."""

    after: int = Field(default=0, ge=0, lt=2**62)
    limit: int = Field(default=200, ge=1, le=500)


class MessagePage(Model):
    """A page of messages."""

    messages: list[ChatMessage]
    has_more: bool


@route("GET", "/{sessionID}/messages")
def list_messages(
    app: Services, workspace: Workspace, session_id: str, query: MessageQuery
) -> MessagePage:
    """Those with a higher sequence than `after`. An agent's last message may still grow."""
    with app.db.read() as reader:
        store.require(reader, workspace.id, session_id)
        found = store.messages(reader, session_id, query.after, query.limit + 1)
    return MessagePage(messages=found[: query.limit], has_more=len(found) > query.limit)


class LatestQuery(Model):
    """Which messages to give, back from the end or from a sequence number."""

    before: int = Field(default=2**62, ge=0, le=2**62)
    limit: int = Field(default=200, ge=1, le=500)


@route("GET", "/{sessionID}/messages/latest")
def list_latest_messages(
    app: Services, workspace: Workspace, session_id: str, query: LatestQuery
) -> MessagePage:
    """The last ones with a lower sequence than `before`, oldest first. `hasMore` means earlier."""
    with app.db.read() as reader:
        store.require(reader, workspace.id, session_id)
        after = store.sequence_back(reader, session_id, query.before, query.limit)
        found = store.messages(reader, session_id, after, query.limit)
    earlier = [each for each in found if each.sequence < query.before]
    return MessagePage(messages=earlier, has_more=after > 0)


@route("GET", "/{sessionID}/messages/{messageID}/artifact")
def get_artifact(app: Services, workspace: Workspace, session_id: str, message_id: str) -> TextFile:
    """The whole of a message that was too long to store."""
    with app.db.read() as reader:
        store.require(reader, workspace.id, session_id)
        artifact = artifacts.metadata(reader, f"message:{message_id}")
    return TextFile(artifacts.Artifacts(app.state.jobs).file(artifact))


class ActivationReply(Model):
    """A session's Tutti Mode, if it was ever switched on."""

    activation: Activation | None


@route("GET", "/{sessionID}/tutti-mode-activation")
def get_activation(app: Services, workspace: Workspace, session_id: str) -> ActivationReply:
    return ActivationReply(activation=_view(app, workspace, session_id).tutti_mode_activation)


@route("PUT", "/{sessionID}/tutti-mode-activation", invalid="invalid_tutti_mode_activation")
def set_activation(
    app: Services, workspace: Workspace, session_id: str, body: messages.ModeRequest
) -> messages.ModeReply:
    return _tell(app, workspace, session_id, messages.SetMode(body))


def _tell(app: Services, workspace: Workspace, session_id: str, message: Message[Reply]) -> Reply:
    check = partial(store.require_in_workspace, workspace_id=workspace.id, id=session_id)
    reply: Reply = app.sessions.ask(session_id, Provided(check, message))
    return reply


def _view(app: Services, workspace: Workspace, session_id: str) -> SessionView:
    with app.db.read() as reader:
        return session_view(reader, store.require(reader, workspace.id, session_id))


def _supported(app: Services, workspace: Workspace, agent_id: str, settings: Settings) -> Settings:
    if settings != Settings():
        wanted = Assignment(**dict(settings), agent_target_id=agent_id)
        app.catalog.menu(workspace.place, [wanted]).require(wanted)
    return settings


def _reader(session: Session) -> Assignment:
    return Assignment(agent_target_id=session.agent_target_id, model=session.settings.model)


def _text(content: list[TextBlock]) -> str:
    return "\n\n".join(block.text for block in content)
