"""A typed client for autopilot: query it, control it and follow its events. See docs/sdk.md."""

import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tutti.autopilot.model import Attempt, AttemptStatus, AutopilotEvent, AutopilotProject
from tutti.autopilot.views import AttemptLog, AttemptSummary
from tutti.cli import client as http
from tutti.cli.autopilot_follow import ROOT, register
from tutti.cli.base import Failure
from tutti.cli.client import Unreachable, segment
from tutti.cli.launch import ensure_daemon
from tutti.config.paths import StateDir

__all__ = [
    "Attempt",
    "AttemptLog",
    "AttemptSummary",
    "AutopilotEvent",
    "AutopilotProject",
    "Client",
    "Failure",
    "Unreachable",
]

_WAIT_SECONDS = 2


class Client:
    """A program's client of autopilot.

    Starts the daemon if none runs. A refusal raises `Failure`, with `reason` and `message`.
    """

    def __init__(self, state_folder: str | Path | None = None) -> None:
        if http.in_agent():
            raise Failure("forbidden", "Autopilot's controls are the user's, not an agent's.")
        state = StateDir(Path(state_folder) if state_folder else None)
        ensure_daemon(state)
        self._http = http.Client(state)

    def run(self, config: str | Path, projects: Sequence[str] = ()) -> list[AutopilotProject]:
        """Register a config file's projects, as `tutti autopilot run --detach` does."""
        reply = register(self._http, Path(config), list(projects))
        return [AutopilotProject.model_validate(each) for each in reply["projects"]]

    def projects(self) -> list[AutopilotProject]:
        listed = self._http.get(f"{ROOT}/projects")["projects"]
        return [AutopilotProject.model_validate(each) for each in listed]

    def poll(self, project: str) -> AutopilotProject:
        return self._control(project, "poll")

    def pause(self, project: str) -> AutopilotProject:
        return self._control(project, "pause")

    def resume(self, project: str) -> AutopilotProject:
        return self._control(project, "resume")

    def withdraw(self, project: str) -> AutopilotProject:
        return self._control(project, "withdraw")

    def attempts(
        self, project: str | None = None, status: AttemptStatus | None = None
    ) -> Iterator[AttemptSummary]:
        """Newest first, read page by page."""
        cursor = ""
        while cursor is not None:
            page = self._http.get(
                f"{ROOT}/attempts", projectId=project, status=status, cursor=cursor
            )
            yield from map(AttemptSummary.model_validate, page["attempts"])
            cursor = page["nextCursor"]

    def attempt(self, id: str) -> Attempt:
        return Attempt.model_validate(self._http.get(f"{ROOT}/attempts/{segment(id)}"))

    def logs(self, id: str) -> list[AttemptLog]:
        listed = self._http.get(f"{ROOT}/attempts/{segment(id)}/logs")["logs"]
        return [AttemptLog.model_validate(each) for each in listed]

    def approve(self, attempt: Attempt) -> Attempt:
        """Refused if the ticket's text is no longer that of `attempt`."""
        return self._steer(attempt.id, "approve", seen=attempt.ticket.model_dump())

    def stop(self, id: str) -> Attempt:
        return self._steer(id, "stop")

    def retry(self, id: str, request_id: str = "") -> Attempt:
        """The new attempt. The same `request_id` gives the same one again."""
        return self._steer(id, "retry", requestId=request_id or str(uuid.uuid4()))

    def cursor(self) -> int:
        """The sequence of the latest event."""
        return int(self._http.get(f"{ROOT}/projects")["cursor"])

    def events(self, after: int = 0, *, follow: bool = False) -> Iterator[AutopilotEvent]:
        """Each event after that sequence, in order. With `follow`, it waits for more, for ever."""
        while True:
            page = self._http.get(f"{ROOT}/events", after=after, waitSeconds=_WAIT_SECONDS * follow)
            yield from map(AutopilotEvent.model_validate, page["events"])
            if not (follow or page["events"]):
                return
            after = page["cursor"]

    def _control(self, project: str, verb: str) -> AutopilotProject:
        reply = self._http.post(f"{ROOT}/projects/{segment(project)}/{verb}")
        return AutopilotProject.model_validate(reply)

    def _steer(self, id: str, verb: str, **body: Any) -> Attempt:
        reply = self._http.post(f"{ROOT}/attempts/{segment(id)}/{verb}", body)
        return Attempt.model_validate(reply)
