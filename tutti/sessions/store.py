"""Sessions in SQLite."""

import json
import sqlite3
import uuid

from tutti.lib.errors import Refusal
from tutti.lib.secrets import redact
from tutti.runtime import ledger, outbox
from tutti.runtime.change import Change
from tutti.sessions import holds, long_messages
from tutti.sessions.messages import RemoveJobs
from tutti.sessions.model import (
    ActivationRevision,
    AgentQuota,
    ChatMessage,
    Conversation,
    ProviderWait,
    Session,
    TurnRecord,
    job_id,
)
from tutti.storage.database import Reader, Transaction
from tutti.storage.events import Event
from tutti.storage.table import Table

SESSIONS = Table("sessions", Session, lambda session: session.id)
TURNS = Table("turns", TurnRecord, lambda turn: turn.turn_id)
REVISIONS = Table("activation_revisions", ActivationRevision, lambda revision: revision.id)
QUOTAS = Table("quotas", AgentQuota, lambda quota: quota.agent_target_id)

OPEN = "phase != 'settled'"


def not_found(id: str) -> Refusal:
    return Refusal(
        "workspace_agent_session_not_found",
        f"There is no session {id!r}. Run `tutti session list`.",
    )


def require(reader: Reader, workspace_id: str, id: str) -> Session:
    session = SESSIONS.get(reader, id)
    if not session or session.workspace_id != workspace_id:
        raise not_found(id)
    return session


def require_in_workspace(reader: Reader, workspace_id: str, id: str) -> None:
    """Cheaper than `require`."""
    if reader.value("select workspace_id from sessions where id = ?", id) != workspace_id:
        raise not_found(id)


def open_turns(reader: Reader, session_id: str) -> list[TurnRecord]:
    return TURNS.select(reader, f"session_id = ? and {OPEN}", session_id)


def current_turn(reader: Reader, session_id: str) -> TurnRecord | None:
    return next(iter(open_turns(reader, session_id)), None)


def unheeded_turn(reader: Reader, session: Session | None) -> TurnRecord | None:
    id = session.unheeded_turn_id if session else None
    return TURNS.get(reader, id) if id else None


def provider_waits(reader: Reader) -> list[tuple[Session, ProviderWait]]:
    """The sessions whose turn waits for a login or for a usage limit to reset."""
    return [
        (SESSIONS.require(reader, turn.agent_session_id), turn.provider_wait)
        for turn in TURNS.select(reader, OPEN)
        if turn.provider_wait
    ]


def load(reader: Reader, session: Session) -> Conversation:
    return Conversation(
        session=session,
        turns=open_turns(reader, session.id),
        holders=holds.holders(reader, session.id),
        marked_for_deletion=holds.is_marked(reader, session.id),
    )


def save(tx: Transaction, conversation: Conversation) -> None:
    session, minor = conversation.session, conversation.minor
    written = [SESSIONS.put(tx, session, minor=minor)]
    written += [TURNS.put(tx, turn, minor=minor) for turn in conversation.turns]
    for message in conversation.new_messages:
        _append(tx, message)
    if conversation.new_revision:
        REVISIONS.put(tx, conversation.new_revision, minor=minor)
    if conversation.quota:
        QUOTAS.put(tx, conversation.quota)
    if conversation.deletion:
        sql = "update deletions set status = ? where session_id = ? and status = 'admitted'"
        tx.execute(sql, conversation.deletion, session.id)
    if conversation.deletion == "finalized":
        _delete(tx, session)
    if any(written) or conversation.deletion:
        payload = {"agentSessionId": session.id}
        tx.events.append(Event("workspace.session.updated", session.workspace_id, payload))


def messages(reader: Reader, session_id: str, after: int, limit: int) -> list[ChatMessage]:
    rows = reader.rows(
        "select sequence, text, detail from messages where session_id = ? and sequence > ? "
        "order by sequence limit ?",
        session_id,
        after,
        limit,
    )
    return [parse_message(row) for row in rows]


def sequence_back(reader: Reader, session_id: str, before: int, skipped: int) -> int:
    """Of the message that precedes the last `skipped` ones before `before`. 0 if there is none."""
    sql = (
        "select sequence from messages where session_id = ? and sequence < ? "
        "order by sequence desc limit 1 offset ?"
    )
    return int(reader.value(sql, session_id, before, skipped) or 0)


def parse_message(row: sqlite3.Row) -> ChatMessage:
    text = redact(row["text"])
    return ChatMessage(sequence=row["sequence"], text=text, **json.loads(row["detail"]))


def request_in_force(reader: Reader, session_id: str) -> str:
    """What the user has said since Tutti last spoke in this session: a goal and its answers."""
    said = reader.column(
        """
        with prose as (
            select sequence, text, json_extract(detail, '$.role') as role from messages
            where session_id = ? and json_extract(detail, '$.kind') = 'text'
        )
        select text from prose where role = 'user'
        and sequence > (select coalesce(max(sequence), 0) from prose where role = 'tutti')
        order by sequence
        """,
        session_id,
    )
    return "\n\n".join(said)


def job_ids(reader: Reader, session_id: str) -> list[str]:
    turns = TURNS.select(reader, "session_id = ?", session_id)
    return [job_id(turn.turn_id, n + 1) for turn in turns for n in range(turn.jobs)]


def _append(tx: Transaction, message: ChatMessage) -> None:
    tx.execute(
        "insert into messages (id, session_id, text, detail) values (?, ?, ?, ?) on conflict "
        "do update set text = text || excluded.text, detail = json_patch(excluded.detail, detail)",
        message.id,
        message.agent_session_id,
        message.text,
        message.model_dump_json(exclude={"sequence", "text"}, exclude_none=True),
    )
    tx.stirred.append(message)


def _delete(tx: Transaction, session: Session) -> None:
    change = Change(tx.now)
    folders = [*job_ids(tx, session.id), long_messages.folder_id(session.id)]
    change.emit(RemoveJobs(session.id, str(uuid.uuid4()), folders))
    outbox.apply(tx, change)
    if session.tutti_mode_activation:
        REVISIONS.delete(tx, "activation_id = ?", session.tutti_mode_activation.id)
    tx.execute("delete from messages where session_id = ?", session.id)
    TURNS.delete(tx, "session_id = ?", session.id)
    SESSIONS.delete(tx, "id = ?", session.id)
    ledger.forget(tx, session.id)
