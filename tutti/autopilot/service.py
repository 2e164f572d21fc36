"""The controls that must look at the world, or wait for it, around their message to the actor."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tutti.agents.catalog import Catalog, Place
from tutti.autopilot import config, extensions, messages, registration, store
from tutti.autopilot.actor import Projects
from tutti.autopilot.errors import Blocked
from tutti.autopilot.known_forges import KnownForges
from tutti.autopilot.model import Attempt, AutopilotProject
from tutti.autopilot.rules.controls import require_room
from tutti.autopilot.rules.intake import conflict
from tutti.config.paths import StateDir, search_path_without_virtualenv
from tutti.runtime import ledger
from tutti.sessions.workspaces import Workspace
from tutti.storage.database import Database, Reader

PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class AutopilotService:
    """The controls of autopilot that look at the world, or wait for it."""

    db: Database
    state: StateDir
    projects: Projects
    catalog: Catalog
    forges: KnownForges
    register_workspace: Callable[[str, str, str], Workspace]

    def register(
        self, path: Path, ids: list[str], search_path: str, tokens: dict[str, str]
    ) -> tuple[list[str], list[str]]:
        """Returns the projects' ids, and notices about the file."""
        file, programs = config.load_file(path), search_path or search_path_without_virtualenv()
        self.forges.receive(file, tokens)
        setups = [
            registration.set_up(
                each, (file.id, path), self.catalog, Place(each.checkout, programs), self.state
            )
            for each in config.choose(file, ids)
        ]
        commands = {
            setup.settings.id: messages.Register(
                self.register_workspace(setup.settings.checkout, "", search_path).id, setup
            )
            for setup in setups
        }
        with self.db.read() as reader:
            # Beforehand, so that a refusal does not leave some of the projects running.
            for id, command in commands.items():
                if state := self.projects.load(reader, id, command):
                    require_room(state, command)
            others = store.PROJECTS.select(reader, "registered")
        for id, command in commands.items():
            self.projects.ask(id, command)
        return list(commands), list(registration.notices(file, setups, others))

    def project(self, id: str) -> AutopilotProject:
        with self.db.read() as reader:
            return store.require_project(reader, id)

    def attempt(self, prefix: str) -> Attempt:
        with self.db.read() as reader:
            return store.find_attempt(reader, prefix)

    def poll(self, id: str) -> None:
        self.projects.ask(id, messages.TryNow())

        def polled(reader: Reader) -> bool:
            project = store.require_project(reader, id)
            return project.watch in (None, project.polled_by)

        self._wait_for(polled)

    def resume(self, id: str) -> None:
        if (project := self.project(id)).blocked:
            self._require_fit(project)
        self.projects.ask(id, messages.Resume())

    def withdraw(self, id: str) -> None:
        self.projects.ask(id, messages.Withdraw())
        self._wait_for(lambda reader: not store.running(reader, id))

    def stop(self, attempt: Attempt) -> None:
        self.projects.ask(attempt.project_id, messages.Stop(attempt.id))
        self._wait_for(lambda reader: not store.ATTEMPTS.require(reader, attempt.id).open)

    def retry(self, attempt: Attempt, request_id: str) -> messages.Retried:
        command = messages.Retry(attempt.id, request_id)
        with self.db.read() as reader:
            if first := ledger.first_answer(reader, command):
                return first
            # While an attempt runs, the files in a shared checkout are its own.
            idle = not store.running(reader, attempt.project_id)
        if idle:
            self._require_fit(self.project(attempt.project_id))
        return self.projects.ask(attempt.project_id, command)

    def _require_fit(self, project: AutopilotProject) -> None:
        try:
            extensions.workspace_of(project.settings, self.state).check()
        except Blocked as blocked:
            raise conflict(str(blocked)) from None

    def _wait_for(self, condition: Callable[[Reader], object]) -> None:
        self.db.wait_for(condition, PATIENCE_SECONDS)
