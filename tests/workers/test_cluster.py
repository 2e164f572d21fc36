"""Starting a cluster is dear, so these stories share one, and leave it as they found it."""

import hashlib
import json
import ssl
import sys
from contextlib import closing
from pathlib import Path

import pytest
import trustme
import yaml

from tests.harness import task, wait_for_file
from tests.landing.driver import Result
from tests.operating import environment, written_issue
from tests.solo.driver import TASKS, report, submit
from tests.waiting import until
from tests.workers.cluster import Cluster, Worker, behind_tls
from tutti.config.settings import Temporal
from tutti.workers.connecting import connect

PROJECT = {
    "setup": ["sh -c 'echo $MACHINE > built'"],
    "checks": ["sh -c 'echo checked on $MACHINE; test -s built && test ! -e .env'"],
    "copy": [".env"],
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster") / "t", checkInSeconds=2) as cluster:
        tutti = cluster.tutti
        tutti.commit({".tutti.yaml": yaml.safe_dump(PROJECT), ".gitignore": "built\n*.env\n"})
        (tutti.repo / ".env").write_text("the daemon's secret")
        cluster.alpha = Worker(cluster, "alpha", "--slots", "1").start()
        options = ("--slots", "1", "--label", "gpu")
        cluster.beta = Worker(cluster, "beta", *options, agents=("one", "rare")).start()
        tutti.start()
        yield cluster


@pytest.fixture
def cluster(shared):
    for worker in (shared.alpha, shared.beta):
        (worker if worker.process.poll() is None else worker.start()).until_ready()
    yield shared
    print(log := shared.tutti.state.log.read_text())
    print(shared.alpha.output.read_text(), shared.beta.output.read_text())
    assert "Internal error" not in log


def test_a_workers_jobs_are_confined(cluster):
    tutti, worker = cluster.tutti, cluster.alpha
    tries = f"! cat {worker.state}/config.yaml && ! touch {worker.own}/clones/x && ! touch ~/x"

    work = submit(tutti, f"{tries} && touch held && {report()}", worker="alpha")

    assert work.until(state="open")["outcome"] == "done"
    assert work.post("close").status == 200
    work.until(state="closed")


def test_a_diamond_plan_runs_across_both_workers_and_ends_in_one_checked_branch(cluster):
    tutti = cluster.tutti

    def meet(me, other):
        return f'touch "$SCRIPT/{me}"; {wait_for_file(other)}; echo $MACHINE > {me}.txt'

    execution = tutti.run(
        task("top"),
        task("left", meet("left", "right"), after=["top"]),
        task("right", meet("right", "left"), after=["top"]),
        task("bottom", "cat top.txt left.txt right.txt > bottom.txt", after=["left", "right"]),
    )
    checks = execution.reaches("completed")["execution"]["headChecks"]

    assert sorted(execution.files()["bottom.txt"].split()) == ["alpha", "beta", "top"]
    turns = [each for each in tutti.turns() if each["task"]]
    assert {each["agent"] for each in turns} == {"alpha", "beta"}
    assert sorted(each["task"] for each in turns) == ["bottom", "left", "right", "top"]
    assert [each["status"] for each in checks] == ["pass"]
    outputs = [each.read_text() for each in tutti.state.jobs.glob("command-*/artifacts/output.log")]
    assert set(filter(None, outputs)) == {"checked on alpha\n", "checked on beta\n"}
    assert not list(tutti.state.worktrees.glob("*"))
    assert cluster.refs_on_remote() == ["refs/heads/trunk"]

    for worker in (cluster.alpha, cluster.beta):
        until(lambda own=worker.own: not [*own.glob("worktrees/*"), *own.glob("jobs/*")])


def test_a_worker_keeps_between_runs_and_names_what_its_agent_left_ignored(cluster):
    tutti = cluster.tutti
    install = 'case $PWD in */check) echo $MACHINE >> "$SCRIPT/installs";; esac; touch built'
    settings = {
        "setup": [{"command": "sh", "args": ["-c", install], "inputs": ["README.md"]}],
        "keep": ["built"],
        "checks": ["sh -c 'test ! -e c.txt || test -e c.env'"],
    }
    (tutti.repo / ".tutti.yaml").write_text(yaml.safe_dump(settings))
    rare = {"agentTargetId": "rare", "autoAccept": True, "permissionModeId": ""}
    tasks = (
        task("a", **rare),
        task("b", after="a", **rare),
        task("c", "touch c.txt c.env", "b", **rare),
    )
    issue = written_issue(tutti, *tasks)
    tutti.git("checkout", ".tutti.yaml")
    issue.until(lambda found: any(wait["on"] == "user" for wait in found["waitingFor"]))

    (check,) = issue.runs()["c"]["verification"]["checks"]
    assert (check["status"], check["onBase"], check["ignoredFiles"]) == ("fail", "pass", ["c.env"])
    # For the first task, then from nothing for the second run and for the base.
    assert (tutti.script / "installs").read_text().split() == ["beta"] * 3
    issue.post("archive", {"requestId": "1", "reason": "Done"})
    issue.reaches("archived")
    worker, _, folder = issue.runs()["c"]["ignoredWork"]["folder"].partition(":")
    assert worker == "beta"
    until(Path(folder, "c.env").exists)
    until(lambda: not list(cluster.beta.own.glob("worktrees/*")))


def test_a_solo_task_outlives_each_kill_and_takes_a_follow_up_and_a_close(cluster):
    tutti, beta = cluster.tutti, cluster.beta
    script = f"echo $MACHINE >> work.txt; {wait_for_file('killed')}; {report()}; seq 400000"
    solo = submit(
        tutti, script, agent="rare", label="gpu", environment=environment(MACHINE="the user's")
    )
    session = solo.get()["session_id"]
    until(lambda: tutti.turns(session=session))

    tutti.kill()
    tutti.start()
    beta.kill()
    assert "beta is unreachable" in until(lambda: solo.get()["waiting"])
    until(lambda: cluster.listed()["beta"]["state"] == "unreachable")
    assert solo.get()["state"] == "active"

    def shown_as_waiting():
        records = tutti.get("/v1/evidence/records?liveOnly=true")["records"]
        (record,) = [each for each in records if each["ref"]["id"] == solo.id]
        return record["status"] == "waiting" and "unreachable" in record["verdict"]["reason"]

    # A last check-in that Temporal still held makes the worker look ready for a while.
    until(shown_as_waiting)
    beta.start().until_ready()
    cluster.temporal.kill()
    tutti.write("killed")
    cluster.temporal.start()

    done = solo.until(review_state="ready_for_review")
    assert done["worktree"].startswith(f"beta:{beta.own}/")
    assert [each["status"] for each in done["verified_checks"]] == ["pass"]
    assert (solo.file("work.txt"), len(tutti.turns(session=session))) == ("beta", 1)
    # What the agent printed is more than Temporal takes in one payload.
    artifacts = [each["artifact"] for each in tutti.messages(session) if each["artifact"]]
    assert max(each["size"] for each in artifacts) > 2 * 1024**2
    for each in artifacts:
        data = (tutti.state.jobs / each["jobId"] / "artifacts" / each["name"]).read_bytes()
        assert hashlib.sha256(data).hexdigest() == each["sha256"]

    # A question is answered, and a cancel arrives, as they do on the daemon's machine.
    solo.post("say", request_id="ask", message="ask May I?")
    (item,) = until(lambda: [i for i in tutti.get("/v1/inbox")["items"] if i["question"]])
    tutti.write("reminded", f'touch "$SCRIPT/at-work"; {wait_for_file("never")}')
    answered = tutti.cli("inbox", "answer", item["question"]["questionId"], "allow")
    assert answered.returncode == 0, answered.stderr
    until((tutti.script / "at-work").exists)
    solo.post("cancel")
    solo.until(state="open", outcome="cancelled")
    assert solo.file("permission") == "allowed"

    # A sync is repaired where the conversation is, and the task's worktree then catches up.
    tutti.commit({"work.txt": "theirs\n"})
    tutti.write("repair", "echo both > work.txt")
    Result(tutti, solo.id).do("sync")
    solo.say(f"cp work.txt seen.txt; {report()}")
    solo.until(state="open", outcome="done")
    assert solo.file("seen.txt") == "both"
    assert {each["agent"] for each in tutti.turns(session=session)} == {"beta"}

    beta.process.terminate()
    assert beta.process.wait() == 0
    assert solo.post("close").body["review_state"] == "close_pending"
    beta.start()
    solo.until(state="closed")
    assert not list(beta.own.glob(f"worktrees/{solo.id[:8]}*"))
    assert cluster.refs_on_remote() == ["refs/heads/trunk"]


def test_a_silent_worker_is_given_up_in_time_and_its_late_result_is_only_kept(cluster):
    tutti, alpha = cluster.tutti, cluster.alpha
    solo = submit(tutti, f"echo late > late.txt; {wait_for_file('never')}", worker="alpha")
    until(lambda: list(alpha.own.glob("worktrees/*/task/late.txt")))
    queued = submit(tutti, "true", worker="alpha")
    queued.until(waiting="It waits for a free slot on alpha.")
    queued.post("cancel")
    queued.until(state="open", outcome="cancelled")

    alpha.kill()
    cluster.configure(checkInSeconds=2, lostAfterSeconds=2)
    assert cluster.listed()["alpha"]["busySlots"] == 1
    lost = solo.until(state="lost")
    cluster.configure(checkInSeconds=2)
    (turn,) = tutti.idle(lost["session_id"])
    assert (turn["outcome"], cluster.listed()["alpha"]["busySlots"]) == ("interrupted", 0)

    alpha.start()
    ref = f"refs/tutti/{solo.id}/late/task"
    assert ref in lost["note"]
    until(lambda: not list(alpha.own.glob(f"worktrees/{solo.id[:8]}*")))
    assert tutti.git("show", f"{ref}:late.txt") == "late"
    assert (solo.get(), tutti.git("branch", "--list", lost["branch"])) == (lost, "")
    assert len(tutti.turns(session=lost["session_id"])) == 1


def test_another_version_is_refused_before_any_job_and_other_lacks_are_named(cluster):
    tutti = cluster.tutti
    older = "import tutti.workers.protocol as p; p.VERSION -= 1; import tutti.cli as c; c.main()"
    old = Worker(cluster, "old", command=[sys.executable, "-P", "-c", older]).start()
    assert old.process.wait() == 2
    assert "Upgrade Tutti on worker old" in old.output.read_text()

    def refused(**fields):
        body = {"workspace_id": tutti.workspace_id, "request_id": "1", "prompt": "Hello"}
        reply = tutti.http("POST", TASKS, body | {"agent": "one"} | fields)
        return reply.refusal[1], reply.message

    assert refused(worker="old")[0] == "PROTOCOL_MISMATCH"
    assert not list(old.own.glob("jobs/*"))
    assert "No worker has the label 'tpu'" in refused(label="tpu")[1]
    assert "'rare' is not installed on alpha" in refused(worker="alpha", agent="rare")[1]

    listed = tutti.cli("worker", "list").stdout
    assert all(words in listed for words in ("alpha", "one, rare", "gpu", "0/1", "refused"))
    findings = json.loads(tutti.cli("doctor", "--json").stdout)["findings"]
    (problem,) = [each for each in findings if each["status"] == "problem"]
    assert "PROTOCOL_MISMATCH" in problem["detail"]
    assert tutti.cli("worker", "forget", "old").returncode == 0
    assert list(cluster.listed()) == ["alpha", "beta"]


def test_a_commit_other_than_the_reported_one_is_not_used(cluster):
    hook = cluster.remote / "hooks/post-receive"
    hook.write_text(
        '#!/bin/sh\nread _ _ ref\ncase $ref in *-out) git update-ref "$ref" trunk; esac\n'
    )
    hook.chmod(0o755)
    solo = submit(cluster.tutti, f"echo work > swapped.txt; {report()}")
    failed = solo.until(state="open", outcome="failed")
    hook.unlink()
    assert ("Neither was used" in failed["error"], failed["head_oid"]) == (True, None)

    solo.post("close")
    solo.until(state="closed")
    assert solo.file("swapped.txt") == "work"


def test_temporal_is_reached_over_mutual_tls(cluster, tmp_path):
    authority, files = trustme.CA(), {"ca_file": tmp_path / "ca", "cert_file": tmp_path / "cert"}
    authority.cert_pem.write_to_path(files["ca_file"])
    authority.issue_cert("client").private_key_and_cert_chain_pem.write_to_path(files["cert_file"])
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=files["ca_file"])
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])
    authority.issue_cert("temporal.test").configure_cert(context)

    def trouble(address, **paths):
        names = {key: str(path) for key, path in paths.items()}
        settings = Temporal(address=address, server_name="temporal.test", **names)
        with closing(connect(settings)) as line:
            return line.trouble()

    with behind_tls(cluster.temporal.port, context) as address:
        # Temporal may still be starting, and a line waits only seconds for it.
        until(lambda: trouble(address, **files, key_file=files["cert_file"]) == "")
        assert "cannot be used" in trouble(address, ca_file=files["ca_file"])


def test_no_secret_comes_back_from_a_worker(cluster):
    tutti, typed = cluster.tutti, "typed-on-the-daemon"
    submit(tutti, report(), worker="beta").until(outcome="done")
    (clone,) = cluster.beta.own.glob("clones/*")
    (clone / "own.env").write_text("API_KEY=in-its-own-clone")
    (clone / ".worktreeinclude").write_text("own.env")
    said = f"$DB_PASS $(cut -d= -f2 own.env) {typed}"
    result = f'''"{{\\"outcome\\": \\"done\\", \\"summary\\": \\"{said}\\"}}"'''
    script = f'echo {said} | tee "$SCRIPT/heard"; tutti report --result-json {result}'
    solo = submit(tutti, script, worker="beta", environment=environment(API_KEY=typed))

    assert solo.until(outcome="done")["summary"] == "[redacted] [redacted] [redacted]"
    assert (tutti.script / "heard").read_text() == f"only-on-beta in-its-own-clone {typed}\n"
    stored = [*tutti.state.root.glob("tutti.db*"), *tutti.state.jobs.glob("*/journal.jsonl")]
    for secret in ("only-on-beta", "in-its-own-clone", typed):
        assert not [path for path in stored if secret.encode() in path.read_bytes()]
