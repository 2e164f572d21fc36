"""Registering autopilot's projects with the daemon, and following them."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from tutti.cli import follow as following
from tutti.cli.base import Json, show, working
from tutti.cli.client import Client, segment
from tutti.cli.listing import read_inbox
from tutti.cli.render import screen
from tutti.cli.render.waits import Telling
from tutti.config.paths import search_path_without_virtualenv

ROOT = "/v1/autopilot"
FIRST_POLL_SECONDS = 20
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_STEP_DONE = ("step", "completed")


def register(client: Client, config: Path, projects: list[str]) -> Json:
    from tutti.autopilot.config import choose, load_file

    path = Path(os.path.abspath(config))
    names = [each.hosting.token_env for each in choose(load_file(path), projects) if each.hosting]
    body = {
        "configPath": str(path),
        "tokens": {name: os.environ[name] for name in names if name in os.environ},
        "projects": projects,
        "searchPath": search_path_without_virtualenv(),
    }
    reply: Json = client.post(f"{ROOT}/projects", body)
    return reply


def projects_of(client: Client, config: Path | None) -> list[Json]:
    """Those of one config file, or all."""
    return [
        each
        for each in client.get(f"{ROOT}/projects")["projects"]
        if not config or Path(each["setup"]["configPath"]).resolve() == config.resolve()
    ]


def detach(client: Client, config: Path, projects: list[str]) -> Json:
    """The projects after their first poll, which is when a wrong token shows."""
    reply, ids = _register_aloud(client, config, projects)
    deadline = time.monotonic() + FIRST_POLL_SECONDS
    with working("Waiting for the first poll"):
        while True:
            ours = [
                each for each in client.get(f"{ROOT}/projects")["projects"] if each["id"] in ids
            ]
            polled = all(each["watch"] in (None, each["polledBy"]) for each in ours)
            if polled or time.monotonic() > deadline:
                return reply | {"projects": ours}
            time.sleep(0.1)


def follow(client: Client, config: Path, projects: list[str]) -> None:
    for each in _ENDINGS:
        signal.signal(each, signal.default_int_handler)
    # The daemon would finish registering, so an early Ctrl-C waits until it can undo that.
    signal.pthread_sigmask(signal.SIG_BLOCK, _ENDINGS)
    reply, ids = _register_aloud(client, config, projects)
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDINGS)
        screen.say(f"Following {', '.join(ids)}. Ctrl-C stops intake and active work.", style="dim")
        _print_events(client, ids, reply["cursor"])
    except KeyboardInterrupt:
        # All at once, so that no project works on while another is winding up.
        with ThreadPoolExecutor(len(ids)) as pool:
            paths = [f"{ROOT}/projects/{segment(id)}/withdraw" for id in ids]
            stopped = pool.map(client.post, paths)
            screen.say("\nStopping. Queued tickets are kept for the next run.", style="yellow")
        show({"projects": list(stopped)}, "Stopped.")
        raise click.Abort from None


def _register_aloud(client: Client, config: Path, projects: list[str]) -> tuple[Json, list[str]]:
    with working("Checking the projects"):
        reply = register(client, config, projects)
    for notice in reply["notices"]:
        screen.say(notice, style="yellow")
    return reply, [each["id"] for each in reply["projects"]]


def _print_events(client: Client, ids: list[str], cursor: int) -> None:
    telling = Telling()

    def look(_: Json) -> None:
        nonlocal cursor
        page = client.get(f"{ROOT}/events", after=cursor)
        cursor = page["cursor"]
        for event in page["events"]:
            if event["projectId"] in ids and (event["kind"], event["status"]) != _STEP_DONE:
                clock = time.strftime("%H:%M:%S", time.localtime(event["atUnixMs"] / 1000))
                style = screen.state(event["status"]).style if event["kind"] == "attempt" else ""
                screen.say(screen.text(f"{clock} ", "dim"), screen.text(event["text"], str(style)))
        telling.tell(_needs(client, ids))

    # News of any other project waits for the next look, so for a second at most.
    following.follow(client, "project", ids[0], look, patience=1, way_back="tutti up")


def _needs(client: Client, ids: list[str]) -> list[Json]:
    """What waits for the user in these projects' checkouts, such as an agent's question."""
    projects = client.get(f"{ROOT}/projects")["projects"]
    ours = {each["workspaceId"] for each in projects if each["id"] in ids}
    return [each for each in read_inbox(client) if each["workspaceId"] in ours]
