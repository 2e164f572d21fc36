"""What the commit of a repair shows: whether the agent did anything, and what markers it left."""

import re
from dataclasses import dataclass
from functools import cached_property

from tutti.git import Repository
from tutti.rounds.model import Repair

_LABELLED = re.compile(r"^(<{7,}|>{7,}|\|{7,}) ", re.MULTILINE)
_DIVIDER = re.compile(r"^={7}[ \t\r]*$", re.MULTILINE)
"""It also underlines a heading, so it counts only where neither side had it."""


@dataclass(frozen=True)
class RepairResult:
    """The commit that a repair left, beside the one that it began with."""

    repository: Repository
    repair: Repair
    start: str
    """The commit after which all was the work's own, before the repair."""
    since: str
    """The same afterwards, which is the accepted work if that was merged."""
    commit: str

    def is_a_change(self, staged: bool) -> bool:
        """`staged` says that the agent marked every conflict as resolved."""
        repository, repair, commit = self.repository, self.repair, self.commit
        tree, merged = repository.tree_of(commit), self.since == repair.onto
        if repair.onto and repair.of:
            aborted = not merged and tree == repository.tree_of(repair.of)
            # Going back to either side drops the other, and resolves nothing.
            was_reset = repair.conflicts and any(
                repository.is_ancestor(commit, side) for side in (repair.of, repair.onto)
            )
            if aborted or was_reset:
                return False
        # A binary or a deleted file can be right as it stands.
        return tree != repair.tree or (staged and merged and not self.markers)

    @cached_property
    def markers(self) -> tuple[str, ...]:
        """Any file that gained some, since a conflicted one may have been moved."""
        if not self.repair.conflicts:
            return ()
        changes = self.repository.changes(self.since, self.commit)
        commits = (self.commit, self.since, self.repair.of or self.start, self.start)
        versions = [self.repository.contents(each, list(changes)) for each in commits]
        moved = "D" in map(changes.get, self.repair.conflicts)

        def gained(path: str) -> bool:
            texts = [version.get(path, "") for version in versions]
            now, accepted, own, start = (len(_DIVIDER.findall(text)) for text in texts)
            conflicted = path in self.repair.conflicts or (moved and changes[path] == "A")
            if conflicted and now > max(accepted, own, accepted + own - start):
                return True
            return len(_LABELLED.findall(texts[0])) > len(_LABELLED.findall(texts[1]))

        return tuple(filter(gained, versions[0]))
