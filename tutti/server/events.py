"""The WebSocket that tells clients what to read again."""

import asyncio
import json
import uuid
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter
from tornado import websocket

from tutti.lib.errors import Refusal
from tutti.lib.model import Closed
from tutti.lib.validation import parse
from tutti.server import auth
from tutti.server.handlers import Guarded
from tutti.server.services import Services
from tutti.storage.database import Transaction
from tutti.storage.events import Event

TOPICS = (
    "workspace.tuttimode.updated",
    "workspace.workflow.updated",
    "workspace.issue.updated",
    "workspace.session.updated",
    "workspace.evidence.updated",
    "workspace.autopilot.updated",
    "workspace.task.updated",
    "workspace.result.updated",
    "workspace.inbox.updated",
)
CATALOG_REVISION = "1"
BACKLOG_LIMIT = 1000


class Scope(Closed):
    """The workspace that a subscription is limited to."""

    workspace_id: str | None = None


class Subscription(Closed):
    """A client's frame that subscribes to topics, or unsubscribes."""

    kind: Literal["subscribe", "unsubscribe"]
    request_id: str
    topics: list[str] = Field(min_length=1)
    scope: Scope = Scope()


class Ping(Closed):
    """A client's frame that asks for a pong."""

    kind: Literal["ping"]
    request_id: str
    sent_at: str


_FRAME: TypeAdapter[Subscription | Ping] = TypeAdapter(
    Annotated[Subscription | Ping, Field(discriminator="kind")]
)


class EventBus:
    """The open event sockets, to which each commit's events go."""

    def __init__(self) -> None:
        self.clients: set[EventSocket] = set()
        self._loop = asyncio.get_running_loop()

    def on_commit(self, tx: Transaction) -> None:
        if tx.events and self.clients:
            self._loop.call_soon_threadsafe(self._publish, tx.events)

    def close(self) -> None:
        for client in list(self.clients):
            client.drop(1001, "The daemon is stopping.")

    def _publish(self, events: list[Event]) -> None:
        for event in events:
            envelope = {
                "id": str(uuid.uuid4()),
                "topic": event.topic,
                "version": 1,
                "emittedAt": _now(),
                "scope": {"workspaceId": event.workspace_id},
                "payload": event.payload,
            }
            wanted = {(event.topic, None), (event.topic, event.workspace_id)}
            for client in [each for each in self.clients if each.subscriptions & wanted]:
                client.send("event", event=envelope)


class EventSocket(Guarded, websocket.WebSocketHandler):
    """One client's WebSocket."""

    def initialize(self, app: Services, bus: EventBus) -> None:
        self._app, self._bus = app, bus
        self.subscriptions: set[tuple[str, str | None]] = set()
        self._backlog = 0

    def prepare(self) -> None:
        auth.require_local(self.request, self._app.environment)
        token = self.get_query_argument("access_token", "")
        auth.require_operator(auth.identify(self.request, self._app.environment, token))

    def check_origin(self, origin: str) -> bool:
        """`prepare` has checked it."""
        return True

    def open(self, *args: str, **kwargs: str) -> None:
        self._bus.clients.add(self)
        self.send("ready", protocolVersion=1, catalogRevision=CATALOG_REVISION, serverTime=_now())

    def on_close(self) -> None:
        self._bus.clients.discard(self)

    def on_message(self, message: str | bytes) -> None:
        try:
            frame = parse(_FRAME, message, "the frame")
        except Refusal as refusal:
            self.send("error", code="invalid_frame", message=refusal.message)
            return
        if isinstance(frame, Ping):
            self.send("pong", requestId=frame.request_id, sentAt=frame.sent_at)
        elif not set(frame.topics) <= set(TOPICS):
            known = f"The topics are {', '.join(TOPICS)}."
            self.send("error", requestId=frame.request_id, code="invalid_topic", message=known)
        else:
            named = {(topic, frame.scope.workspace_id) for topic in frame.topics}
            kept = self.subscriptions - named
            self.subscriptions = kept | named if frame.kind == "subscribe" else kept
            self.send("ack", requestId=frame.request_id, acceptedAt=_now())

    def send(self, kind: str, **fields: Any) -> None:
        if self._backlog >= BACKLOG_LIMIT:
            self.drop(1013, f"{BACKLOG_LIMIT} frames behind. Connect and read again.")
            return
        try:
            self.write_message(json.dumps({"kind": kind, **fields})).add_done_callback(self._sent)
            self._backlog += 1
        except websocket.WebSocketClosedError:
            self.on_close()

    def drop(self, code: int, reason: str) -> None:
        self.on_close()
        self.close(code, reason)

    def _sent(self, write: asyncio.Future[None]) -> None:
        self._backlog -= 1
        if write.cancelled() or write.exception():
            self.on_close()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
