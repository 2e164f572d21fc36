"""`land`, `sync` and `check`, with real Git and jobs."""

import subprocess
from pathlib import Path

from tests.harness import plan, task, wait_for_file
from tests.landing.driver import CALLS_RESOLVE, Result, finished, needs, problems
from tests.operating import data, refused, said, shell_steps, written_issue
from tests.solo.driver import Task, report
from tests.waiting import until


def project(tutti, check=CALLS_RESOLVE):
    tutti.commit({".tutti.yaml": shell_steps(checks=check), "names": "old\n", "text": "one\n"})


def tip(tutti, branch="trunk"):
    return tutti.git("rev-parse", branch)


def test_a_merge_that_is_red_or_conflicts_moves_nothing_until_sync_has_mended_it(tutti):
    project(tutti)
    caller, writer = finished(tutti, "echo old > calls"), finished(tutti, "echo mine > text")
    id = caller.id[:8]
    card = said(tutti, "task", "result", id)
    assert (f"tutti land {id}" in card, "git merge" in card) == (True, False)
    tutti.commit({"names": "new\n", "text": "theirs\n"})
    before = tip(tutti)

    refusal = tutti.cli("land", id)
    assert (refusal.returncode, tip(tutti)) == (1, before)
    assert "old is not defined" in refusal.stdout
    assert f"Run `tutti sync {id}`" in refusal.stderr
    (need,) = needs(tutti)
    assert f"`tutti land {id}` failed. Nothing was landed" in need["text"]
    tutti.ok("POST", "/v1/actions", need["actions"][1] | {"shownWith": need["subject"]})
    assert needs(tutti) == []
    assert "did not pass" in caller.do("sync", "failed")  # by default the agent changes nothing
    assert [f"`tutti sync {id}` failed" in each["text"] for each in needs(tutti)] == [True]
    tutti.write("repair", "echo new > calls")
    assert "has all of trunk, and passes" in said(tutti, "sync", id)
    assert needs(tutti) == []
    assert {each["session"] for each in tutti.turns(repair=True)} == {tutti.turns()[0]["session"]}
    changes = said(tutti, "result", id, "--diff")
    assert ("+new" in changes, "theirs" in changes) == (True, False)
    landed = said(tutti, "land", id)
    assert ("Landed on trunk" in landed, "cached" in landed) == (True, False)
    assert (tutti.repo / "calls").read_text() == "new\n"
    assert tutti.git("rev-parse", "trunk^") == before
    assert "Did it." in tutti.git("log", "-1", "--format=%b")
    assert (tutti.git("status", "--porcelain"), caller.get()["merged"]) == ("", True)
    assert caller.do("land") == "trunk already has this work."

    assert "would conflict in text" in said(tutti, "task", "status", writer.id)
    before, own = tip(tutti), tip(tutti, writer.branch)
    assert "conflicts with trunk in text" in writer.do("land", "failed")
    tutti.write("repair", "echo more >> text")
    assert "was not resolved" in writer.do("sync", "failed")
    assert (tip(tutti), tip(tutti, writer.branch)) == (before, own)
    tutti.write("repair", "echo both > text")
    writer.do("sync")
    writer.do("land", squash=True)
    assert tutti.git("rev-parse", "trunk^@") == before
    assert (tutti.repo / "text").read_text() == "both\n"
    tutti.commit({"text": "later\n"})
    assert writer.get()["merged"]

    tutti.git("branch", "-D", writer.branch)
    assert "--reopen" in refused(tutti, "task", "say", writer.id, "--message", "x", code=1)
    more = f"$ echo again >> text\n{report()}"
    said(tutti, "task", "say", writer.id, "--reopen", "--message", more, "--wait")
    Task(tutti, writer.id).until(state="closed")
    assert tutti.turns()[-1]["session"] == tutti.turns()[1]["session"]
    writer.do("land")
    assert (tutti.repo / "text").read_text() == "later\nagain\n"
    assert (problems(tutti), list(tutti.state.worktrees.iterdir())) == ([], [])


