"""Stands in for `systemctl --user`, with one unit. It notes its calls in $SCRIPT."""

import fcntl
import os
import shlex
import subprocess
import sys
from pathlib import Path

NOTES = Path(os.environ["SCRIPT"])


def values(unit, key):
    lines = [line for line in unit.read_text().splitlines() if line.startswith(f"{key}=")]
    return [word for line in lines for word in shlex.split(line[len(key) + 1 :].replace("%%", "%"))]


def start(unit):
    """In the background, with only the unit's environment, and unless it runs."""
    with (NOTES / "active").open("w") as active:
        try:
            fcntl.flock(active, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        if os.fork():
            return
        os.setsid()
        for stream in (1, 2):
            os.dup2(active.fileno(), stream)
        command = [word.replace("$$", "$") for word in values(unit, "ExecStart")]
        env = dict(each.split("=", 1) for each in values(unit, "Environment"))
        service = subprocess.Popen(command, env=env, cwd="/")
        note("pids", service.pid)
        note("exits", service.wait())


def note(name, value):
    with (NOTES / name).open("a") as file:
        print(value, file=file)


_, _, verb, *rest = sys.argv
note("calls", ",".join([verb, *rest]))
if (NOTES / "no-bus").exists():
    sys.exit("Failed to connect to bus: No medium found")
if verb == "start":
    start(Path.home() / ".config/systemd/user" / rest[0])
