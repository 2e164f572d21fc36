"""A stateful forge on loopback, over a real bare repository. Subclasses speak the two APIs.

    with FakeGitHub(tmp_path / "forge") as forge:     # or the `forge` fixture, which runs both
        forge.adopt(tutti.repo, "trunk")              # adds it as `origin`, and pushes
        tutti.env |= forge.env                        # the token, under forge.hosting["tokenEnv"]
        forge.add_ticket("Add a greeting", labels=["ready-for-agent"])
        forge.fail("create_request", LOST)            # takes effect, but gets no reply
        ...
        assert [each.draft for each in forge.requests] == [True]
        forge.set_ci(request, "failed", log="1 failed")   # of the head as it is now; or "passed"
        thread = forge.add_thread(request, "Rename this", "app.py", 2)
        assert [each.author for each in thread.replies] == [BOT]
        forge.merge(request, squash=True)

Leaving the block asserts that every request was one that the real API allows, and that nothing
posted would have run a quick action or notified anyone.
"""

import hashlib
import json
import re
import ssl
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from markdown_it import MarkdownIt

OPERATIONS = (
    *("version", "user", "repository", "member", "list_tickets", "get_ticket"),
    *("list_comments", "create_comment", "update_comment"),
    *("list_requests", "create_request", "get_request", "list_files"),
    *("list_reviews", "create_review", "create_finding"),
    *("try_request", "update_request", "list_blockers", "list_threads", "answer", "resolved"),
    *("list_jobs", "list_statuses", "list_runs", "list_run_jobs", "job_log", "get_commit"),
)
"""What a fault can be aimed at. On GitHub, `create_finding` is a review with inline comments.

`try_request` is a request from a branch into itself, by which Tutti learns the token's rights.
"""

_ENDS = ("head", "base", "source_branch", "target_branch")
RATE_LIMIT, EMPTY_PAGE, NONSENSE, LOST = "rate limit", "empty page", "nonsense", "lost reply"
BOT, MEMBER, OUTSIDER = "tutti-bot", "member", "outsider"
USERS = (BOT, MEMBER, OUTSIDER)


@dataclass
class Comment:
    id: int
    body: str
    author: str = BOT
    path: str | None = None
    line: int | None = None
    commit: str | None = None
    replies: list = field(default_factory=list)
    resolved: bool = False
    review: int | None = None
    state: str = "COMMENTED"
    """Of a review on GitHub."""
    internal: bool = False
    """GitLab shows it to members alone."""


@dataclass
class Job:
    id: int
    name: str
    status: str
    log: str


@dataclass
class FakeTicket:
    number: int
    title: str
    body: str | None
    labels: list
    author: str
    open: bool = True
    comments: list = field(default_factory=list)
    blocked_by: list = field(default_factory=list)
    """Tickets."""


@dataclass
class FakeRequest:
    number: int
    branch: str
    base: str
    title: str
    body: str = ""
    draft: bool = True
    state: str = "open"
    """Or `closed`, or `merged`."""
    from_fork: bool = False
    reviews: list = field(default_factory=list)
    """Summaries."""
    findings: list = field(default_factory=list)
    """Inline comments."""
    last_head: str = ""
    threads: list = field(default_factory=list)
    """What people began, on a line or on the whole request."""
    comments: list = field(default_factory=list)
    """On GitHub, what Tutti wrote under the request. It answers there what has no line."""


@dataclass
class Fault:
    operation: str | None
    kind: int | str | Callable
    times: float
    skip: int


@dataclass
class Exchange:
    operation: str
    route: str
    path: str
    arguments: dict
    query: dict
    body: dict | None
    headers: dict = field(default_factory=dict)
    """Of the reply."""
    emptied: bool = False


