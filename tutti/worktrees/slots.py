"""A workspace's slots, and the one line in which all kinds of work wait for them.

An aggregate reads the `Line` as it loads, and stores its `Claims` as it saves, so nothing changes
in between. Claims follow from its state, so no way of ending can leave a slot taken.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tutti.runtime import outbox
from tutti.runtime.change import Change
from tutti.storage.database import Reader, Transaction

FREED = "run_ended"
"""Signalled for any workspace, so whoever is woken must count again."""

Claims = Mapping[str, bool]
"""For each ticket of one holder, whether it has a slot. The others wait."""


@dataclass(frozen=True)
class Line:
    """The line for a workspace's slots, as one holder sees it."""

    limit: int
    taken_by_others: int = 0
    held: int = 0
    """By this holder, before the message in hand."""
    waiting: dict[str, bool] = field(default_factory=dict)
    """The tickets in the order in which they came, and whether each is this holder's."""

    def room(self, claims: Claims, ticket: str = "") -> int:
        """The slots that a ticket may take now. One that is not in line comes last."""
        still = (each for each, own in self.waiting.items() if not own or claims.get(each) is False)
        line = list(dict.fromkeys([*still, *(each for each, has in claims.items() if not has)]))
        ahead = line.index(ticket) if ticket in line else len(line)
        return max(0, self.limit - self.taken_by_others - sum(claims.values()) - ahead)


def line(reader: Reader, workspace_id: str, holder: str, limit: int) -> Line:
    sql = "select ticket, holder = ?, granted from slots where workspace_id = ? order by position"
    rows = reader.rows(sql, holder, workspace_id)
    return Line(
        limit,
        taken_by_others=sum(granted and not own for _, own, granted in rows),
        held=sum(granted and own for _, own, granted in rows),
        waiting={ticket: bool(own) for ticket, own, granted in rows if not granted},
    )


def claims_of(reader: Reader, holder: str) -> dict[str, bool]:
    rows = reader.rows("select ticket, granted from slots where holder = ?", holder)
    return {ticket: bool(granted) for ticket, granted in rows}


def position_of(reader: Reader, ticket: str) -> int | None:
    position: int | None = reader.value("select position from slots where ticket = ?", ticket)
    return position


def store(tx: Transaction, workspace_id: str, holder: str, claims: Claims) -> None:
    before = claims_of(tx, holder)
    for ticket in (left := before.keys() - claims.keys()):
        tx.execute("delete from slots where ticket = ?", ticket)
    for ticket, granted in claims.items():
        if before.get(ticket) != granted:
            tx.execute(
                "insert into slots (ticket, workspace_id, holder, granted) values (?, ?, ?, ?) "
                "on conflict (ticket) do update set granted = excluded.granted",
                *(ticket, workspace_id, holder, granted),
            )
    if left:
        wake_the_line(tx)


def wake_the_line(tx: Transaction) -> None:
    outbox.apply(tx, Change(tx.now, signals=[FREED]))
