"""The machines that work for this daemon."""

from tutti.lib.model import Model
from tutti.server.routing import Routes
from tutti.server.services import Services
from tutti.workers import roster

route = Routes("/v1/workers")


class WaitingWork(Model):
    """Work that waits for a machine, and why."""

    id: str
    """The start of the id of a solo task or an execution."""
    reason: str


class WorkerList(Model):
    """The workers, and the work that waits for one."""

    configured: bool
    problem: str
    """Why the daemon cannot use Temporal."""
    workers: list[roster.WorkerView]
    waiting: list[WaitingWork]


@route("GET", "")
def list_workers(app: Services) -> WorkerList:
    app.config.require_valid()
    settings = app.config.current.workers
    with app.db.read() as reader:
        workers = roster.listing(reader, settings)
    return WorkerList(
        configured=bool(settings.temporal),
        problem=app.machines.fleet.trouble if settings.temporal else "",
        workers=workers,
        waiting=[WaitingWork(id=key[:8], reason=why) for key, why in app.machines.waits()],
    )


@route("DELETE", "/{name}")
def forget_worker(app: Services, name: str) -> WorkerList:
    """Gives up all its work. If it checks in again it is listed again, and takes new work."""
    app.machines.fleet.forget(name)
    return list_workers(app)
