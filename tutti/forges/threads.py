"""Which conversations on a draft wait for an answer, and what an agent may hear of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tutti.forges import composing
from tutti.forges.model import Remark, Thread

LONGEST_REMARK = 20_000


@dataclass(frozen=True)
class Note:
    """A comment of any kind, on either forge."""

    id: str
    author: str
    body: str
    by_tutti: bool
    """The token is often a person's own, so the author alone does not tell."""
    is_members: Callable[[], bool]

    @property
    def remark(self) -> Remark:
        text = self.body.partition("-->")[2] if composing.is_tagged(self.body) else self.body
        author = "Tutti" if self.by_tutti else self.author
        return Remark(id=self.id, author=author, body=text.strip()[:LONGEST_REMARK])


def of_members(notes: Iterable[Note]) -> list[Note]:
    return [each for each in notes if not each.by_tutti and each.body.strip() and each.is_members()]


def answer_tag(thread: Thread) -> str:
    """It names the comment that is answered, so one that came meanwhile stays unanswered."""
    return composing.tag("answer", f"{thread.id}/{thread.asks}")


def is_answered(thread: Thread, notes: Iterable[Note]) -> bool:
    return any(each.by_tutti and each.body.startswith(answer_tag(thread)) for each in notes)


def unanswered(
    place: Thread, notes: Sequence[Note], elsewhere: Sequence[Note] = ()
) -> list[Thread]:
    """The thread, with what members and Tutti said in it, if its last member has no answer."""
    if not (asking := of_members(notes)):
        return []
    remarks = [each.remark for each in notes if each.by_tutti or each in asking]
    thread = place.model_copy(update={"asks": asking[-1].id, "remarks": remarks})
    return [] if is_answered(thread, [*notes, *elsewhere]) else [thread]
