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
    "update_request": "pulls/update",
    "list_blockers": "issues/list-dependencies-blocked-by",
    "list_threads": "pulls/list-review-comments",
    "answer": "pulls/create-reply-for-review-comment",
    "list_jobs": "checks/list-for-ref",
    "list_statuses": "repos/get-combined-status-for-ref",
    "list_runs": "actions/list-workflow-runs-for-repo",
    "list_run_jobs": "actions/list-jobs-for-workflow-run",
    "job_log": "actions/download-job-logs-for-workflow-run",
}
_SAME_CALL = {"create_finding": "create_review", "try_request": "create_request"}
_CONCLUSIONS = {"passed": "success", "failed": "failure", "running": None, "canceled": "cancelled"}


class FakeGitHub(FakeForge):
    provider, api = "github", "/api/v3"
    duplicate_status = invalid_status = 422
    is_app = False
    """Whether the token is an app's, which belongs to no user."""
    private_members = ()
    has_drafts = True
    review_under_way = False
    """Whether the token's user has begun a review, and not sent it."""
    statuses = ()
    """What CI outside GitHub reports for any commit, as pairs of a name and a state."""

    def heard(self, headers):
        if headers.get("X-GitHub-Api-Version") != "2022-11-28":
            self.problems.append("A call names no version of the API")

    def routes(self):
        described = description.operations()
        return {
            (described[id]["method"], described[id]["path"]): name
            for name, id in OPERATIONS.items()
        } | {("POST", "/graphql"): "resolved"}

    def rate_limited(self, reset):
        headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": reset}
        return 403, headers, {"message": "API rate limit exceeded"}

    def perform(self, call):
        if call.operation == "resolved":
            return 200, self._resolved(call.body["variables"])
        name = _SAME_CALL.get(call.operation, call.operation)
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
            if (name, status) == ("answer", 422):  # as GitHub answers, though it does not say so
                return status, reply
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
        if int(number) in self.tickets:
            comments = self.found_ticket(number).comments
        else:
            request = self.found_request(number)
            comments = [each for each in request.threads if not each.path] + request.comments
        return 200, self.page(call, [*map(self._comment, comments)])

    def _create_comment(self, call, number):
        comment = self.comment(self.posted(call.body["body"]))
        (self.tickets.get(int(number)) or self.found_request(number)).comments.append(comment)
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
        if call.body["draft"] and not self.has_drafts:
            raise Refused(422, "Draft pull requests are not supported in this repository.")
        fields = (call.body[name] for name in ("head", "base", "title", "body", "draft"))
        return 201, self._pull(self.open_request(*fields))

    def _get_request(self, call, number):
        request = self.found_request(number)
        return 200, self._pull(request) | {"mergeable": not self.conflicts(request)}

    def _update_request(self, call, number):
        self.found_request(number).body = call.body["body"]
        return self._get_request(call, number)

    def _list_blockers(self, call, number):
        return 200, self.page(call, [*map(self._issue, self.found_ticket(number).blocked_by)])

    def _list_threads(self, call, number):
        request = self.found_request(number)
        found = [
            self._on_line(thread, each)
            for thread in request.findings + request.threads
            for each in (thread, *thread.replies)
            if thread.path
        ]
        return 200, self.page(call, sorted(found, key=lambda each: each["id"]))

    def _answer(self, call, number, id):
        self._refuse_a_second_review()
        request = self.found_request(number)
        return 201, self._on_line(*self.reply_to(request, int(id), call.body["body"]))

    def _resolved(self, variables):
        request, start = self.found_request(variables["number"]), int(variables["after"] or 0)
        nodes = [
            {"isResolved": each.resolved, "comments": {"nodes": [{"fullDatabaseId": str(each.id)}]}}
            for each in request.findings + request.threads
            if each.path
        ]
        end = start + self.page_size
        more = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
        page = {"pageInfo": more, "nodes": nodes[start:end]}
        return {"data": {"repository": {"pullRequest": {"reviewThreads": page}}}}

    def _list_jobs(self, call, commit):
        app = {"slug": "github-actions", "owner": {}}
        runs = [job | {"app": app} for job in self._jobs(commit)]
        return 200, {"total_count": len(runs), "check_runs": self.page(call, runs)}

    def _list_runs(self, call):
        commit = call.query["head_sha"]
        runs = [{"id": list(self.ci).index(commit)}] if commit in self.ci else []
        return 200, {"total_count": len(runs), "workflow_runs": runs}

    def _list_run_jobs(self, call, id):
        return 200, {"jobs": self.page(call, self._jobs(list(self.ci)[int(id)]))}

    def _list_statuses(self, call, commit):
        statuses = [{"context": name, "state": state} for name, state in self.statuses]
        return 200, {"statuses": self.page(call, statuses)}

    def _job_log(self, call, id):
        call.headers["Location"] = f"{self.origin}/storage/{id}"
        return 302, None

    def _jobs(self, commit):
        return [
            {
                "id": job.id,
                "name": job.name,
                "status": "in_progress" if job.status == "running" else "completed",
                "conclusion": _CONCLUSIONS[job.status],
                "html_url": f"{self.origin}/{self.repository}/actions/runs/1/job/{job.id}",
            }
            for job in self.ci.get(commit, {}).values()
        ]

    def _refuse_a_second_review(self):
        if self.review_under_way:
            raise Refused(422, "User can only have one pending review per pull request")

    def _on_line(self, thread, comment):
        place = {"path": thread.path, "line": thread.line, "pull_request_review_id": comment.review}
        reply = {} if comment is thread else {"in_reply_to_id": thread.id}
        return self._comment(comment) | place | reply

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
        self._refuse_a_second_review()
        findings = []
        for each in call.body.get("comments", []):
            path, line = each["path"], each["line"]
            assert each["side"] == "RIGHT"
            assert self.is_added(request, path, line), f"{path}:{line} is not an added line"
            findings += [
                self.comment(self.posted(each["body"]), path=path, line=line, commit=commit)
            ]
        request.reviews.append(self.comment(self.posted(call.body["body"]), commit=commit))
        for each in findings:
            each.review = request.reviews[-1].id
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
            "issue_dependencies_summary": {
                "blocked_by": sum(each.open for each in ticket.blocked_by),
                "total_blocked_by": len(ticket.blocked_by),
            },
        }

    def _pull_as_issue(self, request, labels):
        return {"number": request.number, "state": "open", "labels": labels, "pull_request": {}}

    def _pull(self, request):
        name = f"{self.repository}-fork" if request.from_fork else self.repository
        return {
            "number": request.number,
            "title": request.title,
            "body": request.body,
            "state": "open" if request.state == "open" else "closed",
            "merged_at": "2026-01-01T00:00:00Z" if request.state == "merged" else None,
            "draft": request.draft,
            "head": {"ref": request.branch, "sha": self.head(request), "repo": {"full_name": name}},
            "html_url": self._url(request),
        }

    def _comment(self, comment):
        kind = "Bot" if self.is_app and comment.author == BOT else "User"
        user = {"login": comment.author, "type": kind}
        shown = comment.author in self.members and comment.author not in self.private_members
        return {
            "id": comment.id,
            "body": comment.body,
            "user": user,
            "author_association": "MEMBER" if shown else "NONE",
            "html_url": f"{self.origin}/{self.repository}/pull#comment-{comment.id}",
        }

    def _review(self, request, review):
        url = f"{self._url(request)}#pullrequestreview-{review.id}"
        return self._comment(review) | {
            "commit_id": review.commit,
            "html_url": url,
            "state": review.state,
        }

    def _url(self, request):
        return f"{self.origin}/{self.repository}/pull/{request.number}"
