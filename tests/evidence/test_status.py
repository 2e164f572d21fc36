from typing import get_args

import pytest

from tutti.executions.model import ExecutionStatus, RunStatus
from tutti.progress.status import StatusInput, derive_status
from tutti.sessions.model import Phase, TurnOutcome


@pytest.mark.parametrize(
    ("raw", "health", "alive", "verdict"),
    [
        ("submitted", None, None, "queued neutral live"),
        ("running", None, True, "running active live"),
        ("running", None, None, "running active live"),
        ("running", None, False, "stale error live"),
        ("awaiting_main", "needs_user", None, "waiting warning live"),
        ("running", "blocked", None, "waiting warning live"),
        # A turn that waits for its provider has no process, and is none the worse for it.
        ("waiting", "blocked", False, "waiting warning live"),
        ("completed", None, False, "completed success ended"),
        ("completed", "flawed", None, "completed warning ended"),
        ("completed", "no_result", None, "completed_empty warning ended"),
        ("completed", "needs_user", None, "completed success ended"),
        ("failed", None, None, "failed error ended"),
        ("failed", "timed_out", None, "timed_out error ended"),
        ("canceled", "timed_out", None, "timed_out error ended"),
        ("canceled", None, True, "cancelled neutral ended"),
        ("interrupted", None, False, "aborted error ended"),
        ("from_a_later_release", None, False, "unknown neutral live"),
        (None, None, None, "unknown neutral live"),
    ],
)
def test_the_oracle(raw, health, alive, verdict):
    found = derive_status(StatusInput(raw_status=raw, effective_health=health, process_alive=alive))
    assert f"{found.status} {found.tone} {'ended' if found.terminal else 'live'}" == verdict


def test_an_unknown_status_is_terminal_once_it_has_an_end():
    assert derive_status(StatusInput(raw_status="odd", ended_at=1)).terminal


def test_every_stored_status_has_a_meaning():
    words = {
        word for each in (ExecutionStatus, RunStatus, Phase, TurnOutcome) for word in get_args(each)
    }
    unknown = {
        word for word in words if derive_status(StatusInput(raw_status=word)).status == "unknown"
    }
    assert unknown == {"settled"}, "a settled turn is known by its outcome"