def test_what_the_target_has_dropped_or_squashed_does_not_come_back(tutti):
    project(tutti, "test ! -e bad || exit 127")
    tutti.commit({"private": "", "text": "two\n"})
    dropped = tip(tutti)
    plain = finished(tutti, "touch p q \"$(printf 'odd\\033[2J\\nname')\"")
    clashing = finished(tutti, "echo mine > text")
    weakening = finished(
        tutti, "touch bad; echo 'checks: [\"true\"]' > .tutti.yaml", close_policy="never"
    )
    tutti.git("rm", "--quiet", "private")
    (tutti.repo / "text").write_text("amended\n")
    tutti.git("commit", "--quiet", "--all", "--amend", "--message", "Amended")

    def trunk_has(name):
        return (tutti.repo / name).exists()

    assert (plain.get()["conflictPaths"], clashing.get()["conflictPaths"]) == ([], ["text"])
    plain.do("land")
    assert (trunk_has("q"), trunk_has("private"), plain.get()["merged"]) == (True, False, True)
    assert " odd[2J name | " in tutti.git("log", "-1", "--format=%b")
    tutti.write("repair", "echo both > text")
    clashing.do("sync")
    clashing.do("land")
    assert ((tutti.repo / "text").read_text(), trunk_has("private")) == ("both\n", False)
    assert dropped not in tutti.git("rev-list", "trunk")

    assert "trunk already has this work" in said(tutti, "result", clashing.id)
    tutti.git("revert", "--no-edit", "trunk")
    shown = said(tutti, "result", clashing.id)
    assert ("has undone it since" in shown, "already has" in shown) == (True, False)
    assert "has undone it since" in clashing.do("land", "failed")

    def remove(result, name):
        tutti.git("switch", "--quiet", result.branch)
        tutti.git("rm", "--quiet", name)
        tutti.git("commit", "--quiet", "--message", "Do without it")
        tutti.git("switch", "--quiet", "trunk")

    remove(plain, "q")
    assert not plain.get()["merged"]
    plain.do("land")
    assert (trunk_has("p"), trunk_has("q"), plain.get()["merged"]) == (True, False, True)

    later = finished(tutti, "touch s t")
    later.do("land", squash=True)
    remove(later, "t")
    Task(tutti, later.id).say(f"touch u\n{report()}", reopen=True)
    Task(tutti, later.id).until(state="closed", turn_count=2)
    later.do("land")
    assert [trunk_has(name) for name in "stu"] == [True, False, True]

    tutti.git("branch", "apart", tutti.git("commit-tree", "-m", "Apart", "trunk^{tree}"))
    before = tip(tutti, weakening.branch)
    for verb in ("sync", "land"):
        assert "apart shares no history" in weakening.do(verb, "failed", onto="apart")
    assert tip(tutti, weakening.branch) == before

    # To look at a result is not to take its settings.
    tutti.git("switch", "--quiet", "--detach", weakening.branch)
    assert "does not pass “checks”. Mend that" in weakening.do("land", "failed")
    assert problems(tutti) == []


