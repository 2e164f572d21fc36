"""How long it takes for an agent, and for one of its commands, to get going."""

import queue
import subprocess
import sys
import time

from tests import runtimes
from tests.bench.measuring import Row, in_turns, milliseconds, stage
from tests.fake_model import FakeModel, Text

BARE_SDK = """
from openai_codex import ApprovalMode, Codex, Sandbox
with Codex() as codex:
    thread = codex.thread_start(sandbox=Sandbox.full_access, approval_mode=ApprovalMode.deny_all)
    thread.run("Hello")
"""


def first_model_call():
    calls = queue.SimpleQueue()

    def note(request):
        calls.put(time.perf_counter())
        return Text("Hello")

    def until_called(turn):
        began = time.perf_counter()
        turn()
        first, *_ = [calls.get() for _ in range(calls.qsize())]
        return (first - began) * 1000

    with FakeModel(note) as model, stage() as tutti:
        agent = runtimes.codex(tutti.folder, model.url)
        tutti.configure(agents={"codex": agent.model_dump()})
        tutti.start(forked=False)

        def through_tutti():
            tutti.idle(tutti.open_session("Hello", None, agentTargetId="codex"))

        def bare():
            env = tutti.env | agent.env
            subprocess.run([sys.executable, "-c", BARE_SDK], env=env, cwd=tutti.repo, check=True)

        cold = until_called(through_tutti)
        ours, theirs = in_turns(9, lambda: until_called(through_tutti), lambda: until_called(bare))
    yield Row("Submit to first model call, Codex", ours, "ms", "Bare SDK", theirs, at_most=0.8)
    yield Row("The same, as a new daemon's first turn", cold, "ms")


def agent_command():
    with stage() as tutti:
        _, token = tutti.start(forked=False).held_turn()

        def timed(*command):
            options = {"env": tutti.env | {"TUTTI_TOKEN": token}, "stdout": subprocess.DEVNULL}
            return lambda: milliseconds(lambda: subprocess.run(command, check=True, **options))

        ours, theirs = in_turns(
            41,
            timed(tutti.state.bin / "tutti", "agent", "list", "--json"),
            timed(sys.executable, "-c", "import click, http.client"),
        )
    yield Row("An agent command", ours, "ms", "Importing Click and HTTP", theirs, at_most=1.5)
