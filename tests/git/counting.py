"""How many Git processes the daemon starts for one more task of a plan."""

import json

from tests.harness import task
from tests.waiting import until


def processes_for_a_task(tutti, tasks):
    """From its worktree to the removal of that, with a merge and a check. Needs no daemon yet."""
    tutti.commit({".tutti.yaml": json.dumps({"checks": ["test -e README.md"]})})
    tutti.git("config", "user.name", "Test")
    tutti.git("config", "user.email", "test@example.invalid")
    tutti.daemon_module = "tests.git.counted"
    tutti.start()

    def count(name, size):
        tutti.write("git.log")
        tutti.run(*(task(f"{name}{number}") for number in range(size))).reaches("completed")
        until(lambda: not any(tutti.state.worktrees.iterdir()))
        return len((tutti.script / "git.log").read_text().split())

    count("first", 1)
    return (count("more", 1 + tasks) - count("one", 1)) / tasks
