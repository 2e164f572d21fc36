"""The demo's scripted agent. It knows Tutti only as any agent does: by its prompts and its CLI."""

import json
import os
import re
import shlex
import time
import uuid
from pathlib import Path
from string import Template

from tutti.demo.sample import SCRIPT, write_files
from tutti.demo.stdio_agent import StdioAgent, Turn, commands

WORK_SECONDS = 1.5
"""Long enough to see two tasks run side by side."""


def respond(turn: Turn) -> None:
    if task_id := os.environ.get("TUTTI_TASK_ID"):
        work(
            turn,
            SCRIPT["repair"] if "Repair your work." in turn.prompt else SCRIPT["work"][task_id],
        )
    elif turn.prompt.startswith("<!-- TUTTI_MODE_CHECKPOINT_WAKE"):
        coordinate(turn)
    elif "tutti report" in turn.host_context:
        take_a_note(turn)
    elif revise := commands(turn.prompt).get("revise"):
        turn.say("Being a script, I cannot follow feedback. Here is the same plan again.")
        send_plan(turn, revise)
    else:
        turn.say("I will look at the code first.")
        turn.shell("cat expenses/report.py expenses/__main__.py")
        send_plan(turn, f"tutti plan propose --request-id {uuid.uuid4()} --file - --json")
        turn.say("I propose five tasks. The two formats can be written side by side.")


def send_plan(turn: Turn, command: str) -> None:
    budget = dict(re.findall(r'"(effect|speed)": *(\d+)', turn.host_context))
    plan = Template(SCRIPT["plan"]).substitute(budget)
    turn.must(f"{command} <<'PLAN'\n{plan}PLAN\n")


def work(turn: Turn, task: dict[str, dict[str, str]]) -> None:
    time.sleep(WORK_SECONDS)
    write_files(Path.cwd(), task["files"])
    turn.say(str(task["summary"]))


def take_a_note(turn: Turn) -> None:
    """A solo task can ask for anything, and this is all that a script can do about it."""
    with Path("REQUESTS.md").open("a", encoding="utf-8") as notes:
        print(f"- {turn.prompt}", file=notes)
    summary = "Being a script, I cannot do this. I noted it in `REQUESTS.md`, for you to review."
    result = json.dumps({"outcome": "done", "summary": summary})
    turn.must(f"tutti report --result-json {shlex.quote(result)}")
    turn.say(summary)


def coordinate(turn: Turn) -> None:
    """Takes the first command on offer, at this checkpoint and at each that a reply brings."""
    brief = turn.prompt
    while brief:
        verb, command = next(iter(commands(brief).items()))
        brief = json.loads(turn.must(command)).get("next", "")
        if verb == "complete":
            turn.say(SCRIPT["closing"])


if __name__ == "__main__":
    StdioAgent(respond).serve()
