"""The deaths that could publish something twice. `tools/crash-sweep` has all the others."""

import pytest

from tests.forges.fixtures import forge  # noqa: F401
from tests.reliability import sweep, tickets

OUTSIDE = r" commit:\d+ .*after git update-ref|after git push|^run_workflow.*after forge"


@pytest.mark.parametrize(
    ("forge", "workspace"), [("github", "worktree"), ("gitlab", "checkout")], indirect=["forge"]
)
def test_a_death_after_commit_push_request_or_review_repeats_none(tmp_path, forge, workspace):  # noqa: F811
    ticket = forge.add_ticket("One")
    with sweep.stage(tmp_path / "t") as tutti:
        pilot = tickets.set_the_scene(tutti, forge)
        tutti.start(share=1, only=OUTSIDE)
        tickets.run(pilot, workspace)
        tickets.assert_published_once(pilot, ticket, tickets.STAGES)
        forge.requests[0].state = "merged"
        pilot.poll()
        assert len(pilot.attempts()) == 1
        tickets.come_to_rest(pilot)

    deaths = (tutti.folder / "deaths").read_text()
    assert all(
        f" {step}:" in deaths for step in ("commit", "push", "create_draft", "publish_review")
    )
    assert forge.calls.count("create_request") == 1
