"""The variables of the commands that started work, each set in a file that only the user reads."""

import hmac
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tutti.config.variables import Variables, offer_ssh_agent, pack, unpack
from tutti.lib.files import write_durably
from tutti.lib.secrets import known


class FrozenVariables:
    """The store of the variables that work was started with."""

    def __init__(self, folder: Path, key: str) -> None:
        """With a `key` that no backup holds, a set's name gives no way to guess its values."""
        self._folder, self._key = folder, key
        self._held: Counter[str] = Counter()
        self._changing = threading.Lock()
        for name in self._names():
            _take_note(unpack(self.file(name).read_bytes()))

    def file(self, name: str) -> Path:
        return self._folder / name

    def has(self, name: str) -> bool:
        return self.file(name).is_file()

    def freeze(self, variables: Variables) -> str:
        """The set's name. It is not freed while this daemon runs."""
        packed = pack(variables)
        name = hmac.new(self._key.encode(), b"variables\0" + packed, "sha256").hexdigest()[:32]
        _take_note(variables)
        with self._changing:
            if not self.has(name):
                write_durably(self.file(name), packed)
            self._held[name] += 1
        return name

    @contextmanager
    def freezing(self, variables: Variables) -> Iterator[str]:
        """For a block that stores the name with some work, which then keeps the set."""
        name = self.freeze(variables)
        try:
            yield name
        finally:
            with self._changing:
                self._held[name] -= 1

    @contextmanager
    def unheld(self) -> Iterator[set[str]]:
        """The sets that may be freed if no stored work names them. None is frozen meanwhile."""
        with self._changing:
            yield {name for name in self._names() if not self._held[name]}

    def _names(self) -> list[str]:
        return [path.name for path in self._folder.glob("[!.]*")]


def _take_note(variables: Variables) -> None:
    known.learn(variables)
    offer_ssh_agent(variables.get("SSH_AUTH_SOCK", ""))
