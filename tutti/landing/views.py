"""A result as clients see it, read from Git as it is now."""

from collections.abc import Iterator

from tutti.executions.model import Publication
from tutti.forges import DraftState, Thread
from tutti.git import GitError
from tutti.git.refs import HEADS
from tutti.landing.branch import Branch
from tutti.landing.meeting import UNDONE
from tutti.landing.model import Delivery, Errand, Landing, Verb
from tutti.landing.origins import OriginKind, Verdict
from tutti.landing.progress import draft_troubles
from tutti.lib.model import Model
from tutti.rounds.repairs import RepairView, repair_views

LISTED_PATHS = 100


class ResultView(Model):
    """A result as clients see it."""

    kind: OriginKind
    id: str
    """Of the latest work on its branch."""
    short_id: str
    result_id: str
    workspace_id: str
    title: str
    session_id: str
    branch: str
    target_branch: str | None
    head_commit: str | None = None
    """Absent until there is something to take, and if the branch was deleted."""
    since_commit: str | None = None
    """Where its own changes begin. Given once the branch has moved past the work's last commit."""
    checks_configured: bool
    verdict: Verdict | None
    """The one on its head, or else the latest."""
    unchecked: bool = False
    """The project has checks, and none ran on this head."""
    target_moved: bool = False
    conflict_paths: list[str] = []
    merged: bool = False
    """By its content, so a squash or a rebase counts."""
    undone: bool = False
    """It was merged, and the target has since reverted all of it."""
    landing: Landing | None
    publication: Publication | None
    draft: DraftState | None
    threads: list[Thread]
    fixes_left: int
    command: Errand | None
    """The latest, unless another was asked for."""
    repairs: list[RepairView]
    """Those of that command."""
    warnings: list[str] = []
    offers: list[Verb] = []
    """The commands that make sense now, the likeliest first."""


def view(state: Delivery, number: int | None = None) -> ResultView:
    result, origin = state.result, state.origin
    errand = next(
        (each for each in reversed(result.errands) if number in (None, each.number)), None
    )
    found = ResultView(
        kind=origin.kind,
        id=origin.id,
        short_id=origin.short_id,
        result_id=result.id,
        workspace_id=result.workspace_id,
        title=origin.title,
        session_id=origin.session.id,
        branch=origin.branch,
        target_branch=origin.site.footing.base_branch,
        checks_configured=state.project.has_checks,
        verdict=result.verdict or origin.verdict,
        landing=result.landings[-1] if result.landings else None,
        publication=result.publication,
        draft=result.watch.state,
        threads=result.watch.threads,
        fixes_left=result.watch.fixes_left,
        command=errand,
        repairs=repair_views(state.rounds[errand.first_round - 1 :]) if errand else [],
    )
    try:
        if origin.head and origin.branch:
            _look_at_git(state, found)
    except GitError as error:
        found.warnings.append(str(error))
    found.warnings += [*_warnings(found), *draft_troubles(state)]
    if found.head_commit and not result.busy:
        offers = dict.fromkeys(_offers(state, found))
        found.offers = [each for each in offers if each == "publish" or not origin.busy]
    return found


def _look_at_git(state: Delivery, found: ResultView) -> None:
    branch = Branch(state)
    repository, base, head = branch.repository, branch.site.footing.base_commit, branch.peek()
    last = head or repository.resolve(state.origin.head or "")
    if not (base and last) or repository.tree_of(last) == repository.tree_of(base):
        return
    found.head_commit, verdict = head, state.verdict_on(last)
    found.verdict = verdict or found.verdict
    if head and head != state.origin.head:
        found.since_commit = branch.changes_begin(head)
    found.unchecked = bool(head) and found.checks_configured and not verdict
    publication = found.publication
    request = publication and publication.request
    found.merged = bool(
        request and request.state == "merged" and last in (request.head, state.result.pushed_commit)
    )
    if tip := found.target_branch and repository.resolve(HEADS + found.target_branch):
        meeting = branch.meeting(last, found.target_branch or "", tip)
        found.merged = found.merged or meeting.is_merged
        found.undone = meeting.is_merged and meeting.is_undone(branch.changes_begin(last))
        if head and not found.merged and not repository.contains(head, meeting.theirs):
            found.target_moved = True
            found.conflict_paths = repository.conflicts(meeting.theirs, head)[:LISTED_PATHS]
    if not (head or found.merged):
        found.warnings.append(branch.deleted)


def _warnings(found: ResultView) -> Iterator[str]:
    if found.undone:
        yield UNDONE.format(found.target_branch)
    if found.merged or not (head := found.head_commit):
        return
    if found.unchecked and found.verdict:
        yield (
            f"The branch is now at {head[:12]}, which is unchecked. The checks ran on "
            f"{found.verdict.commit[:12]}."
        )
    moved = f"{found.target_branch} has moved since"
    if found.conflict_paths:
        yield f"{moved}, and would conflict in {', '.join(found.conflict_paths[:8])}."
    elif found.target_moved and found.command and found.command.remedy == "sync":
        yield f"{moved}."
    elif found.target_moved:
        yield f"{moved}. The result still merges cleanly, but that merge was not checked."
    publication = found.publication
    request = publication and publication.request
    if (
        publication
        and request
        and request.state == "open"
        and publication.status == "published"
        and publication.commit != head
    ):
        yield f"The draft is at {publication.commit[:12]}, and lacks the latest work."


def _offers(state: Delivery, found: ResultView) -> Iterator[Verb]:
    if found.merged:
        return
    publication, errand = found.publication, found.command
    if state.result.watch.troubles:
        yield "fix"
    if found.conflict_paths or (errand and errand.remedy == "sync"):
        yield "sync"
    if found.unchecked:
        yield "check"
    if found.target_branch or not (
        found.landing and found.landing.head_commit == found.head_commit
    ):
        yield "land"
    if found.target_moved:
        yield "sync"
    is_there = publication and publication.status == "published"
    if not (publication and is_there and publication.commit == found.head_commit):
        yield "publish"
