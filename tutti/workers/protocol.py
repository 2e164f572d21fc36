"""What a daemon and its workers say to each other. Every call may be made twice."""

import json
import zlib
from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic import Field
from pydantic_core import to_jsonable_python

from tutti.config.settings import Provider
from tutti.git import GitError
from tutti.git.ignored import IgnoredFiles
from tutti.git.merging import Merging
from tutti.lib.errors import Refusal
from tutti.lib.model import Json, Model
from tutti.lib.secrets import redact

VERSION = 2
"""Raise it with any change to a call. The envelope and the name in a check-in never change."""

DAEMON_QUEUE = "tutti-daemon"
NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"
PAYLOAD_BYTES = 1536 * 1024
"""Temporal refuses a payload of 2 MB."""

Handlers = Mapping[str, Callable[..., Any]]


class Unanswered(Exception):
    """The error for a call with no answer. It may or may not have been carried out."""


class CallFailed(GitError):
    """The other side tried, and says why it could not. Whatever can fail there is work with Git."""


class Profile(Model):
    """What a worker says of itself."""

    name: str = Field(pattern=NAME)
    instance: str = ""
    """Of its state folder, so that another machine with the same name gets none of its calls."""
    worktrees: str = Field(default="/", pattern="^/")
    slots: int = 0
    labels: list[str] = []
    agents: dict[str, Provider] = {}

    @property
    def queue(self) -> str:
        return f"tutti-worker-{self.name}-{self.instance}"


class Source(Model):
    """A workspace, as a machine without its folder can find it."""

    url: str
    prefix: str


Step = Literal[
    "look", "create", "note_setup", "ignored_work", "merge_in", "take_up", "all_resolved", "save"
]
CheckStep = Literal["surroundings", "reset", "discard", "begin_setup", "end_setup"]


class TreeFacts(Model):
    """What a worker says of a worktree after each call."""

    ready: bool
    made_at: int = 0
    commit: str | None = Field(default=None, pattern="^[0-9a-f]{40,64}$")
    """What a save gave."""
    answer: bool | str | Merging | IgnoredFiles | None = None
    """What any other step gave."""


def request(method: str, arguments: Json) -> bytes:
    return _pack({"protocol": VERSION, "method": method, "arguments": arguments})


def answer(data: bytes, handlers: Handlers, mismatch: Callable[[int, Json], Refusal]) -> bytes:
    """No handler sees a call of another version."""
    call = _unpack(data)
    try:
        if call["protocol"] != VERSION:
            raise mismatch(call["protocol"], call["arguments"])
        return _pack({"result": handlers[call["method"]](**call["arguments"])})
    except Refusal as refusal:
        return _pack({"reason": refusal.reason, "error": refusal.message})
    except Exception as error:
        return _pack({"error": redact(str(error) or repr(error))})


def result(data: bytes) -> Any:
    reply = _unpack(data)
    if "reason" in reply:
        raise Refusal(reply["reason"], reply["error"])
    if "error" in reply:
        raise CallFailed(reply["error"])
    return reply["result"]


def mismatch(name: str, *, daemon: int, worker: int) -> Refusal:
    older = "the daemon's machine" if daemon < worker else f"worker {name}"
    return Refusal(
        "PROTOCOL_MISMATCH",
        f"PROTOCOL_MISMATCH: The daemon speaks protocol {daemon}, and worker {name} speaks "
        f"{worker}. Upgrade Tutti on {older}, and start it again.",
    )


def _pack(message: Json) -> bytes:
    data = zlib.compress(json.dumps(message, default=to_jsonable_python).encode())
    if len(data) > PAYLOAD_BYTES:
        raise Refusal(
            "request_too_large",
            "A message between daemon and worker is over 1.5 MiB when compressed. Shorten it.",
        )
    return data


def _unpack(data: bytes) -> Json:
    return dict(json.loads(zlib.decompress(data)))
