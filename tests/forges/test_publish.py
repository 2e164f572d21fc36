"""`tutti execution publish`, on a real daemon."""

import os
import queue
import signal
import threading
from contextlib import closing, suppress

import psutil
import pytest

from tests.autopilot.pilot import Pilot
from tests.forges.fake import LOST, RATE_LIMIT
from tests.harness import task, wait_for_file
from tests.operating import data, refused, said, shell_steps, written_issue
from tests.waiting import until
from tutti.admin.restoring import stop_restored_work
from tutti.forges import Hosting, hosting_of
from tutti.landing.store import RESULTS
from tutti.runtime import outbox
from tutti.storage.database import Database

USUAL, COPILOT = "usual-token-81d2e6", "copilot-login-55aa01"


def settled(execution):
    def publication(found):
        return found["execution"]["publication"]

    return publication(execution.until(lambda found: publication(found)["status"] != "publishing"))


@pytest.mark.parametrize("forge", ["gitlab"], indirect=True)
def test_a_result_becomes_one_draft_through_refusals_faults_and_deaths(stopped, forge):
    tutti = stopped
    tutti.env |= forge.env
    tutti.commit({".tutti.yaml": shell_steps(checks="test -e a.txt")})
    forge.adopt(tutti.repo, "trunk")
    tutti.commit({"private.txt": "Not pushed yet"})
    tutti.start()
    first = task("a", f"{wait_for_file('go')}; echo a > a.txt", title="Ask @all", autoAccept=True)
    execution = written_issue(tutti, first, task("b", after=["a"]), title="Fixes #7")
    id, branch = execution.id[:8], execution.snapshot()["execution"]["resultBranch"]

    assert execution.post("publish", {}).refusal == (400, "nothing_to_publish")
    tutti.write("go")
    execution.until(lambda found: any(each["on"] == "user" for each in found["waitingFor"]))
    assert "forges: [{provider" in refused(tutti, "execution", "publish", id)
    tutti.configure(forges=[forge.hosting])
    assert "no remote named 'fork'" in execution.post("publish", {"remote": "fork"}).message

    def failure(**body):
        assert execution.post("publish", body).status == 200
        publication = settled(execution)
        assert publication["status"] == "failed"
        return publication["error"]

    assert "origin has no branch main" in failure(base="main")
    assert "--include-unpushed" in refused(tutti, "execution", "publish", id, code=1)
    forge.fail(None, 401)
    assert forge.token_env in failure(includeUnpushed=True)
    assert forge.tip(branch) is None

    # Once after the push, and once after the draft exists.
    doomed = queue.Queue()

    def die():
        """Only once the test has had its own replies from that daemon."""
        os.kill(doomed.get(), signal.SIGKILL)

    forge.fail("list_requests", die, skip=1)
    forge.fail("create_request", die)
    execution.post("publish", {"includeUnpushed": True})
    for drafts in (0, 1):
        doomed.put(tutti.daemon.pid)
        tutti.daemon.wait()
        assert forge.tip(branch) == tutti.git("rev-parse", branch)
        assert len(forge.requests) == drafts
        tutti.start()
    published = settled(execution)

    (draft,) = forge.requests
    assert (published["status"], published["request"]["number"]) == ("published", draft.number)
    assert (draft.title, draft.base, draft.draft) == ("Fixes ticket #7", "trunk", True)
    assert "**The plan is not finished" in draft.body
    assert f"Tutti ran these on {forge.tip(branch)}:\n\n- Passed: checks\n" in draft.body
    assert "- [x] Ask @\u200ball\n- [ ] Do b\n" in draft.body

    said(tutti, "issue", "task", "accept", id, "b")
    head = execution.reaches("completed")["execution"]["headCommit"]
    forge.fail(None, RATE_LIMIT)
    forge.fail("list_requests", 502)
    again = data(tutti, "execution", "publish", id)
    assert (again["commit"], forge.tip(branch), len(forge.requests)) == (head, head, 1)
    assert not any(fault.times for fault in forge.faults)

    theirs = forge.move(branch)
    assert "left it alone" in failure()
    assert forge.tip(branch) == theirs
    draft.state = "merged"
    forge.git("branch", "-D", branch)
    assert "is already merged" in failure()
    assert forge.tip(branch) is None


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_no_token_reaches_a_job_or_the_state_folder(stopped, forge):
    tutti = stopped
    tutti.env |= forge.env | {
        "GH_TOKEN": USUAL,
        "NOT_RUN_YET": USUAL,
        "COPILOT_GITHUB_TOKEN": COPILOT,
    }
    tutti.commit({".tutti.yaml": shell_steps(checks='env > "$SCRIPT/check"')})
    pilot = Pilot(tutti, forge)
    tutti.start(forked=False)
    # Jobs have run already when the token's name becomes known.
    tutti.idle(tutti.open_session("$ true"))
    tutti.configure(forges=[forge.hosting])
    pilot.configure(hosting=forge.hosting | {"tokenEnv": "NOT_RUN_YET"})
    script = f'env > "$SCRIPT/turn"; echo a > a.txt; {wait_for_file("go")}'
    execution = written_issue(tutti, task("a", script, autoAccept=True))
    (turn,) = until(lambda: tutti.turns(task="a"))
    for process in tutti.processes():
        if process.pid != tutti.daemon.pid:
            with suppress(psutil.NoSuchProcess):
                assert not {forge.token, USUAL} & set(process.environ().values())
    path = f"tutti-executions/{execution.id}/publish"
    assert tutti.http("POST", path, {}, token=turn["token"]).status == 403
    tutti.write("go")
    execution.reaches("completed")

    forge.fail("create_request", LOST)
    url = said(tutti, "execution", "publish", execution.id).splitlines()[-1]

    (draft,) = forge.requests
    assert url == f"{forge.origin}/acme/widgets/pull/{draft.number}"
    assert "## Plan\n\nThe narrative." in draft.body
    assert url in said(tutti, "execution", "show", execution.id)
    seen = [tutti.script / "turn", tutti.script / "check"]
    assert all(COPILOT in each.read_text() for each in seen)
    for file in (*seen, *(each for each in tutti.state.root.rglob("*") if each.is_file())):
        assert not any(token.encode() in file.read_bytes() for token in (forge.token, USUAL)), file

    # A restored copy publishes nothing by itself.
    forge.rate_limit_seconds = 600
    forge.fail(None, RATE_LIMIT)
    execution.post("publish", {})
    execution.until(lambda found: found["execution"]["publication"]["retryAtUnixMs"])
    tutti.kill()
    stop_restored_work(tutti.state, tutti.state, tutti.state)
    with closing(Database(tutti.state.database)) as db, db.read() as reader:
        assert RESULTS.select(reader)[0].publication.status == "failed"
        assert "push_result" not in [each.kind for each in outbox.open_effects(reader)]


