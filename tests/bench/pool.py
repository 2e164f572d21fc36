"""What Git costs a task: its start in a large repository, and its processes."""

import itertools
import time

from tests.bench.measuring import Row, in_turns, milliseconds, stage
from tests.checks.scene import settle, solo
from tests.git.counting import processes_for_a_task

FOLDERS, IN_EACH = 2500, 20
INSTALL = {"command": "sh", "args": ["-c", "mkdir -p deps; cp lock deps/"], "inputs": ["lock"]}


def a_large_repository():
    """Each task starts from a new commit, in the worktree in which another has changed files."""
    with stage() as tutti:
        _fill(tutti)
        settle(tutti, {".gitignore": "deps\n", "lock": "1"}, setup=[INSTALL], keep=["deps"])
        tutti.start(forked=False)
        numbers = itertools.count()

        def through_tutti():
            tutti.commit({"README.md": f"Version {next(numbers)}\n"})
            began = time.time_ns()
            task, _ = solo(tutti, 'touch "$SCRIPT/started"; echo more | tee new >> src/0/0/0.txt')
            task.post("close")
            task.until(state="closed")
            return ((tutti.script / "started").stat().st_mtime_ns - began) / 1e6

        def by_git():
            folder = tutti.folder / "linked"
            took = milliseconds(lambda: tutti.git("worktree", "add", "--quiet", "--detach", folder))
            tutti.git("worktree", "remove", folder)
            return took

        cold = through_tutti()
        ours, theirs = in_turns(5, through_tutti, by_git)
    work = "Submit to the agent's start, with 50,000 files and a warm pool"
    yield Row(work, ours, "ms", "`git worktree add`", theirs, at_most=0.5)
    yield Row("The same, with an empty pool", cold, "ms")


def _fill(tutti):
    for number in range(FOLDERS):
        (folder := tutti.repo / f"src/{number // 50}/{number % 50}").mkdir(parents=True)
        for each in range(IN_EACH):
            (folder / f"{each}.txt").write_text(f"A line of file {each} in folder {number}\n" * 60)
    tutti.git("-c", "core.bigFileThreshold=1", "add", "src")  # straight into a pack, as in a clone
    tutti.git("commit", "--quiet", "--message", "Many files")


def git_processes():
    with stage() as tutti:
        count = processes_for_a_task(tutti, 10)
    yield Row("Git processes for a task", count, "", "Allowed", 15, at_most=1)
