"""How any piece of work stands, waiting for that to change, and doing what it offers."""

import asyncio
import time
from typing import get_args

from pydantic import Field

from tutti.executions.store import ISSUES
from tutti.landing.branch import key_of
from tutti.lib.errors import Refusal
from tutti.lib.model import Json, Model
from tutti.progress import inbox
from tutti.progress.actions import Action, ActionKind, WorkKind, WorkRef
from tutti.progress.inbox import InboxItem
from tutti.progress.model import Progress
from tutti.progress.waits import Wait, wait
from tutti.server.acting import act
from tutti.server.routing import Paged, PageReply, Routes, sliced
from tutti.server.services import Services
from tutti.storage.database import Reader

route = Routes("/v1")

PACE_SECONDS = 0.1
"""Between looks for one client, however much is committed meanwhile."""


class InboxQuery(Paged):
    """Which page of the inbox to give."""

    limit: int = Field(default=200, ge=1, le=500)


class Inbox(PageReply):
    """A page of what waits for the user."""

    items: list[InboxItem]


@route("GET", "/inbox")
def get_inbox(app: Services, query: InboxQuery) -> Inbox:
    """Everything that waits for the user, in all workspaces, oldest first."""
    with app.db.read() as reader:
        items, rest = sliced(inbox.items(reader), query)
    return Inbox(items=items, **rest)


class ProgressQuery(Model):
    """The progress that a client has seen, and how long to wait for a change."""

    revision: int | None = None
    """The one that the client has."""
    wait_seconds: float = Field(default=0, ge=0, le=60)
    """How long to wait for another."""


@route("GET", "/progress/{kind}/{id}")
async def get_progress(app: Services, kind: str, id: str, query: ProgressQuery) -> Progress:
    """Of a session, plan, execution, task, attempt, project or result. Waiting holds no thread."""
    if kind not in get_args(WorkKind):
        raise Refusal(
            "malformed_request", f"The kinds of work are {', '.join(get_args(WorkKind))}."
        )
    ref, deadline = WorkRef.from_key(f"{kind}:{id}"), time.monotonic() + query.wait_seconds
    while True:
        next_commit = app.commits.next()
        progress = await asyncio.to_thread(progress_of, app, ref)
        left = deadline - time.monotonic()
        if progress.revision != query.revision or left <= 0 or app.commits.closed:
            return progress
        await asyncio.sleep(min(PACE_SECONDS, left))
        await asyncio.wait([next_commit], timeout=max(0, left - PACE_SECONDS))


def progress_of(app: Services, ref: WorkRef) -> Progress:
    with app.db.read() as reader:
        progress = _require(app, reader, ref)
        issue = ISSUES.get(reader, ref.id) if ref.kind == "execution" else None
    site_key = issue.key if issue else key_of(ref.id) if ref.kind == "result" else ref.id
    return progress.also_waiting(machine_waits(app, progress, site_key))


def machine_waits(app: Services, progress: Progress, site_key: str) -> list[Wait]:
    """Only the daemon's memory knows why work finds no machine."""
    if not (why := app.machines.why(site_key)):
        return []
    subject, since = progress.subject, progress.updated_at_unix_ms
    workers = subject.action("see_workers", "tutti worker list")
    return [wait(subject, "tutti", "machine", why, since, workers, key="")]


class ActionRequest(Model):
    """A request to do what a progress offered."""

    shown_with: WorkRef
    """The work whose progress, or wait, offered the action."""
    kind: ActionKind
    subject: WorkRef
    arguments: Json = {}
    wait_id: str | None = None
    """If given, nothing is done once that wait is over."""
    text: str = ""


@route("POST", "/actions")
def take_action(app: Services, body: ActionRequest) -> Progress:
    """Does what a progress offers. 409 if it is offered no more, so a repeat does nothing."""

    def offered(reader: Reader) -> Action:
        progress = _require(app, reader, body.shown_with)
        own = [
            action for each in progress.waits if each.id == body.wait_id for action in each.actions
        ]
        for action in own if body.wait_id else progress.offered:
            if (action.kind, action.subject, action.arguments) == (
                body.kind,
                body.subject,
                body.arguments,
            ):
                return action
        raise Refusal(
            "progress_conflict",
            f"This {body.shown_with.kind} has moved on since you looked, so nothing was done. "
            f"It now says: {progress.label}.",
        )

    with app.db.read() as reader:
        action = offered(reader)
    act(app, action, body.text, offered)
    return progress_of(app, body.shown_with)


def _require(app: Services, reader: Reader, ref: WorkRef) -> Progress:
    if progress := app.accounts.progress(reader, ref):
        return progress
    raise Refusal("not_found", f"There is no {ref.kind} {ref.id!r}. It may have been deleted.")