@pytest.mark.parametrize("forge", ["gitlab"], indirect=True)
def test_drafts_that_hang_hold_up_no_other(stopped, forge):
    tutti, released = stopped, threading.Event()
    tutti.env |= forge.env
    forge.adopt(tutti.repo, "trunk")
    tutti.configure(forges=[forge.hosting])
    tutti.start()
    executions = [written_issue(tutti, task(id, autoAccept=True)) for id in "abc"]
    forge.fail("list_requests", released.wait, times=3)
    for each in executions:
        each.reaches("completed")
    for each in executions:
        each.post("publish", {})

    until(lambda: forge.calls.count("list_requests") >= 3)
    # Otherwise the third got its turn only because an earlier one timed out.
    assert tutti.get("/v1/status")["outbox"]["troubled"] == []
    released.set()
    assert [settled(each)["status"] for each in executions] == ["published"] * 3


WORK = Hosting(provider="gitlab", origin="https://git.example.com/lab", repository="acme/app")
OTHER = Hosting(provider="github", origin="https://hub.example.com", repository="acme/app")


@pytest.mark.parametrize(
    ("remote", "identity"),
    [
        ("git@github.com:Acme/app.git", "github:https://github.com/acme/app"),
        ("https://me:p@ss@GitHub.com/acme/app/", "github:https://github.com/acme/app"),
        ("ssh://git@altssh.gitlab.com:443/a/b/c.git", "gitlab:https://gitlab.com/a/b/c"),
        ("https://git.example.com/lab/acme/app.git", WORK.identity),
        ("ssh://git@hub.example.com:2222/acme/app", OTHER.identity),
        ("work-alias:acme/app.git", WORK.identity),
        ("git@git.example.com:notacme/app.git", None),
        ("https://github.com.example.com/a/b", None),
        ("https://github.com/acme", None),
    ],
)
def test_a_remote_leads_only_to_a_configured_forge_or_a_public_one(remote, identity):
    found = hosting_of(remote, [WORK, OTHER])
    assert (found and found.identity) == identity
