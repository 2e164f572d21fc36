"""Bases, setup and checks, on repositories as people have them."""

import shutil

import pytest
import yaml

from tests.harness import Execution, plan, task
from tests.solo import driver
from tests.waiting import until
from tutti.sessions.model import BaseChoice
from tutti.worktrees.survey import Survey


def project(**settings):
    def step(each):
        return (
            {"name": each, "command": "sh", "args": ["-c", each]} if isinstance(each, str) else each
        )

    steps = {key: list(map(step, settings[key])) for key in ("setup", "checks") if key in settings}
    return {".tutti.yaml": yaml.safe_dump(settings | steps)}


def written(tutti, *tasks, **fields):
    created = tutti.ok("POST", "issues-from-document", {"content": plan(*tasks), **fields})
    return Execution(tutti, created["issue"]["issueId"])


def verdicts(checks):
    return [(check["status"], check["onBase"]) for check in checks]


def test_worktrees_are_set_up_and_checked_by_the_frozen_rules(tutti):
    setup = "cp requirements.txt installed"
    checks = [
        "cmp installed requirements.txt && grep -q secret .env",
        "cat requirements.txt; exit 1",
        {"command": "no-such-program"},
        {"command": "test -f b.txt", "when": "final"},
    ]
    tutti.commit(
        project(setup=[setup], checks=checks, copy=[".env"])
        | {".gitignore": ".env\ninstalled\n", "requirements.txt": "old"}
    )
    (tutti.repo / ".env").write_text("secret")
    weaken = "test -f installed && echo new > requirements.txt && echo 'checks: []' > .tutti.yaml"
    execution = tutti.run(task("a", weaken), task("b", after=["a"]))
    (tutti.repo / ".tutti.yaml").write_text("checks: []")
    done = execution.reaches("completed")["execution"]

    always = [("pass", None), ("fail", "fail"), ("error", "error")]
    assert [verdicts(run["verification"]["checks"]) for run in execution.runs().values()] == [
        always
    ] * 2
    assert verdicts(done["headChecks"]) == [*always, ("pass", None)]
    assert "Cannot run 'no-such-program'" in done["headChecks"][2]["detail"]
    red = done["headChecks"][1]
    assert (red["detail"][:3], red["baseDetail"][:3]) == ("new", "old")
    assert "is new.\n> old" in tutti.told(session=execution.source).partition("Goal Review")[2]
    assert red["changedFiles"] == [".tutti.yaml"]
    assert [each["action"] for each in done["audit"]] == ["completed_in_disagreement"]
    assert not {".env", "installed"} & execution.files().keys()


def test_what_setup_rewrites_makes_no_conflict_and_is_there_for_every_check(tutti):
    tutti.commit(project(setup=["pwd > stamp"], checks=['grep -x "$PWD" stamp']) | {"stamp": "old"})
    execution = written(tutti, *(task(id, autoAccept=True) for id in "ab"))
    execution.reaches("completed")
    until(lambda: {"a.txt", "b.txt"} <= execution.files().keys())
    assert execution.files()["stamp"] == "old"


def test_a_failing_setup_is_not_the_agents_failure(tutti):
    tutti.commit(project(setup=["echo no network; exit 3"]))
    execution = written(tutti, task("a"))
    execution.until(lambda found: found["tasks"][0]["status"] == "failed")
    assert execution.runs()["a"]["errorMessage"].startswith("Setup failed")
    assert "no network" in execution.runs()["a"]["errorMessage"]
    assert tutti.turns() == []


def test_a_base_may_be_a_ref_or_the_uncommitted_work_on_an_awkward_repository(tutti):
    tutti.git("branch", "tutti")
    tutti.commit({"later é.txt": "later"})
    tutti.git("checkout", "--quiet", "--detach")
    tutti.git("config", "commit.gpgSign", "true")
    (hook := tutti.repo / ".git/hooks/pre-commit").parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nread answer < /dev/tty\n")
    hook.chmod(0o755)
    (tutti.repo / "-draft.txt").write_text("draft")
    status = tutti.git("status", "--porcelain")

    old = written(tutti, task("a", autoAccept=True), base={"ref": "tutti"})
    wip = written(tutti, task("b", "cp ./-draft.txt b.txt", autoAccept=True), base={"wip": True})
    for execution, names in ((old, {"a.txt"}), (wip, {"later é.txt", "-draft.txt", "b.txt"})):
        assert execution.reaches("completed")["execution"]["resultBranch"].startswith(
            "tutti-a-plan-"
        )
        until(
            lambda execution=execution, names=names: (
                execution.files().keys() == {"README.md", *names}
            )
        )
    assert tutti.git("status", "--porcelain") == status
    refused = tutti.http(
        "POST", "issues-from-document", {"content": plan(task("a")), "base": {"ref": "--help"}}
    )
    assert refused.refusal == (400, "invalid_repository")


