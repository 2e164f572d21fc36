"""Files that a user gave with a message.

A message names each in a line of its own. Wherever that text goes, as into the brief of each of a
plan's tasks, the agent who reads it may so read the file, and no other.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Set
from pathlib import Path

from tutti.agents.interface import AttachedFile
from tutti.config.paths import StateDir
from tutti.lib.errors import Refusal
from tutti.lib.files import write_durably
from tutti.lib.model import Model

LIMIT = 20 * 1024**2
MOST = 20
KEPT_DAYS = 14
SCHEME = "tutti-attachment:"

_MENTION = re.compile(rf"\[Attached: ([^\n]*?) \({SCHEME}([0-9a-f]{{32}})\)\]")
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
"""Those that models take. Any other is a file like the rest."""
_NAME_BYTES = 200


class Attachment(Model):
    """A file that the user has attached."""

    id: str
    name: str
    size: int
    image_type: str | None

    @property
    def mention(self) -> str:
        return f"[Attached: {self.name} ({SCHEME}{self.id})]"


def named_in(text: str) -> list[str]:
    return list(names_in(text))


def names_in(text: str) -> dict[str, str]:
    """Of the files that a text mentions, by id."""
    return {id: name for name, id in _MENTION.findall(text)}


def start_of(text: str, length: int) -> str:
    """With the mentions that come later, since its reader could not otherwise see those files."""
    later = (each[0] for each in _MENTION.finditer(text) if each.end() > length)
    return "\n".join([text[:length], *later])


def without_mentions(text: str) -> str:
    return _MENTION.sub("", text)


class Attachments:
    """The store of attached files."""

    def __init__(self, state: StateDir) -> None:
        self._root = state.attachments

    def add(self, name: str, content: bytes) -> Attachment:
        """Adding the same again gives the same."""
        if len(content) > LIMIT:
            raise Refusal("request_too_large", f"{name} is over the limit of 20 MiB.")
        name = _plain(name)
        id = hashlib.sha256(name.encode() + b"\0" + content).hexdigest()[:32]
        write_durably(self._root / id / name, content, mode=0o400, replace=False)
        os.utime(self._root / id)
        return self.require(id)

    def require(self, id: str) -> Attachment:
        if not (path := self._file(id)):
            raise Refusal("not_found", f"There is no attachment {id!r}. Attach the file again.")
        return Attachment(id=id, name=path.name, size=path.stat().st_size, image_type=_type(path))

    def for_agent(self, ids: Iterable[str], shown: Iterable[str]) -> list[AttachedFile]:
        """Those that are `shown` go to the model with the prompt, if they are images."""
        paths = {id: path for id in ids if (path := self._file(id))}
        return [
            AttachedFile(path=str(path), image_type=_type(path) if id in shown else None)
            for id, path in paths.items()
        ]

    def with_paths(self, text: str, *, here: bool) -> str:
        def place(found: re.Match[str]) -> str:
            if here and (path := self._file(found[2])):
                return f"The user attached a file, which you can read but not change: {path}"
            return f"The user attached {found[1]}, which is not on this machine."

        return _MENTION.sub(place, text)

    def unused(self, used: Set[str]) -> list[Path]:
        """The folders of those that are old enough for no message to be on its way."""
        cutoff = time.time() - KEPT_DAYS * 24 * 3600
        found = self._root.glob("*")
        return [each for each in found if each.name not in used and each.stat().st_mtime < cutoff]

    def _file(self, id: str) -> Path | None:
        is_id = re.fullmatch("[0-9a-f]{32}", id)
        return next((self._root / id).glob("[!.]*"), None) if is_id else None


def _plain(name: str) -> str:
    """No folder, nothing hidden, and nothing that a shell or a mention would trip over."""
    plain = re.sub(r"[^\w.+-]+|^[.-]", "_", os.path.basename(name)) or "file"
    return plain.encode()[-_NAME_BYTES:].decode(errors="ignore").lstrip(".") or "file"


def _type(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(12)
    return next((kind for kind, magic in _IMAGES.items() if re.match(magic, start)), None)
