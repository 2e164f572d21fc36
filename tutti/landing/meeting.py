"""How a result's head and its target's tip stand to each other."""

from dataclasses import dataclass
from functools import cached_property

from tutti.git import Repository
from tutti.git.landing import InTheWay

UNDONE = (
    "{} took this work before, and has undone it since. To have it again, `git revert` the commit "
    "that undid it."
)


@dataclass(frozen=True)
class Meeting:
    """A head and a tip, with the commits under the head that a plain merge would bring back."""

    repository: Repository
    head: str
    tip: str
    dropped: list[str]
    """The work stands on them, and the target has since been amended, rebased or reset."""
    copied: str | None
    """It was landed as a squash, or as signed copies."""

    @cached_property
    def theirs(self) -> str:
        """What to merge the head with: the tip, or its files in a commit that is past those."""
        replaced = list(filter(None, (*self.dropped, self.copied)))
        return self.repository.superseding(self.tip, replaced) if replaced else self.tip

    @property
    def is_plain(self) -> bool:
        return not (self.dropped or self.copied)

    @cached_property
    def is_merged(self) -> bool:
        """Later commits may take back a part of what was copied, so no older tip counts then."""
        if self.copied == self.head:
            return True
        if not self.copied and self.repository.has_taken(self.tip, self.head):
            return True
        return not self.is_plain and self.repository.contains(self.theirs, self.head)

    def require_shared_history(self, target: str) -> None:
        if not self.repository.merge_base(self.theirs, self.head):
            raise InTheWay(f"{target} shares no history with this work. Name another branch.")

    def is_undone(self, since: str) -> bool:
        """Whether the tip has each file of the work as it was before, as after a revert."""
        changed = self.repository.changes(since, self.head).keys()
        return bool(changed) and changed.isdisjoint(self.repository.changes(since, self.tip))