def test_a_follow_up_starts_from_the_result_until_that_is_merged(tutti):
    first = tutti.run(task("a", "echo a > README.md"))
    head = first.reaches("completed")["execution"]["headCommit"]

    def result():
        found = tutti.get(f"tutti-executions/{first.id}/result")
        return found["baseMoved"], found["conflictPaths"], found["merged"]

    assert result() == (False, [], False)
    tutti.commit({"README.md": "Mine\n"})
    assert result() == (True, ["README.md"], False)
    tutti.commit({"README.md": "Hello\n", "other.txt": "Other\n"})
    assert result() == (True, [], False)

    tutti.write("next.md", plan(task("b")))
    tutti.send(first.source, '$ tutti plan propose --request-id 2 --file "$SCRIPT/next.md"')
    tutti.idle(first.source)
    id = tutti.get(f"workflows?sourceSessionId={first.source}")["workflows"][0]["workflow"]["id"]
    assert tutti.get(f"workflows/{id}/preview")["footing"]["baseCommit"] == head
    tutti.git("merge", "--squash", head)
    tutti.git("commit", "--quiet", "--message", "Take it")
    assert result()[2]
    assert tutti.get(f"workflows/{id}/preview")["footing"]["baseCommit"] == tutti.git(
        "rev-parse", "HEAD"
    )


def test_a_result_branch_that_the_user_has_checked_out_is_left_alone(tutti):
    execution = written(tutti, task("a"))
    before = execution.until(
        lambda found: [wait["on"] for wait in found["waitingFor"]] == ["user"]
    )["execution"]
    tutti.git("switch", "--quiet", before["resultBranch"])
    tutti.ok("POST", f"issues/{execution.id}/tasks/a/accept")
    after = execution.until(lambda found: found["execution"]["branchNote"])["execution"]
    assert (tutti.git("rev-parse", "HEAD"), tutti.git("status", "--porcelain")) == (
        before["baseCommit"],
        "",
    )
    assert after["headCommit"] in tutti.git("for-each-ref", "refs/tutti/*/head")

    tutti.git("switch", "--quiet", "trunk")
    tutti.ok("POST", "/v1/recover")
    until(lambda: "a.txt" in execution.files())


def test_a_folder_that_is_no_repository_is_worked_on_in_place_and_checked_at_the_end(tutti):
    shutil.rmtree(tutti.repo / ".git")
    (tutti.repo / ".tutti.yaml").write_text("checks: [test -f b.txt]")
    alone = 'mkdir "$SCRIPT/busy" && sleep 0.3 && touch $TUTTI_TASK_ID.txt && rmdir "$SCRIPT/busy"'
    done = tutti.run(task("a", alone), task("b", alone)).reaches("completed")
    assert [each["status"] for each in done["tasks"]] == ["completed"] * 2
    assert (done["execution"]["resultBranch"], verdicts(done["execution"]["headChecks"])) == (
        None,
        [("pass", None)],
    )
    assert {each.name for each in tutti.repo.iterdir()} == {
        ".tutti.yaml",
        "README.md",
        "a.txt",
        "b.txt",
    }


def test_a_workspace_may_be_a_subfolder_of_a_linked_worktree(tutti):
    tutti.commit({"my app/keep.txt": "", "my app/.tutti.yaml": "checks: [test -f a.txt]"})
    tutti.git("worktree", "add", "--quiet", "-b", "side", str(linked := tutti.folder / "linked é"))
    tutti.workspace_id = tutti.ok("POST", "/v1/workspaces", {"path": str(linked / "my app")})[
        "workspace"
    ]["id"]
    execution = written(tutti, task("a", autoAccept=True))
    assert verdicts(execution.reaches("completed")["execution"]["headChecks"]) == [("pass", None)]
    until(lambda: "my app/a.txt" in execution.files())


def test_a_solo_task_that_is_rebased_on_the_users_branch_shows_only_its_own_work(tutti):
    tutti.commit({".tutti.yaml": "checks: [sh check.sh]", "check.sh": "true"})
    solo = driver.submit(tutti, f"echo mine > mine; {driver.report()}")
    solo.until(review_state="ready_for_review")
    tutti.commit({"theirs": "x", "check.sh": "true # changed by the user"})

    solo.say(f"git -c user.name=A -c user.email=a@example.invalid rebase trunk; {driver.report()}")

    done = solo.until(review_state="ready_for_review", turn_count=2)
    diff = tutti.get(f"{driver.TASKS}/{solo.id}/diff")
    assert [each["path"] for each in diff["diffstat"]["files"]] == ["mine"]
    assert done["verified_checks"][0]["notes"] == []
    assert tutti.git("rev-parse", f"{done['branch']}^") == tutti.git("rev-parse", "trunk")


@pytest.mark.parametrize(
    ("ref", "branch"), [("release", "release"), ("origin/far", "far"), ("release^0", "trunk")]
)
def test_work_is_meant_for_the_branch_that_was_named_as_its_base(stopped, ref, branch):
    stopped.git("branch", "release")
    stopped.git("update-ref", "refs/remotes/origin/far", "HEAD")
    stopped.commit({"later": "x"})

    footing = Survey(stopped.repo, BaseChoice(ref=ref)).preview()

    assert (footing.base_branch, footing.base_commit) == (
        branch,
        stopped.git("rev-parse", "release"),
    )
