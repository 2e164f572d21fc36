"""What Tutti needs from a forge."""

from collections.abc import Iterator, Sequence
from typing import Protocol, cast, runtime_checkable

from tutti.forges.errors import Rejected
from tutti.forges.model import (
    ChangeRequest,
    CiJob,
    Draft,
    DraftState,
    PublishedReview,
    Remark,
    Review,
    Thread,
    Ticket,
)


@runtime_checkable
class Forge(Protocol):
    """One repository on one forge.

    Calls block, come from any thread, and raise a `ForgeError`. None retries or waits: the effect
    that makes a call does that, so any call may be cut off and made again. A `marker` is any text
    that stays the same across those repeats, such as an attempt's id.

    Text to publish comes from agents. The forge passes it through `inert` before sending it.
    """

    @property
    def identity(self) -> str:
        """Names the instance and the repository, and never changes."""

    def preflight(self) -> None:
        """Raise unless the token works, the repository exists and the version is supported."""

    def tickets(self, labels: Sequence[str]) -> Iterator[Ticket]:
        """The open tickets with all these labels, oldest first, read page by page."""

    def ticket(self, number: int) -> Ticket | None:
        """A ticket as it is now, in any state. None if it was deleted or moved away."""

    def find_request(self, branch: str) -> ChangeRequest | None:
        """The request from this repository's branch: an open one, or else the newest."""

    def create_draft(self, draft: Draft) -> ChangeRequest:
        """Open a draft. Call `ensure_draft` instead, which is safe to repeat."""

    def head(self, request: ChangeRequest) -> str:
        """The commit that a request is at now."""

    def publish_review(
        self, request: ChangeRequest, review: Review, marker: str
    ) -> PublishedReview:
        """Publish a review once, with findings inline on added lines and the rest in its summary.

        Raises `StaleHead` if it is not published yet and the request is at another commit.
        """

    def set_status_comment(self, ticket: int, text: str, marker: str) -> None:
        """Have a ticket hold one comment for this marker, with this text."""


class WatchingForge(Forge, Protocol):
    """A forge that can also follow a draft. That is optional: ask with `watching`."""

    def try_rights(self, base: str) -> None:
        """Raise if the token could not open a draft into this branch. Nothing is opened."""

    def ticket_comments(self, number: int) -> list[Remark]:
        """What members wrote under a ticket, oldest first."""

    def update_draft(self, request: ChangeRequest, draft: Draft) -> None:
        """Replace the part that `draft_text` marked. The title and all else stay."""

    def draft_state(self, request: ChangeRequest) -> DraftState:
        """Its head, state, conflicts and CI, as they are now."""

    def job_log(self, job: CiJob) -> str:
        """The end of a failing job's log, or else what the forge says of the job. It is bounded."""

    def open_threads(self, request: ChangeRequest) -> list[Thread]:
        """The unresolved conversations in which the last member to speak has no answer yet."""

    def answer(self, request: ChangeRequest, thread: Thread, text: str) -> None:
        """Reply to a thread as `open_threads` gave it, unless that was done. None is resolved."""


def watching(forge: Forge) -> WatchingForge | None:
    """The same forge, if it has all that `WatchingForge` adds."""
    # `isinstance` would overlook what a wrapper passes on through `__getattr__`.
    added = (name for name in vars(WatchingForge) if not name.startswith("_"))
    return cast(WatchingForge, forge) if all(hasattr(forge, name) for name in added) else None


def ensure_draft(forge: Forge, draft: Draft) -> ChangeRequest:
    """The branch's request, even a closed or merged one. Opens a draft only if there is none."""
    if found := forge.find_request(draft.branch):
        return found
    try:
        return forge.create_draft(draft)
    except Rejected:
        # An earlier try, whose reply was lost, may have taken effect since we looked.
        if found := forge.find_request(draft.branch):
            return found
        raise
