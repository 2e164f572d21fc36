"""Tables of JSON documents."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from tutti.lib.model import Model, Stamped
from tutti.storage.database import Reader, Transaction

Document = TypeVar("Document", bound=Model)


@dataclass(frozen=True)
class Page(Generic[Document]):
    """Some documents of a table, with the cursor of the next ones."""

    items: list[Document]
    next_cursor: str | None


@dataclass(frozen=True)
class Table(Generic[Document]):
    """A table that holds one model as JSON documents."""

    name: str
    model: type[Document]
    id_of: Callable[[Document], str]

    def get(self, reader: Reader, id: str) -> Document | None:
        return next(iter(self.select(reader, "id = ?", id)), None)

    def require(self, reader: Reader, id: str) -> Document:
        """For a document whose absence would be a fault of ours."""
        (document,) = self.select(reader, "id = ?", id)
        return document

    def select(self, reader: Reader, where: str = "1", *params: Any) -> list[Document]:
        """The matching documents, oldest first."""
        # The plus keeps SQLite from scanning in rowid order rather than using a partial index.
        sql = f"select id, body from {self.name} where {where} order by +rowid"
        return [self._parse(reader, *row) for row in reader.rows(sql, *params)]

    def page(
        self, reader: Reader, cursor: str | None, limit: int, where: str, *params: Any
    ) -> Page[Document]:
        """The matching documents, newest first."""
        sql = (
            f"select id, body, rowid from {self.name} where ({where}) and rowid < ? "
            "order by rowid desc limit ?"
        )
        rows = reader.rows(sql, *params, int(cursor or 2**62), limit + 1)
        return Page(
            [self._parse(reader, id, body) for id, body, _ in rows[:limit]],
            str(rows[limit - 1][2]) if len(rows) > limit else None,
        )

    def put(
        self, tx: Transaction, document: Document, *, minor: bool = False
    ) -> Literal["created", "updated"] | None:
        """Store a document unless it is as this transaction read it.

        A `minor` change is one that nothing derived from the document has to follow.
        """
        id = self.id_of(document)
        before = tx.bodies.get((self.name, id))
        if before is not None and before == document.model_dump_json():
            return None
        if isinstance(document, Stamped):
            document.created_at_unix_ms = document.created_at_unix_ms or tx.now
            document.updated_at_unix_ms = tx.now
        body = tx.bodies[self.name, id] = document.model_dump_json()
        tx.execute(
            f"insert into {self.name} (id, body) values (?, ?) "
            "on conflict do update set body = excluded.body",
            id,
            body,
        )
        (tx.stirred if minor else tx.written).append(document)
        return "updated" if before else "created"

    def delete(self, tx: Transaction, where: str, *params: Any) -> int:
        ids = tx.column(f"delete from {self.name} where {where} returning id", *params)
        tx.removed += [(self.name, id) for id in ids]
        return len(ids)

    def _parse(self, reader: Reader, id: str, body: str) -> Document:
        reader.bodies[self.name, id] = body
        return self.model.model_validate_json(body)
