"""Looks at a state folder and the machine, with or without a daemon, and changes nothing."""

import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from tutti.admin import consistency
from tutti.admin.findings import DoctorFinding, Verdict, note, ok, problem
from tutti.admin.inspection import damage, read_only
from tutti.agents import providers
from tutti.agents.catalog import Catalog, Place
from tutti.autopilot import upkeep
from tutti.autopilot.config import load_file
from tutti.config.live import LiveConfig
from tutti.config.paths import StateDir, search_path_without_virtualenv
from tutti.config.programs import missing_programs
from tutti.config.project import PROJECT_FILE, load_project
from tutti.config.settings import Config
from tutti.executions import invariants, store
from tutti.executions.state import Execution
from tutti.git import GitError, git_problem
from tutti.jobs.host import Jobs
from tutti.landing import store as results
from tutti.landing.invariants import violations as result_violations
from tutti.lib.clock import Clock
from tutti.lib.errors import Refusal
from tutti.plans import files
from tutti.plans.actor import PLANS
from tutti.plans.model import Plan
from tutti.rounds.invariants import violations as round_violations
from tutti.runtime import outbox
from tutti.sandbox import probe
from tutti.solo.invariants import violations as task_violations
from tutti.solo.model import SoloTask
from tutti.solo.store import SOLO_TASKS
from tutti.storage.database import Reader, pending_migrations
from tutti.workers import roster
from tutti.workers.connecting import missing_extra
from tutti.worktrees.model import Site, repository_of

_RESTORE = "Move the state folder aside, and run `tutti restore` with a backup."


def examine(state: StateDir, folder: Path, daemon_runs: bool) -> list[DoctorFinding]:
    findings = [
        ok("Daemon", "Running." if daemon_runs else "Not running. Other commands start it."),
        *_verdict("Git", filter(None, [git_problem()]), "Installed, and new enough."),
    ]
    try:
        live = LiveConfig(state.config)
    except Refusal as refusal:
        config = Config()
        findings.append(problem("Config", refusal.message))
    else:
        config = live.current
        found = f"{state.config} is valid." if state.config.exists() else "None, which is fine."
        findings.append(ok("Config", found))
        findings += _sandbox(config)
        findings += _agents(live, state, folder)
    return [*findings, *_project(folder), *_autopilot_file(state), *_stored(state, config)]


def _sandbox(config: Config) -> Iterator[DoctorFinding]:
    found = probe.state_of(config.sandbox)
    yield (ok if found.confined else note if found.works else problem)("Sandbox", found.summary)
    yield from (note("Sandbox", gap) for gap in found.gaps)


def _agents(live: LiveConfig, state: StateDir, folder: Path) -> Iterator[DoctorFinding]:
    config, place = live.current, Place(str(folder), search_path_without_virtualenv())
    agents = Catalog(live, Jobs(state.jobs)).agents(place)
    usable = [id for id, agent in agents.items() if not agent.unavailable]
    for id, agent in agents.items():
        if agent.unavailable:
            yield agent_trouble(config, id, f"{id}: {agent.unavailable.detail}", bool(usable))
    if usable:
        yield ok("Agents", f"Installed: {', '.join(usable)}.")
    if not agents:
        yield problem("Agents", providers.INSTALL_HINT)
    for where, id in _named_agents(config).items():
        if id not in agents:
            yield problem("Agents", f"There is no agent {id!r}. Correct {where} in config.yaml.")


def agent_trouble(config: Config, id: str, detail: str, another_works: bool) -> DoctorFinding:
    """An agent that merely lies on PATH is no fault, as long as another can work."""
    wanted = id in config.agents or id in _named_agents(config).values() or not another_works
    return (problem if wanted else note)("Agents", detail)


def _named_agents(config: Config) -> dict[str, str]:
    """By the setting that names each."""
    named = {f"model plan {id!r}": plan.agent for id, plan in config.model_plans.items()}
    return named | ({"defaultAgent": config.default_agent} if config.default_agent else {})


def _project(folder: Path) -> Iterator[DoctorFinding]:
    try:
        project = load_project(folder)
    except Refusal as refusal:
        yield problem("Project", refusal.message)
        return
    if project.configured:
        missing = missing_programs(project, folder, search_path_without_virtualenv())
        yield from _verdict("Project", missing, f"{folder / PROJECT_FILE} is valid.")
    else:
        detail = f"{folder} has no {PROJECT_FILE}, so nothing is checked. `tutti init` writes one."
        yield note("Project", detail)


def _autopilot_file(state: StateDir) -> Iterator[DoctorFinding]:
    if state.autopilot.exists():
        try:
            load_file(state.autopilot)
            yield ok("Autopilot", f"{state.autopilot} is valid.")
        except Refusal as refusal:
            yield problem("Autopilot", refusal.message)


