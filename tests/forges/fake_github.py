"""GitHub Enterprise's REST API. Each request and reply is checked against GitHub's description."""

from tests.forges import github_description as description
from tests.forges.fake import BOT, FakeForge, Refused

OPERATIONS = {
    "user": "users/get-authenticated",
    "repository": "repos/get",
    "member": "repos/check-collaborator",
    "list_tickets": "issues/list-for-repo",
    "get_ticket": "issues/get",
    "list_comments": "issues/list-comments",
    "create_comment": "issues/create-comment",
    "update_comment": "issues/update-comment",
    "list_requests": "pulls/list",
    "create_request": "pulls/create",
    "get_request": "pulls/get",
    "list_files": "pulls/list-files",
    "list_reviews": "pulls/list-reviews",
    "create_review": "pulls/create-review",
}


class FakeGitHub(FakeForge):
    provider, api = "github", "/api/v3"
    duplicate_status = invalid_status = 422
    is_app = False
    """Whether the token is an app's, which belongs to no user."""
    private_members = ()

    def routes(self):
        described = description.operations()
        return {
            (described[id]["method"], described[id]["path"]): name
            for name, id in OPERATIONS.items()
        }

    def rate_limited(self, reset):
        headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": reset}
        return 403, headers, {"message": "API rate limit exceeded"}

    def perform(self, call):
        name = call.operation.replace("create_finding", "create_review")
        id, arguments = OPERATIONS[name], call.arguments
        self.problems += description.request_problems(id, call.query, call.body)
        try:
            if "repo" in arguments:
                named = f"{arguments.pop('owner')}/{arguments.pop('repo')}"
                if named.lower() != self.repository:
                    return 404, {"message": "Not Found"}
            status, reply = getattr(self, f"_{name}")(call, *arguments.values())
        except Refused as refusal:
            status, reply = refusal.status, {"message": refusal.message}
        reply = description.completed(id, status, reply)
        self.problems += description.reply_problems(id, status, reply)
        return status, reply

    def _user(self, call):
        if self.is_app:
            raise Refused(403, "Resource not accessible by integration")
        return 200, {"login": BOT}

    def _repository(self, call):
        return 200, {"full_name": self.repository, "archived": self.archived}

    def _member(self, call, login):
        return 204 if login in self.members else 404, None

    def _list_tickets(self, call):
        assert (call.query["sort"], call.query["direction"]) == ("created", "asc")
        labels = set(filter(None, call.query.get("labels", "").lower().split(",")))
        tickets = [each for each in self.tickets.values() if each.open]
        found = [self._issue(t) for t in tickets if labels <= {each.lower() for each in t.labels}]
        # Every pull request is an issue too. These carry whatever labels were asked for.
        pulls = [self._pull_as_issue(each, sorted(labels)) for each in self.requests]
        return 200, self.page(call, sorted(found + pulls, key=lambda each: each["number"]))

    def _get_ticket(self, call, number):
        if int(number) in self.tickets:
            return 200, self._issue(self.found_ticket(number))
        return 200, self._pull_as_issue(self.found_request(number), [])

    def _list_comments(self, call, number):
        return 200, self.page(call, [*map(self._comment, self.found_ticket(number).comments)])

    def _create_comment(self, call, number):
        comment = self.comment(self.posted(call.body["body"]))
        self.found_ticket(number).comments.append(comment)
        return 201, self._comment(comment)

    def _update_comment(self, call, id):
        comment = self.found_comment(id)
        assert comment.author == BOT
        comment.body = self.posted(call.body["body"])
        return 200, self._comment(comment)

    def _list_requests(self, call):
        owner, branch = call.query["head"].split(":", 1)
        assert owner == self.repository.partition("/")[0]
        found = [each for each in reversed(self.requests) if each.branch == branch]
        wanted = [r for r in found if call.query.get("state") == "all" or r.state == "open"]
        return 200, self.page(call, [*map(self._pull, wanted)])

    def _create_request(self, call):
        fields = (call.body[name] for name in ("head", "base", "title", "body", "draft"))
        return 201, self._pull(self.open_request(*fields))

    def _get_request(self, call, number):
        return 200, self._pull(self.found_request(number))

    def _list_files(self, call, number):
        changes = self.changes(self.found_request(number))
        files = [
            {"filename": new} | ({"patch": hunks} if hunks else {}) for _, new, hunks in changes
        ]
        return 200, self.page(call, files)

    def _list_reviews(self, call, number):
        request = self.found_request(number)
        return 200, self.page(call, [self._review(request, each) for each in request.reviews])

    def _create_review(self, call, number):
        request, commit = self.found_request(number), call.body["commit_id"]
        if call.body["event"] != "COMMENT":
            raise Refused(422, "Can not approve your own pull request")
        findings = []
        for each in call.body.get("comments", []):
            path, line = each["path"], each["line"]
            assert each["side"] == "RIGHT"
            assert self.is_added(request, path, line), f"{path}:{line} is not an added line"
            findings += [
                self.comment(self.posted(each["body"]), path=path, line=line, commit=commit)
            ]
        request.reviews.append(self.comment(self.posted(call.body["body"]), commit=commit))
        request.findings += findings
        return 200, self._review(request, request.reviews[-1])

    def _issue(self, ticket):
        shown = ticket.author in self.members and ticket.author not in self.private_members
        return {
            "number": ticket.number,
            "title": ticket.title,
            "body": ticket.body,
            "state": "open" if ticket.open else "closed",
            "labels": [{"name": name} for name in ticket.labels],
            "user": {"login": ticket.author, "type": "User"},
            "author_association": "MEMBER" if shown else "CONTRIBUTOR",
            "html_url": f"{self.origin}/{self.repository}/issues/{ticket.number}",
        }

    def _pull_as_issue(self, request, labels):
        return {"number": request.number, "state": "open", "labels": labels, "pull_request": {}}

    def _pull(self, request):
        name = f"{self.repository}-fork" if request.from_fork else self.repository
        return {
            "number": request.number,
            "title": request.title,
            "state": "open" if request.state == "open" else "closed",
            "merged_at": "2026-01-01T00:00:00Z" if request.state == "merged" else None,
            "draft": request.draft,
            "head": {"ref": request.branch, "sha": self.head(request), "repo": {"full_name": name}},
            "html_url": self._url(request),
        }

    def _comment(self, comment):
        kind = "Bot" if self.is_app and comment.author == BOT else "User"
        user = {"login": comment.author, "type": kind}
        return {"id": comment.id, "body": comment.body, "user": user}

    def _review(self, request, review):
        url = f"{self._url(request)}#pullrequestreview-{review.id}"
        return self._comment(review) | {"commit_id": review.commit, "html_url": url}

    def _url(self, request):
        return f"{self.origin}/{self.repository}/pull/{request.number}"
