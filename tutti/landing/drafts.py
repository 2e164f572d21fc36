"""Rules for a result's draft: pushing to it, watching it, and mending what it shows."""

from tutti.executions.model import Destination, Publication
from tutti.forges import ChangeRequest
from tutti.landing import errands, messages
from tutti.landing.errands import end, enter
from tutti.landing.model import Delivery, Watch
from tutti.runtime.change import Change


def aim(state: Delivery, destination: Destination, head: str) -> None:
    """Work that goes on after its draft was merged gets a new one, which needs a new branch."""
    result, origin, earlier = state.result, state.origin, state.result.publication
    first = origin.remote_branch or origin.branch
    branch, request = (earlier.branch, earlier.request) if earlier else (first, None)
    if request and request.state == "merged" and head not in (request.head, result.pushed_commit):
        branch, request = f"{first}-after-{request.number}", None
    result.publication = Publication(
        destination=destination,
        branch=branch,
        commit=head,
        number=result.next_number(),
        request=request,
    )


def has_nothing_new(state: Delivery, commit: str) -> bool:
    request = _publication(state).request
    return bool(request and request.head == commit) and not state.result.answers


def push(state: Delivery, commit: str, change: Change) -> None:
    publication = _publication(state)
    publication.commit, publication.status, publication.error = commit, "publishing", ""
    enter(state, "pushing", change)


def pushed(state: Delivery, report: messages.Pushed, change: Change) -> None:
    result, publication = state.result, _publication(state)
    publication.status, publication.commit = "published", report.commit
    publication.error, publication.retry_at_unix_ms = "", None
    publication.request, publication.number = report.request, result.next_number()
    result.pushed_commit = report.commit
    said = f"Pushed {publication.branch} at {report.commit[:12]}"
    if count := len(result.answers):
        said += f", and answered {count} comment{'s' * (count > 1)}"
    result.answers, result.watch.state, result.watch.threads = [], None, []
    result.watch.error, result.watch.since_unix_ms = "", change.now
    end(state, "done", f"{said}.\n{report.request.url}", change)


def delayed(state: Delivery, report: messages.Delayed, change: Change) -> None:
    if state.errand.stopping:
        errands.stopped(state, change)
        return
    publication = _publication(state)
    publication.error, publication.retry_at_unix_ms = report.why, report.until_unix_ms
    enter(state, state.errand.stage, change, after=(report.until_unix_ms - change.now) / 1000)


def adopt(state: Delivery, command: messages.Adopt, change: Change) -> None:
    result, origin = state.result, state.origin
    if origin.destination and not result.busy:
        result.publication = Publication(
            destination=origin.destination,
            branch=command.request.branch,
            commit=origin.head or command.request.head,
            number=result.next_number(),
            status="published",
            request=command.request,
        )
        result.watch = Watch(since_unix_ms=change.now, fixes_left=command.fixes)
        result.unplaced_commit, result.answers = None, []


def seen(state: Delivery, report: messages.DraftSeen, change: Change) -> None:
    """What the forge said before the latest push no longer counts."""
    watch = state.result.watch
    if report.publication != _publication(state).number:
        return
    before = watch.troubles, watch.error
    watch.error, watch.needs_user = report.error, report.needs_user
    if report.state:
        watch.state, watch.threads = report.state, list(report.threads)
        note_request(state, report.state.request, change)
    if before != (watch.troubles, watch.error):
        watch.since_unix_ms = change.now


def read(state: Delivery, report: messages.DraftRead, change: Change) -> None:
    errand, publication, head = state.errand, _publication(state), report.head
    publication.error, publication.retry_at_unix_ms = "", None
    seen(state, report.seen, change)
    assert publication.request
    if not head:
        why = f"{publication.request.url} is already {publication.request.state}."
        end(state, "failed", why, change)
        return
    errands.note_head(state, head)
    state.result.watch.tried_keys += state.result.watch.troubles
    errand.threads, errand.upstream_commit = list(report.seen.threads), head.taken
    if errand.stopping:
        errands.stopped(state, change)
    elif report.brief or head.conflicts:
        errands.begin_round(state, head.commit, change, errands.conflict_of(head), report.brief)
    else:
        end(state, "done", "Nothing to fix: no failing CI, open comment or conflict.", change)


def note_request(state: Delivery, request: ChangeRequest, change: Change) -> None:
    publication = _publication(state)
    earlier, publication.request = publication.request, request
    if request.state == "merged" and not (earlier and earlier.state == "merged"):
        close_work(state, change, request.head, state.result.pushed_commit or request.head)


def close_work(state: Delivery, change: Change, *heads: str) -> None:
    change.emit(messages.CloseWork(state.result.holder, state.result.next_number(), heads))


def wants_a_fix(state: Delivery) -> bool:
    """CI that still runs may have more to say, and each fix costs a turn."""
    result, watch, origin = state.result, state.result.watch, state.origin
    if result.busy or origin.busy or origin.halted or not (watch.fixes_left and watch.state):
        return False
    new = set(watch.troubles).difference(watch.tried_keys)
    return bool(new) and (watch.state.ci.finished or watch.state.ci.status != "failed")


def _publication(state: Delivery) -> Publication:
    assert state.result.publication
    return state.result.publication
