"""Follows edits to `config.yaml`, so that none needs a restart."""

import os
from collections.abc import Callable
from pathlib import Path

from tutti.config.settings import Config, load_config
from tutti.lib.errors import Refusal
from tutti.lib.secrets import known


class LiveConfig:
    """The daemon's settings, read again when their file changes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._version = self._file_version()
        self.current = self._load()
        """The last settings that were valid. Work under way goes on with them."""
        self.problem: str | None = None
        self.on_change: list[Callable[[], None]] = []

    def refresh(self) -> None:
        if (version := self._file_version()) != self._version:
            try:
                self.current, self.problem = self._load(), None
            except Refusal as refusal:
                self.problem = refusal.message
            self._version = version
            for follower in self.on_change:
                follower()

    def require_valid(self) -> None:
        self.refresh()
        if self.problem:
            raise Refusal("invalid_config", self.problem)

    def _load(self) -> Config:
        config = load_config(self._path)
        known.learn(os.environ, also=config.secret_variables)
        known.learn({"WEBHOOK": config.notifications.webhook})
        for agent in config.agents.values():
            known.learn(agent.env)
        return config

    def _file_version(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size
