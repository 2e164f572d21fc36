"""`tutti autopilot`, as a user types it, and autopilot's part in the upkeep commands."""

import json
import shlex
import signal
import subprocess

import pexpect

from tests.autopilot.pilot import ROOT, Pilot, shell, steps, use_scripted_agents
from tests.forges.fake import OUTSIDER
from tests.forges.fake_gitlab import FakeGitLab
from tests.harness import CLI, wait_for_file
from tests.operating import fake_desktop, said
from tests.reliability.aftermath import job_processes
from tests.waiting import until


def test_a_user_runs_it_in_their_checkout_until_ctrl_c(stopped, forge):
    tutti, pilot = stopped, Pilot(stopped, forge)
    use_scripted_agents(tutti, notifications={"desktop": True})
    shown_on_desktop = fake_desktop(tutti)
    token = {forge.token_env: tutti.env.pop(forge.token_env)}
    tutti.start()
    assert "tutti autopilot init" in tutti.cli("autopilot", "run").stderr
    assert str(tutti.state.autopilot) in said(tutti, "autopilot", "init")

    pilot.configure(workspace="checkout", validation=[shell("test ! -e bad")])
    without_token = tutti.cli("autopilot", "run", "--detach")
    assert (without_token.returncode, forge.token_env in without_token.stdout) == (1, True)
    assert "try the forge of project widgets again" in said(tutti, "recover", "--dry-run")

    (tutti.repo / "notes.txt").write_text("mine")
    first = forge.add_ticket(
        "\x1b[2J[red]First[/red]", "implement: touch bad\nrepair: mv bad 1.txt"
    )
    second = forge.add_ticket("Second", "implement: touch half; sleep 3000", author=OUTSIDER)
    output = tutti.folder / "output"
    with output.open("w") as file:
        following = subprocess.Popen([*CLI, "autopilot", "run"], env=tutti.env | token, stdout=file)
    until(lambda: "tutti autopilot resume widgets" in output.read_text())
    assert "notes.txt" in pilot.ends(first, "blocked")["reason"]
    for words in ("resume", "widgets"), ("retry", "1"):
        assert "uncommitted files" in tutti.cli("autopilot", *words).stderr
    (tutti.repo / "notes.txt").rename(tutti.folder / "notes.txt")
    assert "Attempt 2 at #1" in said(tutti, "autopilot", "retry", "1")

    done = pilot.ends(first, "completed")
    assert steps(done)[1:6] == ["prepare", "validate-base", "implement", "validate", "repair"]
    assert tutti.git("status", "--porcelain", "--branch") == "## agent/1-2"
    assert forge.token not in json.dumps(pilot.turns(first))
    inspected = json.loads(said(tutti, "autopilot", "inspect", done["id"][:8]))
    assert (inspected.pop("progress")["label"], inspected) == ("Completed", done)
    inspect = shlex.join([*CLI, "autopilot", "inspect", "1"])
    shown = pexpect.run(inspect, timeout=120, env=tutti.env | {"TERM": "dumb"}, encoding="utf-8")
    shown += said(tutti, "autopilot", "status")
    assert all(each in shown for each in ("[red]First", "passes on the base", "Name it better."))
    assert "\x1b" not in shown
    session = done["invocations"][1]["id"]
    assert "mv bad" in said(tutti, "autopilot", "logs", "1", "--invocation", session[:8])
    until(lambda: done["request"]["url"] in shown_on_desktop())
    assert "Retry it, or" not in shown_on_desktop()

    assert "touch half" in said(tutti, "autopilot", "approve", "widgets#2")
    until((tutti.repo / "half").exists)
    assert "widgets: watching, 1 running" in said(tutti, "status")
    assert "Attempts" in said(tutti, "doctor")
    said(tutti, "backup", backup := tutti.folder / "backup.zip")
    queued = pilot.take()
    following.send_signal(signal.SIGINT)
    assert following.wait() == 130
    until(lambda: not job_processes(tutti))
    assert [pilot.attempt(each)["status"] for each in (second, queued)] == ["canceled", "queued"]
    assert (pilot.project()["status"], (tutti.repo / "half").exists()) == ("stopped", True)
    assert all(each in output.read_text() for each in ("the change: fail", done["request"]["url"]))

    # The restored copy starts nothing, since the original may have gone on.
    tutti.kill()
    tutti.state.root.rename(tutti.folder / "old-state")
    assert "Stopped autopilot projects: widgets" in said(tutti, "restore", backup)
    assert tutti.state.autopilot.exists()
    tutti.start()
    assert "may have gone further" in pilot.ends(second, "blocked")["reason"]
    assert (pilot.project()["status"], len(pilot.turns(second))) == ("stopped", 1)
    said(tutti, "doctor")


