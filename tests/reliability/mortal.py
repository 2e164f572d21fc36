"""The harness for a daemon that keeps dying."""

import http.client
import time

from tests.harness import Tutti
from tests.reliability import lives
from tests.waiting import until
from tutti.config.listener import read_listener

PATIENCE_SECONDS = 600


class MortalTutti(Tutti):
    """Repeats each request until it is answered, as a client does across a restart."""

    def start(self, deaths=None, share=0, seed=0, only=""):
        (deaths := deaths or self.folder / "deaths").touch()
        self.daemon = self.fork(lives.main, deaths, share, seed, only)
        until(lambda: read_listener(self.state) or self.daemon.poll() is not None)
        reply = self.ok("POST", "/v1/workspaces", {"path": str(self.repo)})
        self.workspace_id = reply["workspace"]["id"]
        return self

    def http(self, *args, **kwargs):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            assert self.daemon.poll() is None, "the daemon could not start again"
            try:
                return super().http(*args, **kwargs)
            except (OSError, http.client.HTTPException):
                assert time.monotonic() < deadline, f"no answer to {args}"
                time.sleep(0.05)

    def until(self, condition):
        """Looks seldom, which leaves the processor to the daemon."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            assert time.monotonic() < deadline, f"stuck: {self.get('/v1/status')}"
            time.sleep(0.25)
        return value
