"""Which machines could take a piece of work, or what is missing. No I/O."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tutti.lib.errors import Refusal
from tutti.worktrees.machines import LOCAL, MachineNeeds


@dataclass(frozen=True)
class Candidate:
    """A machine that work might go to."""

    name: str
    slots: int
    agents: Sequence[str]
    labels: Sequence[str] = ()
    refusal: str = ""
    """Why it speaks another protocol."""
    silence: str = ""


def suitable(machines: Sequence[Candidate], needs: MachineNeeds, no_remote: str) -> list[Candidate]:
    """Those that could take the work, now or once they are back. Refuses if there is none."""

    def narrow(test: Callable[[Candidate], object], missing: str) -> list[Candidate]:
        if kept := [each for each in left if test(each)]:
            return kept
        raise Refusal("worker_unavailable", missing)

    left, look = list(machines), "See `tutti worker list`."
    if needs.worker:
        left = narrow(
            lambda each: each.name == needs.worker, f"There is no worker {needs.worker!r}. {look}"
        )
    else:
        left = narrow(lambda each: each.slots or each.refusal, f"No worker has checked in. {look}")
    if all(each.refusal for each in left):
        raise Refusal("PROTOCOL_MISMATCH", left[0].refusal)
    if needs.label:
        left = narrow(
            lambda each: needs.label in each.labels,
            f"No worker has the label {needs.label!r}. {look}",
        )
    if needs.agent:
        names = ", ".join(each.name for each in left)
        left = narrow(
            lambda each: needs.agent in each.agents,
            f"Agent {needs.agent!r} is not installed on {names}. {look}",
        )
    return narrow(lambda each: each.name == LOCAL or not no_remote, no_remote)


def freest(machines: Sequence[Candidate], taken: Mapping[str, int]) -> Candidate | None:
    """The one that is least full, and the first of equals. One asked for by name has a slot."""
    ready = [each for each in machines if not each.silence]
    free = [each for each in ready if taken[each.name] < max(each.slots, 1)]
    return min(free, key=lambda each: taken[each.name] / max(each.slots, 1), default=None)


def why_waiting(machines: Sequence[Candidate]) -> str:
    if busy := [each.name for each in machines if not each.silence]:
        return f"It waits for a free slot on {', '.join(busy)}."
    return " ".join(each.silence for each in machines)
