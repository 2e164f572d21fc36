"""Carries out the steps that reach a forge: pushing, and reading what the draft needs."""

from functools import partial
from typing import Any

from actors import Message
from tutti.executions.model import Publication
from tutti.forges import (
    Draft,
    WatchingForge,
    connect,
    draft_template,
    draft_text,
    ensure_draft,
)
from tutti.git.refs import HEADS
from tutti.landing import messages
from tutti.landing.steps import Scene, Steps
from tutti.lib.errors import Refusal
from tutti.lib.templates import render
from tutti.runtime.work import Performer

ATTEMPTS = 6
QUOTED_JOBS = 5


def performers(steps: Steps) -> list[Performer[Any]]:
    return [
        steps.performer(messages.Push, _push, ATTEMPTS),
        steps.performer(messages.ReadDraft, _read, ATTEMPTS),
    ]


def look(forge: WatchingForge, publication: Publication) -> messages.DraftSeen:
    assert publication.request
    state = forge.draft_state(publication.request)
    threads = forge.open_threads(state.request) if state.request.state == "open" else []
    return messages.DraftSeen(publication.number, state, tuple(threads))


def _push(scene: Scene) -> Message[None]:
    """All that can refuse comes before the push, which cannot be taken back."""
    publication = scene.state.result.publication
    assert publication
    destination, commit = publication.destination, publication.commit
    forge, repository = connect(destination.hosting), scene.branch.repository
    scene.stop_if_unwanted()
    forge.preflight()
    earlier = forge.find_request(publication.branch)
    if earlier and earlier.state != "open":
        why = f"{earlier.url} is already {earlier.state}, so nothing was pushed."
        return messages.StepFailed(why, earlier)
    base, tip = _upstream(scene, publication)
    pushed = repository.remote_head(destination.remote, publication.branch)
    if pushed and not (repository.resolve(pushed) and repository.is_ancestor(pushed, commit)):
        take = f"Take them in with `{scene.state.command('fix')}`"
        return messages.StepFailed(
            f"The branch {publication.branch} on {destination.remote} has other commits, so Tutti "
            f"left it alone. {take if earlier else 'Merge, rename or delete that branch'} first.",
            earlier,
        )
    _require_nothing_private(scene, publication, base, tip, pushed)
    repository.push(destination.remote, publication.branch, commit, advance=True)
    draft = _draft(scene, publication, base, tip)
    request = earlier or ensure_draft(forge, draft)
    if earlier:
        forge.update_draft(earlier, draft)
    for answer in scene.state.result.answers:
        text = f"{answer.body}\n\nThe draft is at {commit[:12]}."
        forge.answer(request, answer.thread, text.strip())
    return messages.Pushed(commit, request.model_copy(update={"head": commit}))


def _read(scene: Scene) -> Message[None]:
    publication = scene.state.result.publication
    assert publication
    forge, branch = connect(publication.destination.hosting), scene.branch
    scene.stop_if_unwanted()
    seen = look(forge, publication)
    assert seen.state
    if seen.state.request.state != "open":
        return messages.DraftRead(seen)
    # A reviewer may have pushed to it, as by accepting a suggestion.
    remote, ref = publication.destination.remote, branch.site.ref("draft")
    head = branch.gather(theirs := branch.repository.fetch(remote, publication.branch, ref))
    base, tip = _upstream(scene, publication)
    if branch.repository.conflicts(head.commit, tip):
        head = branch.take(head, tip, base)
    failing = seen.state.ci.failing if seen.state.request.head == theirs else []
    jobs = [(job, forge.job_log(job)) for job in failing[:QUOTED_JOBS]]
    brief = render(__package__, "fix.md", jobs=jobs, threads=seen.threads)
    return messages.DraftRead(seen, head, brief if jobs or seen.threads else "")


def _upstream(scene: Scene, publication: Publication) -> tuple[str, str]:
    """The branch that the draft is for, and its commit on the remote."""
    repository, remote = scene.branch.repository, publication.destination.remote
    base = publication.destination.base or scene.state.origin.site.footing.base_branch
    base = base or repository.remote_default_branch(remote)
    if not (base and repository.remote_head(remote, base)):
        raise Refusal(
            "invalid_repository",
            f"{remote} has no branch {base or 'to merge into'}. Push it, or name one with --base.",
        )
    return base, repository.fetch(remote, base, scene.branch.site.ref("upstream"))


def _require_nothing_private(
    scene: Scene, publication: Publication, base: str, tip: str, pushed: str | None
) -> None:
    """The work may stand on commits that the user has not pushed, from its start or from a sync."""
    repository, footing = scene.branch.repository, scene.state.origin.site.footing
    result, destination = scene.state.result, publication.destination
    local = footing.base_branch and repository.resolve(HEADS + footing.base_branch)
    shared = repository.merge_base(local, publication.commit) if local else None
    if shared == publication.commit:
        # The user's branch has the work itself by now, so what it had before that counts.
        landed = (each.commit for each in result.landings if each.head_commit == shared)
        shared = next((repository.merge_base(f"{each}^", shared) for each in landed), None)
    public = [tip, pushed or tip]
    under = (footing.base_commit, result.taken_commit, shared)
    for commit in () if destination.include_unpushed else filter(None, under):
        is_in = repository.is_ancestor(commit, publication.commit)
        if is_in and not any(repository.is_ancestor(commit, each) for each in public):
            raise Refusal(
                "invalid_repository",
                f"The work stands on changes that {destination.remote}/{base} lacks, and a draft "
                f"would publish those too (`git log {tip[:12]}..{commit[:12]}`). Push them first, "
                "or use --include-unpushed.",
            )


def _draft(scene: Scene, publication: Publication, base: str, tip: str) -> Draft:
    origin, commit = scene.state.origin, publication.commit
    verdict, ticket = scene.state.verdict_on(commit), origin.ticket
    report = render(__package__, "draft.md", origin=origin, commit=commit, verdict=verdict)
    body = draft_text(
        report,
        goal=origin.goal,
        ticket_url=ticket.url if ticket else "",
        template=draft_template(partial(scene.branch.repository.contents, tip)),
    )
    is_here = ticket and ticket.forge == publication.destination.hosting.identity
    closes = ticket.number if ticket and is_here else None
    return Draft(branch=publication.branch, base=base, title=origin.title, body=body, closes=closes)
