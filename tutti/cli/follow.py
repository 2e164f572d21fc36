"""The one way in which a command waits: on the progress of work, through a daemon's restart."""

from collections.abc import Callable
from typing import TypeVar

from tutti.cli import launch
from tutti.cli.base import Failure, Json
from tutti.cli.client import Client, Unreachable, segment
from tutti.cli.render import screen

RESTARTS = 3

Result = TypeVar("Result")


def progress_of(client: Client, kind: str, id: str, **query: object) -> Json:
    found: Json = client.get(f"/v1/progress/{kind}/{segment(id)}", **query)
    return found


def follow(
    client: Client,
    kind: str,
    id: str,
    look: Callable[[Json], Result | None],
    patience: float = 5,
    way_back: str = "",
    before_restart: Callable[[], None] = lambda: None,
) -> Result:
    """Gives `look` the work's progress until it returns something.

    It looks at once, at each change, and after `patience` seconds without one.
    """
    revision, restarts = None, 0
    while True:
        try:
            progress = progress_of(client, kind, id, revision=revision, waitSeconds=patience)
            if (result := look(progress)) is not None:
                return result
            revision, restarts = progress["revision"], 0
        except Unreachable as failure:
            before_restart()
            # A daemon that was stopped on purpose removes its listener file.
            if not client.state.listener.exists() or restarts == RESTARTS:
                how = f": `{way_back}` goes on" if way_back else ""
                raise Unreachable(f"{failure.message} Nothing is lost{how}.") from None
            news = "\nThe daemon is gone. Starting it again; agents are not affected."
            screen.say(news, style="yellow")
            launch.ensure_daemon(client.state)
            restarts += 1


def take(client: Client, shown: Json, action: Json, text: str = "") -> Json:
    """Does an action of a progress, or of one of its waits. Gives the progress after it."""
    body = action | {"shownWith": shown["subject"], "waitId": shown.get("id"), "text": text}
    after: Json = client.post("/v1/actions", body, repeatable=False)
    return after


def take_offered(client: Client, progress: Json, kinds: tuple[str, ...], otherwise: str) -> Json:
    for wait in progress["waits"]:
        for action in wait["actions"]:
            if action["kind"] in kinds:
                return take(client, wait, action)
    raise Failure("not_found", otherwise)