def _stored(state: StateDir, config: Config) -> Iterator[DoctorFinding]:
    if not state.database.exists():
        if state.identity.exists():
            yield problem("Database", f"{state.database} is missing. {_RESTORE}")
        else:
            yield ok("Database", "None yet. The daemon makes one when it first starts.")
        return
    try:
        with read_only(state.database) as connection:
            if harm := damage(connection):
                raise sqlite3.DatabaseError(harm)
            if pending_migrations(connection, state.database):
                detail = "Sound, but older than this Tutti. Run `tutti up`, and then this again."
                yield note("Database", detail)
                return
            yield ok("Database", f"{state.database} is sound.")
            yield from _records(Reader(connection, Clock().now()), state, config)
    except sqlite3.DatabaseError as error:
        yield problem("Database", f"{state.database} is damaged: {error}. {_RESTORE}")
    except ValidationError as error:
        yield problem("Database", f"A stored {error.title} cannot be read. {_RESTORE}")
    except Refusal as refusal:
        yield problem("Database", refusal.message)


def _records(reader: Reader, state: StateDir, config: Config) -> Iterator[DoctorFinding]:
    plans = PLANS.select(reader)
    executions = [store.load(reader, issue, config) for issue in store.ISSUES.select(reader)]
    revisions = sum(len(plan.revisions) for plan in plans)
    yield from _verdict("Plans", _revisions(state, plans), f"Digests match ({revisions}).")
    yield from _verdict(
        "Executions", _executions(reader, executions), f"Consistent ({len(executions)})."
    )
    if attempts := reader.value("select count(*) from attempts"):
        yield from _verdict("Attempts", upkeep.violations(reader), f"Consistent ({attempts}).")
    tasks = SOLO_TASKS.select(reader)
    yield from _verdict("Tasks", _tasks(reader, tasks), f"Consistent ({len(tasks)}).")
    if delivered := results.select(reader):
        found = (each for state in delivered for each in result_violations(reader, state))
        yield from _verdict("Results", found, f"Consistent ({len(delivered)}).")
    yield from _verdict(
        "Sessions",
        [
            *consistency.turn_violations(reader),
            *consistency.hold_violations(reader, executions, plans),
        ],
        f"Consistent ({reader.value('select count(*) from sessions')}).",
    )
    failed = (
        f"{effect.id} failed: {effect.last_error} Mend that, and run `tutti recover`."
        for effect in outbox.open_effects(reader)
        if effect.status == "failed"
    )
    yield from _verdict("Effects", failed, "None has failed.")
    if config.workers.temporal:
        yield from _workers(reader, config)


def _workers(reader: Reader, config: Config) -> Iterator[DoctorFinding]:
    if missing := missing_extra():
        yield problem("Workers", missing)
    if not (known := roster.listing(reader, config.workers)):
        yield note("Workers", "None has checked in yet.")
    for each in known:
        detail = (
            f"{each.name}: {each.busy_slots} of {each.slots} slots taken, agents "
            f"{', '.join(each.agents) or 'none'}, last contact "
            f"{(reader.now - each.last_contact_unix_ms) // 1000} s ago. {each.problem}"
        )
        # Workers are also silent while the daemon is down, which is no fault.
        harmless = each.state == "unreachable" and not each.busy_slots
        status: Verdict = "ok" if not each.problem else "note" if harmless else "problem"
        yield DoctorFinding(area="Workers", status=status, detail=detail.strip())


def _revisions(state: StateDir, plans: list[Plan]) -> Iterator[str]:
    for revision in (each for plan in plans for each in plan.revisions):
        try:
            files.read(state, revision)
        except Refusal as refusal:
            yield refusal.message


def _executions(reader: Reader, executions: list[Execution]) -> Iterator[str]:
    for execution in executions:
        issue = execution.issue
        found = [*invariants.violations(execution), *round_violations(reader, execution)]
        if issue.open and issue.head_commit:
            found += _missing_head(issue, issue.head_commit)
        yield from (f"{issue.short_id}: {each}" for each in found)


def _tasks(reader: Reader, tasks: list[SoloTask]) -> Iterator[str]:
    for task in tasks:
        found = list(task_violations(reader, task))
        if not task.finished:
            found += _missing_head(task, task.head_commit or task.base)
        yield from (f"{task.short_id}: {each}" for each in found)


def _missing_head(site: Site, head: str) -> Iterator[str]:
    try:
        if not repository_of(site).resolve(head):
            yield f"Its head, {head}, is not in the repository."
    except GitError as error:
        yield str(error)


def _verdict(area: str, problems: Iterable[str], otherwise: str) -> list[DoctorFinding]:
    return [problem(area, each) for each in problems] or [ok(area, otherwise)]
