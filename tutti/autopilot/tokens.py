"""The forges of autopilot's projects, whose tokens live in the daemon's environment alone."""

import os
from pathlib import Path

from tutti.autopilot.config import load_file
from tutti.autopilot.settings import AutopilotFile
from tutti.autopilot.store import PROJECTS
from tutti.core.errors import Refusal
from tutti.forges import Hosting
from tutti.storage.database import Database


class Tokens:
    def __init__(self, db: Database) -> None:
        with db.read() as reader:
            stored = [project.settings.hosting for project in PROJECTS.select(reader)]
        self.forges: list[Hosting] = list(filter(None, stored))
        """Newest first. None is ever dropped, since its variable may still hold a token."""

    def receive(self, file: AutopilotFile, tokens: dict[str, str]) -> None:
        """From the shell of `tutti autopilot run`, which may be younger than the daemon."""
        named = _forges_of(file)
        # Listed first, so that no job can inherit a token.
        self.forges = [*named, *(each for each in self.forges if each not in named)]
        for hosting in named:
            if token := tokens.get(hosting.token_env):
                os.environ[hosting.token_env] = token


def forges_in(path: Path) -> list[Hosting]:
    """Of a config that may never have been run, but whose tokens the daemon may hold already."""
    try:
        return _forges_of(load_file(path))
    except Refusal:
        return []


def _forges_of(file: AutopilotFile) -> list[Hosting]:
    return [project.hosting for project in file.projects if project.hosting]
