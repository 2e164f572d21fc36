"""Who may do what with which path, in terms that every mechanism can enforce."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal, Self

Access = Literal["none", "read", "write"]
ROOT, DEVICES = Path("/"), Path("/dev")


@dataclass
class Policy:
    """The paths and sockets that a job may reach.

    A path has the access of the nearest rule at or above it. Paths here hold no links.
    """

    rules: dict[Path, Access] = field(default_factory=lambda: {ROOT: "read"})
    sockets: list[Path] = field(default_factory=list)
    """Those of other programs that may be called, or folders of such."""
    withheld: list[str] = field(default_factory=list)
    """The variables that a confined program must not get."""

    def set(self, access: Access, paths: Iterable[Path]) -> None:
        self.rules |= {Path(os.path.realpath(path)): access for path in paths}

    def governing(self, path: Path) -> Path:
        return next(each for each in chain([path], path.parents) if each in self.rules)

    def access(self, path: Path) -> Access:
        return self.rules[self.governing(path)]

    def may_call(self, socket: Path) -> bool:
        return any(map(socket.is_relative_to, self.sockets))

    def outermost_first(self) -> list[tuple[Path, Access]]:
        return sorted(self.rules.items(), key=lambda rule: rule[0].parts)

    def pinned(self) -> list[Path]:
        """Writable folders above a guarded path. Renaming one would free that path for a fake."""
        guarded = (path for path, access in self.rules.items() if access != "write")
        above = {parent for path in guarded for parent in path.parents}
        return sorted(each for each in above if self.access(each) == "write")

    def writing_only(self, paths: Iterable[Path]) -> Self:
        """As this one for reading, and with no sockets."""
        narrow = type(self)(dict(self.rules), withheld=self.withheld)
        for path, access in self.rules.items():
            if access == "write" and path.parent != DEVICES:
                narrow.rules[path] = "read"
        narrow.set("write", paths)
        return narrow

    def encode(self) -> str:
        rules = {str(path): access for path, access in self.rules.items()}
        sockets = list(map(str, self.sockets))
        return json.dumps({"rules": rules, "sockets": sockets, "withheld": self.withheld})

    @classmethod
    def decode(cls, text: str) -> Self:
        data = json.loads(text)
        rules = {Path(path): access for path, access in data["rules"].items()}
        return cls(rules, list(map(Path, data["sockets"])), data["withheld"])
