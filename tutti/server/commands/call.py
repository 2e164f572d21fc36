"""One call of an agent command: who makes it, and with which flags."""

from dataclasses import dataclass
from typing import TypeVar

from pydantic import TypeAdapter

from tutti.executions.commands import Fence
from tutti.lib.errors import Reason, Refusal
from tutti.lib.validation import parse
from tutti.server.auth import Caller
from tutti.server.services import Services
from tutti.sessions import store, workspaces
from tutti.sessions.model import Session, TurnRecord

T = TypeVar("T")
REQUEST_ID_BYTES = 256


@dataclass(frozen=True)
class Actor:
    """Whom an agent command acts as."""

    is_agent: bool
    workspace: workspaces.Workspace | None
    session: Session | None
    turn: TurnRecord | None


def actor_of(app: Services, caller: Caller, workspace_id: str = "", session_id: str = "") -> Actor:
    """An agent is who its token says. A request that names a session has that agent's rights."""
    if rehearsed := app.rehearsed_turns.get(caller.turn_id or ""):
        return Actor(True, rehearsed.workspace, rehearsed.session, rehearsed.turn)
    with app.db.read() as reader:
        if caller.turn_id:
            turn = store.TURNS.get(reader, caller.turn_id)
            if not turn or turn.phase == "settled":
                raise Refusal("unauthorized", "This token's turn has ended.")
            session_id, workspace_id = turn.agent_session_id, ""
        else:
            turn = next(iter(store.open_turns(reader, session_id)), None)
        session = store.SESSIONS.get(reader, session_id)
        if session_id and not (session and workspace_id in ("", session.workspace_id)):
            raise store.not_found(session_id)
        workspace_id = session.workspace_id if session else workspace_id
        workspace = workspaces.require(reader, workspace_id) if workspace_id else None
    if workspace and session:
        workspace = app.environment.seen_by(workspace, session.variables)
    return Actor(session is not None, workspace, session, turn)


@dataclass(frozen=True)
class Call:
    """One call of an agent command."""

    app: Services
    actor: Actor
    flags: dict[str, str]

    def __getitem__(self, flag: str) -> str:
        return self.flags.get(flag, "").strip()

    def json(self, flag: str, shape: type[T], reason: Reason = "malformed_request") -> T:
        return parse(TypeAdapter(shape), self[flag], f"--{flag}", reason)

    @property
    def workspace(self) -> workspaces.Workspace:
        if not self.actor.workspace:
            raise Refusal("malformed_request", "Name a workspace in context.workspaceID.")
        return self.actor.workspace

    @property
    def session(self) -> Session:
        if not self.actor.session:
            raise Refusal(
                "malformed_request",
                "This command is for an agent in a Tutti conversation. Start one with `tutti run "
                "GOAL`, or run a plan of your own with `tutti issue create --file PLAN`.",
            )
        return self.actor.session

    @property
    def turn(self) -> TurnRecord:
        if not (self.session and self.actor.turn):
            raise Refusal("malformed_request", "This command needs a running turn.")
        return self.actor.turn

    @property
    def request_id(self) -> str:
        if len(self["request-id"].encode()) > REQUEST_ID_BYTES:
            raise Refusal(
                "malformed_request", f"--request-id takes at most {REQUEST_ID_BYTES} bytes."
            )
        return self["request-id"]

    @property
    def fence(self) -> Fence:
        return Fence(
            session_id=self.session.id,
            issue_id=self["issue-id"],
            checkpoint_id=self["checkpoint-id"],
            graph_revision=self.json("expected-graph-revision", int),
            request_id=self.request_id,
        )
