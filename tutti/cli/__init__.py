"""The command line: a thin HTTP client. Agents call it at every step, so it imports little."""

import atexit
import gc
import json
import os
import sys
from collections import ChainMap, UserDict
from typing import Any

import click

from tutti.cli.base import Failure, Group, escape_what_cannot_be_shown, printable
from tutti.lib.errors import Refusal

_SECTIONS = {
    "Start work": {
        "demo": "commands.demo:demo",
        "init": "commands.project:init",
        "run": "commands.run:run",
        "task": "commands.task:task",
        "issue": "commands.issue:issue",
        "autopilot": "commands.autopilot:autopilot",
    },
    "Follow and steer": {
        "open": "commands.gui:open_gui",
        "inbox": "commands.inbox:inbox",
        "attach": "commands.run:attach",
        "execution": "commands.execution:execution",
        "session": "commands.session:session",
        "monitor": "monitor.command:monitor",
        "agent": "commands.agents:agent",
        "usage": "commands.usage:usage",
    },
    "Take a result": {
        "result": "commands.result:show_result",
        "try": "commands.trial:try_result",
        "check": "commands.result:check",
        "sync": "commands.result:sync",
        "land": "commands.result:land",
        "publish": "commands.result:publish",
        "fix": "commands.result:fix",
        "takeover": "commands.result:takeover",
    },
    "The daemon and upkeep": {
        "status": "commands.status:status",
        "up": "commands.daemon:up",
        "down": "commands.daemon:down",
        "serve": "commands.daemon:serve",
        "service": "service.command:service",
        "worker": "commands.worker:worker",
        "doctor": "commands.upkeep:doctor",
        "recover": "commands.upkeep:recover",
        "gc": "commands.upkeep:gc",
        "backup": "commands.upkeep:backup",
        "restore": "commands.upkeep:restore",
        "completion": "commands.completion:completion",
    },
    "Mostly for agents": {
        "plan": "commands.agents:plan",
        "report": "commands.agents:report",
        "goal-review": "commands.agents:goal_review",
    },
}


class _LazyCommands(UserDict[str, Any]):
    """Holds `module:name`, and imports a command only when it is asked for."""

    def __getitem__(self, key: str) -> Any:
        module, name = self.data[key].split(":")
        return getattr(__import__(f"tutti.cli.{module}", fromlist=[name]), name)


class _Root(Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [
                        (name.ljust(width), self.commands[name].get_short_help_str())
                        for name in names
                    ]
                )


@click.group(
    cls=_Root,
    commands=_LazyCommands(ChainMap(*_SECTIONS.values())),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="tutti-daemon", message="%(prog)s %(version)s")
def tutti() -> None:
    """Have coding agents carry out a plan that you approved.

    $ tutti demo                                 # see it work, with no account
    $ tutti run "add CSV export"                 # plan, review and run
    $ tutti task submit --prompt "fix the test"  # one agent and no plan
    """


def main() -> None:
    # Imports make no garbage, and looking for it, then and at the exit, takes a tenth of a command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    escape_what_cannot_be_shown()
    try:
        if sys.platform == "win32":
            raise Failure(
                "unsupported_platform", "Tutti needs Linux or macOS. On Windows, use WSL."
            )
        sys.exit(tutti.main(prog_name="tutti", standalone_mode=False) or 0)
    except click.Abort:
        sys.exit(130)
    except click.ClickException as error:
        if "--json" not in sys.argv:
            error.show()
            sys.exit(error.exit_code)
        _fail(Failure("malformed_request", error.format_message(), exit_code=error.exit_code))
    except Refusal as refusal:
        exit_code = (
            1 if refusal.reason in ("service_unavailable", "workspace_operation_failed") else 2
        )
        _fail(Failure(refusal.reason, refusal.message, exit_code=exit_code, details=refusal.params))
    except Failure as failure:
        _fail(failure)
    except OSError as error:
        _fail(Failure("workspace_operation_failed", _explained(error)))


def _explained(error: OSError) -> str:
    from tutti.lib.files import disk_is_full

    if isinstance(error, FileNotFoundError) and not os.path.isabs(error.filename or ""):
        try:
            os.getcwd()
        except FileNotFoundError:
            return (
                "The current folder was deleted. Go to one that exists, with `cd`; "
                'if it was made again, `cd "$PWD"` is enough.'
            )
    fix = "Free some disk space." if disk_is_full(error) else "Check the path and its permissions."
    return f"{f'{error.filename}: {error.strerror}' if error.filename else error}. {fix}"


def _fail(failure: Failure) -> None:
    if "--json" in sys.argv:
        error = {"reasonCode": failure.reason, "message": failure.message, **failure.details}
        click.echo(json.dumps({"error": error}))
    else:
        click.echo(f"Error: {printable(failure.message)}", err=True)
    sys.exit(failure.exit_code)
