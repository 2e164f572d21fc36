"""Results in SQLite."""

from typing import Any

from actors import Message
from tutti.config.settings import Config
from tutti.landing import origins, rules
from tutti.landing.model import HOLDER_PREFIX, Delivery, Result
from tutti.landing.origins import Origin
from tutti.lib.errors import Refusal
from tutti.runtime import outbox
from tutti.runtime.aggregate import Provided
from tutti.sessions.holds import set_holds
from tutti.storage.database import Reader, Transaction
from tutti.storage.events import Event
from tutti.storage.table import Table
from tutti.worktrees import slots

RESULTS = Table("results", Result, lambda result: result.id)
TOPIC = "workspace.result.updated"


def of(reader: Reader, origin: Origin, config: Config | None = None) -> Delivery:
    result = RESULTS.get(reader, origin.result_id) or Result(
        id=origin.result_id,
        kind=origin.kind,
        work_id=origin.id,
        workspace_id=origin.site.workspace_id,
    )
    limit = config.limits.runs_per_workspace if config else 0
    return Delivery(
        result,
        origin,
        line=slots.line(reader, result.workspace_id, result.holder, limit),
        promised={each.id for each in outbox.open_effects(reader, result.holder)},
    )


def load(reader: Reader, holder: str, config: Config | None = None) -> Delivery | None:
    """None also if its work was deleted."""
    result = RESULTS.get(reader, holder.removeprefix(HOLDER_PREFIX))
    origin = origins.load(reader, result.kind, result.work_id) if result else None
    return of(reader, origin, config) if origin else None


def require(reader: Reader, holder: str) -> Delivery:
    if state := load(reader, holder):
        return state
    raise gone()


def select(reader: Reader, where: str = "1") -> list[Delivery]:
    ids = reader.column(f"select id from results where {where} order by +rowid")
    return [state for id in ids if (state := load(reader, id))]


def gone() -> Refusal:
    return Refusal("not_found", "The work behind this result was deleted.")


def save(tx: Transaction, state: Delivery) -> None:
    result = state.result
    set_holds(tx, result.holder, state.held_sessions)
    slots.store(tx, result.workspace_id, result.holder, state.claims)
    if RESULTS.put(tx, result):
        tx.events.append(Event(TOPIC, result.workspace_id, {"resultId": result.id}))


def unless_in_use(key: str, message: Message[Any]) -> Provided:
    """For a command to the work with this key, whose branch and conversation an errand may need."""

    def check(reader: Reader) -> None:
        if (result := RESULTS.get(reader, key)) and result.errand:
            raise rules.in_use(result, key[:8])

    return Provided(check, message)
