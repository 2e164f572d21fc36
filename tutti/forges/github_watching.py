"""What GitHub says of a pull request's CI and conversations."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from tutti.forges import threads
from tutti.forges.api import Api, Missing
from tutti.forges.errors import Forbidden
from tutti.forges.model import Ci, CiJob, CiStatus, Thread
from tutti.forges.threads import Note
from tutti.lib.model import Json

_OUTCOMES: dict[str | None, CiStatus] = {
    **dict.fromkeys(("success", "neutral", "skipped"), "passed"),
    **dict.fromkeys(("failure", "timed_out", "startup_failure", "error"), "failed"),
    **dict.fromkeys((None, "pending"), "running"),
}
_WORST_FIRST: tuple[CiStatus, ...] = ("failed", "running", "unknown", "passed")
RESOLVED_THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
} } } }"""


def ci_of(api: Api, root: str, commit: str) -> Ci:
    jobs: list[tuple[CiStatus, CiJob]] = []
    hidden: set[CiStatus] = set()
    for source in (_check_runs, _statuses):
        try:
            jobs += source(api, root, commit)
        except (Forbidden, Missing):
            hidden = {"unknown"}
    seen = {status for status, _ in jobs} | hidden
    return Ci(
        status=next((each for each in _WORST_FIRST if each in seen), "none"),
        finished="running" not in seen,
        failing=[job for status, job in jobs if status == "failed"],
    )


def _check_runs(api: Api, root: str, commit: str) -> Iterator[tuple[CiStatus, CiJob]]:
    try:
        runs = list(api.pages(f"{root}/commits/{commit}/check-runs", "check_runs"))
    except Forbidden:  # a fine-grained token can be given Actions, but not Checks
        workflows = api.pages(f"{root}/actions/runs", "workflow_runs", head_sha=commit)
        paths = [f"{root}/actions/runs/{each['id']}/jobs" for each in workflows]
        runs = [job for path in paths for job in api.pages(path, "jobs")]
    for run in runs:
        has_log = "app" not in run or (run["app"] or {}).get("slug") == "github-actions"
        said = (run.get("output", {}).get(part) for part in ("title", "summary", "text"))
        job = CiJob(
            id=str(run["id"]) if has_log else "",
            name=run["name"],
            url=run["html_url"] or "",
            summary="\n".join(filter(None, said)),
        )
        yield _OUTCOMES.get(run["conclusion"], "unknown"), job


def _statuses(api: Api, root: str, commit: str) -> Iterator[tuple[CiStatus, CiJob]]:
    for each in api.pages(f"{root}/commits/{commit}/status", "statuses"):
        url, summary = each["target_url"] or "", each["description"] or ""
        yield _OUTCOMES[each["state"]], CiJob(name=each["context"], url=url, summary=summary)


class Conversation:
    """A pull request's three kinds of comment: on a line, on the whole, and a review's summary."""

    def __init__(self, api: Api, root: str, number: int, note: Callable[[Json, bool], Note]):
        self._api, self._number, self._note = api, number, note
        self._general = list(api.pages(f"{root}/issues/{number}/comments"))
        self._reviews = list(api.pages(f"{root}/pulls/{number}/reviews"))
        unsent = {each["id"] for each in self._reviews if each["state"] == "PENDING"}
        self._tuttis = {each["id"] for each in self._reviews if note(each, False).by_tutti}
        self._on_lines: dict[int, list[Json]] = defaultdict(list)
        for each in api.pages(f"{root}/pulls/{number}/comments"):
            if each["pull_request_review_id"] not in unsent:
                self._on_lines[each.get("in_reply_to_id") or each["id"]].append(each)

    def is_answered(self, thread: Thread) -> bool:
        on_lines = (each for comments in self._on_lines.values() for each in comments)
        return threads.is_answered(thread, self._notes([*self._general, *on_lines]))

    def open_threads(self) -> list[Thread]:
        general, found = self._notes(self._general), []
        for id, comments in self._on_lines.items():
            first = comments[0]
            line = first.get("line") or first.get("original_line")
            place = Thread(id=str(id), url=first["html_url"], path=first["path"], line=line)
            found += threads.unanswered(place, self._notes(comments), general)
        if found:
            resolved = set(self._resolved())
            found = [each for each in found if each.id not in resolved]
        asking = [r for r in self._reviews if r["state"] in ("COMMENTED", "CHANGES_REQUESTED")]
        for kind, comments in (("review", asking), ("comment", self._general)):
            for each in comments:
                place = Thread(id=f"{kind}-{each['id']}", url=each["html_url"])
                found += threads.unanswered(place, self._notes([each]), general)
        return found

    def _notes(self, comments: list[Json]) -> list[Note]:
        return [self._note(c, c.get("pull_request_review_id") in self._tuttis) for c in comments]

    def _resolved(self) -> Iterator[str]:
        """Only GraphQL tells."""
        owner, name = self._api.hosting.repository.split("/")
        variables = {"owner": owner, "name": name, "number": self._number, "after": None}
        while True:
            found = self._api.graphql(RESOLVED_THREADS, variables)
            page = found["repository"]["pullRequest"]["reviewThreads"]
            for thread in page["nodes"]:
                if thread["isResolved"]:
                    yield from (str(c["fullDatabaseId"]) for c in thread["comments"]["nodes"])
            if not page["pageInfo"]["hasNextPage"]:
                return
            variables["after"] = page["pageInfo"]["endCursor"]
