"""What GitHub and GitLab do alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from tutti.forges import composing, describing, logs, threads
from tutti.forges.api import Api, Missing
from tutti.forges.errors import Forbidden, Rejected
from tutti.forges.memory import Memory
from tutti.forges.model import ChangeRequest, CiJob, Draft, Remark, Ticket
from tutti.lib.model import Json

IsMember = Callable[[str, object], bool]
"""Of a user, and the id of a text that they wrote."""

_members: Memory[bool] = Memory(seconds=3600, room=50_000)
_blockers: Memory[list[str]] = Memory(seconds=3600, room=50_000)
_accounts: Memory[Json] = Memory(seconds=3600, room=1000)


class NoDrafts(Rejected):
    """The repository's plan has no draft requests."""


class HostedForge(ABC):
    """The base of Tutti's own forges."""

    def __init__(self, api: Api, root: str) -> None:
        self._api = api
        self._root = root
        """The repository's path in the API."""

    @property
    def identity(self) -> str:
        return self._api.hosting.identity

    def try_rights(self, base: str) -> None:
        # No forge tells what a token may write. Each checks that before it refuses this request.
        try:
            self.create_draft(Draft(branch=base, base=base, title="Tutti tries its rights"))
        except (Missing, NoDrafts):
            raise
        except Rejected:
            return

    def tickets(self, labels: Sequence[str]) -> Iterator[Ticket]:
        is_member, seen = self._membership(), set()
        # The filter cannot spell a label with a comma, so each ticket is checked here too.
        for issue in self._open_issues(",".join(each for each in labels if "," not in each)):
            ticket = self._ticket(issue, is_member)
            # A ticket that is labelled while we read shifts the pages.
            if ticket and ticket.is_eligible(labels) and ticket.number not in seen:
                seen.add(ticket.number)
                yield self._with_blockers(ticket, issue)

    def ticket(self, number: int) -> Ticket | None:
        try:
            issue = self._api.get(f"{self._root}/issues/{number}")
        except Missing:
            self._api.get(self._root)  # raises if the whole repository is out of reach
            return None
        ticket = self._ticket(issue, self._membership(afresh=True))
        return ticket and self._with_blockers(ticket, issue, afresh=True)

    def ticket_comments(self, number: int) -> list[Remark]:
        is_member = self._membership()
        comments = sorted(self._ticket_comments(number), key=lambda each: each["id"])
        notes = (self._note(each, is_member) for each in comments)
        return [each.remark for each in threads.of_members(notes)]

    def update_draft(self, request: ChangeRequest, draft: Draft) -> None:
        now = self._description(request)
        if (text := describing.updated(now, composing.description(draft))) != now:
            self._describe(request, text)

    def job_log(self, job: CiJob) -> str:
        try:
            log = self._api.tail(self._log_path(job)) if job.id else ""
        except (Rejected, Forbidden) as refusal:  # logs expire, and take a right of their own
            log = f"{job.summary}\nThe log could not be read: {refusal}"
        return logs.telling_part(log or job.summary)

    def find_request(self, branch: str) -> ChangeRequest | None:
        requests = (each for each in self._requests_from(branch) if each.branch == branch)
        return max(requests, key=lambda each: (each.state == "open", each.number), default=None)

    def _tagged(self, comments: Iterable[Json], tag: str) -> Json | None:
        """Anyone can copy a tag, so only our own comments count."""
        tagged = (each for each in comments if (each["body"] or "").startswith(tag))
        return next(filter(self._is_ours, tagged), None)

    def _is_tuttis(self, comment: Json) -> bool:
        return composing.is_tagged(comment["body"] or "") and self._is_ours(comment)

    def _account(self) -> Json:
        """The token's user. Empty for an app's token, which belongs to none."""
        if (known := _accounts.get(self._api.asker)) is not None:
            return known
        try:
            account: Json = self._api.get("/user")
        except Forbidden:
            account = {}
        return _accounts.put(self._api.asker, account)

    def _membership(self, *, afresh: bool = False) -> IsMember:
        """An answer is remembered for the text that it was asked about, so new text asks again."""
        ask = cache(self._is_member)

        def is_member(user: str, text: object) -> bool:
            key = (self._api.asker, user, text)
            known = None if afresh else _members.get(key)
            return _members.put(key, ask(user)) if known is None else known

        return is_member

    def _with_blockers(self, ticket: Ticket, issue: Json, *, afresh: bool = False) -> Ticket:
        """A new blocker changes the ticket, but a blocker's end need not."""
        change = (issue.get("updated_at"), str(issue.get("issue_dependencies_summary")))
        key = (self._api.asker, ticket.number, change)
        if afresh or _blockers.get(key) != []:
            home = ticket.url.rpartition("/")[0] + "/"
            found = [url.replace(home, "#") for url in self._open_blockers(issue)]
            ticket.blocked_by = _blockers.put(key, found)
        return ticket

    @abstractmethod
    def create_draft(self, draft: Draft) -> ChangeRequest: ...

    @abstractmethod
    def _open_blockers(self, issue: Json) -> list[str]: ...

    @abstractmethod
    def _ticket_comments(self, number: int) -> Iterator[Json]: ...

    @abstractmethod
    def _note(self, comment: Json, is_member: IsMember) -> threads.Note: ...

    @abstractmethod
    def _description(self, request: ChangeRequest) -> str: ...

    @abstractmethod
    def _describe(self, request: ChangeRequest, text: str) -> None: ...

    @abstractmethod
    def _log_path(self, job: CiJob) -> str: ...

    @abstractmethod
    def _open_issues(self, labels: str) -> Iterator[Json]: ...

    @abstractmethod
    def _ticket(self, issue: Json, is_member: IsMember) -> Ticket | None: ...

    @abstractmethod
    def _is_member(self, user: str) -> bool: ...

    @abstractmethod
    def _requests_from(self, branch: str) -> Iterator[ChangeRequest]: ...

    @abstractmethod
    def _is_ours(self, comment: Json) -> bool: ...
