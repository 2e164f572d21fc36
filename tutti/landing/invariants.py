"""What must be true of a result. The tests and `tutti doctor` share it."""

from collections.abc import Iterator

from tutti.landing.errands import carrier
from tutti.landing.model import Delivery
from tutti.landing.progress import progress
from tutti.progress.model import unaccounted
from tutti.rounds import invariants
from tutti.sessions.store import current_turn
from tutti.storage.database import Reader


def violations(reader: Reader, state: Delivery) -> Iterator[str]:
    result, errand = state.result, state.result.errand
    standing = progress(state, current_turn(reader, state.origin.session.id))
    found = [*invariants.violations(reader, state), *unaccounted(standing)]
    if bool(result.live_round) != bool(errand and errand.stage == "working"):
        found.append("Its round and its command disagree on whether an agent works.")
    if errand and (effect := carrier(state)) and effect.id not in state.promised:
        found.append(f"It is {errand.stage}, but nothing carries that on.")
    if result.publication and result.publication.under_way and not errand:
        found.append("It is being published, but by no command.")
    return (f"The result of {state.origin.short_id}: {each}" for each in found)
