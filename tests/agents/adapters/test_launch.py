"""What a program prints before its first message."""

import socket
import subprocess
import sys

import pytest

from tutti.agents.adapters import launch


@pytest.mark.parametrize(
    ("pieces", "diverted", "passed"),
    [
        ([b"No licence\n"], b"No licence\n", b""),
        ([b'Hello {user}\n{"id": 1}', b" more"], b"Hello {user}\n", b'{"id": 1} more'),
        ([b"Hello Con", b"tent-Length: 2"], b"Hello ", b"Content-Length: 2"),
    ],
)
def test_it_is_diverted_in_one_piece(pieces, diverted, passed):
    """Each write is a datagram here, and the next piece waits for the first of them."""
    program = f"import os\nfor piece in {pieces}: os.write(1, piece); os.read(0, 1)"
    command = [sys.executable, launch.__file__, sys.executable, "-c", program]
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ours, theirs, subprocess.Popen(command, stderr=theirs, **pipes) as process:
        assert ours.recv(100) == diverted
        assert process.communicate()[0] == passed
