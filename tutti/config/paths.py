"""Where things are in the state folder."""

import os
from pathlib import Path

SET_ASIDE = "set-aside"


class StateDir:
    """The state folder, with the path of each thing in it."""

    def __init__(self, root: Path | None = None) -> None:
        root = root or Path(os.environ.get("TUTTI_STATE_DIR") or "~/.tutti")
        self.root = root.expanduser().resolve()
        self.config = self.root / "config.yaml"
        self.autopilot = self.root / "autopilot.yaml"
        self.database = self.root / "tutti.db"
        self.plans = self.root / "tutti-mode-plans"
        self.attachments = self.root / "attachments"
        self.jobs = self.root / "jobs"
        self.worktrees = self.root / "worktrees"
        self.worktree_home = self.usual_worktree_home
        """Where new worktrees are made. The daemon has it follow the settings."""
        self.set_aside = self.root / SET_ASIDE
        self.trials = self.root / "try"
        self.variables = self.root / "variables"
        self.secrets = self.root / "secrets"
        self.caches = self.root / "caches"
        self.clones = self.root / "clones"
        self.bin = self.root / "bin"
        self.log = self.root / "logs" / "tuttid.log"
        self.output = self.root / "logs" / "output.log"
        self.lock = self.root / "run" / "tuttid.lock"
        self.listener = self.root / "run" / "tuttid.listener.json"
        self.identity = self.root / "run" / "identity.json"

    @property
    def usual_worktree_home(self) -> Path:
        """Not in `~/.tutti`, since some tools refuse a path with a hidden folder."""
        usual = self.root == Path(os.path.expanduser("~/.tutti")).resolve()
        return Path("~/tutti-worktrees").expanduser().resolve() if usual else self.worktrees


def search_path_without_virtualenv() -> str:
    """`PATH` for jobs. An active virtualenv would make a worktree's tests import the checkout."""
    active = os.environ.get("VIRTUAL_ENV")
    entries = os.environ.get("PATH", os.defpath).split(os.pathsep)
    return os.pathsep.join(e for e in entries if not (active and Path(e) == Path(active, "bin")))