class Refused(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


class FakeForge:
    provider: str
    api: str
    repository = "acme/widgets"
    token = "forge-token-4f9a1c7e"
    token_env = "WIDGETS_FORGE"
    """Named so that only the settings can tell Tutti that it is a secret."""

    def __init__(self, folder, root="", certificate=None):
        """`root` is a relative root, such as `/gitlab`. `certificate` is one from trustme."""
        self.remote = folder / f"{self.repository}.git"
        self.remote.mkdir(parents=True)
        self.git("init", "--quiet", "--bare")
        self.tickets, self.requests, self.members = {}, [], {BOT, MEMBER}
        self.calls, self.faults, self.problems = [], [], []
        self.ci, self.unchanged, self.downloads = {}, 0, []
        """Jobs by commit; how many calls got a 304; and the headers that log storage was sent."""
        self.page_size, self.rate_limit_seconds, self.archived = 100, 1, False
        self._root, self._numbers, self._ids = root, count(1), count(1000)
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.forge = self
        self._server.handle_error = lambda *_: None  # a caller that was killed
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        scheme = "https" if certificate else "http"
        self.origin = f"{scheme}://127.0.0.1:{self._server.server_port}{root}"
        self.env = {self.token_env: self.token}
        self.hosting = {
            "provider": self.provider,
            "origin": self.origin,
            "repository": self.repository,
            "tokenEnv": self.token_env,
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.problems, self.problems

    # Setting the scene

    def git(self, *args, check=True):
        """Run Git in the bare repository."""
        identity = ("-c", "user.name=Forge", "-c", "user.email=forge@example.invalid")
        command = ["git", *identity, "-c", "core.quotePath=false", *args]
        done = subprocess.run(command, cwd=self.remote, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.removesuffix("\n")

    def adopt(self, checkout, branch, remote="origin"):
        """Become a checkout's remote, with `branch` as the default branch."""
        self.git("-C", checkout, "remote", "add", remote, self.remote)
        self.git("fetch", "--quiet", checkout, f"{branch}:{branch}")
        self.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")

    def tip(self, branch):
        return self.git("rev-parse", "--verify", "-q", f"refs/heads/{branch}", check=False) or None

    def move(self, branch):
        """Someone else pushes an empty commit to a branch, creating it if need be."""
        parent = self.tip(branch) or self.git("rev-parse", "HEAD")
        commit = self.git("commit-tree", "-p", parent, "-m", "Meanwhile", f"{parent}^{{tree}}")
        self.git("update-ref", f"refs/heads/{branch}", commit)
        return commit

    def add_ticket(self, title, body=None, labels=("ready-for-agent",), author=MEMBER):
        """The ticket can be edited, closed (`open = False`) or deleted from `tickets`."""
        with self._lock:
            ticket = FakeTicket(next(self._numbers), title, body, list(labels), author)
            self.tickets[ticket.number] = ticket
        return ticket

    def add_request(self, branch, base, title="A change", **fields):
        request = FakeRequest(next(self._numbers), branch, base, title, **fields)
        self.requests.append(request)
        return request

    def comment(self, body, **fields):
        return Comment(next(self._ids), body, **fields)

    def set_ci(self, request, status, name="tests", log=""):
        """Have a job on the request's head be `passed`, `failed`, `running` or `canceled`."""
        with self._lock:
            job = Job(next(self._ids), name, status, log)
            self.ci.setdefault(self.head(request), {})[name] = job
        return job

    def add_thread(self, request, body, path=None, line=None, author=MEMBER):
        """A person's comment. It can be `resolved`, and get `replies` from `comment`."""
        thread = self.comment(body, author=author, path=path, line=line, commit=self.head(request))
        request.threads.append(thread)
        return thread

    def answers(self, request, thread):
        """The texts with which Tutti has answered a thread."""
        general = [each for each in request.comments if f"-{thread.id}\n" in each.body]
        return [each.body for each in thread.replies + general if "<!-- tutti:" in each.body]

    def merge(self, request, squash=False):
        """As the forge's button does. Gives the new commit of the target."""
        with self._lock:
            base, head = self.tip(request.base), self.head(request)
            tree = self.git("merge-tree", "--write-tree", base, head)
            parents = ("-p", base) if squash else ("-p", base, "-p", head)
            commit = self.git("commit-tree", *parents, "-m", request.title, tree)
            self.git("update-ref", f"refs/heads/{request.base}", commit)
            request.state = "merged"
        return commit

    def fail(self, operation, kind, times=1, skip=0):
        """Spoil the next `times` calls of an operation (of any, for None), after `skip` good ones.

        `kind` is an HTTP status, RATE_LIMIT, EMPTY_PAGE, NONSENSE or LOST. Or a function, which
        runs once the call has taken effect and before its reply: the place to kill a daemon.
        `times=math.inf` lasts until `faults.clear()`.
        """
        assert operation in (None, *OPERATIONS)
        self.faults.append(Fault(operation, kind, times, skip))

    # For the two APIs

    def head(self, request):
        request.last_head = self.tip(request.branch) or request.last_head
        return request.last_head

    def conflicts(self, request):
        merging = ("merge-tree", "--write-tree", request.base, self.head(request))
        return "CONFLICT" in self.git(*merging, check=False)

    def found_job(self, id):
        return next(j for jobs in self.ci.values() for j in jobs.values() if j.id == int(id))

    def reply_to(self, request, id, body):
        for thread in request.threads + request.findings + request.reviews:
            if thread.id == id:
                thread.replies.append(self.comment(self.posted(body)))
                return thread, thread.replies[-1]
        raise Refused(404, "Not Found")

    def changes(self, request):
        """For each changed file: its old path, its new path and its hunks."""
        span = f"refs/heads/{request.base}...{self.head(request)}"
        names = iter(self.git("diff", "--name-status", "-z", "-M", span).split("\0")[:-1])
        paths = [(old := next(names), next(names) if kind[0] == "R" else old) for kind in names]
        patches = re.split(r"^diff --git ", self.git("diff", "-M", span), flags=re.M)[1:]
        hunks = ["".join(patch.partition("\n@@")[1:])[1:] for patch in patches]
        return [(*pair, text) for pair, text in zip(paths, hunks, strict=True)]

    def is_added(self, request, path, line):
        """Asks Git another way than Tutti does, so that the two cannot share a mistake."""
        span = f"refs/heads/{request.base}..{self.head(request)}"
        blame = self.git("blame", f"-L{line},{line}", span, "--", path, check=False)
        return bool(blame) and not blame.startswith("^")

    def open_request(self, branch, base, title, body, draft):
        if branch == base:
            raise Refused(self.invalid_status, "A branch cannot be merged into itself")
        if any((r.branch, r.state, r.from_fork) == (branch, "open", False) for r in self.requests):
            raise Refused(self.duplicate_status, f"A request already exists for {branch}")
        if not (self.tip(branch) and self.tip(base)):
            raise Refused(self.invalid_status, "No such branch")
        if len(title) > 255:
            raise Refused(self.invalid_status, "The title is too long")
        return self.add_request(branch, base, title, body=self.posted(body), draft=draft)

    def posted(self, text):
        if len(text) > 65_536:
            raise Refused(self.invalid_status, "The body is too long")
        prose = re.sub(r"(?s)<code.*?</code>", "", MarkdownIt().render(text))
        self.problems += re.findall(r"(?<!\w)@\w+", prose)
        self.problems += re.findall(r"(?m)^/\w+(?: .*)?$", text.replace("\r", ""))
        return text

    def found_ticket(self, number):
        if int(number) not in self.tickets:
            raise Refused(404, "Not Found")
        return self.tickets[int(number)]

    def found_request(self, number):
        for request in self.requests:
            if request.number == int(number):
                return request
        raise Refused(404, "Not Found")

    def found_comment(self, id):
        comments = (each for ticket in self.tickets.values() for each in ticket.comments)
        return next(each for each in comments if each.id == int(id))

    def page(self, call, items):
        """An emptied page is an extra one: the link on it leads to the items that were due."""
        number = int(call.query.get("page", 1))
        size = min(int(call.query.get("per_page", 20)), self.page_size)
        if call.emptied or number * size < len(items):
            query = urlencode(call.query | {"page": number + (not call.emptied)})
            call.headers["Link"] = f'<{self.origin}{self.api}{call.path}?{query}>; rel="next"'
        return [] if call.emptied else items[(number - 1) * size : number * size]

    def answer(self, method, target, authorization, body):
        """The status, headers and JSON of the reply. None for a reply that is lost."""
        with self._lock:
            if not (call := self._routed(method, urlsplit(target), body)):
                return 404, {}, {"message": "404 Not Found"}
            self.calls.append(call.operation)
            fault = self._fault(call.operation)
            if authorization.partition(" ")[2] != self.token:
                fault = 401
            if fault == RATE_LIMIT:
                return self.rate_limited(int(time.time() + self.rate_limit_seconds))
            if isinstance(fault, int):
                return fault, {}, {"message": f"Failed with {fault}"}
            if fault == NONSENSE:
                return 200, {}, {"unheard": "of"}
            call.emptied = fault == EMPTY_PAGE
            try:
                status, reply = self.perform(call)
            except Exception as error:
                self.problems.append(f"{call}: {error!r}")
                return 500, {}, {}
        if callable(fault):
            fault()
        return None if fault == LOST else (status, call.headers, reply)

    def heard(self, headers):
        """Sees the headers of each call to the API."""

    def _routed(self, method, target, body):
        path = target.path.removeprefix(self._root + self.api)
        for (verb, route), operation in self.routes().items():
            api = "/api" if route == "/graphql" else self.api
            pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", self._root + api + route)
            if verb == method and (found := re.fullmatch(pattern, target.path)):
                arguments = {name: unquote(text) for name, text in found.groupdict().items()}
                if operation == "create_review" and body.get("comments"):
                    operation = "create_finding"
                ends = {body.get(end) for end in _ENDS} - {None} if body else ()
                if operation == "create_request" and len(ends) == 1:
                    operation = "try_request"
                query = dict(parse_qsl(target.query))
                return Exchange(operation, f"{verb} {route}", path, arguments, query, body)
        return None

    def _fault(self, operation):
        # GitHub takes a review and its findings in one call.
        names = {None, operation}
        if (self.provider, operation) == ("github", "create_finding"):
            names.add("create_review")
        for fault in self.faults:
            if fault.operation in names and fault.times > 0:
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    return fault.kind
        return None


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        raw, forge = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.server.forge
        authorization, body = self.headers.get("Authorization", ""), json.loads(raw or "null")
        if stored := re.search(r"/storage/(\d+)$", self.path):
            forge.downloads.append(dict(self.headers))
            reply = 200, {}, forge.found_job(stored[1]).log.encode()
        else:
            forge.heard(self.headers)
            reply = forge.answer(self.command, self.path, authorization, body)
        if not reply:
            return
        status, headers, content = reply
        if not isinstance(content, bytes):
            content = b"" if content is None else json.dumps(content).encode()
        if (self.command, status) == ("GET", 200):
            etag = f'W/"{hashlib.sha1(content + headers.get("Link", "").encode()).hexdigest()}"'
            headers = headers | {"ETag": etag}
            if self.headers.get("If-None-Match") == etag:
                status, content, forge.unchanged = 304, b"", forge.unchanged + 1
        self.send_response(status)
        standard = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (standard | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = answer

    def log_message(self, *_):
        pass
