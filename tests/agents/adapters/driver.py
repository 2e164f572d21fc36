"""Drives an adapter as the daemon does: each turn in a new process with its own environment."""

import json
import os
import shlex
import socket
import sys
import threading
import uuid
from contextlib import suppress

import psutil

from tests.agents.adapters import job
from tests.forks import FORKS
from tests.killing import kill_all
from tests.waiting import until
from tutti.agents.interface import AgentOptions, Settings, TurnEnd, TurnRequest


class Turn:
    def __init__(self, call, request, bin_folder, temporary):
        self.token = uuid.uuid4().hex
        self.job_id = uuid.uuid4().hex
        self.greeting = f"{self.token} {self.job_id} 200"
        self.events = []
        env = {"PATH": f"{bin_folder}:{os.defpath}", "TUTTI_TOKEN": self.token}
        env |= {"TUTTI_JOB_ID": self.job_id, "TMPDIR": str(temporary)}
        env |= json.loads(request)["agent"]["env"]
        (self._channel, channel), (self._orders, orders) = socket.socketpair(), socket.socketpair()
        with channel, orders:
            self.process = FORKS.Process(
                target=job.main, args=(call, request, env, channel, orders)
            )
            self.process.start()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self._channel, self._channel.makefile() as lines:
            self.events.extend(map(json.loads, lines))

    def all(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def wait_for(self, kind, count=1):
        until(lambda: len(self.all(kind)) >= count or not self._reader.is_alive())
        assert len(self.all(kind)) >= count, self.events
        return self.all(kind)[count - 1]

    def send(self, **message):
        self._orders.sendall(json.dumps(message).encode() + b"\n")

    def guide(self, text):
        count = len(self.all("guided")) + 1
        self.send(guidance=text)
        self.wait_for("guided", count)

    def answer(self, count, text):
        question = self.wait_for("asked", count)
        self.send(answer=text)
        return question

    def end(self):
        end = TurnEnd.model_validate(self.wait_for("end"))
        self.process.join(60)
        assert self.process.exitcode == 0
        return end

    def completes(self):
        assert self.end() == TurnEnd(status="completed"), self.events
        return self

    @property
    def text(self):
        return "".join(event["text"] for event in self.all("text"))

    def kill_agent(self):
        kill_all(psutil.Process(self.process.pid).children())

    def close(self):
        """End what this turn started, which the job runner finds the same way."""
        self.process.kill()
        self.process.join()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TUTTI_JOB_ID") == self.job_id:
                    process.kill()
        self._reader.join()
        self._orders.close()


class Conversation:
    """Each turn resumes the conversation that the one before it opened."""

    def __init__(self, agent, folder):
        self.agent = agent
        self.cwd = folder / "work é"
        self.bin = folder / "bin"
        self.temporary = folder / "tmp"
        for each in (self.cwd, self.bin, self.temporary):
            each.mkdir()
        self._turns = []

    def install_tutti(self, url):
        """A command that prints the turn's `greeting` if it has its environment and loopback."""
        program = (
            "import os, urllib.request as web; print(os.environ['TUTTI_TOKEN'], "
            f"os.environ['TUTTI_JOB_ID'], web.urlopen('{url}/v1/models').status)"
        )
        (self.bin / "tutti").write_text(f"#!/bin/sh\n{shlex.join([sys.executable, '-c', program])}")
        (self.bin / "tutti").chmod(0o755)

    def files(self):
        return sorted(path.name for path in self.cwd.iterdir())

    def options(self):
        return AgentOptions.model_validate(self._start("options", prompt="").wait_for("end"))

    def turn(self, prompt="Go on.", mode="", model="", effort="", **fields):
        opened = [event for turn in self._turns for event in turn.all("conversation")]
        fields.setdefault("conversation_id", opened[-1]["conversation_id"] if opened else None)
        return self._start(
            "run",
            prompt=prompt,
            settings=Settings(permission_mode_id=mode, model=model, reasoning_effort=effort),
            **fields,
        )

    def _start(self, call, **fields):
        request = TurnRequest(agent=self.agent, cwd=str(self.cwd), **fields)
        self._turns.append(Turn(call, request.model_dump_json(), self.bin, self.temporary))
        return self._turns[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for turn in self._turns:
            turn.close()
        for log in self.temporary.glob("*.log"):
            print(log.read_text(errors="replace"))  # Shown if the test fails.
