"""What the monitor has selected, and what it reads from the daemon for that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from tutti.cli.autopilot_follow import ROOT, projects_of
from tutti.cli.base import Json
from tutti.cli.client import Client
from tutti.cli.follow import progress_of
from tutti.cli.listing import read_pages

PAGE = 50
T = TypeVar("T")


@dataclass(frozen=True)
class Selection:
    """What the user has chosen in the monitor.

    Where nothing is chosen, it is the first project, and the latest of all else.
    """

    project: str | None = None
    attempt: str | None = None
    step: int | None = None
    invocation: str | None = None
    log: Literal["invocation"] | int | None = None
    """A number counts validation logs back from the latest."""
    listed: int = PAGE


@dataclass
class View:
    """What the daemon says about the monitor's selection."""

    projects: list[Json] = field(default_factory=list)
    project: Json | None = None
    attempts: list[Json] = field(default_factory=list)
    attempt: Json | None = None
    logs: list[Json] | None = None

    def step(self, selection: Selection) -> Json | None:
        return _chosen(self.attempt["steps"] if self.attempt else [], "number", selection.step)

    def invocation(self, selection: Selection) -> Json | None:
        invocations = self.attempt["invocations"] if self.attempt else []
        return _chosen(invocations, "id", selection.invocation)

    @property
    def validation_logs(self) -> list[Json]:
        return [each for each in self.logs or [] if each["kind"] == "validation"]

    def log(self, selection: Selection) -> Json | None:
        if isinstance(selection.log, int):
            logs = self.validation_logs
            return logs[-1 - selection.log % len(logs)] if logs else None
        id = (self.invocation(selection) or {}).get("id")
        return next((each for each in self.logs or [] if each["id"] == id), None)


def read(client: Client, config: Path | None, selection: Selection) -> View:
    view = View(projects_of(client, config))
    view.project = _chosen(view.projects[::-1], "id", selection.project)
    if not view.project:
        return view
    path = f"{ROOT}/attempts"
    view.attempts = read_pages(
        client, path, "attempts", selection.listed, projectId=view.project["id"]
    )
    if not (id := selection.attempt or next((each["id"] for each in view.attempts), None)):
        return view
    view.attempt = client.get(f"{path}/{id}") | {"progress": progress_of(client, "attempt", id)}
    if selection.log is not None:
        view.logs = client.get(f"{path}/{id}/logs")["logs"]
    return view


def neighbour(items: Sequence[T], current: T | None, by: int, *, wrap: bool) -> T | None:
    if current not in items:
        return next(iter(items), None)
    index = items.index(current) + by
    return items[index % len(items) if wrap else min(max(index, 0), len(items) - 1)]


def _chosen(items: list[Json], key: str, wanted: object) -> Json | None:
    return next((each for each in items if each[key] == wanted), items[-1] if items else None)
