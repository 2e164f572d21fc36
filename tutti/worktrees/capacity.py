"""A workspace's slots, which all kinds of work share.

An aggregate reads `taken_by_others` as it loads and calls `set_slots` as it saves, so the count
cannot change in between. One that finds no room has an effect wait for `FREED`.
"""

from tutti.core.change import Change
from tutti.storage import outbox
from tutti.storage.database import Reader, Transaction

FREED = "run_ended"
"""Signalled for any workspace, so whoever is woken must count again."""


def taken_by_others(reader: Reader, workspace_id: str, holder: str) -> int:
    sql = "select coalesce(sum(count), 0) from slots where workspace_id = ? and holder != ?"
    return int(reader.value(sql, workspace_id, holder))


def set_slots(tx: Transaction, workspace_id: str, holder: str, count: int) -> None:
    """`holder` is the key of a site."""
    before = tx.value("select count from slots where holder = ?", holder) or 0
    if count == before:
        return
    tx.execute("delete from slots where holder = ?", holder)
    if count:
        tx.execute("insert into slots values (?, ?, ?)", holder, workspace_id, count)
    if count < before:
        outbox.apply(tx, Change(tx.now, signals=[FREED]))
