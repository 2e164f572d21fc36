"""How clients find the daemon and prove who they are. The CLI imports this, so it stays light."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from tutti.config.paths import StateDir

AGENT_PATIENCE_SECONDS = 120
"""How long an agent's command waits for a daemon that is restarting."""
LISTENER_VARIABLE = "TUTTID_LISTENER_INFO_PATH"


class Listener(NamedTuple):
    """The daemon's address, with a token for it."""

    address: str
    token: str

    def encode(self) -> bytes:
        auth = {"scheme": "bearer", "token": self.token}
        return json.dumps({"version": 1, "addr": self.address, "auth": auth}).encode()


def read_listener(state: StateDir, *, last_known: bool = False) -> Listener | None:
    """Of the daemon that is ready now, or of the last one that was."""
    return _read(state.identity if last_known else state.listener)


def read_turn_listener() -> Listener | None:
    """For a job's programs, which may not read the state folder."""
    own = os.environ.get(LISTENER_VARIABLE)
    return _read(Path(own) if own else StateDir().listener)


def _read(path: Path) -> Listener | None:
    try:
        data = json.loads(path.read_bytes())
        return Listener(data["addr"], data["auth"]["token"])
    except (FileNotFoundError, ValueError, KeyError):
        return None
