"""GitLab.com and self-hosted GitLab."""

import os
import re
from collections.abc import Iterator
from urllib.parse import quote

from tutti.config.hosting import Hosting
from tutti.forges import composing, threads
from tutti.forges.api import Api, Missing
from tutti.forges.errors import Forbidden, Rejected, StaleHead, Transient
from tutti.forges.hosted import HostedForge, IsMember
from tutti.forges.model import (
    ChangeRequest,
    Ci,
    CiJob,
    CiStatus,
    Draft,
    DraftState,
    Finding,
    PublishedReview,
    Review,
    Thread,
    Ticket,
)
from tutti.lib.model import Json

OLDEST_VERSION = 17
_STATES = {"opened": "open", "locked": "open", "closed": "closed", "merged": "merged"}
_PIPELINES: dict[str, CiStatus] = {
    "success": "passed",
    "failed": "failed",
    "skipped": "none",
    **dict.fromkeys(("canceling", "canceled", "manual"), "unknown"),
}
"""Any other is on its way."""


class GitLab(HostedForge):
    """A repository on GitLab."""

    def __init__(self, hosting: Hosting) -> None:
        bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE", "")
        api = Api(hosting, f"{hosting.origin}/api/v4", {"Accept": "application/json"}, bundle)
        super().__init__(api, f"/projects/{quote(hosting.repository, safe='')}")

    def preflight(self) -> None:
        hosting, version = self._api.hosting, self._version()
        major = re.match(r"\d+", version)
        if not major or int(major[0]) < OLDEST_VERSION:
            raise Rejected(
                f"Tutti needs GitLab {OLDEST_VERSION}.0 or later, and {hosting.origin} "
                f"reports {version or 'no version'}. Check that `origin`, or upgrade GitLab."
            )
        if self._api.get(self._root).get("archived"):
            raise Rejected(f"{hosting.repository} is archived. Unarchive it first.")

    def create_draft(self, draft: Draft) -> ChangeRequest:
        request = {
            "source_branch": draft.branch,
            "target_branch": draft.base,
            "title": "Draft: " * self._api.hosting.drafts + composing.title(draft),
            "description": composing.description(draft),
        }
        return _request(self._api.write("POST", f"{self._root}/merge_requests", request))

    def head(self, request: ChangeRequest) -> str:
        return _request(self._prepared(request)).head

    def publish_review(
        self, request: ChangeRequest, review: Review, marker: str
    ) -> PublishedReview:
        path, tag = f"{self._root}/merge_requests/{request.number}", composing.tag("review", marker)
        notes = [note for each in self._discussions(request) for note in each["notes"]]
        # The summary comes last, so it stands for the whole review.
        if not (summary := self._tagged(notes, tag)):
            rest = self._post_findings(request, review, marker, notes)
            body = composing.comment(tag, composing.summary(review, rest))
            summary = self._api.write("POST", f"{path}/notes", {"body": body})
        return PublishedReview(url=f"{request.url}#note_{summary['id']}")

    def set_status_comment(self, ticket: int, text: str, marker: str) -> None:
        notes, tag = f"{self._root}/issues/{ticket}/notes", composing.tag("status", marker)
        body = composing.comment(tag, text)
        if not (found := self._tagged(self._api.pages(notes), tag)):
            self._api.write("POST", notes, {"body": body})
        elif found["body"] != body:
            self._api.write("PUT", f"{notes}/{found['id']}", {"body": body})

    def draft_state(self, request: ChangeRequest) -> DraftState:
        found = self._api.get(f"{self._root}/merge_requests/{request.number}")
        now = _request(found)
        checking = found["detailed_merge_status"] in ("unchecked", "checking", "preparing")
        return DraftState(
            request=now,
            conflicts=None if checking else found["has_conflicts"],
            ci=self._ci(found, now.head) if now.state == "open" else Ci(),
        )

    def open_threads(self, request: ChangeRequest) -> list[Thread]:
        is_member, found = self._membership(), []
        for each in self._discussions(request):
            notes = list(filter(_is_for_an_agent, each["notes"]))
            if not notes or notes[0].get("resolved"):
                continue
            position = notes[0].get("position") or {}
            place = Thread(
                id=each["id"],
                url=f"{request.url}#note_{notes[0]['id']}",
                path=position.get("new_path"),
                line=position.get("new_line") or position.get("old_line"),
            )
            found += threads.unanswered(place, [self._note(note, is_member) for note in notes])
        return found

    def answer(self, request: ChangeRequest, thread: Thread, text: str) -> None:
        tag = threads.answer_tag(thread)
        for each in self._discussions(request):
            if each["id"] == thread.id and not self._tagged(each["notes"], tag):
                path = f"{self._root}/merge_requests/{request.number}/discussions/{thread.id}/notes"
                self._api.write("POST", path, {"body": composing.comment(tag, text)})
                return

    def _discussions(self, request: ChangeRequest) -> Iterator[Json]:
        return self._api.pages(f"{self._root}/merge_requests/{request.number}/discussions")

    def _ci(self, request: Json, head: str) -> Ci:
        if "head_pipeline" not in request:  # the token may not read pipelines
            return Ci(status="unknown")
        pipeline = request["head_pipeline"]
        if not pipeline or not self._is_of(pipeline, head):
            return Ci()
        status = _PIPELINES.get(pipeline["status"], "running")
        if status not in ("running", "failed"):
            return Ci(status=status)
        jobs = self._api.pages(f"{self._root}/pipelines/{pipeline['id']}/jobs", scope="failed")
        failing = [
            CiJob(id=str(each["id"]), name=each["name"], url=each["web_url"])
            for each in jobs
            if not each["allow_failure"]
        ]
        if status == "failed" and not failing:  # its settings are wrong, or a child pipeline failed
            summary = pipeline.get("yaml_errors") or ""
            failing = [CiJob(name="pipeline", url=pipeline["web_url"], summary=summary)]
        return Ci(
            status="failed" if failing else status, finished=status != "running", failing=failing
        )

    def _is_of(self, pipeline: Json, head: str) -> bool:
        """After a push GitLab still names the last pipeline. One may run on a merge of the head."""
        if pipeline["sha"] == head or not pipeline["ref"].endswith(("/merge", "/train")):
            return bool(pipeline["sha"] == head)
        merge = self._api.get(f"{self._root}/repository/commits/{pipeline['sha']}")
        return head in merge["parent_ids"]

    def _note(self, comment: Json, is_member: IsMember) -> threads.Note:
        return threads.Note(
            id=str(comment["id"]),
            author=comment["author"]["username"],
            body=comment["body"] or "",
            by_tutti=self._is_tuttis(comment),
            is_members=lambda: is_member(str(comment["author"]["id"]), comment["id"]),
        )

    def _ticket_comments(self, number: int) -> Iterator[Json]:
        return filter(_is_for_an_agent, self._api.pages(f"{self._root}/issues/{number}/notes"))

    def _open_blockers(self, issue: Json) -> list[str]:
        return [
            each["web_url"]
            for each in self._api.get(f"{self._root}/issues/{issue['iid']}/links")
            if (each["link_type"], each["state"]) == ("is_blocked_by", "opened")
        ]

    def _description(self, request: ChangeRequest) -> str:
        return self._api.get(f"{self._root}/merge_requests/{request.number}")["description"] or ""

    def _describe(self, request: ChangeRequest, text: str) -> None:
        path = f"{self._root}/merge_requests/{request.number}"
        self._api.write("PUT", path, {"description": text})

    def _log_path(self, job: CiJob) -> str:
        return f"{self._root}/jobs/{job.id}/trace"

    def _post_findings(
        self, request: ChangeRequest, review: Review, marker: str, notes: list[Json]
    ) -> list[Finding]:
        """Start a thread for each finding on an added line, and give the others."""
        path, now = f"{self._root}/merge_requests/{request.number}", self._prepared(request)
        if now["sha"] != review.head:
            raise StaleHead(review.head, now["sha"])
        files = {file["new_path"]: file for file in self._api.pages(f"{path}/diffs")}
        added = {name: composing.added_lines(file["diff"]) for name, file in files.items()}
        rest = []
        for number, finding in enumerate(review.findings):
            tag = composing.tag(f"finding-{number}", marker)
            if not composing.is_inline(finding, added):
                rest.append(finding)
            elif not self._tagged(notes, tag):
                position = now["diff_refs"] | {
                    "position_type": "text",
                    "old_path": files[finding.path]["old_path"],
                    "new_path": finding.path,
                    "new_line": finding.line,
                }
                thread = {
                    "body": composing.comment(tag, composing.finding(finding)),
                    "position": position,
                }
                try:
                    self._api.write("POST", f"{path}/discussions", thread)
                except Rejected:
                    rest.append(finding)
        return rest

    def _prepared(self, request: ChangeRequest) -> Json:
        """GitLab works out a request's diff some seconds after it is opened or pushed to."""
        now: Json = self._api.get(f"{self._root}/merge_requests/{request.number}")
        if not now["sha"] or (now["diff_refs"] or {}).get("head_sha") != now["sha"]:
            raise Transient(f"GitLab is still preparing {request.url}.")
        return now

    def _version(self) -> str:
        try:
            return str(self._api.get("/metadata").get("version", ""))
        except Missing:
            return ""

    def _open_issues(self, labels: str) -> Iterator[Json]:
        order = {"order_by": "created_at", "sort": "asc"}
        return self._api.pages(f"{self._root}/issues", state="opened", labels=labels, **order)

    def _ticket(self, issue: Json, is_member: IsMember) -> Ticket:
        return Ticket(
            number=issue["iid"],
            title=issue["title"],
            body=issue["description"] or "",
            url=issue["web_url"],
            labels=issue["labels"],
            open=issue["state"] == "opened",
            author=issue["author"]["username"],
            author_is_member=is_member(str(issue["author"]["id"]), issue["web_url"]),
        )

    def _is_member(self, user: str) -> bool:
        try:
            return bool(self._api.get(f"{self._root}/members/all/{user}")["state"] == "active")
        except (Missing, Forbidden):
            return False

    def _requests_from(self, branch: str) -> Iterator[ChangeRequest]:
        path = f"{self._root}/merge_requests"
        for each in self._api.pages(path, state="all", source_branch=branch):
            if each["source_project_id"] == each["target_project_id"]:
                yield _request(each)

    def _is_ours(self, comment: Json) -> bool:
        return bool(comment["author"]["id"] == self._account().get("id"))


def _is_for_an_agent(note: Json) -> bool:
    """An internal note is not for all who can read a draft, where an agent might repeat it."""
    return not (note["system"] or note.get("internal"))


def _request(request: Json) -> ChangeRequest:
    return ChangeRequest.model_validate(
        {
            "number": request["iid"],
            "url": request["web_url"],
            "branch": request["source_branch"],
            "head": request["sha"] or "",
            "state": _STATES[request["state"]],
            "draft": request["draft"],
        }
    )
