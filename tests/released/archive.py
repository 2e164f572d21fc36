"""A state folder with its repository, packed so that it works wherever it is unpacked."""

import shutil
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path

FOLDER = Path(__file__).with_name("states")
_KEPT = ("state", "repo", "notes.json")
_MADE_AT_START = ("bin", "logs", "run")


def pack(tutti, archive):
    for name in _MADE_AT_START:
        shutil.rmtree(tutti.state.root / name)
    shutil.rmtree(tutti.repo / ".git/hooks", ignore_errors=True)
    _replace(tutti, _places(tutti))
    with tarfile.open(archive, "x:xz") as packed:
        for name in _KEPT:
            packed.add(tutti.folder / name, name, filter=_anonymous)


def unpack(archive, tutti):
    shutil.rmtree(tutti.repo)
    shutil.unpack_archive(archive, tutti.folder)
    _replace(tutti, {mark: path for path, mark in _places(tutti).items()})


def _places(tutti):
    project = str(Path(__file__).parents[2])
    return {str(tutti.folder): "/@FOLDER@", sys.executable: "/@PYTHON@", project: "/@PROJECT@"}


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def _replace(tutti, texts):
    for path in tutti.folder.rglob("*"):
        if path.is_file() and not path.name.startswith(tutti.state.database.name):
            before = after = path.read_bytes()
            for old, new in texts.items():
                after = after.replace(old.encode(), new.encode())
            if after != before:
                path.write_bytes(after)
    with closing(sqlite3.connect(tutti.state.database, isolation_level=None)) as db:
        columns = db.execute(
            "select t.name, c.name from pragma_table_list t, pragma_table_info(t.name) c "
            "where t.type = 'table' and t.name not like 'sqlite%' and c.type = 'TEXT'"
        )
        for table, column in columns.fetchall():
            for pair in texts.items():
                change = f'"{column}" = replace("{column}", ?1, ?2) where instr("{column}", ?1)'
                db.execute(f"update {table} set {change}", pair)
        db.execute("vacuum")
