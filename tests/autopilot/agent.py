"""An ACP agent for autopilot's stages. A ticket's body tells it what to do.

A line `STAGE: SHELL` is run at that stage: implement, repair, write, review or custom. Without one,
implement writes `<number>.txt`. The writer and the reviewer then report, unless their line says
`silent`. The reviewer objects while a file named `objection` is there. Every turn
appends a line to `turns.jsonl`. A round of `sync` or `fix` goes as with `scripted_agent.py`.
"""

import json
import os
import re
import runpy
import shlex
from pathlib import Path

from tutti.demo.stdio_agent import StdioAgent

STAGES = ("implement", "repair", "write", "review")


def report(stage, number):
    if stage == "write":
        body = "Adds a file.\n\n/close\n\nThanks, @member. Fixes #99."
        return {"title": f"Add {number}", "body": body, "commitMessage": f"Add {number}.txt"}
    findings = [
        {"body": "Name it better.", "path": f"{number}.txt", "line": 1},
        {"body": "The README is stale.", "path": "README.md", "line": 1},
    ]
    if Path("objection").exists():
        findings.append({"body": "It must go.", "path": "objection", "line": 1, "blocking": True})
    return {"summary": "Looks sound.", "findings": findings}


def respond(turn):
    if "## Where you are" in turn.prompt:
        runpy.run_path(Path(__file__).parents[1] / "scripted_agent.py")["respond"](turn)
        return
    first = turn.prompt.split()[0].lower()
    stage = first if first in STAGES else "reminded" if first == "your" else "custom"
    ticket = json.loads(turn.prompt.splitlines()[-1])
    record = {
        "job": os.environ["TUTTI_JOB_ID"],
        "session": os.environ["TUTTI_AGENT_SESSION_ID"],
        "task": None,
        "stage": stage,
        "ticket": ticket["number"],
        "agent": os.environ.get("AGENT"),
        "pid": os.getpid(),
        "prompt": turn.prompt,
        "environment": dict(os.environ),
    }
    with Path(os.environ["SCRIPT"], "turns.jsonl").open("a") as log:
        log.write(json.dumps(record) + "\n")

    told = dict(re.findall(r"^(\w+): (.*)", ticket["body"], re.MULTILINE))
    default = f"echo done > {ticket['number']}.txt" if stage == "implement" else "true"
    if (script := told.get(stage, default)) == "silent":
        return
    if stage in ("write", "review"):
        result = shlex.quote(json.dumps(report(stage, ticket["number"])))
        script += f" && tutti report --result-json {result}"
    if (done := turn.shell(script)).returncode:
        raise RuntimeError(done.stdout + done.stderr)
    turn.say(done.stdout)


if __name__ == "__main__":
    StdioAgent(respond).serve()
