"""A project's `.tutti.yaml`: how to set up a worktree, and how to check the work in it."""

import posixpath
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, model_validator

from tutti.config.problems import quoted
from tutti.config.yaml_input import Miscalled, Verbatim, read_settings
from tutti.lib.errors import Refusal
from tutti.lib.model import Closed, Model

PROJECT_FILE = ".tutti.yaml"
DEFAULT_TIMEOUT_MS = 30 * 60 * 1000
LONGEST_TIMEOUT_MS = 7 * 24 * 60 * 60 * 1000
DEFAULT_REPAIRS = 2

When = Literal["always", "final"]

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>]+|[`\n]|\$[\w{(]+")
_SHELL_BUILTINS = {
    "cd": "Write `{command: ..., cwd: FOLDER}`.",
    "export": "Write `{command: ..., env: {NAME: value}}`.",
    "source": "Call the program by its path, such as `.venv/bin/pytest`.",
}
_TWO_NAMES = re.compile(r"(\.\w+ +|(?<!\\) +\.)[^/]+$")
_NO_FILE = ("true", "false", "yes", "no", "on", "off", "null", "none", "~")
_PATTERN_MISTAKES = {
    r"^\s*$": "Name a file, or remove the entry.",
    r"\\(\w|$)": "Separate folders with `/`.",
    r"(?<!\\)\[[^\]]*$": "Close the `[`, or write `\\[` for the character itself.",
    r"\{.*,.*\}|, ": "List each name by itself.",
    r"\$[\w{]": "Variables are not expanded. Write the path itself.",
    r"^#": "Write `\\#` for a name that starts with it.",
    r"//|/\.\.?(/|$)": "Write the path plainly, without `//`, `/./` or `/../`.",
}


class Command(Model):
    """A setup command or a check, ready to run."""

    name: str
    argv: list[str]
    cwd: str = "."
    """Relative to the project's folder, and inside it."""
    env: dict[str, str] = {}
    timeout_ms: int = DEFAULT_TIMEOUT_MS
    when: When = "always"
    inputs: list[str] = []
    parallel: bool = False
    cache: bool = True
    report: str = ""
    """JUnit XML files that it writes, relative to `cwd`."""


class FolderSettings(Model):
    """What one `.tutti.yaml` says."""

    setup: list[Command] = []
    checks: list[Command] = []
    copy_patterns: list[str] = []
    keep: list[str] = []


class Neighbour(FolderSettings):
    """Another folder of the same repository that has a `.tutti.yaml`."""

    folder: str
    """Relative to the repository's top."""
    problem: str = ""
    """Why its file cannot be read, which only matters to work that touches the folder."""


class Project(FolderSettings):
    """A project's settings, with those of the other folders in its repository."""

    configured: bool = False
    """Whether the project has a `.tutti.yaml` at all."""
    neighbours: list[Neighbour] = []
    run: Command | None = None
    """Starts the project, for a person to try."""
    repairs: int = 0
    """How often failed work may go back to its agent. Work that was stored without it has none."""

    @property
    def checks_overlap(self) -> bool:
        return any(check.parallel for check in self.checks)

    @property
    def has_checks(self) -> bool:
        return bool(self.checks) or any(each.checks or each.problem for each in self.neighbours)


def load_project(folder: Path) -> Project:
    file = read_settings(folder / PROJECT_FILE, _ProjectFile)
    if file is None:
        return Project(repairs=DEFAULT_REPAIRS)
    return Project(
        configured=True,
        setup=[step.to_command() for step in file.setup],
        checks=[check.to_command() for check in file.checks],
        copy_patterns=[pattern for pattern in file.copy_patterns if pattern],
        keep=file.keep,
        repairs=file.repairs,
        run=file.run.to_command() if file.run else None,
    )


def load_neighbour(top: Path, folder: str) -> Neighbour:
    try:
        return Neighbour(folder=folder, **dict(load_project(top / folder)))
    except Refusal as refusal:
        return Neighbour(folder=folder, problem=refusal.message)


def _needs_no_shell(command: str) -> str:
    try:
        program, *_ = shlex.split(command) or [""]
    except ValueError:
        raise ValueError("A quote or a backslash in this command is left open. Close it.") from None
    if not program:
        raise ValueError("The command is blank. Name a program.")
    unquoted = _QUOTED.sub("", command)
    if re.search("[\u00a0\u2007\u202f]", unquoted):
        raise ValueError("A no-break space does not end a word. Type an ordinary one, or quote it.")
    if syntax := _SHELL_SYNTAX.search(unquoted):
        raise ValueError(
            f"Commands run without a shell, so {quoted(syntax[0])} would not work. List each "
            f"command by itself, or ask for a shell: {quoted(shlex.join(['sh', '-c', command]))}."
        )
    if fix := _SHELL_BUILTINS.get("export" if re.match(r"\w+=", program) else program):
        raise ValueError(f"Commands run without a shell, so {quoted(program)} cannot work. {fix}")
    return command


def _inside_project(path: str) -> str:
    clean = posixpath.normpath(path)
    if clean.split("/")[0] in ("", "..", "~"):
        raise ValueError(f"{quoted(path)} is outside the project. Give a relative path inside it.")
    return clean


def _pattern_inside_project(pattern: str) -> str:
    # As in .gitignore, a leading slash stands for the project's folder.
    _inside_project(pattern.lstrip("/"))
    return re.sub(r"^\./", "/", pattern)


def _can_match(pattern: str) -> str:
    for mistake, fix in _PATTERN_MISTAKES.items():
        if re.search(mistake, pattern):
            raise ValueError(f"{quoted(pattern)} would match nothing. {fix}")
    return pattern


def _pattern(pattern: str) -> str:
    if _TWO_NAMES.search(pattern):
        raise ValueError(
            f"{quoted(pattern)} looks like several names. List each by itself, "
            "or put a backslash before a space that is part of one."
        )
    sign, path = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    return sign + _pattern_inside_project(_can_match(path))


def _report(path: str) -> str:
    if path.lower() in _NO_FILE or path.endswith("/"):
        raise ValueError(
            f"{quoted(path)} names no file. Give the one that the check writes, such as junit.xml "
            "or reports/*.xml, or remove the key."
        )
    return path and _inside_project(_can_match(path))


def _not_everything(pattern: str) -> str:
    if not pattern.strip("./*"):
        raise ValueError(
            f"{quoted(pattern)} would keep every file, so that old output could pass a check. "
            "Name what setup installs, such as node_modules."
        )
    return pattern


def _variables(env: dict[str, Verbatim]) -> dict[str, Verbatim]:
    for name in env:
        if "=" in name:
            raise ValueError(f"{quoted(name)} cannot name a variable. Write `NAME: value`.")
    return env


Pattern = Annotated[str, AfterValidator(_pattern)]


class CommandEntry(Closed):
    """A command as a settings file has it."""

    name: str = ""
    command: Annotated[str, AfterValidator(_needs_no_shell), Miscalled("run", "cmd", "script")]
    args: list[Verbatim] = []
    cwd: Annotated[str, AfterValidator(_inside_project), Miscalled("dir", "directory")] = "."
    env: Annotated[dict[str, Verbatim], AfterValidator(_variables), Miscalled("environment")] = {}
    timeout_ms: int = Field(default=DEFAULT_TIMEOUT_MS, gt=0, le=LONGEST_TIMEOUT_MS)

    @model_validator(mode="before")
    @classmethod
    def _text_is_the_command(cls, entry: Any) -> Any:
        return {"command": entry} if isinstance(entry, str) else entry

    def to_command(self) -> Command:
        line = f"{self.command} {shlex.join(self.args)}".strip()
        name = self.name or (line if self.cwd == "." else f"{line} (in {self.cwd})")
        argv = [*shlex.split(self.command), *self.args]
        return Command.model_validate(dict(self) | {"name": name, "argv": argv})


class _SetupEntry(CommandEntry):
    inputs: Annotated[list[Pattern], Miscalled("files", "sources", "dependsOn")] = []


class CheckEntry(CommandEntry):
    """A check as a settings file has it."""

    parallel: Annotated[bool, Miscalled("concurrent", "parallelizable")] = False
    cache: bool = True
    report: Annotated[str, AfterValidator(_report), Miscalled("junit")] = ""


class _Check(CheckEntry):
    when: When = "always"


class _ProjectFile(Closed):
    keys_elsewhere: ClassVar = dict.fromkeys(
        ("agents", "models", "limits", "timers", "sandbox", "worktrees"),
        "`config.yaml`, in the state folder",
    )

    setup: Annotated[list[_SetupEntry], Miscalled("install")] = []
    checks: Annotated[list[_Check], Miscalled("tests", "verify")] = []
    keep: Annotated[
        list[Annotated[Pattern, AfterValidator(_not_everything)]], Miscalled("cache", "preserve")
    ] = []
    run: Annotated[CommandEntry | None, Miscalled("start", "serve", "dev")] = None
    repairs: Annotated[int, Miscalled("maxRepairs", "retries")] = Field(
        default=DEFAULT_REPAIRS, ge=0, le=20
    )
    copy_patterns: list[Annotated[str, AfterValidator(_pattern_inside_project)]] = Field(
        default=[], alias="copy"
    )
