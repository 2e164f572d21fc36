"""Where each known agent keeps its login and its conversations, which are all that it may write.

Beside them lie settings, hooks and scripts that would later run outside the sandbox. Where an agent
insists on adding files there, a job gets a *stand-in* for that folder: a new one, of links to the
user's files. Whatever the agent adds goes away with it.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from tutti.config.variables import Variables
from tutti.lib.files import make_folder, write_durably

LARGEST_LOGIN = 1024**2


@dataclass(frozen=True)
class _Home:
    variable: str
    default: str
    """Relative to `HOME`."""
    inner: str = ""
    """The agent's folder, below what the variable names."""
    logins: str = ""
    conversations: str = ""
    """Folders."""
    has_stand_in: bool = True
    scratch: str = ""
    """Patterns for what the stand-in starts without."""
    copied: str = ""
    """Files that the agent must be able to change for as long as the job lasts."""
    programs: str = ""
    """In what it may write: paths that hold something to run."""

    def root(self, variables: Variables) -> Path:
        return Path(variables.get(self.variable) or _home(variables) / self.default).absolute()

    def folder(self, variables: Variables) -> Path:
        return self.root(variables) / self.inner


_HOMES = {
    "codex": [
        # Its index of conversations holds their paths, which a stand-in would change.
        _Home(
            "CODEX_HOME",
            ".codex",
            logins="auth.json .credentials.json",
            conversations="sessions thread-writer-locks",
            has_stand_in=False,
        )
    ],
    "claude": [
        _Home(
            "CLAUDE_CONFIG_DIR",
            ".claude",
            logins=".credentials.json",
            conversations="projects todos tasks plans",
            scratch="shell-snapshots session-env sessions debug statsig telemetry backups cache "
            "file-history *lock* *.jsonl",
            copied=".claude.json",
        )
    ],
    "copilot": [
        _Home(
            "COPILOT_HOME",
            ".copilot",
            conversations="session-state",
            scratch="logs *.db* *lock*",
            copied="config.json",
        )
    ],
    "gemini": [
        _Home(
            "GEMINI_CLI_HOME",
            "",
            ".gemini",
            logins="oauth_creds.json google_accounts.json",
            conversations="tmp",
            scratch="history *lock*",
            copied="projects.json installation_id state.json",
            programs="tmp/bin",
        )
    ],
    "opencode": [
        # Its database adds files beside itself.
        _Home(
            "XDG_DATA_HOME",
            ".local/share",
            "opencode",
            "auth.json",
            ".",
            False,
            programs="bin snapshot",
        ),
        _Home("XDG_STATE_HOME", ".local/state", "opencode", conversations=".", has_stand_in=False),
    ],
}


@dataclass
class AgentFiles:
    """The files and variables that one agent gets in the sandbox."""

    variables: dict[str, str] = field(default_factory=dict)
    writable: list[Path] = field(default_factory=list)
    programs: list[Path] = field(default_factory=list)
    _logins: dict[Path, Path] = field(default_factory=dict)

    def return_logins(self) -> None:
        """An agent may renew one by replacing its link, and the user's would then be void."""
        for link, original in self._logins.items():
            if not link.is_symlink() and link.parent.resolve() == link.parent:
                with suppress(OSError):
                    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                    with open(os.open(link, flags), "rb") as file:
                        login = file.read(LARGEST_LOGIN)
                    if login:
                        write_durably(original, login)
                        (draft := link.with_name(f"{link.name}.link")).symlink_to(original)
                        draft.replace(link)


def prepare(agent: str, variables: Variables, stand_in: Path, caches: Path) -> AgentFiles:
    files = AgentFiles()
    for home in _HOMES.get(agent, []):
        folder = home.folder(variables)
        writable = [folder / name for name in home.conversations.split()]
        programs = [folder / name for name in home.programs.split()]
        for path in (*writable, *programs):
            make_folder(path)
        logins = [folder / name for name in home.logins.split() if (folder / name).exists()]
        files.writable += [*writable, *logins]
        files.programs += programs
        if home.has_stand_in:
            _make_stand_in(home, folder, stand_in / home.inner)
            files.variables[home.variable] = str(stand_in)
            files._logins |= {stand_in / home.inner / each.name: each.resolve() for each in logins}
    if agent == "codex":
        _finish_for_codex(files, variables, caches)
    elif agent == "claude":
        _finish_for_claude(files, variables, stand_in)
    elif agent == "opencode":
        _finish_for_opencode(files, variables)
    return files


def logins_of_others(agent: str, variables: Variables) -> Iterator[Path]:
    for home in (home for name, homes in _HOMES.items() if name != agent for home in homes):
        yield from (home.folder(variables) / name for name in home.logins.split())


def _make_stand_in(home: _Home, folder: Path, stand_in: Path) -> None:
    stand_in.mkdir(parents=True, exist_ok=True)
    for original in folder.iterdir():
        if original.name in home.copied.split():
            with suppress(FileNotFoundError):
                shutil.copyfile(original, stand_in / original.name)
        elif not any(fnmatch(original.name, pattern) for pattern in home.scratch.split()):
            (stand_in / original.name).symlink_to(original)


def _finish_for_codex(files: AgentFiles, variables: Variables, caches: Path) -> None:
    make_folder(databases := caches / "codex")
    files.variables["CODEX_SQLITE_HOME"] = str(databases)
    if not (id := _HOMES["codex"][0].folder(variables) / "installation_id").exists():
        id.touch()
    files.writable.append(id)


def _finish_for_opencode(files: AgentFiles, variables: Variables) -> None:
    with suppress(ValueError, TypeError):
        # Its snapshots are Git repositories, whose settings could name a program.
        given = json.loads(variables.get("OPENCODE_CONFIG_CONTENT") or "{}")
        files.variables["OPENCODE_CONFIG_CONTENT"] = json.dumps(given | {"snapshot": False})
    # It would not start if it could not make this file.
    config = Path(variables.get("XDG_CONFIG_HOME") or _home(variables) / ".config", "opencode")
    if not (config / ".gitignore").exists():
        write_durably(config / ".gitignore", b"node_modules\npackage*.json\nbun.lock\n.gitignore\n")


def _finish_for_claude(files: AgentFiles, variables: Variables, stand_in: Path) -> None:
    if not (given := variables.get("CLAUDE_CONFIG_DIR", "")):
        with suppress(FileNotFoundError):
            shutil.copyfile(_home(variables) / ".claude.json", stand_in / ".claude.json")
    if sys.platform == "darwin":
        # The name of its entry in the keychain follows from the folder.
        files.variables["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = given
        files.writable.append(_home(variables) / "Library/Keychains")


def _home(variables: Variables) -> Path:
    return Path(variables.get("HOME") or Path.home())
