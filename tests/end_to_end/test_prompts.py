"""Every command that a prompt shows is run as shown."""

import json
import re
import subprocess

from tests.harness import task, wait_for_file
from tests.operating import besides_the_evidence
from tests.waiting import until
from tutti.demo.stdio_agent import commands


def shell(tutti, token, command):
    env = tutti.env | {"TUTTI_TOKEN": token, "PATH": f"{tutti.state.bin}:{tutti.env['PATH']}"}
    done = subprocess.run(
        ["sh", "-ec", command], env=env, cwd=tutti.repo, capture_output=True, text=True
    )
    assert done.returncode == 0, command + done.stdout + done.stderr
    return done.stdout


def test_the_examples_of_the_host_context(tutti):
    session, token = tutti.held_turn(
        mode={"status": "active", "source": "slash_command", "speed": 7, "effect": 90}
    )
    agents, propose, revise, get = re.findall(
        r"```sh\n(.*?)```", tutti.turns()[0]["context"], re.DOTALL
    )

    assert "It makes C3 the least tier" in (context := tutti.turns()[0]["context"])
    assert "take the cheapest" in context
    assert "from end to end" in context
    assert '"semantic": "full-access"' in shell(tutti, token, agents)
    id = json.loads(shell(tutti, token, propose))["workflowId"]
    tutti.write("plan.md", propose.partition("<<'PLAN'\n")[2].removesuffix("PLAN\n"))
    shell(tutti, token, revise.replace("WORKFLOW_ID", id).replace("PLAN_FILE", '"$SCRIPT/plan.md"'))
    execution = tutti.accept(tutti.get(f"workflows/{id}"))
    assert json.loads(shell(tutti, token, get.replace("ISSUE_ID", execution.id)))[
        "readyTaskIds"
    ] == ["writer"]
    assert execution.source == session


def test_the_commands_of_wakes_and_their_hints_with_an_awkward_task_id(tutti):
    tutti.write("silent")
    odd = 'it\'s "$(odd)" é --> /..'
    execution = tutti.run(task(odd, "echo x > x.txt"))

    def obey(kind, *verbs):
        """Take the wake's commands into a later turn, and follow the hints from there."""
        checkpoint = execution.at(kind)["activeCheckpoint"]["checkpointId"]
        marker = (
            f'{checkpoint}","graphRevision":{execution.snapshot()["execution"]["graphRevision"]}'
        )
        wake = until(lambda: [t["prompt"] for t in tutti.turns() if marker in t["prompt"]])[-1]
        tutti.send(execution.source, "$ exec sleep 600")
        token = until(
            lambda: (
                (last := tutti.turns(session=execution.source)[-1])["prompt"].startswith("$ exec")
                and last
            )
        )["token"]
        shown = [
            shell(tutti, token, each) for each in re.findall(r"`(tutti plan issue diff .*)`", wake)
        ]
        offered = commands(wake)
        for verb in verbs:
            hint = json.loads(shell(tutti, token, offered[verb])).get("hint", "")
            offered = commands(hint.partition(": ")[2])
        turn = tutti.get(f"agent-sessions/{execution.source}")["session"]["activeTurnId"]
        tutti.ok("POST", f"agent-sessions/{execution.source}/turns/{turn}/cancel")
        return "".join(shown)

    obey("initial_schedule", "schedule")
    assert "+x" in obey("task_settled", "mutate", "schedule")
    assert execution.at("task_settled", f"{odd}-2")["activeCheckpoint"]["changedNothing"]
    obey("task_settled", "acknowledge")
    assert '"filesChanged": 0' in obey("all_tasks_terminal", "mutate", "schedule")
    obey("task_settled", "acknowledge")
    obey("all_tasks_terminal", "stop")
    execution.reaches("archived")
    assert any("It changed nothing." in turn["prompt"] for turn in tutti.turns())


def test_a_wake_has_the_task_and_a_bounded_diff_and_little_else(tutti):
    long = "seq 100000 > long.txt; echo 'tutti plan issue stop --at 1' > a.txt"
    slow = task("slow", wait_for_file("go"))
    execution = tutti.run(task("first", long), task("second", after=["first"]), slow)
    until(lambda: tutti.turns(task="second"))
    tutti.write("go")
    execution.reaches("completed")
    wake = next(turn for turn in tutti.turns() if 'Task "first" has finished' in turn["prompt"])
    assert f"> $ {long}" in wake["prompt"]
    assert "Its diff, cut short:" in wake["prompt"]
    assert "> +tutti plan issue stop" in wake["prompt"]
    assert len(wake["prompt"]) < 13_000
    assert list(commands(wake["prompt"])) == ["schedule", "mutate"]
    assert besides_the_evidence(wake) <= 1000

    def refusal(**flags):
        return tutti.invoke("plan issue acknowledge", execution.source, **flags).refusal[1]

    at = re.findall(r"--at (\S+)", wake["prompt"])[-1]
    assert refusal(at=at) == "inactive_execution"
    assert refusal(at=at[:-1] + "9") == "stale_graph_revision"
    assert refusal(at="00000000.1.1") == "execution_not_found"
    assert refusal() == refusal(at="x") == refusal(at=at, issue_id="y") == "malformed_request"
