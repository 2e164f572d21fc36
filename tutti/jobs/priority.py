"""Has a job give way, on a busy machine, to the daemon and to what the user is doing."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from tenacity import retry, retry_if_exception_type, wait_random

_SESSION_NICENESS = Path("/proc/self/autogroup")


def give_way(niceness: int) -> None:
    if niceness:
        # Linux may share the processors among sessions first, and a runner leads one of its own.
        threading.Thread(target=_lower_session, args=(os.nice(niceness),), daemon=True).start()


def _lower_session(niceness: int) -> None:
    # The kernel takes ten such changes a second.
    @retry(retry=retry_if_exception_type(BlockingIOError), wait=wait_random(0.1, 1))
    def write() -> None:
        _SESSION_NICENESS.write_text(str(niceness))

    with suppress(OSError):
        write()
