"""What this process has learned about commits. An id fixes all of it, so none of it goes stale.

Nothing is learned from a job's repository, whose objects may not be what their names say.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tutti.git.command import Git
from tutti.git.ref_files import ID

MOST_REMEMBERED = 20_000


class Commit(NamedTuple):
    """What a commit's id fixes: its tree, its time and its parents."""

    tree: str
    time: int
    parents: Sequence[str] | None = None
    """Only for those that Tutti made."""


_commits: dict[str, Commit] = {}


def remember(id: str, commit: Commit) -> None:
    if len(_commits) >= MOST_REMEMBERED:
        _commits.clear()
    _commits[id] = commit


def recall(id: str) -> Commit | None:
    return _commits.get(id)


def commit(git: Git, id: str) -> Commit | None:
    """None says nothing: it may be a name, a tag, or a commit that only a job has."""
    if id not in _commits and git.is_the_users and ID.fullmatch(id):
        query = ("rev-list", "--no-walk", "--no-commit-header", "--format=%H %T %ct", id, "--")
        match git.run(*query, allowed=(0, 128))[1].split():
            case [found, tree, time] if found == id:
                remember(id, Commit(tree, int(time)))
    return recall(id)


def is_ancestor(older: str, newer: str) -> bool | None:
    """None unless the commits that Tutti made prove the answer."""
    if not (recall(older) and recall(newer)):
        return None
    reached, ends = _history(newer, until=older)
    if older in reached:
        return True
    # All the rest of its history lies below `older`, which therefore is not in it.
    return False if ends <= _history(older)[0] else None


def _history(tip: str, until: str = "") -> tuple[set[str], set[str]]:
    """The commits that it is known to reach, and those among them whose parents are unknown."""
    reached, ends, waiting = {tip}, set(), [tip]
    while waiting and until not in reached:
        found = recall(id := waiting.pop())
        if found and found.parents is not None:
            waiting += set(found.parents) - reached
            reached.update(found.parents)
        else:
            ends.add(id)
    return reached, ends
