"""Every forge that the daemon has heard of. Their tokens live in its environment alone."""

import os
from pathlib import Path

from tutti.autopilot.config import load_file
from tutti.autopilot.settings import AutopilotFile
from tutti.autopilot.store import PROJECTS
from tutti.config.live import LiveConfig
from tutti.forges import Hosting
from tutti.lib.errors import Refusal
from tutti.lib.secrets import known
from tutti.storage.database import Database


class KnownForges:
    """The forges that the settings and the projects name, and their tokens' variables."""

    def __init__(self, db: Database, config: LiveConfig, default_file: Path) -> None:
        self._config, self._default_file = config, default_file
        with db.read() as reader:
            stored = [project.settings.hosting for project in PROJECTS.select(reader)]
        # Newest first. None is ever dropped, since its variable may still hold a token.
        self._of_projects: list[Hosting] = list(filter(None, stored))

    def all(self) -> list[Hosting]:
        self._config.refresh()
        return [*self._config.current.forges, *self._of_projects, *self._of_default_file()]

    def secret_variables(self) -> frozenset[str]:
        """Those that no job may inherit."""
        named = frozenset(each.token_env for each in self.all())
        return named | self._config.current.secret_variables

    def receive(self, file: AutopilotFile, tokens: dict[str, str]) -> None:
        """From the shell of `tutti autopilot run`, which may be younger than the daemon."""
        named = _forges_of(file)
        # Listed first, so that no job can inherit a token.
        self._of_projects = [*named, *(each for each in self._of_projects if each not in named)]
        known.learn(tokens, also=tokens)
        for hosting in named:
            if token := tokens.get(hosting.token_env):
                os.environ[hosting.token_env] = token

    def _of_default_file(self) -> list[Hosting]:
        """It may never have been run, while the daemon holds its tokens already."""
        try:
            return _forges_of(load_file(self._default_file))
        except Refusal:
            return []


def _forges_of(file: AutopilotFile) -> list[Hosting]:
    return [project.hosting for project in file.projects if project.hosting]
