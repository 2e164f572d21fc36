"""The threads that routes run on."""

import resource
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from tutti.lib.errors import Refusal

THREADS = 128
WAITING_LIMIT = 1000
OPEN_FILES = 4096

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class RequestPool(ThreadPoolExecutor):
    """The threads that serve requests.

    Requests queue here before they reach a mailbox, so this queue has a mailbox's limit.
    """

    def __init__(self) -> None:
        super().__init__(THREADS, "request")
        self._room = threading.Semaphore(WAITING_LIMIT)
        allow_enough_sockets()

    def submit(
        self, call: Callable[Arguments, Result], /, *args: Arguments.args, **named: Arguments.kwargs
    ) -> Future[Result]:
        if not self._room.acquire(blocking=False):
            raise Refusal(
                "service_unavailable",
                f"{WAITING_LIMIT} requests are waiting, which is the limit. Try again shortly.",
            )
        result = super().submit(call, *args, **named)
        result.add_done_callback(lambda _: self._room.release())
        return result


def allow_enough_sockets() -> None:
    """A shell allows 256 open files on macOS, and 1,024 on Linux."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, OPEN_FILES)), most))