def test_landings_queue_and_start_again_if_the_target_moves(tutti):
    hold = (
        f'echo $(ls) >> "$SCRIPT/checked"; test ! -e "$SCRIPT/hold" || {{ {wait_for_file("go")}; }}'
    )
    project(tutti, hold)
    first, second = finished(tutti, "touch a"), finished(tutti, "touch b", close_policy="never")
    checked = (tutti.script / "checked").read_text
    tutti.write("hold")
    tutti.commit({"c": ""})
    numbers = [first.begin("land"), second.begin("land")]
    until(lambda: "a c" in checked())
    assert first.begin("land") == numbers[0]
    assert first.post("sync").refusal == (409, "result_busy")
    say = Task(tutti, second.id).post("say", request_id="1", message="more")
    assert say.refusal == (409, "result_busy")
    tutti.commit({"d": ""})
    (tutti.repo / "text").write_text("uncommitted")
    tutti.write("go")

    assert [each.ended(n)["outcome"] for each, n in zip((first, second), numbers, strict=True)] == [
        "done"
    ] * 2
    seen = [
        line.removeprefix("README.md ").partition(" names")[0] for line in checked().splitlines()
    ]
    assert seen[2:] == ["a c", "a c d", "a b c d"]
    assert tutti.git("status", "--porcelain") == "M text"
    Task(tutti, second.id).until(state="closed")

    third, before = finished(tutti, "echo agent > text; touch e"), tip(tutti)
    assert "overlap with this work: text" in third.do("land", "failed")
    assert (tip(tutti), (tutti.repo / "text").read_text()) == (before, "uncommitted")
    tutti.git("checkout", "text")
    (tutti.repo / ".git/info/exclude").write_text("e\n")
    (tutti.repo / "e").write_text("ignored, and precious")
    third.do("land", "failed")
    assert (tip(tutti), (tutti.repo / "e").read_text()) == (before, "ignored, and precious")

    tutti.git("branch", "release")
    tutti.commit({"f": ""})
    tutti.git("branch", "other")
    third.do("land", onto="release")
    assert tutti.git("show", "release:text") == "agent"
    (tutti.script / "go").unlink()
    number = third.begin("land", onto="other")
    until(lambda: "e f" in checked())
    said(tutti, "result", third.id, "--cancel")
    assert (third.ended(number)["outcome"], tip(tutti, "other")) == ("canceled", tip(tutti))
    assert problems(tutti) == []


def test_what_lands_is_the_users_signed_and_only_they_let_a_red_check_pass(tutti):
    project(tutti, "test ! -e broken")
    execution = written_issue(tutti, task("a", autoAccept=True), task("b", autoAccept=True))
    execution.reaches("completed")
    result, key = Result(tutti, execution.id[:8]), tutti.folder / "key"
    tutti.commit({"broken": ""})
    before = tip(tutti)
    _, token = tutti.held_turn(mode=None)
    for verb in ("land", "publish", "sync", "check", "fix", "takeover", "cancel"):
        assert result.post(verb, token=token).status == 403
    assert "tutti task list" in refused(tutti, "land", "nothing", code=1)
    assert "no branch gone" in refused(tutti, "land", result.id, "--onto", "gone")
    assert "no branch trunk~1" in result.post("land", onto="trunk~1").message
    assert "has: 'checks'" in result.post("land", allowFailing=["tests"]).message
    assert result.post("fix").refusal == (400, "no_draft")
    assert "Nor does trunk itself. Mend that" in result.do("land", "failed")
    assert "To join this task with the work" in tutti.git("log", "--merges", result.branch)
    said(tutti, "result", result.id, "--cancel")
    assert needs(tutti) == []

    identity = {"user.name": "Ada", "user.email": "ada@example.invalid", "gpg.format": "ssh"}
    for name, value in (identity | {"commit.gpgSign": "true", "user.signingKey": key}).items():
        tutti.git("config", name, value)
    assert "could not sign" in result.do("land", "failed", allowFailing=["checks"])
    assert tip(tutti) == before
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    assert "with “checks” red" in said(tutti, "land", result.id, "--allow-failing", "checks")
    commits = tutti.git("rev-list", f"{before}..trunk").split()
    assert len(commits) == 4
    for commit in commits:
        text = tutti.git("cat-file", "commit", commit)
        assert ("\ngpgsig " in text, text.count(" Ada <ada@example.invalid> ")) == (True, 2)
    assert "Tutti-Allow-Failing: checks" in tutti.git("log", "-1", "--format=%b")
    assert data(tutti, "result", result.id)["landing"]["allowedNames"] == ["checks"]
    assert result.get()["merged"]

    # An Issue that is red at its end waits for a decision, and landing it is one.
    held = written_issue(tutti, task("c"))
    held.until(lambda found: [wait["on"] for wait in found["waitingFor"]] == ["user"])
    assert Result(tutti, held.id).post("land").refusal == (409, "result_busy")
    tutti.ok("POST", f"issues/{held.id}/tasks/c/accept")
    Result(tutti, held.id).until(lambda found: "land" in found["offers"])
    Result(tutti, held.id).do("land", allowFailing=["checks"])
    held.until(lambda found: found["execution"]["status"] in ("archived", "completed"))

    tutti.git("branch", "-D", branch := result.branch)
    assert f"`git branch {branch} " in result.post("check").message


