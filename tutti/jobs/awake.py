"""Keeps the machine from idle sleep while a job works."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

_INHIBITORS = (
    ("caffeinate", "-i"),
    ("systemd-inhibit", "--what=idle", "--who=Tutti", "--why=A job is running"),
)


@contextmanager
def staying_awake() -> Iterator[None]:
    """The inhibitor runs `cat` on a pipe from this process, so it ends however this one does."""
    inhibitor = None
    if command := next((each for each in _INHIBITORS if shutil.which(each[0])), None):
        quiet = subprocess.DEVNULL
        inhibitor = subprocess.Popen(
            [*command, "cat"], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet
        )
    try:
        yield
    finally:
        if inhibitor and inhibitor.stdin:
            inhibitor.stdin.close()
