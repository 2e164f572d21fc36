"""The effects table: every statement that moves an effect from one status to the next."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter

from tutti.lib.model import Model
from tutti.runtime.change import Change, Effect
from tutti.storage.database import Reader, Transaction, placeholders

Status = Literal["pending", "leased", "held", "done", "failed", "canceled"]

_OPEN = "status in ('pending', 'leased', 'held', 'failed')"
_FIRST_IN_QUEUE = """not exists (
    select 1 from effects earlier where earlier.queue = effects.queue
    and earlier.status in ('pending', 'leased') and earlier.rowid < effects.rowid)"""


class LeaseLost(Exception):
    """The effect was withdrawn or given to another worker, so this one's report is void."""


@dataclass(frozen=True)
class Lease:
    """A worker's claim on one effect."""

    effect_id: str
    token: str
    kind: str
    payload: str
    attempts: int
    interrupted: bool

    def effect(self) -> Effect:
        effect: Effect = _codec(self.kind).validate_json(self.payload)
        return effect


class OpenEffect(Model):
    """An effect that has not been carried out yet."""

    id: str
    kind: str
    subject: str
    status: Status
    due_at: int
    condition: str | None
    attempts: int
    last_error: str | None
    created_at: int


def apply(tx: Transaction, change: Change) -> None:
    for promise in change.promises:
        effect = promise.effect
        tx.execute(
            "insert or ignore into effects (id, kind, subject, queue, payload, status, due_at, "
            "condition, created_at) values (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            effect.id,
            effect.kind,
            effect.subject,
            effect.queue,
            _codec(effect.kind).dump_json(effect).decode(),
            "held" if promise.condition else "pending",
            # What is due at once stays due if the clock is set back.
            promise.due if promise.due > tx.now else 0,
            promise.condition,
            tx.now,
        )
        tx.outbox_changed = True
    for id in change.canceled:
        _update(tx, "status = 'canceled', payload = '', lease = null", f"id = ? and {_OPEN}", id)
    for id in change.interrupted:
        runnable = "status = iif(status = 'leased', status, 'pending')"
        _update(tx, f"interrupted = 1, due_at = 0, {runnable}", f"id = ? and {_OPEN}", id)
    for condition in change.signals:
        _update(tx, "status = 'pending'", "status = 'held' and condition = ?", condition)
    tx.events += change.events


def claim(tx: Transaction, kinds: Sequence[str], most: int, seconds: float) -> list[Lease]:
    rows = tx.rows(
        "select id, kind, payload, attempts, interrupted from effects "
        f"where status = 'pending' and due_at <= ? and kind in ({placeholders(kinds)}) "
        f"and {_FIRST_IN_QUEUE} order by due_at, rowid limit ?",
        tx.now,
        *kinds,
        most,
    )
    leases = [Lease(row[0], secrets.token_hex(8), *row[1:]) for row in rows]
    for lease in leases:
        tx.execute(
            "update effects set status = 'leased', lease = ?, lease_expires_at = ? where id = ?",
            lease.token,
            tx.now + int(seconds * 1000),
            lease.effect_id,
        )
    return leases


def renew(tx: Transaction, lease: Lease, seconds: float) -> None:
    sql = "update effects set lease_expires_at = ? where id = ? and lease = ?"
    tx.execute(sql, tx.now + int(seconds * 1000), lease.effect_id, lease.token)


def fence(reader: Reader, lease: Lease) -> None:
    """Raise unless the lease is still the worker's."""
    sql = "select 1 from effects where id = ? and lease = ?"
    if not reader.value(sql, lease.effect_id, lease.token):
        raise LeaseLost(lease.effect_id)


def held_leases(reader: Reader) -> dict[str, bool]:
    """For the token of each lease in force, whether its effect has been interrupted."""
    sql = f"select lease, interrupted from effects where {_OPEN} and status = 'leased'"
    return {token: bool(interrupted) for token, interrupted in reader.rows(sql)}


def finish(tx: Transaction, lease: Lease) -> None:
    # The row stays so that the same promise is never made twice.
    _release(tx, lease, "status = 'done', payload = ''")


def hold(tx: Transaction, lease: Lease, condition: str) -> None:
    _release(tx, lease, "status = 'held', condition = ?", condition)


def retry(tx: Transaction, lease: Lease, error: str, seconds: float) -> None:
    changes = "status = 'pending', attempts = attempts + 1, last_error = ?, due_at = ?"
    _release(tx, lease, changes, error, tx.now + int(seconds * 1000))


def fail(tx: Transaction, lease: Lease, error: str) -> None:
    _release(tx, lease, "status = 'failed', attempts = attempts + 1, last_error = ?", error)
    _note_trouble(tx, lease.effect_id)


def expire_leases(tx: Transaction, before: int) -> int:
    where = f"{_OPEN} and status = 'leased' and lease_expires_at < ?"
    return _update(tx, "status = 'pending', lease = null", where, before)


def revive(tx: Transaction, id: str) -> None:
    """Give an effect that failed, or is backing off, a fresh start now."""
    where = "id = ? and status in ('failed', 'pending')"
    _update(tx, "status = 'pending', attempts = 0, due_at = 0", where, id)
    _note_trouble(tx, id)


def next_due(reader: Reader) -> int | None:
    sql = "select min(due_at) from effects where status = 'pending' and due_at > ?"
    due: int | None = reader.value(sql, reader.now)
    return due


def status_of(reader: Reader, effect: Effect) -> Status | None:
    status: Status | None = reader.value("select status from effects where id = ?", effect.id)
    return status


def open_effects(reader: Reader, subject: str | None = None) -> list[OpenEffect]:
    rows = reader.rows(
        f"select {', '.join(OpenEffect.model_fields)} from effects "
        f"where {_OPEN} and subject = coalesce(?, subject) order by +rowid",
        subject,
    )
    return [OpenEffect.model_validate(dict(row)) for row in rows]


def _note_trouble(tx: Transaction, id: str) -> None:
    tx.troubled += tx.column("select subject from effects where id = ?", id)


def _release(tx: Transaction, lease: Lease, changes: str, *params: Any) -> None:
    _update(
        tx,
        f"{changes}, lease = null",
        "id = ? and lease = ?",
        *params,
        lease.effect_id,
        lease.token,
    )


def _update(tx: Transaction, changes: str, where: str, *params: Any) -> int:
    count = tx.execute(f"update effects set {changes} where {where}", *params)
    tx.outbox_changed |= count > 0
    return count


@cache
def _codec(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(Effect.kinds[kind])
