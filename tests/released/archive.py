"""A state folder with its repository, packed so that it works wherever it is unpacked."""

import os
import pwd
import shutil
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path

from tutti.lib.ids import derived_id

VERSIONS = ("0.1.0", "0.2.0")
_KEPT = ("state", "repo", "notes.json")
_MADE_AT_START = ("bin", "logs", "run")


def named(*name):
    return Path(__file__).with_name("states") / f"{'-'.join(name)}.tar.xz"


def give_an_identity(tutti):
    """Or Git would put the machine's name into its logs."""
    identity = "[user]\nname = Test\nemail = test@example.invalid\n"
    (tutti.folder / "home/.gitconfig").write_text(identity)


def pack(tutti, archive, also=(), forge=None):
    for state in (tutti.state.root, *tutti.folder.glob("*/state/workers/*")):
        for name in _MADE_AT_START:
            shutil.rmtree(state / name, ignore_errors=True)
    for sample in list(tutti.folder.rglob("hooks/*.sample")):
        sample.unlink()
    _replace(tutti, _places(tutti, forge))
    with tarfile.open(archive, "x:xz") as packed:
        for name in (*_KEPT, *also):
            packed.add(tutti.folder / name, name, filter=_anonymous)


def unpack(archive, tutti, forge=None):
    for repository in (tutti.repo, *tutti.folder.rglob("?*.git")):
        shutil.rmtree(repository)
    shutil.unpack_archive(archive, tutti.folder)
    _replace(tutti, {mark: place for place, mark in _places(tutti, forge).items()})


def _places(tutti, forge):
    project = str(Path(__file__).parents[2])
    # A worker names its clone after the remote's address, which is a path here.
    clone = f"remote-{derived_id(str(tutti.folder / 'remote.git'))[:8]}"
    places = {str(tutti.folder): "/@FOLDER@", sys.executable: "/@PYTHON@", project: "/@PROJECT@"}
    # A sandbox's policy names these. The quote keeps a short one from matching inside other paths.
    of_machine = {sys.base_prefix: "PREFIX", pwd.getpwuid(os.getuid()).pw_dir: "ACCOUNT"}
    places |= {f'"{place}': f'"/@{mark}@' for place, mark in of_machine.items()}
    return places | {clone: "@CLONE@"} | ({forge.origin: "@FORGE@"} if forge else {})


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def _replace(tutti, texts):
    database = tutti.state.database.name
    for path in tutti.folder.rglob("*"):
        if path.is_file() and not path.name.startswith(database):
            before = after = path.read_bytes()
            for old, new in texts.items():
                after = after.replace(old.encode(), new.encode())
            if after != before:
                path.write_bytes(after)
    for path in list(tutti.folder.rglob("*")):
        if path.name in texts:
            path.rename(path.with_name(texts[path.name]))
    for path in list(tutti.folder.rglob(database)):
        _replace_in_database(path, texts)


def _replace_in_database(path, texts):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        columns = db.execute(
            "select t.name, c.name from pragma_table_list t, pragma_table_info(t.name) c "
            "where t.type = 'table' and t.name not like 'sqlite%' and c.type = 'TEXT'"
        )
        db.execute("pragma synchronous = off")
        for table, column in columns.fetchall():
            for pair in texts.items():
                change = f'"{column}" = replace("{column}", ?1, ?2) where instr("{column}", ?1)'
                db.execute(f"update {table} set {change}", pair)
        db.execute("vacuum")
