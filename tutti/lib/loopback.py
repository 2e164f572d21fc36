"""A small server for this machine alone."""

import sys
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Any


class LoopbackServer(ThreadingTCPServer):
    """An HTTP server on a free port of loopback.

    An `HTTPServer` looks up its own name, which can take 35 s on macOS.
    """

    daemon_threads, block_on_close = True, False

    def __init__(self, handler: type[BaseRequestHandler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.port: int = self.server_address[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client may leave before its reply, and a traceback would pass for the agent's words."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)
