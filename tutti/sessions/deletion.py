"""Deleting sessions: one transaction admits the whole closure, then each actor purges its own."""

import json
import uuid
from dataclasses import dataclass

from tutti.runtime import outbox
from tutti.runtime.change import Change
from tutti.sessions import turns
from tutti.sessions.messages import ModeChanged, Purge, PurgeFailed
from tutti.sessions.model import Conversation
from tutti.storage.database import Reader, Transaction

_AMONG = "in (select value from json_each(?))"


class Held(Exception):
    """The error for sessions that other work holds, and that so cannot be deleted."""

    def __init__(self, sessions_by_holder: dict[str, str]) -> None:
        self.sessions_by_holder = sessions_by_holder


@dataclass(frozen=True)
class Admission:
    """A deletion that has been admitted."""

    id: str
    messages: dict[str, int]
    """How many each session of the closure has."""


def admit(tx: Transaction, workspace_id: str, session_ids: list[str] | None) -> Admission:
    """Mark these sessions, or all for None, and their children, unless one of them is held."""
    named = json.dumps(session_ids or [])
    closure = tx.column(
        "select id from sessions where workspace_id = ? "
        f"and (? or id {_AMONG} or parent_id {_AMONG})",
        workspace_id,
        session_ids is None,
        named,
        named,
    )
    sql = f"select holder, session_id from holds where session_id {_AMONG} order by 1"
    if holds := tx.rows(sql, json.dumps(closure)):
        raise Held({row[0]: row[1] for row in holds})
    admission, change = Admission(str(uuid.uuid4()), {}), Change(tx.now)
    for id in closure:
        tx.execute("insert into deletions values (?, ?, 'admitted')", admission.id, id)
        admission.messages[id] = tx.value("select count(*) from messages where session_id = ?", id)
        change.emit(Purge(id, admission.id))
    outbox.apply(tx, change)
    return admission


def statuses(reader: Reader, admission: Admission) -> dict[str, str]:
    sql = "select session_id, status from deletions where admission_id = ?"
    return {row[0]: row[1] for row in reader.rows(sql, admission.id)}


def purge(conversation: Conversation, command: Purge, change: Change) -> None:
    """End the session's turns, and remove it once their processes are gone."""
    session = conversation.session
    for turn in conversation.open_turns:
        turns.cancel(conversation, turn, change)
    if conversation.open_turns:
        change.hold_until(turns.receptive(session.id))
        return
    conversation.deletion = "finalized"
    if mode := session.mode:
        change.emit(ModeChanged(session.id, mode.activation_id, mode.revision + 1))


def purge_failed(conversation: Conversation, _: PurgeFailed, change: Change) -> None:
    conversation.deletion = "superseded"
