"""Repairs with real Git and a real daemon."""

import pytest
import yaml

from tests.harness import task, wait_for_file
from tests.operating import said
from tests.solo.driver import report, submit

CHECKS = {".tutti.yaml": yaml.safe_dump({"checks": ["sh -c '! grep -r broken *.txt'"]})}


def test_a_red_check_and_a_conflict_are_mended_in_their_own_conversations(tutti):
    tutti.commit(CHECKS | {"log.txt": "start\n"})
    tutti.write("tokens", "10")
    tutti.write("repair", "sed -i '/^[<=>]\\{7\\}/d; s/broken/mended/' *.txt")
    plan = tutti.run(
        task("first", "echo first >> log.txt"),
        task("second", f"{wait_for_file('go')}; echo second >> log.txt"),
        task("red", "echo broken > red.txt"),
    )
    plan.until(lambda found: found["tasks"][0]["status"] == "completed")
    tutti.write("go")
    end = plan.reaches("completed")["execution"]

    files = plan.files()
    assert (files["red.txt"], sorted(files["log.txt"].split())) == (
        "mended",
        ["first", "second", "start"],
    )
    assert (end["audit"], [each["status"] for each in end["headChecks"]]) == ([], ["pass"])
    for id, run in plan.runs().items():
        sessions = [turn["session"] for turn in tutti.turns(task=id)]
        assert sessions == [run["agentSessionId"]] * (1 if id == "first" else 2)
        assert run["diffstat"]["filesChanged"] == 1
    (repair,) = plan.runs()["second"]["repairs"]
    assert repair["text"] == "Repair 1, of the conflict in log.txt: the agent changed the work."
    assert f"{repair['text']} 10 tokens" in said(tutti, "execution", "show", end["shortId"])
    told = tutti.told(session=plan.source)
    assert ("FAILED" in told, "merge_conflict" in told) == (False, False)
    record = tutti.get(f"/v1/evidence/records/run/{plan.runs()['red']['runId']}")
    assert "1, 10 tokens" in str(record)


def test_rejected_work_reaches_the_result_through_no_repair(tutti):
    tutti.commit(CHECKS | {"log.txt": "start\n"})
    tutti.write("rework-unwanted", "$ echo wanted > wanted.txt")
    tutti.write("repair", 'ls > "$SCRIPT/seen"; echo mended > red.txt')
    tutti.write("silent")
    plan = tutti.run(task("unwanted"), task("red", f"{wait_for_file('go')}; echo broken > red.txt"))
    plan.at("initial_schedule")
    plan.command("schedule", task_ids_json='["unwanted", "red"]')
    plan.at("task_settled", "unwanted")
    tutti.write("go")
    plan.until(lambda found: len(found["checkpoints"]) > 1)
    tutti.idle(plan.source)
    (tutti.script / "silent").unlink()
    plan.post("resume")
    plan.reaches("completed")

    assert plan.files().keys() == {".tutti.yaml", "README.md", "log.txt", "red.txt", "wanted.txt"}
    assert "unwanted.txt" not in (tutti.script / "seen").read_text()


def test_a_solo_task_closes_once_its_agent_has_mended_it(tutti):
    tutti.commit(CHECKS | {"log.txt": "start\n"})
    tutti.write("repair", "echo mended > red.txt")
    solo = submit(tutti, f"echo broken > red.txt; {report()}", close_policy="done")
    found = solo.until(state="closed")
    assert (solo.file("red.txt"), found["turn_count"], found["summary"]) == (
        "mended",
        1,
        "Repaired.",
    )
    assert "> red.txt:broken" in tutti.turns(repair=True)[0]["prompt"]
    assert "Repair 1, of" in said(tutti, "task", "result", solo.id)


@pytest.mark.parametrize(
    ("first", "second", "repair"),
    [
        ("echo 1 >> log.txt", "echo 2 >> log.txt", "mv log.txt new.txt"),
        ("mv log.txt a.txt; echo 1 >> a.txt", "mv log.txt b.txt; echo 2 >> b.txt", "rm -f a.txt"),
    ],
    ids=["moved", "renamed twice"],
)
def test_markers_are_found_wherever_they_are(tutti, first, second, repair):
    tutti.commit({"log.txt": "".join(f"line {number}\n" for number in range(30))})
    tutti.write("repair", repair)
    plan = tutti.run(task("first", first), task("second", f"{wait_for_file('go')}; {second}"))
    plan.until(lambda found: found["tasks"][0]["status"] == "completed")
    tutti.write("go")
    plan.until(lambda found: found["tasks"][1]["status"] in ("completed", "failed"))
    assert plan.runs()["second"]["repairs"][0]["text"].endswith("conflict markers were left.")
    assert not any("<<<<<<<" in text for text in plan.files().values())


def test_nothing_is_merged_into_the_repair_of_a_solo_task_that_amended_its_base(tutti):
    tutti.commit(CHECKS | {"log.txt": "start\n"})
    tutti.write("repair", "rm red.txt")
    amend = "git -c user.name=agent -c user.email=agent@localhost commit -qa --amend -m Amended"
    script = f"echo mine > log.txt; {amend}; echo broken > red.txt; {report()}"
    solo = submit(tutti, script, close_policy="done")
    solo.until(state="closed")
    assert solo.file("log.txt") == "mine"


def test_a_message_cannot_begin_a_turn_that_nothing_would_save(tutti):
    plan = tutti.run(task("a"))
    plan.reaches("completed")
    refused = tutti.send(plan.runs()["a"]["agentSessionId"], "$ touch late")
    assert (refused.refusal, "tutti attach --message" in refused.message) == (
        (403, "forbidden"),
        True,
    )


def test_a_binary_conflict_is_resolved_by_keeping_the_file(tutti):
    tutti.commit({"logo.png": "\0"})
    tutti.write("repair", "git add logo.png")
    second = f"{wait_for_file('go')}; echo 2 >> logo.png"
    plan = tutti.run(task("first", "echo 1 >> logo.png"), task("second", second))
    plan.until(lambda found: found["tasks"][0]["status"] == "completed")
    tutti.write("go")
    plan.until(lambda found: found["tasks"][1]["status"] in ("completed", "failed"))
    assert [each["status"] for each in plan.runs()["second"]["repairs"]] == ["changed"]
    plan.reaches("completed")
    assert plan.files()["logo.png"] == "\x002"
