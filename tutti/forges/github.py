"""GitHub.com and GitHub Enterprise."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote, urlsplit

from tutti.config.hosting import Hosting
from tutti.forges import composing, threads
from tutti.forges.api import Api, Missing
from tutti.forges.errors import Forbidden, Rejected, StaleHead
from tutti.forges.github_watching import Conversation, ci_of
from tutti.forges.hosted import HostedForge, IsMember, NoDrafts
from tutti.forges.model import (
    ChangeRequest,
    Ci,
    CiJob,
    Draft,
    DraftState,
    Finding,
    PublishedReview,
    Review,
    Thread,
    Ticket,
)
from tutti.lib.model import Json

_MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_REVIEW_UNDER_WAY = "one pending review"
"""GitHub takes no review and no reply from a user who has begun a review and not sent it."""


def api_address(origin: str) -> str:
    host = urlsplit(origin).netloc
    in_the_cloud = host == "github.com" or host.endswith(".ghe.com")
    return f"https://api.{host}" if in_the_cloud else f"{origin}/api/v3"


class GitHub(HostedForge):
    """A repository on GitHub."""

    def __init__(self, hosting: Hosting) -> None:
        api = Api(hosting, api_address(hosting.origin), _HEADERS)
        super().__init__(api, f"/repos/{hosting.repository}")

    def preflight(self) -> None:
        if self._api.get(self._root).get("archived"):
            raise Rejected(f"{self._api.hosting.repository} is archived. Unarchive it first.")

    def create_draft(self, draft: Draft) -> ChangeRequest:
        text = {"title": composing.title(draft), "body": composing.description(draft)}
        pull = {"head": draft.branch, "base": draft.base, "draft": self._api.hosting.drafts}
        try:
            return _request(self._api.write("POST", f"{self._root}/pulls", pull | text))
        except Rejected as refusal:
            if "draft pull requests are not supported" not in str(refusal).lower():
                raise
            raise NoDrafts(
                f"{self._api.hosting.repository} cannot have draft pull requests. Add "
                "`drafts: false` to its forge's settings, to open ordinary ones."
            ) from None

    def head(self, request: ChangeRequest) -> str:
        return _request(self._api.get(f"{self._root}/pulls/{request.number}")).head

    def publish_review(
        self, request: ChangeRequest, review: Review, marker: str
    ) -> PublishedReview:
        pull, tag = f"{self._root}/pulls/{request.number}", composing.tag("review", marker)
        comments = f"{self._root}/issues/{request.number}/comments"
        earlier = [*self._api.pages(f"{pull}/reviews"), *self._api.pages(comments)]
        if found := self._tagged(earlier, tag):
            return PublishedReview(url=found["html_url"])
        added = {
            file["filename"]: composing.added_lines(file.get("patch", ""))
            for file in self._api.pages(f"{pull}/files")
        }
        if (head := self.head(request)) != review.head:
            raise StaleHead(review.head, head)
        if inline := [each for each in review.findings if composing.is_inline(each, added)]:
            # One comment that GitHub cannot place has it refuse the whole review.
            with suppress(Rejected):
                return self._post_review(pull, review, tag, inline)
        try:
            return self._post_review(pull, review, tag, [])
        except Rejected as refusal:
            if _REVIEW_UNDER_WAY not in str(refusal):
                raise
        body = composing.comment(tag, composing.summary(review, review.findings))
        return PublishedReview(url=self._api.write("POST", comments, {"body": body})["html_url"])

    def draft_state(self, request: ChangeRequest) -> DraftState:
        pull = self._api.get(f"{self._root}/pulls/{request.number}")
        now, mergeable = _request(pull), pull["mergeable"]
        return DraftState(
            request=now,
            conflicts=None if mergeable is None else not mergeable,
            ci=ci_of(self._api, self._root, now.head) if now.state == "open" else Ci(),
        )

    def open_threads(self, request: ChangeRequest) -> list[Thread]:
        return self._conversation(request).open_threads()

    def answer(self, request: ChangeRequest, thread: Thread, text: str) -> None:
        if self._conversation(request).is_answered(thread):
            return
        tag = threads.answer_tag(thread)
        if thread.path:
            replies = f"{self._root}/pulls/{request.number}/comments/{thread.id}/replies"
            # The thread may be gone, or the user may have a review under way.
            with suppress(Rejected):
                self._api.write("POST", replies, {"body": composing.comment(tag, text)})
                return
        body = composing.comment(tag, f"In answer to {thread.url}\n\n{text}")
        self._api.write("POST", f"{self._root}/issues/{request.number}/comments", {"body": body})

    def set_status_comment(self, ticket: int, text: str, marker: str) -> None:
        comments, tag = f"{self._root}/issues/{ticket}/comments", composing.tag("status", marker)
        body = composing.comment(tag, text)
        if not (found := self._tagged(self._api.pages(comments), tag)):
            self._api.write("POST", comments, {"body": body})
        elif found["body"] != body:
            self._api.write("PATCH", f"{self._root}/issues/comments/{found['id']}", {"body": body})

    def _post_review(
        self, pull: str, review: Review, tag: str, inline: list[Finding]
    ) -> PublishedReview:
        rest = [each for each in review.findings if each not in inline]
        comments = [
            {"path": f.path, "line": f.line, "side": "RIGHT"}
            | {"body": composing.body(composing.finding(f))}
            for f in inline
        ]
        body = composing.comment(tag, composing.summary(review, rest))
        posted = {"commit_id": review.head, "event": "COMMENT", "body": body, "comments": comments}
        return PublishedReview(url=self._api.write("POST", f"{pull}/reviews", posted)["html_url"])

    def _conversation(self, request: ChangeRequest) -> Conversation:
        is_member = self._membership()
        return Conversation(
            self._api,
            self._root,
            request.number,
            lambda comment, in_our_review: self._note(comment, is_member, in_our_review),
        )

    def _note(self, comment: Json, is_member: IsMember, ours: bool = False) -> threads.Note:
        return threads.Note(
            id=str(comment["id"]),
            author=_author(comment),
            body=comment["body"] or "",
            by_tutti=ours or self._is_tuttis(comment),
            is_members=lambda: _is_members(comment, is_member),
        )

    def _ticket_comments(self, number: int) -> Iterator[Json]:
        return self._api.pages(f"{self._root}/issues/{number}/comments")

    def _open_blockers(self, issue: Json) -> list[str]:
        if not (issue.get("issue_dependencies_summary") or {}).get("blocked_by"):
            return []
        listed = self._api.pages(f"{self._root}/issues/{issue['number']}/dependencies/blocked_by")
        return [each["html_url"] for each in listed if each["state"] == "open"]

    def _description(self, request: ChangeRequest) -> str:
        return self._api.get(f"{self._root}/pulls/{request.number}")["body"] or ""

    def _describe(self, request: ChangeRequest, text: str) -> None:
        self._api.write("PATCH", f"{self._root}/pulls/{request.number}", {"body": text})

    def _log_path(self, job: CiJob) -> str:
        return f"{self._root}/actions/jobs/{job.id}/logs"

    def _open_issues(self, labels: str) -> Iterator[Json]:
        order = {"sort": "created", "direction": "asc"}
        return self._api.pages(f"{self._root}/issues", state="open", labels=labels, **order)

    def _ticket(self, issue: Json, is_member: IsMember) -> Ticket | None:
        if "pull_request" in issue:
            return None
        return Ticket(
            number=issue["number"],
            title=issue["title"],
            body=issue.get("body") or "",
            url=issue["html_url"],
            labels=[each if isinstance(each, str) else each["name"] for each in issue["labels"]],
            open=issue["state"] == "open",
            author=_author(issue),
            author_is_member=_is_members(issue, is_member),
        )

    def _is_member(self, user: str) -> bool:
        try:
            self._api.get(f"{self._root}/collaborators/{quote(user, safe='')}")
        except (Missing, Forbidden):
            return False
        return True

    def _requests_from(self, branch: str) -> Iterator[ChangeRequest]:
        repository = self._api.hosting.repository.lower()
        head = f"{repository.partition('/')[0]}:{branch}"
        for pull in self._api.pages(f"{self._root}/pulls", state="all", head=head):
            if (pull["head"]["repo"] or {}).get("full_name", "").lower() == repository:
                yield _request(pull)

    def _is_ours(self, comment: Json) -> bool:
        author = comment["user"] or {}
        if account := self._account():
            return bool(author.get("login") == account["login"])
        return author.get("type") == "Bot"


def _author(text: Json) -> str:
    return text["user"]["login"] if text["user"] else ""


def _is_members(text: Json, is_member: IsMember) -> bool:
    # The association leaves out those who keep their membership private.
    if text.get("author_association") in _MEMBERS:
        return True
    return bool(_author(text)) and is_member(_author(text), text["html_url"])


def _request(pull: Json) -> ChangeRequest:
    return ChangeRequest(
        number=pull["number"],
        url=pull["html_url"],
        branch=pull["head"]["ref"],
        head=pull["head"]["sha"],
        state="merged" if pull["merged_at"] else pull["state"],
        draft=pull.get("draft", False),
    )
