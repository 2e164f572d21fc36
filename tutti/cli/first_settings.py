"""Writing a project's first `.tutti.yaml`, and trying it."""

import time
from pathlib import Path
from textwrap import shorten

import click
from rich.text import Text

from tutti.cli.base import Failure, Json, working
from tutti.cli.client import Client, connect
from tutti.cli.render import screen, verdicts
from tutti.config import variables
from tutti.config.inference import Folder, suggest
from tutti.config.paths import StateDir, search_path_without_virtualenv
from tutti.config.programs import missing_programs
from tutti.config.project import PROJECT_FILE, load_project
from tutti.git import GitError, Repository
from tutti.lib.files import write_durably

POLL_SECONDS = 0.2
SPINNER_WIDTH = 68
"""A longer command would push the spinner and its time off the line."""
_NOTHING_TO_TRY = ("invalid_repository", "invalid_config")


def write_project_file(folder: Path) -> list[str]:
    """Shows what it wrote, and returns its warnings."""
    draft, path = suggest(_as_cloned(folder)), folder / PROJECT_FILE
    write_durably(path, draft.text.encode(), mode=0o644, replace=False)
    screen.say(f"Wrote {path}. Edit it as you like, and commit it to share it:\n")
    for line in draft.text.split("\n"):
        screen.say(line, style="dim" * line.lstrip().startswith("#"))
    missing = missing_programs(load_project(folder), folder, search_path_without_virtualenv())
    for warning in (warnings := [*dict.fromkeys(draft.notes), *missing]):
        screen.say(warning, style="yellow")
    return warnings


def verify(folder: Path, *, or_skip: bool) -> Json | None:
    """The dry run, once it has ended. `or_skip` allows a folder with no commit or no check."""
    client = connect()
    path = f"{client.workspace(folder)}/dry-runs"
    try:
        run = client.post(path, {"environment": variables.for_request()}, repeatable=False)
    except Failure as failure:
        if not (or_skip and failure.reason in _NOTHING_TO_TRY):
            raise
        screen.say(f"Nothing was tried. {failure.message}", style="yellow")
        return None
    screen.say(f"Trying {PROJECT_FILE} on {run['commit'][:10]}, in a new worktree:", style="bold")
    try:
        run = _follow(client, f"{path}/{run['id']}", run)
    except KeyboardInterrupt:
        client.post(f"{path}/{run['id']}/cancel")
        screen.say(f"\nStopped. {PROJECT_FILE} stays, and `tutti init --verify` tries it again.")
        raise click.Abort from None
    passed = not run["error"] and all(each["status"] == "pass" for each in run["checks"])
    _print_end(run, passed)
    return {**run, "passed": passed}


def _as_cloned(folder: Path) -> Folder:
    search_path = search_path_without_virtualenv()
    try:
        if not (repository := Repository.find(folder)):
            return Folder.outside_git(folder, search_path)
        files, untracked = set(repository.files_named("*")), set(repository.untracked([]))
    except GitError as error:
        raise Failure("invalid_repository", str(error)) from None
    return Folder(repository.root, files, untracked, search_path).below(repository.prefix)


def _follow(client: Client, path: str, run: Json) -> Json:
    told: set[str] = set()
    while True:
        for step in run["steps"]:
            if step["status"] and step["jobId"] not in told:
                told.add(step["jobId"])
                screen.say(_line(step, "setup" if step["isSetup"] else "check"))
        if run["ended"]:
            return run
        running = [
            shorten(each["name"], SPINNER_WIDTH) for each in run["steps"] if not each["status"]
        ]
        with working(next(iter(running), "Tidying up" if told else "Making the worktree")):
            while (later := client.get(path)) == run:
                time.sleep(POLL_SECONDS)
        run = later


def _line(step: Json, kind: str) -> Text:
    took = "cached" if step.get("cached") else f"{step['durationMs'] / 1000:.1f} s"
    word = f"{verdicts.WORDS[step['status']]:13}", screen.state(step["status"]).style
    return Text.assemble(f"  {kind}  ", word, f" {took:>8}  ", screen.text(step["name"]))


def _print_end(run: Json, passed: bool) -> None:
    for check in (each for each in run["checks"] if each["cached"]):
        screen.say(_line(check, "check"))
    if passed:
        screen.say("All passed.", style="green")
        return
    screen.say()
    failed = [each for each in run["checks"] if each["status"] != "pass"]
    if run["error"]:
        screen.say(run["error"], style="red")
    elif (last := run["steps"][-1:]) and last[0]["isSetup"]:
        output = StateDir().jobs / last[0]["jobId"] / "artifacts" / "output.log"
        screen.say(f"{failed[0]['detail']}\nWhole output: {output}")
    else:
        for check in failed:
            verdicts.print_check(check, 0)
    if unseen := [each for each in run["leftOutFiles"] if Path(each).name != PROJECT_FILE]:
        screen.say(f"Uncommitted files were left out, such as {', '.join(unseen[:5])}.")
    screen.say(
        f"\nAn agent's work would fail in the same way. Correct {PROJECT_FILE} or the project, "
        "and run `tutti init --verify`.",
        style="yellow",
    )
