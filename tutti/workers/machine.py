"""What a worker does for the daemon. All that it knows is in its folders, so it can be killed."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from pydantic import validate_call

from tutti.agents import providers
from tutti.agents.catalog import Catalog, Place
from tutti.config.live import LiveConfig
from tutti.config.paths import StateDir, search_path_without_virtualenv
from tutti.config.settings import Provider
from tutti.git import Repository, slug
from tutti.jobs.host import Jobs, Patient
from tutti.jobs.model import JobSpec, Outcome
from tutti.lib.ids import derived_id
from tutti.lib.secrets import known
from tutti.sessions import reach
from tutti.sessions.environment import JobEnvironment
from tutti.workers import pages
from tutti.workers.pages import Page, Sizes
from tutti.workers.protocol import CheckStep, Handlers, Source, Step, TreeFacts
from tutti.worktrees import set_aside
from tutti.worktrees.cleanup import worktrees_in

REMOTE = "origin"
LONGEST_WAIT_SECONDS = 30
GATHER_SECONDS = 0.5
"""How long news waits for more, which bounds the calls that one job can cause."""


class Machine:
    """A worker's own end, which answers the daemon's calls."""

    def __init__(self, state: StateDir, config: LiveConfig) -> None:
        self._state, self._config = state, config
        self.jobs = Jobs(
            state.jobs, lambda: config.current.secret_variables, lambda: config.current
        )
        self._catalog = Catalog(config, self.jobs)
        self._place = Place(str(state.root), search_path_without_virtualenv())
        self._environment = JobEnvironment(state, operator_token="", address="")
        self._environment.install_command()
        self._followers: dict[str, threading.Thread] = {}
        self._attaching, self._cloning = threading.Lock(), threading.Lock()
        self._clones: dict[tuple[str, str], Repository] = {}

    def handlers(self) -> Handlers:
        own = (self.page, self.worktree, self.send, self.halt, self.clear)
        calls: list[Any] = [*own, self.jobs.post, self.jobs.cancel]
        return {each.__name__: validate_call(each) for each in calls}

    def agents(self) -> dict[str, Provider]:
        self._config.refresh()
        found = self._catalog.agents(self._place).values()
        return {each.id: each.config.provider for each in found if not each.unavailable}

    def page(self, id: str, copied: Sizes, spec: JobSpec | None = None) -> Page:
        """Start the job unless it ever was, and wait for what the daemon does not have of it."""
        folder = self.jobs.folder(id)
        if spec and not folder.spec.exists():
            folder.write_spec(self._made_local(spec))
        if not folder.spec.exists():
            return Page(outcome=Outcome("interrupted", "The job's folder on its worker is gone."))
        follower, deadline = self._attach(id), time.monotonic() + LONGEST_WAIT_SECONDS
        while follower.is_alive() and time.monotonic() < deadline:
            if (page := pages.read(folder, copied)).full:
                return page
            follower.join(GATHER_SECONDS if page.pieces else 0.1)
            if page.pieces:
                break
        return pages.read(folder, copied)

    def worktree(
        self,
        source: Source,
        path: Path,
        step: Step | CheckStep,
        arguments: list[Any],
        needs: str = "",
        via: str = "",
    ) -> TreeFacts | None:
        """Nothing, if the step needs a commit that is not here."""
        repository = self._clone(source)
        if via:
            repository.fetch_ref(REMOTE, via)
        if needs and not repository.has_whole(needs):
            return None
        tree = (repository.worktree if step in get_args(Step) else repository.check_worktree)(path)
        gave = None if step == "look" else getattr(tree, step)(*arguments)
        facts = TreeFacts(ready=tree.ready, **{"commit" if step == "save" else "answer": gave})
        with suppress(OSError):
            facts.made_at = tree.made_at
        return facts

    def send(self, source: Source, commit: str, via: str) -> None:
        self._clone(source).push_ref(REMOTE, via, commit)

    def halt(self, folder: Path) -> list[str]:
        """End the jobs that work in a folder. Returns the ids of all that ever did."""
        specs = (self.jobs.known_spec(each.name) for each in self._state.jobs.glob("*"))
        ids = [spec.id for spec in specs if spec and Path(spec.cwd).is_relative_to(folder)]
        for id in ids:
            if not self.jobs.folder(id).outcome.exists():
                self.jobs.cancel(id)
                self._attach(id).join()
        return ids

    def clear(self, source: Source, folder: Path, key: str) -> None:
        ids = self.halt(folder)
        for path in worktrees_in(folder):
            leftovers = f"refs/tutti/{key}/leftovers/{folder.name}-{path.name}"
            self._clone(source).worktree(path).remove(leftovers, set_aside.folder_for(path))
        with suppress(OSError):
            folder.rmdir()
        for id in ids:
            self.jobs.remove(id)
        for each in set_aside.expired(self._state):
            with suppress(OSError):
                set_aside.remove(each)

    def _attach(self, id: str) -> threading.Thread:
        with self._attaching:
            self._followers = {k: each for k, each in self._followers.items() if each.is_alive()}
            if id not in self._followers:
                self._followers[id] = threading.Thread(target=self._follow, args=(id,), daemon=True)
                self._followers[id].start()
            return self._followers[id]

    def _follow(self, id: str) -> None:
        folder = self.jobs.folder(id)
        if not folder.outcome.exists():
            try:
                self.jobs.run(folder.read_spec(), Patient())
            except Exception as error:
                if not folder.started.exists():
                    folder.mark_started()
                    folder.write_outcome(Outcome("failed", str(error)))

    def _made_local(self, spec: JobSpec) -> JobSpec:
        """With this machine's folder, `PATH` and agent."""
        known.add(spec.secrets)
        spec = replace(spec, cwd=spec.cwd.partition(":")[2])
        if spec.agent:
            agent = self._catalog.require(self._place, spec.agent).config
            spec = replace(
                spec,
                payload=spec.payload | {"agent": agent.model_dump(), "cwd": spec.cwd},
                env=agent.env | spec.env,
                imports=[providers.adapter_module(agent.provider)],
                reach=spec.reach | {"agent": providers.known_program(agent)},
            )
        spec = reach.placed(spec, self._state, spec.cwd)
        return replace(spec, env=self._environment.here(spec.env, self._place.search_path))

    def _clone(self, source: Source) -> Repository:
        name = slug(source.url.rstrip("/").rpartition("/")[2].removesuffix(".git"))
        folder = self._state.clones / f"{name}-{derived_id(source.url)[:8]}"
        with self._cloning:
            if not ((key := (source.url, source.prefix)) in self._clones and folder.exists()):
                self._clones[key] = Repository.clone(source.url, folder, source.prefix)
            return self._clones[key]
