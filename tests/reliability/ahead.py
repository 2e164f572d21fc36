"""A story for the crash sweep: work is rejected under a queue that has looked ahead.

Three Runs end in order, and their check is `parallel`. The planner holds its verdict on the first
until the other two have been checked on top of it, and then rejects it.
"""

from collections import Counter

import yaml

from tests.harness import Execution, plan, task, wait_for_file
from tests.reliability import aftermath

CHECK = 'echo $(ls *.txt) >> "$SCRIPT/checked"'
PROJECT = {"checks": [{"command": "sh", "args": ["-c", CHECK], "parallel": True}]}


def play(tutti, *mortality):
    tutti.commit({".tutti.yaml": yaml.safe_dump(PROJECT)})
    tasks = [task(id, f"{wait_for_file(f'go-{id}')}; echo {id} > {id}.txt") for id in "abc"]
    tutti.write("plan.md", plan(*tasks))
    tutti.write("rework-a", f"$ {wait_for_file('go-again')}; echo again > again.txt")
    tutti.write("before-a", wait_for_file("judge"))
    tutti.write("checked")
    tutti.start(*mortality)
    source = tutti.open_session('$ tutti plan propose --request-id 1 --file "$SCRIPT/plan.md"')

    def workflow():
        return next(iter(tutti.get(f"workflows?sourceSessionId={source}")["workflows"]), None)

    def checked():
        return (tutti.script / "checked").read_text().splitlines()

    def status(id):
        return {each["taskId"]: each["status"] for each in execution.snapshot()["tasks"]}[id]

    assert tutti.decide(tutti.until(workflow), "accepted").status == 200
    execution = Execution(tutti, tutti.until(lambda: workflow()["operations"][-1]["issueId"]))
    for count, id in enumerate("abc", 1):
        tutti.write(f"go-{id}")
        tutti.until(lambda count=count: len(checked()) >= count)
    tutti.until(lambda: len(checked()) == 4)
    assert execution.files().keys() == {"README.md", ".tutti.yaml"}

    tutti.write("judge")
    tutti.until(lambda: status("c") == "completed")
    tutti.write("go-again")
    tutti.until(lambda: execution.snapshot()["execution"]["status"] == "completed")
    aftermath.assert_at_rest(tutti)

    assert [name for name in execution.files() if name.endswith(".txt")] == [
        "again.txt",
        "b.txt",
        "c.txt",
    ]
    # Only the check from nothing, at what looks like the end, sees a tree again.
    assert Counter(checked()) == {
        "a.txt": 1,
        "a.txt b.txt": 1,
        "a.txt b.txt c.txt": 2,
        "b.txt": 1,
        "b.txt c.txt": 1,
        "again.txt b.txt c.txt": 2,
    }
    aftermath.assert_nothing_repeated(tutti)
