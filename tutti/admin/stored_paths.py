"""Finds and rewrites the folders that documents and open effects name. What people wrote stays."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tutti.storage.database import Reader, Transaction

_FIELD = re.compile(r'(path|cwd|folder|checkout|worktree|directory|directories)"?(\[\d+])?$', re.I)
_COLUMNS = """
    select t.name, c.name from pragma_table_list t, pragma_table_info(t.name) c
    where t.type = 'table' and (c.name = 'body' or (t.name, c.name) = ('effects', 'payload'))"""


@dataclass(frozen=True)
class StoredPath:
    """A folder that the database names, and the place where it does."""

    path: Path
    table: str
    column: str
    row: int
    field: str


def stored_under(reader: Reader, folder: Path) -> Iterator[StoredPath]:
    for table, column in reader.rows(_COLUMNS):
        sql = (
            f"select stored.rowid, fullkey, atom from {table} stored, "
            f"json_tree(nullif(stored.{column}, '')) where instr(atom || '/', ?) = 1"
        )
        for row, field, path in reader.rows(sql, f"{folder}/"):
            if _FIELD.search(field):
                yield StoredPath(Path(path), table, column, row, field)


def rewrite(tx: Transaction, old: Path, new: Path) -> None:
    for stored in list(stored_under(tx, old)):
        change = f"{stored.column} = json_set({stored.column}, ?, ?) where rowid = ?"
        path = str(new / stored.path.relative_to(old))
        tx.execute(f"update {stored.table} set {change}", stored.field, path, stored.row)
