"""The command line: a thin HTTP client. Agents call it at every step, so it imports little."""

import json
import sys

import click

from tutti.cli.base import Failure, Group, printable
from tutti.core.errors import Refusal

_COMMANDS = {
    "agent": "agents:agent",
    "attach": "run:attach",
    "autopilot": "autopilot:autopilot",
    "backup": "upkeep:backup",
    "demo": "demo:demo",
    "doctor": "upkeep:doctor",
    "down": "daemon:down",
    "execution": "execution:execution",
    "gc": "upkeep:gc",
    "goal-review": "agents:goal_review",
    "inbox": "inbox:inbox",
    "init": "project:init",
    "issue": "issue:issue",
    "open": "gui:open_gui",
    "monitor": "monitor:monitor",
    "plan": "agents:plan",
    "recover": "upkeep:recover",
    "report": "agents:report",
    "restore": "upkeep:restore",
    "run": "run:run",
    "serve": "daemon:serve",
    "session": "session:session",
    "status": "status:status",
    "task": "task:task",
    "try": "trial:try_result",
    "up": "daemon:up",
    "worker": "worker:worker",
}


class _Root(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, name = _COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(__import__(f"tutti.cli.{module}", fromlist=[name]), name)
        return command


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tutti-daemon")
def tutti() -> None:
    """Have coding agents carry out a plan that you approved.

    \b
    tutti demo                                 see it work, with a scripted agent
    tutti run "add CSV export"                 plan, review and run, in this repository
    tutti task submit --prompt "fix the test"  one agent and no plan
    """


def main() -> None:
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
        from tutti.core.files import disk_is_full

        full = disk_is_full(error)
        fix = "Free some disk space." if full else "Check the path and its permissions."
        _fail(Failure("workspace_operation_failed", f"{error}. {fix}"))


def _fail(failure: Failure) -> None:
    if "--json" in sys.argv:
        error = {"reasonCode": failure.reason, "message": failure.message, **failure.details}
        click.echo(json.dumps({"error": error}))
    else:
        click.echo(f"Error: {printable(failure.message)}", err=True)
    sys.exit(failure.exit_code)
