"""What becomes of a draft that the forge refuses, or that its reviewer objects to."""

import math
import sqlite3
from contextlib import closing

import pytest

from tests.autopilot.pilot import steps
from tests.harness import wait_for_file
from tests.waiting import until
from tutti.git import GitError, RemoteRefused
from tutti.git.refusals import naming_refusals

OBJECTED_TO = (
    "implement: echo done > done.txt; test -e objection && rm objection || echo > objection"
)


def test_a_blocking_finding_is_repaired_or_put_to_the_user_on_one_draft(pilot, forge):
    pilot.tutti.commit({".gitlab/merge_request_templates/Default.md": "## What\n\n- [ ] Docs"})
    pilot.git("push", "--quiet", "origin", "trunk")
    pilot.run(concurrency=2, maxRepairs=1)
    mended = pilot.take(OBJECTED_TO, "repair: rm objection")
    stubborn = pilot.take(OBJECTED_TO, "repair: echo tried > done.txt")

    attempt = pilot.ends(mended, "completed")
    (request,) = pilot.requests(attempt)
    assert steps(attempt)[10:] == [
        *("publish-review", "repair", "validate", "commit", "push", "publish", "review"),
        *("publish-review", "complete"),
    ]
    assert forge.git("diff", "--name-only", "trunk", request.branch) == "done.txt"
    assert [each.commit for each in request.reviews][1:] == [forge.tip(request.branch)]
    assert "**Blocking:** It must go." in request.findings[0].body
    assert request.body.startswith("Closes #1\n\n## What\n")
    assert all(each in request.body for each in ("Add a file", "/-/issues/1", "- [ ] Docs"))
    (repair,) = pilot.turns(mended, "repair")
    assert repair["session"] == pilot.turns(mended)[0]["session"]
    assert ("It must go." in repair["prompt"], "stale" in repair["prompt"]) == (True, False)

    blocked = pilot.ends(stubborn, "blocked")
    assert "objection:1: It must go." in blocked["reason"]
    assert len(pilot.turns(stubborn, "repair")) == 1
    assert blocked["id"] in [each["attemptId"] for each in pilot.tutti.get("/v1/inbox")["items"]]
    pieces = pilot.tutti.get("/v1/usage")["pieces"]
    assert {each["id"]: each["turns"] for each in pieces} == {attempt["id"]: 5, blocked["id"]: 5}
    theirs = forge.move(blocked["branch"])
    pilot.steer(blocked, "retry")
    retried = pilot.ends(stubborn, "completed")
    assert (len(forge.requests), retried["request"]["url"]) == (2, blocked["request"]["url"])
    assert forge.git("rev-parse", f"{blocked['branch']}^") == theirs
    assert "attempt 2" in pilot.requests(blocked)[0].body


def test_an_attempt_begun_by_a_release_keeps_its_steps_and_still_tells_the_user(pilot, forge):
    pilot.run()
    ticket = pilot.take(OBJECTED_TO, f"write: {wait_for_file('go')}", "repair: rm objection")
    pilot.reaches(ticket, "write")
    pilot.tutti.kill()
    with closing(sqlite3.connect(pilot.tutti.state.database)) as db, db:
        db.execute("update attempts set body = json_remove(body, '$.edition')")
    pilot.tutti.start().write("go")

    assert steps(pilot.ends(ticket, "blocked"))[-3:] == ["review", "publish-review", "complete"]


@pytest.mark.parametrize("workspace", ["worktree", "checkout"])
def test_a_retry_after_a_stop_in_review_has_the_same_draft(pilot, forge, workspace):
    pilot.run(workspace=workspace)
    ticket = pilot.take(f"review: {wait_for_file('go')}")
    pilot.reaches(ticket, "review")
    stopped = pilot.steer(pilot.attempt(ticket), "stop").body
    forge.move("trunk")
    pilot.tutti.write("go")
    pilot.steer(stopped, "retry")

    attempt = pilot.ends(ticket, "completed")

    (request,) = forge.requests
    assert attempt["pushed"] == stopped["pushed"] == forge.tip(request.branch)
    assert [each.commit for each in request.reviews] == [attempt["pushed"]]
    assert forge.git("branch", "--list", "agent/*").split() == [request.branch]


def test_a_lasting_refusal_pauses_the_project_and_costs_no_second_turn(pilot, forge):
    def paused(by):
        until(lambda: pilot.project()["status"] == "paused" and by in pilot.project()["reason"])

    forge.fail("try_request", 403, times=math.inf)
    pilot.run()
    first, second = forge.add_ticket("One"), forge.add_ticket("Two")
    pilot.poll()
    paused("Developer role")
    assert not pilot.turns(first)

    pilot.git("config", "remote.origin.receivepack", "echo Permission to x denied >&2; false")
    forge.faults.clear()
    pilot.control("resume")
    paused("write access")
    assert not pilot.turns(first)

    pilot.git("config", "--unset", "remote.origin.receivepack")
    hook = forge.remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho Commits must have verified signatures. >&2; exit 1")
    hook.chmod(0o755)
    forge.git("config", "core.hooksPath", str(hook.parent))
    pilot.control("resume")
    paused("only signed commits")

    hook.unlink()
    forge.fail("create_request", 422, times=math.inf)
    pilot.control("resume")
    paused("422")
    (need,) = pilot.tutti.get("/v1/inbox")["items"]
    assert (need["command"], "422" in need["what"]) == ("tutti autopilot resume widgets", True)
    assert (pilot.attempt(second)["status"], forge.tip("agent/2-1")) == ("queued", None)

    forge.faults.clear()
    pilot.poll()
    for each in first, second:
        assert pilot.ends(each, "completed")["number"] == 1
        assert len(pilot.turns(each)) == 3


@pytest.mark.parametrize(
    ("said", "fix"),
    [
        ("(refusing to allow an OAuth App to update `ci.yml` without `workflow` scope)", "scope"),
        ("remote: Permission to acme/widgets.git denied to me.", "write access"),
        ("remote: You are not allowed to push code to this project.", "write access"),
        ("git@example.com: Permission denied (publickey).", "SSH agent"),
        ("! [remote rejected] a -> a (pre-receive hook declined)", "a rule"),
        ("! [remote rejected] a -> a (Internal Server Error)", None),
        ("The requested URL returned error: 503", None),
        ("Could not resolve host: example.com", None),
    ],
)
def test_a_refused_push_is_told_from_an_outage(said, fix):
    with pytest.raises(GitError, match=fix) as raised, naming_refusals("origin"):
        raise GitError(said)
    assert isinstance(raised.value, RemoteRefused) == bool(fix)
