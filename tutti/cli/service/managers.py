"""The daemon as a service of the user's: a systemd unit on Linux, a launchd agent on macOS."""

import hashlib
import os
import plistlib
import shlex
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from tutti.cli.base import Failure
from tutti.config.paths import StateDir

COMMAND = [sys.executable, "-P", "-m", "tutti", "service", "run"]
MANAGER_SECONDS = 60

_SYSTEMD_UNIT = """\
# Written by `tutti service install`.
[Unit]
Description=Tutti daemon

[Service]
# Through a shell, since systemd refuses a program whose path holds a quote.
ExecStart=/bin/sh -c {command}
{environment}
# Agents and checks outlive the daemon, and the daemon outlives one that runs out of memory.
KillMode=process
OOMPolicy=continue
# Not after `tutti down`, nor for a wrong config.yaml (2) or a Tutti that was removed (127).
Restart=on-failure
RestartSec=5
RestartPreventExitStatus=2 127

[Install]
WantedBy=default.target
"""


class Service(ABC):
    """The daemon as a service of the user's. Each state folder has its own."""

    name: str
    path: Path
    log_hint: str

    def __init__(self, state: StateDir) -> None:
        self.state = state
        usual = state.root == (Path.home() / ".tutti").resolve()
        digest = hashlib.sha256(bytes(state.root)).hexdigest()
        self._stem = "tutti" if usual else f"tutti-{digest[:8]}"

    @abstractmethod
    def definition(self, environment: dict[str, str]) -> str: ...

    @abstractmethod
    def require_manager(self) -> None: ...

    @abstractmethod
    def register(self) -> None:
        """Have the manager read `path`, and start it at each login."""

    @abstractmethod
    def start(self) -> None:
        """Does nothing to a service that runs."""

    @abstractmethod
    def remove(self) -> None:
        """Stop it, and leave nothing of it."""


class Systemd(Service):
    """The service as a systemd user unit."""

    def __init__(self, state: StateDir) -> None:
        super().__init__(state)
        self.name = f"{self._stem}.service"
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.path = config / "systemd/user" / self.name
        self.log_hint = f"`journalctl --user -u {self.name}`"

    def definition(self, environment: dict[str, str]) -> str:
        # Only a command line gives `$` a meaning.
        command = _quoted(f"exec {shlex.join(COMMAND)}".replace("$", "$$"))
        lines = (f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items())
        return _SYSTEMD_UNIT.format(command=command, environment="\n".join(lines))

    def require_manager(self) -> None:
        _ask("systemctl", "--user", "show-environment")

    def register(self) -> None:
        # By its path, in case the manager has another XDG_CONFIG_HOME than this shell.
        _ask("systemctl", "--user", "enable", str(self.path))

    def start(self) -> None:
        _ask("systemctl", "--user", "start", self.name)

    def remove(self) -> None:
        _ask("systemctl", "--user", "disable", "--now", self.name)
        self.path.unlink(missing_ok=True)
        _ask("systemctl", "--user", "daemon-reload")


class Launchd(Service):
    """The service as a launchd agent."""

    def __init__(self, state: StateDir) -> None:
        super().__init__(state)
        self.name = f"local.{self._stem}"
        self.path = Path.home() / "Library/LaunchAgents" / f"{self.name}.plist"
        self.log_hint = str(state.output)
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.name}"

    def definition(self, environment: dict[str, str]) -> str:
        keys = {
            "Label": self.name,
            "ProgramArguments": COMMAND,
            "EnvironmentVariables": environment,
            "StandardErrorPath": str(self.state.output),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "AbandonProcessGroup": True,
            # Or launchd throttles the daemon, and with it every build and test.
            "ProcessType": "Interactive",
        }
        return plistlib.dumps(keys).decode()

    def require_manager(self) -> None:
        _ask("launchctl", "print", self._domain)

    def register(self) -> None:
        self._unload()
        _ask("launchctl", "enable", self._target)
        _ask("launchctl", "bootstrap", self._domain, str(self.path))

    def start(self) -> None:
        _ask("launchctl", "kickstart", self._target)

    def remove(self) -> None:
        self._unload()
        self.path.unlink()

    def _unload(self) -> None:
        # It fails for a service that is not loaded.
        with suppress(Failure):
            _ask("launchctl", "bootout", self._target)


def service_for(state: StateDir) -> Service:
    return Launchd(state) if sys.platform == "darwin" else Systemd(state)


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'


def _ask(*command: str) -> None:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=MANAGER_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    else:
        if not done.returncode:
            return
        cause = done.stderr.strip() or f"status {done.returncode}"
    raise Failure(
        "service_manager_failed",
        f"`{shlex.join(command)}` failed: {cause.rstrip('.')}. A service needs a login session "
        "with systemd or launchd. Without one, `tutti up` starts the daemon.",
    )
