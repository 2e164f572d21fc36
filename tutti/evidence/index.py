"""Keeps the records, signals and artifacts of evidence, in the transaction that changes the work.

So a list never disagrees with the work, and can be filtered by what the oracle says.
"""

import logging
import sqlite3
import threading
from dataclasses import dataclass
from typing import Any

from tutti.admin.accounts import Accounts
from tutti.config.live import LiveConfig
from tutti.config.paths import StateDir
from tutti.evidence import search
from tutti.evidence.artifacts import Artifacts
from tutti.evidence.model import EvidenceRef, Kind, Ref, SourceName, StoredArtifact
from tutti.evidence.source import Observation, Produced, Source, State
from tutti.evidence.sources import SOURCES
from tutti.evidence.sources.results import observe_result
from tutti.lib.model import Model
from tutti.lib.secrets import redact
from tutti.progress.status import Status, StatusInput, derive_status
from tutti.sessions.model import ChatMessage, Turn
from tutti.storage.database import Database, Reader, Transaction
from tutti.storage.events import Event
from tutti.storage.redacting import without_secrets

log = logging.getLogger(__name__)

TOPIC = "workspace.evidence.updated"
TITLE_LENGTH, REASON_LENGTH = 300, 2000

Touched = dict[Ref, list[State | Produced]]


class Entry(Model):
    """A record as it is stored. The schema computes its indexed columns from this."""

    title: str
    source: SourceName
    project: str
    listed: bool
    status: Status
    known: StatusInput
    agent: str = ""
    parent: str | None = None
    job_id: str | None = None
    controls: list[str] = []
    grounds: list[EvidenceRef] = []
    started_at: int | None = None


@dataclass(frozen=True)
class Row:
    """A stored record, with its place in the list."""

    position: int
    """Rises with each new record."""
    ref: Ref
    entry: Entry
    updated_at: int


def rows(reader: Reader, where: str, *params: Any) -> list[Row]:
    sql = "select position, ref, body, updated_at from evidence_records where body not null and "
    return [
        Row(position, Ref.from_key(key), Entry.model_validate_json(body), updated_at)
        for position, key, body, updated_at in reader.rows(sql + where, *params)
    ]


def find(reader: Reader, key: str | None) -> Row | None:
    return next(iter(rows(reader, "ref = ?", key)), None)


