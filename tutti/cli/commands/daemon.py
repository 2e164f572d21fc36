"""`serve`, `up` and `down`."""

import gc

import click

from tutti.cli import launch
from tutti.cli.base import Command, show, working
from tutti.cli.client import Client, connect
from tutti.config.listener import Listener
from tutti.config.paths import StateDir


@click.command(cls=Command)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="By default the last one, or any that is free.",
)
def serve(port: int) -> None:
    """Run the daemon in the foreground. Jobs of every workspace get this shell's variables.

    $ tutti serve --port 7420
    """
    from tutti import daemon

    # What was imported stays for good, and from here on garbage should not wait long.
    gc.freeze()
    gc.set_threshold(2000)

    def ready(listener: Listener) -> None:
        show({"address": listener.address}, f"Tutti listens on {listener.address}.")

    daemon.serve(StateDir(), port, ready)


@click.command(cls=Command)
def up() -> None:
    """Start the daemon in the background, unless it runs.

    $ tutti up
    """
    status = connect().get("/v1/status")
    summary = {"running": True, **{name: status[name] for name in ("pid", "address", "stateDir")}}
    show(summary, f"Tutti runs at {status['address']}, as process {status['pid']}.")


@click.command(cls=Command)
@click.option("--cancel", is_flag=True, help="End all jobs first, and pause their executions.")
def down(cancel: bool) -> None:
    """Stop the daemon. Agents keep working, and are picked up when it starts again.

    $ tutti down
    $ tutti down --cancel  # end the agents too
    """
    if not (launch.is_running(StateDir()) or (cancel and StateDir().database.exists())):
        show({"running": False}, "The daemon is not running.")
        return
    jobs = stop(connect(), cancel)
    going_on = (
        f" Jobs still running: {jobs}. `tutti up` picks them up; `tutti down --cancel` ends them."
    )
    show({"running": False, "runningJobs": jobs}, "The daemon has stopped." + going_on * bool(jobs))


def stop(client: Client, cancel: bool) -> int:
    with working("Stopping the daemon"):
        jobs: int = client.post("/v1/shutdown", {"cancel": cancel})["runningJobs"]
        launch.await_exit(client.state)
    return jobs
