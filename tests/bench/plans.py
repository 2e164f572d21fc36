"""What Tutti adds to a long plan, and how its commands grow with a wide one."""

import json
import shlex
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.bench.measuring import Row, in_turns, milliseconds, stage, until_completed
from tests.harness import AGENT, plan, task
from tutti.plans.document import parse_plan

TASKS, AT_ONCE = 40, 4
BARE_CLIENT = [sys.executable, "-c", "import click, http.client"]
CHECK = ["test", "-e", "README.md"]


def work(number):
    return f"sleep 2; echo {number} > {number}.txt"


def forty_tasks():
    scripts = {"A plain script": True, "The script without a planner": False}
    ours, *theirs = in_turns(3, through_tutti, *(partial(by_script, x) for x in scripts.values()))
    for name, took, target in zip(scripts, theirs, (1.15, None), strict=True):
        yield Row("40 tasks of 2 s, 4 at once", ours / 1000, "s", name, took / 1000, at_most=target)


def through_tutti():
    with stage() as tutti:
        tutti.commit({".tutti.yaml": json.dumps({"checks": [" ".join(CHECK)]})})
        tutti.git("config", "user.name", "Test")
        tutti.git("config", "user.email", "test@example.invalid")
        tasks = [task(f"t{number}", work(number)) for number in range(TASKS)]
        workflow = tutti.start(forked=False).propose(plan(*tasks))
        took = milliseconds(lambda: until_completed(tutti.accept(workflow)))
        assert sum(bool(turn["task"]) for turn in tutti.turns()) == TASKS
        return took


def by_script(with_planner):
    """The same agent for each task, then Git and the check, then the planner's turn.

    Its planner has no daemon to call, so its command only starts Python and imports a client.
    """
    git_lock, planner = threading.Lock(), threading.Lock()
    with stage() as tutti:

        def do(number):
            folder = tutti.folder / f"worktree-{number}"
            with git_lock:
                tutti.git("worktree", "add", "--quiet", "-b", f"task-{number}", folder, "trunk")
            run_agent(tutti, folder, f"$ {work(number)}")
            with git_lock:
                tutti.git("add", "--all", cwd=folder)
                tutti.git("commit", "--quiet", "--message", "Work", cwd=folder)
                tutti.git("merge", "--quiet", "--no-edit", f"task-{number}")
                subprocess.run(CHECK, cwd=tutti.repo, check=True)
            if with_planner:
                with planner:
                    run_agent(tutti, tutti.repo, f"$ {shlex.join(BARE_CLIENT)}")

        with ThreadPoolExecutor(AT_ONCE) as pool:
            return milliseconds(lambda: list(pool.map(do, range(TASKS))))


def run_agent(tutti, folder, prompt):
    names = ("TUTTI_JOB_ID", "TUTTI_AGENT_SESSION_ID", "TUTTI_TOKEN")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    params = {"sessionId": "1", "prompt": [{"type": "text", "text": prompt}]}
    env = tutti.env | dict.fromkeys(names, "none")
    with subprocess.Popen(AGENT, cwd=folder, env=env, **pipes) as agent:
        request = {"id": 1, "method": "session/prompt", "params": params}
        print(json.dumps(request), file=agent.stdin, flush=True)
        assert any("end_turn" in line for line in agent.stdout)


def a_thousand_tasks():
    with stage() as tutti:
        tutti.write("silent")
        tutti.configure(limits={"runsPerWorkspace": 100})
        tutti.start(forked=False)
        rounds = [[_steps(tutti, size) for size in (1000, 100)] for _ in range(5)]
    for step in ("Check", "Propose", "Schedule"):
        big, small = (sorted(each[size][step] for each in rounds)[2] for size in (0, 1))
        yield Row(f"{step} with 1,000 tasks", big, "ms", "With 100", small, at_most=12)


def _steps(tutti, size):
    text = plan(*(task(f"t{n}", "true", after=[f"t{n - 1}"] * (n > 0)) for n in range(size)))
    (tutti.script / "release").unlink(missing_ok=True)
    session, token = tutti.held_turn()

    def timed(call):
        replies = []
        took = milliseconds(lambda: replies.append(call()))
        assert replies[0].status == 200, replies[0].body
        return took

    took = {"Check": milliseconds(lambda: parse_plan(text.encode()))}
    flags = {"content": text, "request_id": str(uuid.uuid4())}
    took["Propose"] = timed(lambda: tutti.invoke("plan propose", token=token, **flags))
    tutti.write("release")
    execution = tutti.accept(tutti.get(f"workflows?sourceSessionId={session}")["workflows"][0])
    checkpoint = execution.at("initial_schedule")["activeCheckpoint"]["checkpointId"]
    tutti.idle(session)
    flags = {"issue_id": execution.id, "checkpoint_id": checkpoint, "request_id": "1"}
    flags |= {"expected_graph_revision": 1, "task_ids_json": '["t0"]'}
    took["Schedule"] = timed(lambda: tutti.invoke("plan issue schedule", session, **flags))
    execution.at("task_settled")
    tutti.idle(session)
    return took
