"""Settings that are yet to be written, and their text."""

import json
import math
import posixpath
import shlex
import textwrap
from dataclasses import asdict, dataclass, field, replace

import yaml

_TEMPLATE = """\
# How Tutti prepares and checks work on this project. Commands run without a shell.
# After an edit, `tutti init --verify` tries them.
{notes}
# Run in each new worktree, before an agent starts and before the checks.
# Between the tasks of a plan, one with `inputs` is skipped while those files stay the same.
setup:
{setup}

# What setup installed, and may stay for the next task. The last check starts from nothing.
keep:
{keep}

# Run on each task's work. An entry is a command, or a block with `command` and any of
# name, args, cwd, env, timeoutMs, when, parallel, cache and report.
checks:
{checks}

# Untracked files that a worktree needs, as .gitignore patterns. They are never committed.
copy:
{copy}

# Starts the project for `tutti try ID --run`, with a free port in PORT and TUTTI_PORT.
{run}
"""
_EXAMPLES = {"setup": "npm ci", "keep": "node_modules", "checks": "npm test", "copy": ".env"}


@dataclass(frozen=True)
class Step:
    """An entry of `setup` or `checks`."""

    command: str
    name: str = ""
    cwd: str = ""
    env: dict[str, str] = field(default_factory=dict)
    inputs: list[str] = field(default_factory=list)
    parallel: bool = False
    report: str = ""

    def inside(self, folder: str) -> "Step":
        if not folder:
            return self
        name = self.name and f"{self.name} (in {folder})"
        cwd = posixpath.normpath(f"{folder}/{self.cwd}")
        return replace(self, name=name, cwd=cwd, inputs=_inside(self.inputs, folder))

    @property
    def entry(self) -> str | dict[str, object]:
        given = {key: value for key, value in asdict(self).items() if value}
        return given if len(given) > 1 else self.command


@dataclass
class Draft:
    """The settings that have been inferred so far, with notes for the user."""

    setup: list[Step] = field(default_factory=list)
    checks: list[Step] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    copy: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Where it departs from what the project says, and why."""
    has_tests: bool = False
    run: Step | None = None

    def add(self, other: "Draft", folder: str = "") -> None:
        self.setup += [each.inside(folder) for each in other.setup]
        self.checks += [each.inside(folder) for each in other.checks]
        self.keep += _inside(other.keep, folder)
        self.notes += other.notes
        self.run = self.run or (other.run and other.run.inside(folder))
        self.has_tests |= other.has_tests

    @property
    def text(self) -> str:
        lists: dict[str, list[object]] = {
            "setup": [each.entry for each in self.setup],
            "keep": list(dict.fromkeys(self.keep)),
            "checks": [each.entry for each in self.checks],
            "copy": list(self.copy),
        }
        notes = "".join(f"# {json.dumps(each)[1:-1]}\n" for each in dict.fromkeys(self.notes))
        written = {key: _listed(each) or f"  # - {_EXAMPLES[key]}" for key, each in lists.items()}
        entry = _listed([self.run.entry]).replace("  - ", "    ", 1) if self.run else ""
        run = (
            f"run:\n{textwrap.indent(textwrap.dedent(entry), '  ')}"
            if entry
            else "# run: npm start"
        )
        return _TEMPLATE.format(notes=notes, run=run, **written)


def with_port(command: str) -> Step:
    """For a server that takes its port as an argument, which `command` ends just before."""
    return Step(shlex.join(["sh", "-c", f"exec {command}$TUTTI_PORT"]))


def _inside(patterns: list[str], folder: str) -> list[str]:
    return [
        f"{folder}{'' if each.startswith('/') else '/**/'}{each}" if folder else each
        for each in patterns
    ]


def _listed(entries: list[object]) -> str:
    def flow(value: object) -> str:
        text = yaml.safe_dump([value], default_flow_style=True, width=math.inf, allow_unicode=True)
        return text.strip()[1:-1]

    def block(entry: object) -> str:
        if isinstance(entry, dict):
            return "\n    ".join(f"{key}: {flow(value)}" for key, value in entry.items())
        return flow(entry)

    return "\n".join(f"  - {block(entry)}" for entry in entries)
