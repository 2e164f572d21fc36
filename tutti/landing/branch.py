"""A result's content in Git: reading it from its branch, and adding to it."""

from dataclasses import dataclass
from functools import cached_property

from tutti.git import Repository
from tutti.git.merging import Merge
from tutti.git.refs import HEADS
from tutti.landing.meeting import Meeting
from tutti.landing.messages import Head
from tutti.landing.model import Delivery
from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.rounds.effects import put_on_branch
from tutti.worktrees.model import Site, own_since, repository_of


def key_of(result_id: str) -> str:
    """Of its worktrees and jobs, which come and go apart from the work's own."""
    return derived_id("result", result_id)


@dataclass(frozen=True)
class Branch:
    """A result's branch in Git."""

    state: Delivery

    @cached_property
    def repository(self) -> Repository:
        return repository_of(self.state.origin.site)

    @property
    def name(self) -> str:
        return self.state.origin.branch

    @cached_property
    def site(self) -> Site:
        """Autopilot's work gets nobody's variables."""
        state, its = self.state, self.state.origin.site
        now = {"project": state.project, "base_branch": state.target}
        return Site(
            key=key_of(state.result.id),
            workspace_id=its.workspace_id,
            workspace_path=its.workspace_path,
            footing=its.footing.model_copy(update=now),
            variables="" if state.origin.kind == "attempt" else state.result.variables,
        )

    def standing_on(self, base: str) -> Site:
        """For checks, which compare a failure with how they fare on that commit."""
        footing = self.site.footing.model_copy(update={"base_commit": base})
        return self.site.model_copy(update={"footing": footing})

    def since(self, head: str) -> str:
        """Where its own changes begin."""
        base, taken = self.site.footing.base_commit, self.state.result.taken_commit
        assert base
        base = taken if taken and self.repository.is_ancestor(taken, head) else base
        return own_since(self.site, self.repository, base, head)

    def changes_begin(self, head: str) -> str:
        """For a diff, which is wanted also once the target has all of it."""
        since = self.since(head)
        return (
            since
            if since != head
            else self.state.result.taken_commit or self.site.footing.base_commit or head
        )

    def peek(self) -> str | None:
        """Its head, as far as that can be told without a merge."""
        head = self.repository.resolve(HEADS + self.name)
        for commit in self._unplaced():
            head = commit if not head or self.repository.is_ancestor(head, commit) else head
        return head

    @property
    def last_known(self) -> str:
        """Its latest commit that Tutti has seen, which a ref holds even if the branch is gone."""
        result, last = self.state.result, self.state.origin.head or ""
        landed = (each.head_commit for each in result.landings)
        for commit in (result.verdict.commit if result.verdict else None, *landed):
            last = commit if commit and self.repository.is_ancestor(last, commit) else last
        return last

    @property
    def deleted(self) -> str:
        return (
            f"The branch {self.name} was deleted. Bring it back with "
            f"`git branch {self.name} {self.last_known[:12]}`."
        )

    def restore(self) -> None:
        """For work that is reopened, which knows only its own last commit."""
        if self.state.origin.head and not self.peek():
            self.repository.publish(self.name, self.last_known, None)

    def require(self) -> str:
        origin = self.state.origin
        head = self.peek() if origin.head and self.name else None
        if origin.head and self.name and not head:
            raise Refusal("no_result", self.deleted)
        if not head or head == self.site.footing.base_commit:
            why = origin.busy or "It has committed nothing, or has worked in place."
            raise Refusal("no_result", f"{origin.short_id} has no result. {why}")
        return head

    def target_tip(self) -> str:
        return self.tip_of(self.state.target)

    def tip_of(self, target: str | None) -> str:
        if not target:
            raise Refusal("no_result", "The work began on no branch. Name one with --onto.")
        if not (tip := self.repository.refs(HEADS + target).get(HEADS + target)):
            raise Refusal(
                "no_result",
                f"There is no branch {target} in {self.repository.root}. Make it with `git "
                "branch`, or name another with --onto.",
            )
        if target == self.name:
            raise Refusal("no_result", f"{target} is the result itself. Name another with --onto.")
        return tip

    def meeting(self, head: str, target: str, tip: str) -> Meeting:
        repository, result = self.repository, self.state.result
        footing = self.state.origin.site.footing

        def is_apart(commit: str) -> bool:
            return not repository.is_ancestor(commit, tip) and repository.is_ancestor(commit, head)

        # After a landing, what was taken from the target may be the work itself.
        under = [footing.base_commit, None if result.landings else result.taken_commit]
        apart = filter(is_apart, filter(None, under)) if target == footing.base_branch else ()
        forks = dict.fromkeys(repository.fork_point(target, each) for each in apart)
        there = (each for each in result.landings[::-1] if repository.is_ancestor(each.commit, tip))
        copied = next((each.head_commit for each in there if is_apart(each.head_commit)), None)
        return Meeting(repository, head, tip, [*filter(is_apart, filter(None, forks))], copied)

    def gather(self, *more: str | None) -> Head:
        """Put on the branch all that belongs there."""
        head = self.require()
        for commit in filter(None, (*self._unplaced(), *more)):
            merge = self.merge(head, commit, commit[:12])
            if not merge.commit:
                raise Refusal(
                    "no_result",
                    f"{self.name} and commit {commit[:12]} of the same result conflict in "
                    f"{', '.join(merge.conflicts[:8])}. Merge that commit into the branch, and run "
                    f"`{self.state.command('check')}`.",
                )
            head = merge.commit
        return self._place(head)

    def take(self, head: Head, tip: str, label: str, stand_in: str | None = None) -> Head:
        """Merge the target in, unless that conflicts."""
        if (theirs := stand_in or tip) != tip:
            self.repository.set_ref(self.site.ref(f"targets/{theirs[:12]}"), theirs)
        merge = self.merge(head.commit, theirs, label)
        if merge.commit:
            return self._place(merge.commit, tip)
        return Head(head.commit, head.placed, theirs, tuple(merge.conflicts[:100]))

    def merge(self, head: str, commit: str, label: str) -> Merge:
        """It moves no branch."""
        return self.repository.merge(head, commit, self._message(label), self._ref(commit))

    def _unplaced(self) -> list[str]:
        origin, own = self.state.origin, self.state.result.unplaced_commit
        return list(filter(None, [origin.head if origin.unplaced else None, own]))

    def _place(self, commit: str, taken: str | None = None) -> Head:
        self.repository.set_ref(self.site.ref(f"heads/{commit[:12]}"), commit)
        return Head(commit, not put_on_branch(self.repository, self.name, commit), taken)

    def _message(self, what: str) -> str:
        return (
            f"Merge {what} into {self.name}\n\nTo bring this up to date: {self.state.origin.title}"
        )

    def _ref(self, commit: str) -> str:
        return self.site.ref(f"merges/{commit[:12]}")
