"""Where work would start, and what would check it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tutti.config.project import PROJECT_FILE, Neighbour, Project, load_neighbour, load_project
from tutti.git import GitError, Repository, git_problem, slug
from tutti.lib.errors import Refusal
from tutti.lib.secrets import known, redact
from tutti.sessions.model import BaseChoice
from tutti.worktrees.model import Footing

LISTED_FILES = 50


class FootingPreview(Footing):
    """What work would stand on, with the files that it would leave out."""

    left_out_files: list[str] = []
    """Uncommitted files that the tasks would not see. The first fifty."""
    left_out_count: int = 0
    untracked_files: list[str] = []
    """Every untracked file that would be committed with the uncommitted work."""


@dataclass(frozen=True)
class EarlierResult:
    """The result that a follow-up plan may build on."""

    commit: str
    branch: str
    target: str | None = None
    in_use: bool = False
    """Unfinished work may still move that branch."""


@dataclass(frozen=True)
class Survey:
    """A look at a workspace, to learn where work would start."""

    folder: Path
    choice: BaseChoice
    earlier: EarlierResult | None = None
    """The last that the same conversation produced."""

    def preview(self) -> FootingPreview:
        return self._look()[0]

    def freeze(self, key: str, title: str) -> Footing:
        preview, repository, wants_snapshot = self._look()
        footing = Footing.model_validate(preview.model_dump())
        if repository:
            if wants_snapshot:
                copied = footing.project.copy_patterns
                footing.base_commit = repository.snapshot(f"refs/tutti/{key}/base", copied)
            name = f"tutti/{slug(redact(title))}-{key[:8]}"
            footing.result_branch = repository.free_branch_name(name)
            if self.earlier and not self.earlier.in_use and self.unmerged(repository):
                footing.result_branch = self.earlier.branch
        return footing

    def unmerged(self, repository: Repository) -> str | None:
        """The earlier result with all that its branch has gained, unless the user has taken it."""
        if not (self.earlier and (result := repository.resolve(self.earlier.commit))):
            return None
        on_branch = repository.resolve(f"refs/heads/{self.earlier.branch}")
        if on_branch and not repository.is_ancestor(on_branch, result):
            result = on_branch
        chosen = self._chosen(repository)
        if not chosen and repository.current_branch() == self.earlier.branch:
            return result
        tip = repository.resolve(self.choice.ref if chosen else "HEAD")
        return None if tip and repository.has_taken(tip, result) else result

    def _chosen(self, repository: Repository) -> str | None:
        """One of Tutti's own results is something to build on, and nothing to merge into."""
        chosen = repository.branch_named(self.choice.ref) if self.choice.ref else None
        return None if re.match("tutti[/-]", chosen or "") else chosen

    def _look(self) -> tuple[FootingPreview, Repository | None, bool]:
        preview = FootingPreview(project=load_project(self.folder))
        if not (repository := self._repository()):
            preview.base_label = "no Git repository, so tasks run in place"
            return preview, None, False
        preview.project.neighbours = neighbours_in(repository)
        head, earlier, wip = repository.resolve("HEAD"), self.earlier, False
        chosen = self._chosen(repository)
        preview.base_branch = chosen or repository.current_branch()
        if earlier and (result := self.unmerged(repository)):
            preview.base_commit = result
            if preview.base_branch == earlier.branch:
                preview.base_branch = earlier.target
            preview.base_label = f"the earlier result, {earlier.branch}"
        elif self.choice.ref and (chosen or not earlier):
            preview.base_commit, preview.base_label = (
                repository.resolve(self.choice.ref),
                self.choice.ref,
            )
            if not preview.base_commit:
                message = f"{self.choice.ref!r} is not a commit in {repository.root}. Check --base."
                raise Refusal("invalid_repository", message)
        elif head:
            preview.base_commit, wip = head, self.choice.wip
            preview.base_label = (
                preview.base_branch or "detached HEAD"
            ) + " with uncommitted files" * wip
        else:
            raise Refusal(
                "invalid_repository",
                f"{repository.root} has no commit to start from. The user must make one, for "
                "example with `git add -A && git commit -m Start`.",
            )
        left_out = [] if wip else repository.uncommitted()
        preview.left_out_files, preview.left_out_count = left_out[:LISTED_FILES], len(left_out)
        if wip:
            preview.untracked_files = repository.untracked(preview.project.copy_patterns)
        return preview, repository, wip

    def _repository(self) -> Repository | None:
        if problem := git_problem():
            raise Refusal("invalid_repository", problem)
        repository = Repository.find(self.folder)
        if not repository and self.choice != BaseChoice():
            message = f"{self.folder} is not in a Git repository, so leave out --base and --wip."
            raise Refusal("invalid_repository", message)
        return repository


def learn_secrets_of(folder: Path) -> None:
    """Before work there is stored, since its text may quote a file that was not copied yet."""
    # Whatever is wrong here is reported by the work that needs it.
    with suppress(Refusal, GitError, OSError):
        if repository := Repository.find(folder):
            copies = repository.copies(load_project(folder).copy_patterns)
            known.learn_files(repository.root, copies)


def settings_to_reload(folder: Path) -> Project:
    """As they would be frozen now. A missing file is refused, since it would drop every check."""
    if not (project := load_project(folder)).configured:
        message = f"There is no {folder / PROJECT_FILE} to reload. `tutti init` writes one."
        raise Refusal("invalid_config", message)
    if repository := Repository.find(folder):
        project.neighbours = neighbours_in(repository)
    return project


def neighbours_in(repository: Repository) -> list[Neighbour]:
    """The folders above the workspace count even where Git ignores their file."""
    own = Path(repository.prefix)
    found = {*own.parents, *(Path(each).parent for each in repository.files_named(PROJECT_FILE))}
    return [
        load_neighbour(repository.root, "/".join(folder.parts))
        for folder in sorted(found - {own})
        if (repository.root / folder / PROJECT_FILE).exists()
    ]
