"""A small server for this machine alone."""

from socketserver import BaseRequestHandler, ThreadingTCPServer


class LoopbackServer(ThreadingTCPServer):
    """An HTTP server on a free port of loopback.

    An `HTTPServer` looks up its own name, which can take 35 s on macOS.
    """

    daemon_threads, block_on_close = True, False

    def __init__(self, handler: type[BaseRequestHandler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.port: int = self.server_address[1]
