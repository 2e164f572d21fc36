"""`try`."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import click

from tutti.cli.base import Command, Failure, Json, printable, show, working
from tutti.cli.client import connect
from tutti.cli.commands.result import path_of
from tutti.cli.listing import locate, naming_a_task
from tutti.config.paths import StateDir, search_path_without_virtualenv
from tutti.config.variables import UNATTENDED, inheritable, without
from tutti.jobs.relocation import Relocation


@click.command("try", cls=Command)
@click.argument("id")
@click.option("--task", metavar="TASK", help="This task's latest Run, accepted or not.")
@click.option("--run", is_flag=True, help="Start the project's `run` command there.")
def try_result(id: str, task: str | None, run: bool) -> None:
    """Make a set-up worktree of a result, and print its path.

    The worktree is yours: Tutti never changes or removes it. `git worktree remove PATH` does.

    $ cd "$(tutti try 3f2a)"
    $ tutti try 3f2a --task parser
    $ tutti try 3f2a --run
    """
    client, path = locate("issue", id, "tutti-executions") if task else (connect(), path_of(id))
    with naming_a_task(id, task), working("Making the worktree"):
        trial = client.post(f"{path}/try", {"taskId": task})
    if run and not trial["run"]:
        message = "There is nothing to run. Add `run: COMMAND` to .tutti.yaml."
        raise Failure("invalid_config", message, exit_code=2)
    worktree = Path(trial["worktree"])
    is_set_up = worktree.with_name(f".{worktree.name}.set-up")
    if trial["created"] or not is_set_up.exists():
        is_set_up.unlink(missing_ok=True)
        for command in trial["setup"]:
            _set_up(command, Path(trial["path"]), _variables(trial))
        is_set_up.touch()
    show({name: trial[name] for name in ("path", "worktree", "commit", "created")}, trial["path"])
    if run:
        _run(trial)


def _run(trial: Json) -> None:
    """Until it ends, or the user ends it."""
    from tutti.jobs.sharing import Share

    with Share(StateDir().root) as share:
        port, variables = str(share.reserve_ports()), without("CI", _variables(trial))
        click.echo(f"Its port is {port}: http://localhost:{port}", err=True)
        variables |= {"TUTTI_PORT": port, "PORT": port}
        if cause := _execute(trial["run"], Path(trial["path"]), variables):
            raise Failure("run_failed", f"`{shlex.join(trial['run']['argv'])}` {cause}.")


def _variables(trial: Json) -> dict[str, str]:
    """This shell's, but as a job would get them: setup runs code that agents wrote."""
    env = inheritable(os.environ, set(trial["withheld"]))
    env["PATH"] = search_path_without_virtualenv()
    if move := Relocation.between(trial["workspacePath"], trial["path"]):
        env = move.of_all(env) | {"PATH": move.of("PATH", env["PATH"])}
    return env | UNATTENDED


def _set_up(command: Json, folder: Path, variables: dict[str, str]) -> None:
    if cause := _execute(command, folder, variables):
        raise Failure(
            "setup_failed",
            f"Setup failed: `{shlex.join(command['argv'])}` {cause}. The worktree is {folder}; run "
            "this again to retry.",
            details={"path": str(folder)},
        )


def _execute(command: Json, folder: Path, variables: dict[str, str]) -> str:
    """Here and not in a job, since the user waits for it, and may want to end it.

    Gives the way in which it failed, if it did.
    """
    click.echo(printable(f"$ {shlex.join(command['argv'])}"), err=True)
    env = variables | {"PWD": str(folder / command["cwd"])}
    try:
        process = subprocess.Popen(
            command["argv"],
            cwd=env["PWD"],
            env=env | command["env"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
    except OSError as error:
        return f"could not start ({error.strerror})"
    # It runs code that agents wrote, so its output is theirs too.
    with process:
        for output in process.stdout or ():
            sys.stderr.write(printable(output))
    return f"exited with status {process.returncode}" if process.returncode else ""
