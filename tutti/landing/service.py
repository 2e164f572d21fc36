"""What must be looked up before a result can be sent on an errand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tutti.config.hosting import Hosting
from tutti.config.project import Project, load_project
from tutti.executions.model import Destination
from tutti.forges import hosting_of
from tutti.git import Repository
from tutti.landing.actor import Results
from tutti.landing.branch import Branch
from tutti.landing.messages import Begin, Begun
from tutti.landing.model import Delivery, LandingOptions, Verb
from tutti.lib.errors import Refusal
from tutti.runtime import ledger
from tutti.storage.database import Database
from tutti.worktrees.survey import learn_secrets_of, neighbours_in


@dataclass(frozen=True)
class Asking:
    """One command of the user's. Whatever can be refused at once is."""

    db: Database
    results: Results
    state: Delivery
    request_id: str
    variables: str

    def begin(
        self,
        verb: Verb,
        options: LandingOptions | None = None,
        destination: Destination | None = None,
        fix: bool = False,
    ) -> int:
        """Returns the errand's number."""
        state, origin, options = self.state, self.state.origin, options or LandingOptions()
        asked = Begin(origin.kind, origin.id, self.request_id, verb, options=options, fix=fix)
        with self.db.read() as reader:
            if earlier := ledger.replay(reader, asked.identity(), Begun):
                return earlier.number
        if origin.busy and verb != "publish":
            raise Refusal("result_busy", origin.busy)
        head, project = Branch(state).require(), settings_of(state)
        if verb in ("land", "sync"):
            Branch(state).tip_of(options.onto or origin.site.footing.base_branch)
        _require_checks(project, options.allow_failing)
        learn_secrets_of(Path(origin.site.workspace_path))
        command = replace(
            asked, project=project, variables=self.variables, destination=destination, head=head
        )
        return self.results.ask(state.result.holder, command).number


def settings_of(state: Delivery) -> Project:
    """The workspace's as they are now, since the target may have gained checks.

    Not from a checkout of the result itself, whose settings an agent may have written, and not for
    autopilot, which has its own.
    """
    site, repository = state.origin.site, Branch(state).repository
    if state.origin.kind == "attempt" or _is_checked_out(Branch(state)):
        return state.project
    if not (project := load_project(Path(site.workspace_path))).configured:
        return site.footing.project
    project.neighbours = neighbours_in(repository)
    return project


def _is_checked_out(branch: Branch) -> bool:
    """Also detached, or under another name: whether HEAD has some of it that its target lacks."""
    repository, footing = branch.repository, branch.state.origin.site.footing
    if repository.current_branch() == branch.name:
        return True
    here, head = repository.resolve("HEAD"), branch.state.origin.head and branch.peek()
    shared = here and head and repository.merge_base(here, head)
    result = branch.state.result
    met = (footing.base_commit, result.taken_commit, *(each.commit for each in result.landings))
    theirs = filter(None, (*met, *map(repository.resolve, footing.bases)))
    return bool(shared and not any(repository.is_ancestor(shared, each) for each in theirs))


def find_hosting(repository: Repository, remote: str, configured: Sequence[Hosting]) -> Hosting:
    if hosting := hosting_of(repository.remote_url(remote), configured):
        return hosting
    raise Refusal(
        "unknown_forge",
        f"The remote {remote!r} is on neither GitHub.com nor GitLab.com. Name its forge in "
        "config.yaml, such as `forges: [{provider: gitlab, origin: 'https://git.example.com', "
        "repository: group/project, tokenEnv: GITLAB_TOKEN}]`.",
    )


def _require_checks(project: Project, names: list[str]) -> None:
    """Those of other folders get their names only once the work is known to touch them."""
    known = [each.name for each in project.checks]
    unknown = [name for name in names if name not in known]
    if unknown and not project.neighbours:
        choices = ", ".join(map(repr, known)) or "none"
        message = f"There is no check {unknown[0]!r}. The project has: {choices}."
        raise Refusal("malformed_request", message)
