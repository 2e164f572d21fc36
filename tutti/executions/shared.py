"""The parts of an execution that are at rest, parsed once and shared by all who load it.

A message so costs about the same in a plan of a thousand tasks as in one of ten. The shared
parts are frozen, and a rule that changes one first takes its `own` copy.
"""

from functools import lru_cache
from typing import NamedTuple, TypeVar, cast

from pydantic import ConfigDict

from tutti.executions.model import Checkpoint, Run, Task
from tutti.lib.model import Model
from tutti.storage.database import Reader
from tutti.storage.table import Table

Part = TypeVar("Part", Task, Run, Checkpoint)


class _SharedTask(Task):
    model_config = ConfigDict(frozen=True, title="Task")


class _SharedRun(Run):
    model_config = ConfigDict(frozen=True, title="Run")


class _SharedCheckpoint(Checkpoint):
    model_config = ConfigDict(frozen=True, title="Checkpoint")


_FROZEN: dict[type[Model], type[Model]] = {
    Task: _SharedTask,
    Run: _SharedRun,
    Checkpoint: _SharedCheckpoint,
}
_PLAIN = {frozen: plain for plain, frozen in _FROZEN.items()}


class _Row(NamedTuple):
    key: str
    part: Model
    at_rest: bool
    stored: tuple[tuple[str, str], str]
    """Its item in `Reader.bodies`."""


_LISTED = "select value from json_each(?)"
_VERSION = "rowid || ':' || stamp"


def read(reader: Reader, table: Table[Part], issue_id: str) -> tuple[dict[str, Part], list[str]]:
    """An Issue's rows of that table by id, oldest first, and the ids of those not at rest.

    Only a changed row is fetched.
    """
    versions = f"select {_VERSION} as version from {table.name} where issue_id = ? order by rowid"
    wanted = reader.value(f"select group_concat(version, ' ') from ({versions})", issue_id) or ""
    last = _last_read(table.name, issue_id)
    # Other threads read other versions meanwhile, so this one works on a copy.
    known, in_order = last.copy(), wanted.split()
    if new := set(in_order).difference(known):
        numbers = ",".join(version.partition(":")[0] for version in new)
        sql = f"select {_VERSION}, id, body from {table.name} where rowid in ({_LISTED})"
        for version, id, body in reader.rows(sql, f"[{numbers}]"):
            part = _FROZEN[table.model].model_validate_json(body)
            key = part.task_id if isinstance(part, Task) else id
            row = _Row(key, part, _is_at_rest(part), ((table.name, id), body))
            known[version] = last[version] = row
        for outdated in set(known).difference(in_order):
            last.pop(outdated, None)
    rows = [known[version] for version in in_order]
    reader.bodies.update([row.stored for row in rows])
    parts = cast(dict[str, Part], {row.key: row.part for row in rows})
    return parts, [row.key for row in rows if not row.at_rest]


def _is_at_rest(part: Model) -> bool:
    match part:
        case Task():
            return part.status in ("not_started", "completed") or not part.active
        case Checkpoint():
            return part.status not in ("pending", "active") and part.checking != "running"
        case Run():
            return not part.rounds or part.rounds[-1].ended_at_unix_ms is not None
    raise TypeError(type(part))


def is_shared(part: Task | Run | Checkpoint) -> bool:
    return type(part) in _PLAIN


def own(part: Part) -> Part:
    """A copy that may be changed, unless it is one."""
    plain = _PLAIN.get(type(part))
    return cast(Part, plain.model_validate_json(part.model_dump_json())) if plain else part


@lru_cache(maxsize=3 * 8)
def _last_read(table: str, issue_id: str) -> dict[str, _Row]:
    """By version. Eight Issues are remembered."""
    return {}
