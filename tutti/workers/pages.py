"""Copies a job's folder from a worker to the daemon, a bounded page at a time.

The files only grow, so their sizes say all about how far the copy has come.
"""

from base64 import b64decode, b64encode

from pydantic import Field

from tutti.jobs.folder import JobFolder
from tutti.jobs.model import Outcome
from tutti.lib.files import sync
from tutti.lib.model import Model

PAGE_BYTES = 192 * 1024

Sizes = dict[str, int]


class Piece(Model):
    """A part of one file in a job's folder."""

    name: str = Field(pattern=r"^(journal\.jsonl|runner\.log|artifacts/\w[\w.-]*)$")
    offset: int = Field(ge=0)
    data: str


class Page(Model):
    """What one call copies of a job's folder."""

    pieces: list[Piece] = []
    full: bool = False
    outcome: Outcome | None = None
    """Only with the last page."""


def sizes(folder: JobFolder) -> Sizes:
    """In the order of copying, in which an artifact comes before the entry that names it."""
    journal = (
        {folder.journal.name: folder.journal.stat().st_size} if folder.journal.exists() else {}
    )
    files = [*folder.artifacts.glob("[!.]*"), *folder.path.glob(folder.log.name)]
    plain = (each for each in files if not each.is_symlink())
    return {str(each.relative_to(folder.path)): each.stat().st_size for each in plain} | journal


def read(folder: JobFolder, copied: Sizes) -> Page:
    outcome = folder.read_outcome() if folder.outcome.exists() else None
    pieces, room, present = [], PAGE_BYTES, sizes(folder)
    # Only a runner that comes to its end takes the secrets out of its log.
    if not outcome or outcome.status == "interrupted":
        present.pop(folder.log.name, None)
    for name, size in present.items():
        offset = copied.get(name, 0)
        if (count := min(size - offset, room)) > 0:
            with (folder.path / name).open("rb") as file:
                file.seek(offset)
                data = b64encode(file.read(count)).decode()
            pieces.append(Piece(name=name, offset=offset, data=data))
            room -= count
    return Page(pieces=pieces, full=not room, outcome=outcome if room else None)


def write(folder: JobFolder, page: Page) -> None:
    """A page may come twice."""
    for piece in page.pieces:
        path = folder.path / piece.name
        path.parent.mkdir(exist_ok=True)
        path.touch(0o600)
        with path.open("r+b") as file:
            if piece.offset > path.stat().st_size:
                return
            file.seek(piece.offset)
            file.write(b64decode(piece.data))
    if page.outcome:
        for name in sizes(folder):
            sync(folder.path / name)
        folder.write_outcome(page.outcome)
