"""Serves the GUI's files. They hold no data, so they need no token."""

from pathlib import Path
from typing import Any

from tornado import web

from tutti.lib.errors import Refusal
from tutti.server import auth
from tutti.server.services import Services

BUNDLE = Path(__file__).parent.parent / "gui" / "dist"

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class PageHandler(web.StaticFileHandler):
    """The handler of the GUI's files."""

    PATTERN = r"/(|assets/[\w.-]+)"

    def initialize(self, app: Services) -> None:  # type: ignore[override]
        super().initialize(str(BUNDLE), "index.html")
        self._app = app

    def prepare(self) -> None:
        try:
            auth.require_local(self.request, self._app.environment)
        except Refusal as refusal:
            self.set_status(403)
            self.finish(refusal.message)

    def set_default_headers(self) -> None:
        self.set_header("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        self.set_header("Cross-Origin-Opener-Policy", "same-origin")
        self.set_header("Cross-Origin-Resource-Policy", "same-origin")
        self.set_header("Referrer-Policy", "no-referrer")
        self.set_header("X-Content-Type-Options", "nosniff")

    def set_extra_headers(self, path: str) -> None:
        # An asset's name holds the hash of its content.
        lasting = path.startswith("assets/")
        self.set_header("Cache-Control", "max-age=31536000, immutable" if lasting else "no-store")

    def log_exception(self, *args: Any) -> None:
        """A missing file is not worth a line in the log."""