def test_projects_go_on_across_restarts_and_one_in_trouble_holds_up_no_other(pilot, tmp_path):
    tutti, troubled = pilot.tutti, []
    with FakeGitLab(tmp_path / "slow") as slow:
        for id in "ab":
            tutti.git("clone", "--quiet", "--origin", "other", ".", tmp_path / id)
            troubled.append(Pilot(tutti, slow, id, tmp_path / id))
        slow.fail(None, lambda: until((tutti.script / "go").exists, 200), times=4)
        for each in troubled:
            each.run()
        pilot.configure(pollIntervalMs=200)
        said(tutti, "autopilot", "run", "--detach")
        tutti.kill()
        tutti.start()
        ticket = pilot.forge.add_ticket("One", f"implement: {wait_for_file('never')}")
        pilot.reaches(ticket, "implement")
        assert [each.project()["polledAtUnixMs"] for each in troubled] == [None, None]
        tutti.write("go")

    listed = said(tutti, "autopilot", "--config", troubled[0].config, "status", "--json")
    assert [each["id"] for each in json.loads(listed)["projects"]] == ["a"]
    said(tutti, "down", "--cancel")
    assert not job_processes(tutti)
    tutti.start()
    assert pilot.ends(ticket, "canceled")["reason"] == "Autopilot was stopped."


def test_what_cannot_work_is_refused_and_a_renamed_project_keeps_its_queue(pilot):
    (pilot.tutti.repo / "inner").mkdir()
    pilot.config.with_name("bad.py").write_text("import nowhere\nthing = 1")
    pilot.config.with_name("thin.py").write_text("def thing(*_): return object()")
    for settings, message in [
        ({"checkout": "nowhere"}, "nowhere"),
        ({"checkout": str(pilot.tutti.repo / "inner")}, "not the top folder"),
        ({"remote": "upstream"}, "no remote named 'upstream'"),
        ({"agent": {"provider": "copilot"}}, "There is no agent 'copilot'"),
        ({"agent": {"agentTargetId": "one", "provider": "codex"}}, "Drop `provider: codex`"),
        ({"agent": {"provider": "acp", "context": {}}}, "Only Copilot"),
        ({"stages": {"review": {"profile": {"model": "big"}}}}, "review: Agent 'one' has no model"),
        ({"stages": {"writing": {"skills": ["SKILL.md"]}}}, "Cannot read the skill"),
        ({"workflow": "bad.py:thing"}, "No module named 'nowhere'"),
        ({"workflow": "thin.py:other"}, "no function or class named 'other'"),
        ({"workspace": "thin.py:thing"}, "it lacks isolated, check, prepare"),
    ]:
        pilot.configure(**settings)
        reply = pilot.tutti.http("POST", f"{ROOT}/projects", {"configPath": str(pilot.config)})
        assert reply.refusal == (400, "invalid_config")
        assert message in reply.message
    assert pilot.tutti.get(f"{ROOT}/projects")["projects"] == []
    assert pilot.control("pause").status == 404

    ticket = pilot.run().take(author=OUTSIDER)
    old = pilot.attempt(ticket)
    pilot.configure(id="renamed")
    assert "withdraw widgets" in pilot.tutti.cli("autopilot", "run").stderr
    pilot.control("withdraw")
    pilot.id = "renamed"
    pilot.run().poll()
    assert [(each["number"], each["status"]) for each in pilot.attempts()] == [
        (2, "awaiting_approval")
    ]
    assert (
        "renamed took the ticket over" in pilot.tutti.get(f"{ROOT}/attempts/{old['id']}")["reason"]
    )
