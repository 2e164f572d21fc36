"""An ACP agent for tests. What it does comes from its prompt and from files in $SCRIPT.

- A user's message, and the content of a task, are shell scripts if they start with `$ `.
  The agent says what the script prints, and fails its turn if the script fails.
- A message or content `ask TITLE` asks for permission, and writes the answer to `permission`.
- A message `stream N` says N lines a second, until it is canceled.
- Feedback is answered by revising with the file `revised.md`.
- At a wake it only says what is in the file `silent`, if that exists. If `rework-<task>` exists for
  its task, that is reworked as `<task>-2` with this content. Otherwise it takes the first command,
  after `planner-seconds`, and goes on with each checkpoint that a reply brings (`next.jsonl`).
- Before it judges a task, it runs the file `before-<task>` as a script, if that exists.
- A repair runs the file `repair` as a script, if it exists, and so by default changes nothing.
- A reviewer gives the verdict in the file `verdict`, `goal_satisfied` by default, or `none`.
- A reminder to report is answered by running the file `reminded` as a script, if it exists.
- Every turn appends a line to `turns.jsonl`, and reports the usage in the file `tokens`.
"""

import itertools
import json
import os
import re
import shlex
import time
from pathlib import Path

from tutti.demo.stdio_agent import StdioAgent, commands

SCRIPT = Path(os.environ["SCRIPT"])


def setting(name, default=None):
    return (SCRIPT / name).read_text() if (SCRIPT / name).exists() else default


def log(name, record):
    with (SCRIPT / name).open("a") as file:
        file.write(json.dumps(record) + "\n")


def respond(turn):
    record = {
        "job": os.environ["TUTTI_JOB_ID"],
        "session": os.environ["TUTTI_AGENT_SESSION_ID"],
        "task": os.environ.get("TUTTI_TASK_ID"),
        "token": os.environ["TUTTI_TOKEN"],
        "repair": "Repair your work." in turn.prompt,
        "agent": os.environ.get("AGENT"),
        "pid": os.getpid(),
        "prompt": turn.prompt,
        "context": turn.host_context,
    }
    log("turns.jsonl", record)
    if tokens := int(setting("tokens", 0)):
        turn.usage = {"inputTokens": tokens, "outputTokens": 0, "totalTokens": tokens}

    offered = commands(turn.prompt)
    if record["repair"]:
        turn.say(run(turn, setting("repair", "true")))
        if "tutti report" in turn.host_context:
            result = setting("repair-report", '{"outcome": "done", "summary": "Repaired."}')
            run(turn, f"tutti report --result-json {shlex.quote(result)}")
    elif record["task"]:
        obey(turn, re.search(r"## Your task: .*?\n\n(.*?)\n*## The ", turn.prompt, re.DOTALL)[1])
    elif turn.prompt.startswith("<!-- TUTTI_MODE_CHECKPOINT_WAKE"):
        if (words := setting("silent")) is None:
            coordinate(turn)
        elif words:
            turn.say(words)
    elif turn.prompt.startswith("You are the independent reviewer"):
        if (verdict := setting("verdict", "goal_satisfied")) != "none":
            run(turn, offered["verdict"].replace("VERDICT", verdict))
    elif turn.prompt.startswith("Your turn ended without a report"):
        run(turn, setting("reminded", "true"))
    elif turn.prompt.startswith("The user read your plan"):
        run(turn, f'{offered["revise"]} < "$SCRIPT/revised.md"')
    else:
        obey(turn, turn.prompt)


def obey(turn, text):
    if text.startswith("$ "):
        turn.say("Working. ")
        turn.say(run(turn, text[2:]))
    elif text.startswith("ask "):
        Path("permission").write_text("allowed" if turn.may(text[4:]) else "denied")
    elif text.startswith("stream "):
        stream(turn, int(text[7:]))
    else:
        turn.say(f"Heard: {text}")


def stream(turn, lines_a_second):
    began = time.monotonic()
    for tick in itertools.count(1):
        for _ in range(lines_a_second // 20):
            turn.say(f"A line of about the usual length, from tick {tick}\n")
        time.sleep(max(0, began + tick / 20 - time.monotonic()))


def coordinate(turn):
    time.sleep(float(setting("planner-seconds", 0)))
    brief = turn.prompt
    while brief and setting("silent") is None:
        if brief := resolve(turn, brief):
            log("next.jsonl", {"session": os.environ["TUTTI_AGENT_SESSION_ID"], "prompt": brief})


def resolve(turn, brief):
    """Gives the next checkpoint, if the reply has one."""
    offered, subject = commands(brief), re.search(r'^Task (".*") (has|was) ', brief, re.MULTILINE)
    if script := subject and setting(f"before-{json.loads(subject[1])}"):
        run(turn, script)
    content = subject and setting(f"rework-{json.loads(subject[1])}")
    if content and "It was superseded" not in brief:
        words = offered["mutate"].split(" --operations-json ")[0]
        task_id = json.loads(subject[1])
        rework = {
            "kind": "rework",
            "taskId": task_id,
            "task": {"taskId": f"{task_id}-2", "content": content},
        }
        reply = run(turn, f"{words} --operations-json {shlex.quote(json.dumps([rework]))}")
        offered = commands(json.loads(reply)["hint"].partition(": ")[2])
    for verb, command in offered.items():
        if verb in ("complete", "schedule", "acknowledge"):
            done = turn.shell(command)
            return not done.returncode and json.loads(done.stdout).get("next")
    return None


def run(turn, command):
    done = turn.shell(command)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout


if __name__ == "__main__":
    StdioAgent(respond).serve()
