"""The demo's repository, and the settings that bring its agent."""

import shlex
import sys
from pathlib import Path
from typing import Any

import yaml

from tutti.config.paths import StateDir

AGENT = "scripted"
GOAL = "export the report as CSV and JSON"
FAULTY_TASK = "csv"
"""Its work fails the check on purpose, to show a repair."""

SCRIPT: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("script.yaml").read_bytes())


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def create(repository: Path, state: StateDir) -> None:
    # The agent imports this module too, and has no use for the Git layer.
    from tutti.git.command import Git

    check = {
        "name": "unit tests",
        "command": shlex.quote(sys.executable),
        "args": ["-B", "-m", "unittest"],
    }
    write_files(
        repository, SCRIPT["repository"] | {".tutti.yaml": yaml.safe_dump({"checks": [check]})}
    )
    identity = {
        "user.name": "Tutti demo",
        "user.email": "demo@tutti.invalid",
        "commit.gpgSign": "false",
    }
    git = Git(repository).configured(identity)
    git("init", "--initial-branch=main")
    git("add", "--all", "--force")
    git("commit", "--message=Print a report of expenses")

    agent = {
        "provider": "acp",
        "name": "Scripted demo agent",
        "command": [sys.executable, "-P", "-m", "tutti.demo.agent"],
    }
    config = {"agents": {AGENT: agent}, "defaultAgent": AGENT, "notifications": {"desktop": False}}
    write_files(state.root, {state.config.name: yaml.safe_dump(config)})
