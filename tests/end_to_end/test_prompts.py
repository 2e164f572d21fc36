"""Every command that a prompt shows is run as shown."""

import json
import re
import subprocess

from tests.harness import task
from tests.waiting import until
from tutti.demo.agent import commands


def shell(tutti, token, command):
    env = tutti.env | {"TUTTI_TOKEN": token, "PATH": f"{tutti.state.bin}:{tutti.env['PATH']}"}
    done = subprocess.run(
        ["sh", "-ec", command], env=env, cwd=tutti.repo, capture_output=True, text=True
    )
    assert done.returncode == 0, command + done.stdout + done.stderr
    return done.stdout


def test_the_examples_of_the_host_context(tutti):
    session, token = tutti.held_turn(
        mode={"status": "active", "source": "slash_command", "speed": 7}
    )
    agents, propose, revise, get = re.findall(
        r"```sh\n(.*?)```", tutti.turns()[0]["context"], re.DOTALL
    )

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
        wake = until(lambda: [t["prompt"] for t in tutti.turns() if checkpoint in t["prompt"]])[-1]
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
    obey("task_settled", "stop")
    execution.reaches("archived")
    assert any("It changed nothing." in turn["prompt"] for turn in tutti.turns())
