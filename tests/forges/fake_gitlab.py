"""GitLab's REST API v4, as its documentation describes it."""

import time

from tests.forges.fake import BOT, USERS, FakeForge, Refused

_PROJECT = "/projects/{project}"
_ISSUE, _REQUEST = f"{_PROJECT}/issues/{{iid}}", f"{_PROJECT}/merge_requests/{{iid}}"
_PAGED = "page per_page"
ROUTES = {
    # The operation, then those of its documented attributes that the fake understands.
    ("GET", "/metadata"): ("version", ""),
    ("GET", "/user"): ("user", ""),
    ("GET", _PROJECT): ("repository", ""),
    ("GET", f"{_PROJECT}/members/all/{{user}}"): ("member", ""),
    ("GET", f"{_PROJECT}/issues"): ("list_tickets", f"state labels order_by sort {_PAGED}"),
    ("GET", _ISSUE): ("get_ticket", ""),
    ("GET", f"{_ISSUE}/notes"): ("list_comments", _PAGED),
    ("POST", f"{_ISSUE}/notes"): ("create_comment", "body"),
    ("PUT", f"{_ISSUE}/notes/{{note}}"): ("update_comment", "body"),
    ("GET", f"{_PROJECT}/merge_requests"): ("list_requests", f"state source_branch {_PAGED}"),
    ("POST", f"{_PROJECT}/merge_requests"): (
        "create_request",
        "source_branch target_branch title description",
    ),
    ("GET", _REQUEST): ("get_request", ""),
    ("GET", f"{_REQUEST}/diffs"): ("list_files", _PAGED),
    ("GET", f"{_REQUEST}/discussions"): ("list_reviews", _PAGED),
    ("POST", f"{_REQUEST}/discussions"): ("create_finding", "body position"),
    ("POST", f"{_REQUEST}/notes"): ("create_review", "body"),
    ("PUT", _REQUEST): ("update_request", "description"),
    ("POST", f"{_REQUEST}/discussions/{{discussion}}/notes"): ("answer", "body"),
    ("GET", f"{_ISSUE}/links"): ("list_blockers", ""),
    ("GET", f"{_PROJECT}/pipelines/{{pipeline}}/jobs"): ("list_jobs", f"scope {_PAGED}"),
    ("GET", f"{_PROJECT}/jobs/{{job}}/trace"): ("job_log", ""),
    ("GET", f"{_PROJECT}/repository/commits/{{sha}}"): ("get_commit", ""),
}
_PIPELINES = {"running": "running", "failed": "failed", "canceled": "canceled", "passed": "success"}
"""A pipeline has the first of these that any of its jobs has."""