class Index:
    """The keeper of the stored records, signals and artifacts."""

    def __init__(self, db: Database, config: LiveConfig) -> None:
        self._db, self._config = db, config
        self._files = Artifacts(StateDir(db.path.parent).jobs)
        accounts = Accounts(db, config)
        self.sources: dict[Kind, Source[Any]] = {
            each.kind: each(config, accounts) for each in SOURCES
        }

    def before_commit(self, tx: Transaction) -> None:
        for turn in (each for each in tx.stirred if isinstance(each, Turn)):
            _stir(tx, Ref(kind="session", id=turn.agent_session_id))
        long = [each for each in tx.stirred if isinstance(each, ChatMessage) and each.artifact]
        if not (tx.written or tx.removed or tx.troubled or long):
            return
        tx.execute("savepoint evidence")
        try:
            self._refresh(tx, self._touched(tx))
            for message in long:
                search.index_long_message(tx, self._files, message)
        except sqlite3.OperationalError:
            raise
        except Exception:
            # A fault in a view of the work must not stop the work.
            log.exception("Internal error in the evidence index")
            tx.execute("rollback to evidence")

    def watch(self, stopping: threading.Event) -> None:
        """The supervised loop, for what changes unseen: a failing effect, a restored backup."""
        while True:
            self.catch_up()
            if stopping.wait(self._config.current.timers.recovery_scan_seconds):
                return

    def catch_up(self) -> None:
        with self._db.read() as reader:
            live = rows(reader, "live")
        for row in live:
            # One bad record must not keep the others behind.
            try:
                with self._db.read() as reader:
                    if self._entry(reader, row.ref)[0] == row.entry:
                        continue
                with self._db.write() as tx:
                    self._refresh(tx, {row.ref: []})
            except Exception:
                log.exception("Could not bring the record %s up to date", row.ref.key)

    def _touched(self, tx: Transaction) -> Touched:
        touched: Touched = {}
        for kind, source in self.sources.items():
            seen: list[Observation] = [
                (id, None) for name, id in tx.removed if name == source.table.name
            ]
            seen += [(id, None) for id in tx.troubled if source.table.get(tx, id)]
            for document in tx.written:
                if isinstance(document, source.table.model):
                    seen.append((source.table.id_of(document), None))
                seen += [*source.observe(document), *observe_result(kind, document)]
            for id, note in seen:
                touched.setdefault(Ref(kind=kind, id=id), []).extend([note] if note else [])
        return touched

    def _refresh(self, tx: Transaction, touched: Touched) -> None:
        while touched:
            ref = next(iter(touched))
            for relative in self._store(tx, ref, touched.pop(ref)):
                touched.setdefault(relative, [])

    def _store(self, tx: Transaction, ref: Ref, notes: list[State | Produced]) -> list[Ref]:
        """If it changed, returns its parent and live children, which may have changed with it."""
        before, (entry, own_sessions) = find(tx, ref.key), self._entry(tx, ref)
        if shown := entry or (before and before.entry):
            tx.events.append(Event(TOPIC, shown.project, ref.model_dump()))
        if not entry:
            tx.execute("delete from evidence_records where ref = ?", ref.key)
            return []
        (position,) = tx.column(
            "insert into evidence_records (ref, body, updated_at) values (?1, ?2, ?3) "
            "on conflict do update set body = ?2, updated_at = ?3 returning position",
            ref.key,
            entry.model_dump_json(),
            tx.now,
        )
        for id in own_sessions:
            sql = "insert or ignore into evidence_sessions (session_id, owner) values (?, ?)"
            tx.execute(sql, id, position)
        changed = not before or before.entry != entry
        for note in (*notes, State("status", "", "Status", entry.status, entry.known.reason or "")):
            if isinstance(note, State):
                changed |= _signal(tx, position, note)
            else:
                sequence = _keep(tx, position, note.branch_id or ref.key, note.artifact)
                search.index_output(tx, self._files, note.artifact, position, sequence)
        if not changed:
            return []
        # The plus has SQLite read the few live records rather than all the children.
        children = tx.column("select ref from evidence_records where live and +parent = ?", ref.key)
        return [Ref.from_key(key) for key in (entry.parent, *children) if key]

    def _entry(self, reader: Reader, ref: Ref) -> tuple[Entry | None, list[str]]:
        source = self.sources[ref.kind]
        if not (document := source.table.get(reader, ref.id)):
            return None, []
        outline = source.outline(reader, document)
        known = outline.status
        known.reason = known.reason and known.reason[:REASON_LENGTH]
        entry = Entry(
            title=outline.title[:TITLE_LENGTH],
            source=outline.source,
            project=outline.project,
            listed=True,
            status=derive_status(known).status,
            known=known,
            agent=outline.agent,
            parent=outline.parent.key if outline.parent else None,
            job_id=outline.job_id,
            controls=list(outline.controls),
            grounds=outline.grounds,
            started_at=outline.started_at,
        )
        if ref.kind == "session":
            _yield_to_owner(reader, ref, entry)
        # As it will be stored, or one with a secret would differ from its record for ever.
        stored = Entry.model_validate_json(without_secrets(entry.model_dump_json()))
        return stored, outline.own_sessions


def _stir(tx: Transaction, ref: Ref) -> None:
    """It has new messages, and nothing else about it has changed."""
    sql = "update evidence_records set updated_at = ? where ref = ? returning body"
    for body in filter(None, tx.column(sql, tx.now, ref.key)):
        tx.events.append(Event(TOPIC, Entry.model_validate_json(body).project, ref.model_dump()))


def _yield_to_owner(reader: Reader, session: Ref, entry: Entry) -> None:
    """One piece of work is one row of a list, not a Run and then its session again."""
    position = reader.value("select owner from evidence_sessions where session_id = ?", session.id)
    sql = "select ref, json_extract(body, '$.source') from evidence_records where position = ?"
    if not (owners := reader.rows(sql, position)):
        entry.listed, entry.source = False, "unknown"
    elif owners[0]["ref"] != session.key:
        entry.listed, (entry.parent, entry.source) = False, owners[0]


def _signal(tx: Transaction, position: int, note: State) -> bool:
    """Whether it was news."""
    previous = tx.value(
        "select state from evidence_signals where record = ? and kind = ? and subject = ? "
        "order by seq desc limit 1",
        position,
        note.kind,
        note.subject,
    )
    if previous != note.state:
        tx.execute(
            "insert into evidence_signals "
            "(record, at, kind, subject, title, previous, state, detail, operation_id) "
            "values (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(position, tx.now, note.kind, note.subject, redact(note.title)[:TITLE_LENGTH]),
            *(previous, note.state, redact(note.detail)[:REASON_LENGTH], note.operation_id),
        )
    return bool(previous != note.state)


def _keep(tx: Transaction, position: int, holder: str, artifact: StoredArtifact) -> int:
    """Returns its sequence."""
    (sequence,) = tx.column(
        "insert into evidence_artifacts (id, record, holder, body) values (?, ?, ?, ?) "
        "on conflict do update "
        "set body = json_set(excluded.body, '$.createdAt', json_extract(body, '$.createdAt')) "
        "returning sequence",
        artifact.artifact_id,
        position,
        holder,
        artifact.model_copy(update={"created_at": tx.now}).model_dump_json(),
    )
    return int(sequence)
