"""The stories of results that the crash sweep interrupts, and the one way in which each may end.

Landing: two tasks pass alone and fail together. The first lands, and the second is refused, mended
by `sync`, and squashed. The draft's loop: a task is published, gets red CI and a comment, is fixed
unasked, and closes once its draft is merged.
"""

import uuid

from tests.forges.fixtures import FAKES
from tests.landing.driver import CALLS_RESOLVE, finished
from tests.operating import shell_steps
from tests.reliability import aftermath
from tests.solo.driver import Task

CHECK = f'echo "$TUTTI_JOB_ID $(git rev-parse @)" >> "$SCRIPT/checked"; {CALLS_RESOLVE}'


def do(result, verb, outcome="done", **body):
    """With an id, since the request is sent again if the daemon dies."""
    return result.do(verb, outcome, requestId=str(uuid.uuid4()), **body)


def land(tutti, *mortality):
    tutti.commit({".tutti.yaml": shell_steps(checks=CHECK), "names": "old\n", "draft": ""})
    tutti.write("repair", "echo new > calls")
    (tutti.repo / "draft").write_text("uncommitted")
    start = tutti.git("rev-parse", "trunk")
    tutti.start(*mortality)
    renames = finished(tutti, "echo new > names")
    calls = finished(tutti, "echo old > calls", close_policy="never")

    assert "Landed on trunk" in do(renames, "land")
    assert "does not pass" in do(calls, "land", "failed")
    do(calls, "sync")
    assert "Landed on trunk" in do(calls, "land", squash=True)

    Task(tutti, calls.id).until(state="closed")
    moves = tutti.git("reflog", "--format=%H", "trunk").split()
    assert moves[:3] == [each.get()["landing"]["commit"] for each in (calls, renames)] + [start]
    assert [(tutti.repo / name).read_text() for name in ("names", "calls")] == ["new\n"] * 2
    assert tutti.git("status", "--porcelain") == "M draft"
    assert len(tutti.turns()) == 3
    assert_nothing_left(tutti)


def loop(provider, tutti, *mortality):
    with FAKES[provider](tutti.folder / "forge") as forge:
        tutti.env |= forge.env
        tutti.commit({".tutti.yaml": shell_steps(checks=CHECK)})
        forge.adopt(tutti.repo, "trunk")
        tutti.configure(forges=[forge.hosting], timers={"draftPollSeconds": 0.5})
        tutti.write("repair", "echo two >> a.txt")
        tutti.start(*mortality)
        result = finished(tutti, "echo one > a.txt", close_policy="never")
        do(result, "publish")
        (draft,) = forge.requests
        forge.set_ci(draft, "failed", log="two is missing")
        threads = [forge.add_thread(draft, "Add two.", "a.txt", 1), forge.add_thread(draft, "Why?")]
        do(result, "publish", fix=True)

        result.until(lambda found: found["command"]["automatic"] and found["command"]["outcome"])
        forge.set_ci(draft, "passed")
        result.until(lambda found: found["draft"] and found["draft"]["ci"]["status"] == "passed")
        assert forge.git("show", f"{draft.branch}:a.txt") == "one\ntwo"
        forge.merge(draft)

        Task(tutti, result.id).until(state="closed")
        assert [len(forge.answers(draft, each)) for each in threads] == [1, 1]
        assert (len(forge.requests), len(tutti.turns())) == (1, 2)
        assert_nothing_left(tutti)


def assert_nothing_left(tutti):
    aftermath.assert_at_rest(tutti)
    aftermath.assert_nothing_repeated(tutti)
    checked = (tutti.script / "checked").read_text().splitlines()
    assert len(checked) == len(set(checked)), f"a check ran twice: {checked}"
    assert not list(tutti.state.worktrees.iterdir())
    assert not list((tutti.repo / ".git").rglob("*.lock"))
    assert tutti.get("/v1/inbox")["items"] == []
