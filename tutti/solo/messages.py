"""What a solo task can be told, the effects that it promises, and what workers report."""

from dataclasses import dataclass
from typing import NamedTuple

from actors import Message
from tutti.config.project import Project
from tutti.git import Diffstat
from tutti.lib.model import Json
from tutti.runtime.change import Effect, Identity, Receipt, Request
from tutti.solo.model import SoloTask, State
from tutti.worktrees.set_aside import IgnoredWork


class Snapshot(NamedTuple):
    """What a client saw when it decided."""

    task_id: str
    turn_id: str | None
    turn_count: int
    head_oid: str | None
    updated_at_millis: int
    state: State


def submission(task_id: str, request: Json) -> Identity:
    return Identity(task_id, "submit-task", task_id, request)


@dataclass(frozen=True)
class Create(Request[Receipt]):
    """The command to make a solo task, with its first message."""

    receipt = Receipt
    task: SoloTask
    prompt: str
    request: Json

    def identity(self) -> Identity:
        return submission(self.task.task_id, self.request)


@dataclass(frozen=True)
class Say(Request[Receipt]):
    """The command that follows up on a solo task."""

    receipt = Receipt
    task_id: str
    request_id: str
    text: str
    interrupt: bool = False
    expected: Snapshot | None = None
    project: Project | None = None
    """Settings to take the place of the frozen ones."""
    expected_turn_id: str | None = None
    """The turn that it answers. It is refused once a later one has been asked for."""
    reopen: bool = False

    def identity(self) -> Identity:
        asked = [self.text, self.interrupt, *["reload"] * bool(self.project)]
        return Identity(self.task_id, "say", self.request_id, asked)


@dataclass(frozen=True)
class Cancel(Message[None]):
    """The command to stop a solo task's round."""

    turn_id: str | None = None
    """If given, nothing is done once a later turn has been asked for."""


@dataclass(frozen=True)
class Close(Message[None]):
    """The command to close a solo task, or to discard it."""

    discard: bool = False
    expected: Snapshot | None = None


@dataclass(frozen=True)
class TaskEffect(Effect):
    """The base of a solo task's own effects."""

    task_id: str
    number: int
    """Of the try at closing."""

    @property
    def subject(self) -> str:
        return self.task_id

    @property
    def key(self) -> str:
        return f"{self.task_id}:{self.number}"


@dataclass(frozen=True)
class Head:
    """A solo task's last commit, with what it changed."""

    commit: str
    diffstat: Diffstat
    ignored_work: IgnoredWork | None = None


class CloseTask(TaskEffect, kind="close_task"):
    """The effect that saves a solo task's last edits and removes its worktrees."""


@dataclass(frozen=True)
class TaskClosed(Message[None]):
    """The report of `CloseTask`."""

    head: Head | None = None
    note: str = ""


@dataclass(frozen=True)
class CloseFailed(Message[None]):
    """The report that a solo task could not be closed."""

    error: str


class ClosedItself(TaskEffect, kind="task_closed_itself"):
    """The fact that a task closed itself, done and green, and so never came to the inbox."""
