"""The operator's commands, typed as a user would."""

import base64
import json
import re
import shlex
from textwrap import dedent

import psutil
import yaml

from tests.harness import Execution, plan
from tutti.config.variables import pack


def said(tutti, *args, **options):
    done = tutti.cli(*args, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def data(tutti, *args, **options):
    return json.loads(said(tutti, *args, "--json", **options))


def refused(tutti, *args, code=2, **options):
    done = tutti.cli(*args, **options)
    assert (done.returncode, done.stdout) == (code, ""), done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


def environment(**variables):
    """For a request that starts work."""
    return base64.b64encode(pack(variables)).decode()


def as_printed(tutti, command):
    program, *args = shlex.split(command)
    assert program == "tutti"
    return said(tutti, *args)


def fake_desktop(tutti):
    """Returns a function that gives the words of all notices so far, one to a line."""
    for name in ("notify-send", "osascript"):
        tutti.write(name, '#!/bin/sh\nprintf "%s\\n" "$@" >> "$SCRIPT/shown"\n')
        (tutti.script / name).chmod(0o755)
    tutti.write("shown")
    tutti.env["PATH"] = f"{tutti.script}:{tutti.env['PATH']}"
    return (tutti.script / "shown").read_text


def as_if(tutti, argument, code):
    """Variables with which each Python that is started with `argument` first runs `code`."""
    (folder := tutti.folder / "site").mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(
        f"import os, sys\nif {argument!r} in sys.orig_argv:\n    exec({dedent(code)!r})\n"
    )
    return {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}


def processes_under(folder):
    """Of any daemon whose state is somewhere in the folder."""
    return [
        each
        for each in psutil.process_iter(["environ"])
        if (each.info["environ"] or {}).get("TUTTI_STATE_DIR", "").startswith(f"{folder}/")
    ]


def rows(text):
    """The lines of a table, without their padding."""
    return [" ".join(line.split()) for line in text.splitlines()]


def written_issue(tutti, *tasks, **fields):
    """An execution with no planner, which costs only its Runs' turns."""
    created = tutti.ok("POST", "issues-from-document", {"content": plan(*tasks, **fields)})
    return Execution(tutti, created["issue"]["issueId"])


def statuses(snapshot):
    return {each["taskId"]: each["status"] for each in snapshot["tasks"]}


def shell_steps(**scripts):
    """A `.tutti.yaml` with one script for each of `setup` and `checks`."""
    steps = {
        key: [{"name": key, "command": "sh", "args": ["-c", script]}]
        for key, script in scripts.items()
    }
    return yaml.safe_dump(steps)


def besides_the_evidence(turn):
    """How many characters a turn of the scripted agent was sent, apart from the evidence."""
    rest = re.sub(
        r"^<evidence>$.*?^</evidence>$", "", turn["prompt"], flags=re.DOTALL | re.MULTILINE
    )
    return len(rest) + len(turn["context"])
