"""The one place where everything is wired together."""

import asyncio
import ctypes
import logging
import os
import secrets
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from actors import Supervisor
from tutti.admin.endings import Endings
from tutti.admin.job_output import JobOutput
from tutti.admin.recovery import Recovery
from tutti.agents.catalog import Catalog
from tutti.autopilot.actor import Projects
from tutti.autopilot.effects import AttemptEffects
from tutti.autopilot.known_forges import KnownForges
from tutti.autopilot.messages import DraftLeft
from tutti.autopilot.polling import TicketEffects
from tutti.autopilot.store import project_of
from tutti.checks import dry_run
from tutti.config.listener import Listener, read_listener
from tutti.config.live import LiveConfig
from tutti.config.paths import StateDir
from tutti.evidence.index import Index
from tutti.executions.actor import Executions
from tutti.executions.agent_effects import AgentEffects
from tutti.executions.git_effects import GitEffects
from tutti.executions.promises import IssueCreated
from tutti.landing import publishing
from tutti.landing.actor import Results
from tutti.landing.effects import ResultEffects
from tutti.landing.model import HOLDER_PREFIX
from tutti.landing.owner import ResultOwners
from tutti.landing.steps import Steps
from tutti.landing.watching import DraftWatcher
from tutti.lib.clock import Clock
from tutti.lib.errors import Refusal
from tutti.lib.files import keep_private, try_lock, write_durably
from tutti.lib.secrets import RedactingFormatter, known
from tutti.plans.actor import Workflows
from tutti.plans.effects import PlanEffects
from tutti.progress.notifications import Notifier
from tutti.rounds.effects import RoundEffects
from tutti.runtime.dispatcher import Workers
from tutti.runtime.work import Performer, Report, delivery
from tutti.server.app import application
from tutti.server.events import EventBus
from tutti.server.pool import RequestPool
from tutti.server.services import Services
from tutti.sessions import silence
from tutti.sessions.actor import Sessions
from tutti.sessions.effects import SessionEffects
from tutti.sessions.environment import JobEnvironment
from tutti.sessions.messages import ModeChanged, TurnSettled
from tutti.solo.actor import SoloTasks
from tutti.solo.closing import ClosingEffects
from tutti.solo.owner import TaskOwners
from tutti.storage.database import Database
from tutti.workers.fleet import Fleet
from tutti.workers.placing import Placer
from tutti.workers.remote_jobs import FleetJobs
from tutti.worktrees.bench import Benches

log = logging.getLogger(__name__)

M_ARENA_MAX = -8
LOG_BYTES, LOG_FILES = 5 * 1024**2, 3


def serve(
    state: StateDir,
    port: int = 0,
    ready: Callable[[Listener], None] = lambda listener: None,
    clock: Clock | None = None,
) -> None:
    """Run until a signal or the shutdown route. Jobs go on afterwards."""
    _share_one_heap()
    with state_lock(state):
        previous = read_listener(state, last_known=True)
        state.listener.unlink(missing_ok=True)
        config, db = LiveConfig(state.config), Database(state.database, clock)
        sockets = _bind(port, previous)
        address = f"127.0.0.1:{sockets[0].getsockname()[1]}"
        listener = Listener(address, previous.token if previous else secrets.token_urlsafe(32))
        write_durably(state.identity, listener.encode())
        known.keep_in(state.secrets)
        known.add([listener.token])
        _keep_a_log(state)
        asyncio.run(_run(state, config, db, sockets, listener, ready))


