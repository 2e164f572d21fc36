"""Becomes the program in its arguments, with what that prints before its first message diverted.

A launcher may print a banner or a terminal escape, at which the SDKs drop the first message or give
up. That text goes to standard error instead. This runs without Tutti's packages, to start quickly.
"""

import os
import signal
import sys

_FIRST_BYTES = (b'{"', b"Content-Length:")


def _may_be_a_message(text: bytes) -> bool:
    return any(first.startswith(text[: len(first)]) for first in _FIRST_BYTES)


def _pass_on_messages() -> None:
    pending = b""
    while not pending.startswith(_FIRST_BYTES) and (more := os.read(0, 4096)):
        pending += more
        start = next(at for at in range(len(pending) + 1) if _may_be_a_message(pending[at:]))
        # In one piece, or what the program itself writes there could fall into the middle.
        os.write(2, pending[:start])
        pending = pending[start:]
    os.write(1, pending)
    os.execv("/bin/cat", ["cat"])


def _main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    output, into_output = os.pipe()
    if os.fork() == 0:
        os.dup2(output, 0)
        os.close(into_output)
        _pass_on_messages()
    os.dup2(into_output, 1)
    try:
        os.execvp(sys.argv[1], sys.argv[1:])
    except OSError as error:
        sys.exit(f"{sys.argv[1]}: {error.strerror}")


if __name__ == "__main__":
    _main()
