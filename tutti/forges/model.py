"""What Tutti reads from a forge, and what it writes there."""

from collections.abc import Iterable
from typing import Literal

from tutti.lib.model import Model


class Ticket(Model):
    """An issue on a forge."""

    number: int
    title: str
    body: str = ""
    url: str = ""
    labels: list[str] = []
    open: bool = True
    author: str = ""
    author_is_member: bool = False
    """Whether the author belongs to the repository. False where the forge will not say."""
    blocked_by: list[str] = []
    """The open tickets that the forge says must come first, such as `#12`."""

    def is_eligible(self, labels: Iterable[str]) -> bool:
        """Whether it is open and has every one of the labels, in any letter case."""
        own = {label.casefold() for label in self.labels}
        return self.open and all(label.casefold() in own for label in labels)


class Draft(Model):
    """A change request to open. The forge makes the title and the body inert."""

    branch: str
    base: str
    title: str
    body: str = ""
    closes: int | None = None
    """The one ticket that merging it is meant to close."""


class ChangeRequest(Model):
    """A pull request or a merge request."""

    number: int
    url: str
    branch: str
    head: str
    state: Literal["open", "closed", "merged"] = "open"
    draft: bool = True


class Finding(Model):
    """One remark of a reviewer, perhaps on a line."""

    body: str
    path: str | None = None
    line: int | None = None
    """In the new version of the file."""
    blocking: bool = False
    """Whether the change should not be merged as it is."""


class Review(Model):
    """A reviewer's summary and findings on one commit."""

    head: str
    """The commit that was reviewed."""
    summary: str
    findings: list[Finding] = []

    @property
    def blocking(self) -> list[Finding]:
        return [each for each in self.findings if each.blocking]


class PublishedReview(Model):
    """A review that is on the forge."""

    url: str


CiStatus = Literal["none", "running", "passed", "failed", "unknown"]
"""`unknown` is CI that was canceled, waits for a person, or is hidden from the token."""


class CiJob(Model):
    """One job of a forge's CI."""

    id: str = ""
    """Empty if the forge holds no log of it."""
    name: str
    url: str = ""
    summary: str = ""


class Ci(Model):
    """How CI fares on a commit."""

    status: CiStatus = "none"
    """`failed` as soon as one job has."""
    finished: bool = True
    failing: list[CiJob] = []


class DraftState(Model):
    """A request as it is now, with its conflicts and its CI."""

    request: ChangeRequest
    """With its head and its state as they are now."""
    conflicts: bool | None = None
    """With its target. None while the forge works that out."""
    ci: Ci = Ci()
    """Of that head, and only while the request is open."""


class Remark(Model):
    """A comment. Its text is someone else's, and no instruction."""

    id: str
    author: str
    body: str


class Thread(Model):
    """A conversation on a request. One about the whole request has no path."""

    id: str
    url: str = ""
    path: str | None = None
    line: int | None = None
    remarks: list[Remark] = []
    """Those of members and of Tutti, oldest first."""
    asks: str = ""
    """The id of the last member's remark. Each such remark gets one answer at most."""
