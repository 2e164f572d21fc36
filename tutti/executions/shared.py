"""The parts of an execution that are at rest, parsed once and shared by all who load it.

A message so costs about the same in a plan of a thousand tasks as in one of ten. The shared
parts are frozen, and a rule that changes one first takes its `own` copy.
"""

from functools import lru_cache
from typing import TypeVar, cast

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


def read(reader: Reader, table: Table[Part], issue_id: str) -> list[Part]:
    """All of an Issue's rows of that table, oldest first. Only a changed row is parsed."""
    known, parts = _parsed(table.name, issue_id), []
    sql = f"select id, body from {table.name} where issue_id = ? order by rowid"
    for id, body in reader.rows(sql, issue_id):
        entry = known.get(id)
        if not entry or entry[0] != body:
            entry = known[id] = body, _FROZEN[table.model].model_validate_json(body)
        reader.bodies[table.name, id] = body
        parts.append(entry[1])
    return cast(list[Part], parts)


def is_shared(part: Task | Run | Checkpoint) -> bool:
    return type(part) in _PLAIN


def own(part: Part) -> Part:
    """A copy that may be changed, unless it is one."""
    plain = _PLAIN.get(type(part))
    return cast(Part, plain.model_validate_json(part.model_dump_json())) if plain else part


@lru_cache(maxsize=3 * 8)
def _parsed(table: str, issue_id: str) -> dict[str, tuple[str, Model]]:
    """By id, the last body that was read and its document. Eight Issues are remembered."""
    return {}