@contextmanager
def state_lock(state: StateDir) -> Iterator[None]:
    for folder in (state.root, state.lock.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The user may have made the folder, open to all, to hold the settings.
    for each in (state.config, state.autopilot, state.lock.parent, state.log.parent):
        keep_private(each)
    # A client that looks whether a daemon runs holds the lock for an instant.
    with try_lock(state.lock, seconds=0.5) as held:
        if not held:
            raise Refusal(
                "service_unavailable",
                f"Process {state.lock.read_text()} already serves {state.root}. Stop it with "
                "`tutti down`, or set TUTTI_STATE_DIR to another folder.",
            )
        state.lock.write_text(str(os.getpid()))
        yield


def _assemble(
    state: StateDir,
    config: LiveConfig,
    db: Database,
    listener: Listener,
    shut_down: Callable[[], None],
) -> Services:
    forges = KnownForges(db, config, state.autopilot)
    environment = JobEnvironment(state, listener.token, listener.address, forges.secret_variables)
    fleet, supervisor = Fleet(db, config, environment), Supervisor()
    jobs = FleetJobs(state.jobs, forges.secret_variables, lambda: config.current, fleet)
    catalog = Catalog(config, jobs, fleet.agents, environment.variables_file)
    workflows, executions = Workflows(db), Executions(db, config)
    projects, solo = Projects(db, config), SoloTasks(db, config)
    return Services(
        state=state,
        config=config,
        db=db,
        jobs=jobs,
        machines=Placer(fleet, catalog, supervisor),
        catalog=catalog,
        environment=environment,
        sessions=Sessions(db),
        workflows=workflows,
        executions=executions,
        evidence=Index(db, config),
        projects=projects,
        forges=forges,
        solo=solo,
        results=Results(db, config),
        supervisor=supervisor,
        recovery=Recovery(db, config, workflows, executions, projects, solo, supervisor),
        shut_down=shut_down,
    )


def _performers(app: Services) -> list[Performer[Any]]:
    plans = PlanEffects(app.db, app.state, app.workflows, app.executions, app.sessions)
    benches = Benches(app.db, app.jobs, app.environment, app.machines)
    agents = AgentEffects(app.db, app.executions, app.sessions, app.catalog, app.config)
    tasks = TaskOwners(app.db, app.solo, app.config)
    results = ResultOwners(app.db, app.results, app.catalog, app.config)
    rounds = RoundEffects(
        {"issue": agents, "solo": tasks, "result": results}, app.sessions, benches
    )
    steps = Steps(app.results, benches)
    return [
        *SessionEffects(app.db, app.sessions, app.jobs, app.catalog, app.environment).performers(),
        *rounds.performers(),
        *agents.performers(),
        *GitEffects(app.db, app.executions, benches).performers(),
        *ResultEffects(steps, app.solo, app.executions).performers(),
        *publishing.performers(steps),
        *plans.performers(),
        *AttemptEffects(app.db, app.projects, app.sessions, app.catalog, benches).performers(),
        *TicketEffects(app.db, app.projects).performers(),
        *ClosingEffects(app.db, app.solo, benches).performers(),
        dry_run.performer(benches),
        # Facts that a lower layer records, and the higher one that receives each.
        Performer(TurnSettled, lambda fact, _: _to_its_holder(app, fact)),
        delivery(IssueCreated, app.workflows, to=lambda fact: fact.workflow_id),
        Performer(DraftLeft, DraftWatcher(app.db, app.results, app.config).adopt),
        Performer(ModeChanged, plans.cancel_reviews),
    ]


def _place_worktrees(state: StateDir, config: LiveConfig) -> None:
    state.worktree_home = Path(config.current.worktrees or state.usual_worktree_home)


def _to_its_holder(app: Services, fact: TurnSettled) -> Report:
    if fact.holder.startswith(HOLDER_PREFIX) and fact.role in ("solo", "autopilot"):
        return Report(app.results, fact.holder, fact)
    match fact.role:
        case "source" | "run" | "reviewer":
            return Report(app.executions, fact.holder, fact)
        case "solo":
            return Report(app.solo, fact.holder, fact)
        case "autopilot":
            return Report(app.projects, project_of(fact.holder), fact)


async def _run(
    state: StateDir,
    config: LiveConfig,
    db: Database,
    sockets: list[socket.socket],
    listener: Listener,
    ready: Callable[[Listener], None],
) -> None:
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(each, stopping.set)

    def shut_down() -> None:
        # A moment later, so that the request which asked for it gets its reply.
        loop.call_soon_threadsafe(loop.call_later, 0.05, stopping.set)

    app, bus = _assemble(state, config, db, listener, shut_down), EventBus()
    notifier = Notifier(db, config)
    performers = [*_performers(app), *notifier.performers(), *Endings(db, notifier).performers()]
    workers = Workers(db, performers, lambda: config.current.timers.lease_seconds)
    db.before_commit += [app.accounts.before_commit, app.evidence.before_commit]
    db.after_commit += [bus.on_commit, app.commits.on_commit]
    config.on_change.append(lambda: _place_worktrees(state, config))
    _place_worktrees(state, config)
    known.learn(os.environ, also=app.forges.secret_variables())
    app.environment.install_command()
    app.recovery.take_over()
    app.accounts.catch_up()
    workers.start(app.supervisor)
    app.supervisor.start("recovery", app.recovery.watch)
    app.supervisor.start("drafts", DraftWatcher(db, app.results, config).watch)
    app.supervisor.start("evidence", app.evidence.watch)
    app.supervisor.start("job output", lambda stop: JobOutput(db, app.jobs).watch(config, stop))
    app.supervisor.start("silence", lambda stop: silence.watch(db, app.sessions, config, stop))
    config.on_change.append(app.machines.start)
    app.machines.start()

    pool = RequestPool()
    server = HTTPServer(application(app, pool, bus))
    server.add_sockets(sockets)
    write_durably(state.listener, listener.encode())
    log.info("Serving %s at %s", state.root, listener.address)
    ready(listener)
    await stopping.wait()

    state.listener.unlink(missing_ok=True)
    server.stop()
    bus.close()
    app.commits.close()
    await asyncio.to_thread(_stop, app, workers)
    pool.shutdown(wait=False, cancel_futures=True)
    await server.close_all_connections()
    log.info("Stopped")


def _stop(app: Services, workers: Workers) -> None:
    app.supervisor.stop()
    workers.stop()
    app.jobs.close()
    for actors in app.actors:
        actors.stop()
    app.db.close()


def _bind(port: int, previous: Listener | None) -> list[socket.socket]:
    """Running agents know the last port, so it is kept where possible."""
    last = int(previous.address.rpartition(":")[2]) if previous else 0
    for candidate in [port] if port else [last, 0]:
        try:
            return bind_sockets(candidate, "127.0.0.1", socket.AF_INET, socket.SOMAXCONN)
        except OSError as error:
            cause = error.strerror
    raise Refusal("service_unavailable", f"Cannot listen on port {port}: {cause}. Try --port 0.")


def _share_one_heap() -> None:
    """glibc would give threads up to eight heaps a core, and each keeps the most it ever held."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 1)


def _keep_a_log(state: StateDir) -> None:
    state.log.parent.mkdir(mode=0o700, exist_ok=True)
    handler = RotatingFileHandler(
        state.log, maxBytes=LOG_BYTES, backupCount=LOG_FILES, encoding="utf-8", errors="replace"
    )
    handler.setFormatter(RedactingFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
