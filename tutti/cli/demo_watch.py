"""Notices when the demo has failed.

Tutti leaves a failure to the planner or the user, and waits. The demo's planner is a script that
can mend only the one failure that it was written for, so the demo would wait for ever.
"""

import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from tutti.cli.base import Failure, Json
from tutti.cli.client import Client, Unreachable
from tutti.demo import sample

TURN_SECONDS = 120
STEP_ATTEMPTS = 3


@dataclass
class Watch:
    """A watch on the demo, which notices when it has failed."""

    client: Client
    daemon: subprocess.Popen[bytes]
    workspace: str
    session_id: str
    _first_seen: dict[str, float] = field(default_factory=dict)
    _completed: set[str] = field(default_factory=set)

    def check(self) -> None:
        """Raises the first cause of failure, if there is one."""
        if cause := next(self._causes(), None):
            message = f"The demo failed. {cause.strip()}\nRun `tutti doctor` to check the install."
            log = self.client.state.log
            raise Failure("demo_failed", f"{message} The demo's log is {log}.")

    def _causes(self) -> Iterator[str]:
        try:
            if self.daemon.poll() is None:
                yield from self._of_the_plan()
                yield from self._of_the_planner()
                yield from self._of_the_daemon()
        except Unreachable:
            if self.daemon.poll() is None:
                yield "Its daemon does not answer."
        if (status := self.daemon.poll()) is not None:
            how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
            yield f"Its daemon {how}. {self.client.state.output.read_text(errors='replace')}"

    def _of_the_plan(self) -> Iterator[str]:
        found = self.client.get(f"{self.workspace}/workflows", sourceSessionId=self.session_id)
        for operation in (each for plan in found["workflows"] for each in plan["operations"]):
            if operation["status"] == "failed":
                yield f"The plan could not start: {operation['errorMessage']}"
            elif (id := operation["issueId"]) and id not in self._completed:
                yield from self._of_an_execution(id)

    def _of_an_execution(self, id: str) -> Iterator[str]:
        path = f"{self.workspace}/tutti-executions/{id}"
        snapshot = self.client.get(path)
        for run in reversed(self.client.get(f"{self.workspace}/issues/{id}")["recentRuns"]):
            yield from _of_a_run(run)
        if snapshot["execution"]["status"] == "completed":
            self._completed.add(id)
        elif (snapshot["activeCheckpoint"] or {}).get("kind") != "all_tasks_terminal":
            return
        yield from _of_checks(self.client.get(f"{path}/result")["checks"], "the result")

    def _of_the_planner(self) -> Iterator[str]:
        for turn in self.client.get(f"{self.workspace}/agent-sessions/{self.session_id}")["turns"]:
            # What else the user says to the script may well be beyond it.
            scripted = turn["origin"] == "tutti" or turn["clientSubmitId"] == "goal"
            if scripted and turn["outcome"] in ("failed", "interrupted"):
                yield f"The planner's turn ended {turn['outcome']}: {turn['error']}"

    def _of_the_daemon(self) -> Iterator[str]:
        status, now = self.client.get("/v1/status"), time.monotonic()
        yield from status["problems"]
        for child in status["supervisors"]:
            if child["state"] == "failed":
                yield f"The daemon's {child['name']} failed: {child['lastError']}"
        for effect in status["outbox"]["troubled"]:
            if effect["status"] == "failed" or effect["attempts"] >= STEP_ATTEMPTS:
                yield f"The step “{effect['kind'].replace('_', ' ')}” failed: {effect['lastError']}"
        for turn in status["turns"]:
            if now - self._first_seen.setdefault(turn["jobId"], now) > TURN_SECONDS:
                yield f"A turn of {turn['title']!r} has not ended after {TURN_SECONDS} s."


def _of_a_run(run: Json) -> Iterator[str]:
    task = repr(run["taskId"])
    if run["status"] == "failed":
        yield f"Task {task} failed: {run['errorMessage']}"
    if verification := run["verification"]:
        if verification["error"]:
            yield f"Checking {task} failed: {verification['error']}"
        yield from _of_checks(verification["checks"], task, run["taskId"] == sample.FAULTY_TASK)


def _of_checks(checks: list[Json], subject: str, may_fail: bool = False) -> Iterator[str]:
    for check in checks:
        if check["status"] == "error" or (check["status"] == "fail" and not may_fail):
            what = "could not run" if check["status"] == "error" else "failed"
            yield f"The check {check['name']!r} {what} on {subject}: {check['detail']}"