class FakeGitLab(FakeForge):
    provider, api = "gitlab", "/api/v4"
    duplicate_status, invalid_status = 409, 400
    version = "18.4.1-ee"
    preparing = False
    """Whether diffs are still being worked out, as just after a request is opened."""
    merged_results = False
    """Whether pipelines run on a merge of the head, whose id is here the head's, reversed."""

    def routes(self):
        return {route: operation for route, (operation, _) in ROUTES.items()}

    def rate_limited(self, reset):
        headers = {"RateLimit-Remaining": 0, "RateLimit-Reset": reset}
        return 429, headers | {"Retry-After": max(0, round(reset - time.time()))}, "Retry later"

    def perform(self, call):
        _, attributes = ROUTES[tuple(call.route.split())]
        assert {*call.query, *(call.body or ())} <= set(attributes.split())
        try:
            if call.arguments.pop("project", self.repository).lower() != self.repository:
                raise Refused(404, "404 Project Not Found")
            name = call.operation.replace("try_request", "create_request")
            reply = getattr(self, f"_{name}")(call, *call.arguments.values())
        except Refused as refusal:
            return refusal.status, {"message": refusal.message}
        return 201 if call.route.startswith("POST") else 200, reply

    def _version(self, call):
        return {"version": self.version, "revision": "0a1b2c3d", "enterprise": True}

    def _user(self, call):
        return _person(BOT)

    def _repository(self, call):
        return {"id": 7, "path_with_namespace": self.repository, "archived": self.archived}

    def _member(self, call, id):
        if (name := USERS[int(id) - 1]) not in self.members:
            raise Refused(404, "404 Not found")
        return _person(name) | {"access_level": 30}

    def _list_tickets(self, call):
        query = call.query
        assert (query["state"], query["order_by"], query["sort"]) == ("opened", "created_at", "asc")
        labels = set(filter(None, query.get("labels", "").split(",")))
        found = [each for each in self.tickets.values() if each.open and labels <= {*each.labels}]
        return self.page(call, [*map(self._issue, found)])

    def _get_ticket(self, call, iid):
        return self._issue(self.found_ticket(iid))

    def _list_comments(self, call, iid):
        return self.page(call, [*map(_note, reversed(self.found_ticket(iid).comments))])

    def _create_comment(self, call, iid):
        comment = self.comment(self.posted(call.body["body"]))
        self.found_ticket(iid).comments.append(comment)
        return _note(comment)

    def _update_comment(self, call, iid, id):
        comment = self.found_comment(id)
        assert comment.author == BOT
        comment.body = self.posted(call.body["body"])
        return _note(comment)

    def _list_requests(self, call):
        assert call.query["state"] == "all"
        found = [r for r in reversed(self.requests) if r.branch == call.query["source_branch"]]
        return self.page(call, [*map(self._merge_request, found)])

    def _create_request(self, call):
        body = call.body
        title = body["title"].removeprefix("Draft: ")
        branches, draft = (body["source_branch"], body["target_branch"]), title != body["title"]
        request = self.open_request(*branches, title, body["description"], draft)
        return self._merge_request(request) | {"diff_refs": None}

    def _get_request(self, call, iid):
        request = self.found_request(iid)
        refs = None if self.preparing else self._diff_refs(request)
        return self._merge_request(request) | {
            "diff_refs": refs,
            "has_conflicts": self.conflicts(request),
            "detailed_merge_status": "preparing" if self.preparing else "draft_status",
            "head_pipeline": self._pipeline(request),
        }

    def _update_request(self, call, iid):
        self.found_request(iid).body = call.body["description"]
        return self._get_request(call, iid)

    def _answer(self, call, iid, id):
        return _note(self.reply_to(self.found_request(iid), int(id, 16), call.body["body"])[1])

    def _list_blockers(self, call, iid):
        blockers = self.found_ticket(iid).blocked_by
        return [self._issue(each) | {"link_type": "is_blocked_by"} for each in blockers]

    def _list_jobs(self, call, id):
        url, jobs = f"{self.origin}/{self.repository}/-/jobs", list(self.ci.values())[int(id)]
        found = [
            {"id": job.id, "name": name, "allow_failure": False, "web_url": f"{url}/{job.id}"}
            for name, job in jobs.items()
            if job.status == call.query["scope"]
        ]
        return self.page(call, found)

    def _job_log(self, call, id):
        return self.found_job(id).log.encode()

    def _get_commit(self, call, sha):
        return {"id": sha, "parent_ids": ["0" * 40, sha[::-1]]}

    def _pipeline(self, request):
        """The branch's last one, even after a push."""
        history = self.git("rev-list", self.head(request)).split() if self.ci else []
        if not (commit := next((each for each in history if each in self.ci), None)):
            return None
        statuses, id = {job.status for job in self.ci[commit].values()}, list(self.ci).index(commit)
        merge = {"sha": commit[::-1], "ref": f"refs/merge-requests/{request.number}/merge"}
        return {
            "id": id,
            "status": next(name for own, name in _PIPELINES.items() if own in statuses),
            "web_url": f"{self.origin}/{self.repository}/-/pipelines/{id}",
        } | (merge if self.merged_results else {"sha": commit, "ref": request.branch})

    def _list_files(self, call, iid):
        changes = self.changes(self.found_request(iid))
        files = [{"old_path": old, "new_path": new, "diff": hunks} for old, new, hunks in changes]
        return self.page(call, files)

    def _list_reviews(self, call, iid):
        request = self.found_request(iid)
        notes = sorted(
            request.reviews + request.findings + request.threads, key=lambda each: each.id
        )
        return self.page(call, [*map(_discussion, notes)])

    def _create_finding(self, call, iid):
        request, position = self.found_request(iid), call.body["position"]
        path, line = position["new_path"], position["new_line"]
        old = {new: old for old, new, _ in self.changes(request)}[path]
        place = {"position_type": "text", "old_path": old, "new_path": path, "new_line": line}
        assert position == self._diff_refs(request) | place
        assert self.is_added(request, path, line), f"{path}:{line} is not an added line"
        body, commit = self.posted(call.body["body"]), position["head_sha"]
        request.findings.append(self.comment(body, path=path, line=line, commit=commit))
        return _discussion(request.findings[-1])

    def _create_review(self, call, iid):
        request = self.found_request(iid)
        note = self.comment(self.posted(call.body["body"]), commit=self.head(request))
        request.reviews.append(note)
        return _note(note)

    def _issue(self, ticket):
        return {
            "id": 500 + ticket.number,
            "iid": ticket.number,
            "title": ticket.title,
            "description": ticket.body,
            "state": "opened" if ticket.open else "closed",
            "labels": ticket.labels,
            "updated_at": f"2026-01-01T00:00:{len(ticket.blocked_by):02}Z",
            "author": _person(ticket.author),
            "web_url": f"{self.origin}/{self.repository}/-/issues/{ticket.number}",
        }

    def _merge_request(self, request):
        return {
            "id": 500 + request.number,
            "iid": request.number,
            "title": "Draft: " * request.draft + request.title,
            "state": request.state.replace("open", "opened"),
            "description": request.body,
            "draft": request.draft,
            "source_branch": request.branch,
            "target_branch": request.base,
            "source_project_id": 8 if request.from_fork else 7,
            "target_project_id": 7,
            "sha": self.head(request),
            "web_url": f"{self.origin}/{self.repository}/-/merge_requests/{request.number}",
        }

    def _diff_refs(self, request):
        start, head = self.tip(request.base), self.head(request)
        return {
            "base_sha": self.git("merge-base", start, head),
            "start_sha": start,
            "head_sha": head,
        }


def _person(name):
    return {"id": USERS.index(name) + 1, "username": name, "state": "active"}


def _note(comment):
    note = {"id": comment.id, "body": comment.body, "author": _person(comment.author)}
    position = {"new_path": comment.path, "new_line": comment.line, "old_line": None}
    on_line = {"type": "DiffNote", "position": position} if comment.path else {"type": None}
    flags = {"system": False, "internal": comment.internal, "resolved": comment.resolved}
    return note | flags | on_line


def _discussion(note):
    notes, alone = [*map(_note, (note, *note.replies))], not (note.path or note.replies)
    return {"id": f"{note.id:040x}", "individual_note": alone, "notes": notes}