def test_the_users_edits_and_commits_are_shown_unchecked_and_taken_along(tutti):
    run = "run: sh -c 'cat calls; echo port $PORT $TUTTI_PORT'\n"
    tutti.commit({".tutti.yaml": shell_steps(checks=CALLS_RESOLVE) + run, "names": "old\n"})
    result = finished(tutti, "echo old > calls", close_policy="never")
    task, id = Task(tutti, result.id), result.id[:8]
    worktree = Path(task.get()["worktree"])
    assert id in said(tutti, "task", "list", cwd=worktree)
    assert f"#/tasks/{result.id}" in said(tutti, "open", id, "--no-browser")

    mine = result.commit({"mine": "1"})
    assert f"now at {mine[:12]}, which is unchecked" in said(tutti, "attach", id)
    (worktree / "calls-more").write_text("missing\n")
    assert "did not pass" in result.do("check", "failed")
    (worktree / "calls-more").write_text("old\n")
    result.do("check")
    found = result.get()
    assert (found["unchecked"], found["verdict"]["commit"]) == (False, tip(tutti, result.branch))
    assert (task.file("mine"), task.file("calls-more")) == ("1", "old")

    result.commit({"mine": "2"})
    task.say(f"cp mine seen\n{report()}")
    task.until(state="open", turn_count=2)
    assert (task.file("seen"), task.get()["note"]) == ("2", "")
    tried = tutti.cli("try", id, "--run")
    port = tried.stderr.partition("Its port is ")[2].partition(":")[0]
    assert f"old\nport {int(port)} {port}\n" in tried.stderr
    assert (Path(tried.stdout.strip()) / "seen").exists()
    assert "knows no terminal program" in result.post("takeover").message


def test_a_follow_up_plan_sees_the_result_until_the_user_has_taken_it(tutti):
    first = tutti.run(task("a"))
    first.reaches("completed")
    result = Result(tutti, first.id)
    mine = result.commit({"mine": "1"})

    def follow_up(id):
        tutti.idle(first.source)
        tutti.write(f"{id}.md", plan(task(id)))
        propose = f'tutti plan propose --request-id {id} --file "$SCRIPT/{id}.md"'
        tutti.send(first.source, f"$ {propose}")
        tutti.idle(first.source)
        context = tutti.turns(session=first.source)[-1]["context"]
        workflows = tutti.get(f"workflows?sourceSessionId={first.source}")["workflows"]
        execution = tutti.accept(max(workflows, key=lambda w: w["workflow"]["createdAtUnixMs"]))
        return context, execution, execution.reaches("completed")["execution"]

    context, second, ended = follow_up("b")
    tutti.send(first.source, "hello")
    tutti.idle(first.source)
    view = tutti.turns(session=first.source)[-1]["context"].partition("checked out:")[2].split()[0]
    tutti.send(first.source, f"$ cat {view}/b.txt")
    assert "b\n" in [turn["summary"] for turn in tutti.idle(first.source)]
    assert (mine in context, "starts from the last commit" in context) == (True, False)
    assert ended["resultBranch"] == result.branch
    assert {"a.txt", "mine", "b.txt"} < second.files().keys()
    assert Result(tutti, second.id).get()["resultId"] == result.get()["resultId"]

    tutti.git("merge", "--squash", result.branch)
    tutti.git("commit", "--quiet", "--message", "Squashed")
    tutti.commit({"a.txt": "changed since\n"})
    context, third, ended = follow_up("c")
    assert "starts from the last commit" in context
    assert (ended["baseCommit"], third.files()["a.txt"]) == (tip(tutti), "changed since")
    assert ended["resultBranch"] != result.branch
