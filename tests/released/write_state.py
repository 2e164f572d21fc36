"""Has this version write a state folder with every kind of work in it, ended and under way."""

import json
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.autopilot import pilot
from tests.forges.fixtures import FAKES
from tests.harness import AGENT, Tutti, plan, task
from tests.released import archive
from tests.solo import driver
from tests.waiting import until

SEARCH = "/v1/evidence/records?query=heliotrope"


def write(tutti, forge):
    archive.give_an_identity(tutti)
    commands = {"one": AGENT, "two": pilot.AGENT}
    tutti.configure(agents={id: {"provider": "acp", "command": c} for id, c in commands.items()})
    tutti.commit({".tutti.yaml": "checks: [test -e README.md]\n"})
    project = pilot.Pilot(tutti, forge)
    tutti.start(forked=False)

    project.run(agent={"agentTargetId": "two"}, validation=[pilot.shell("true")])
    attempt = project.ends(project.take(), "completed")
    project.control("withdraw")
    ended = tutti.run(task("a"), task("b", after=["a"]))
    ended.reaches("completed")
    tutti.idle(ended.source)
    talk = tutti.open_session("$ echo heliotrope; seq 20000", None)
    tutti.idle(talk)
    solo = driver.submit(tutti, f"echo 1 > solo.txt; {driver.report()}", close_policy="never")
    solo.until(state="open")
    review = tutti.propose(plan(task("c")))["workflow"]

    tutti.write("silent")
    midway = tutti.run(task("d"), task("e", after=["d"]))
    midway.at("initial_schedule")
    midway.command("schedule", task_ids_json='["d"]')
    midway.at("task_settled")
    until(lambda: len(tutti.turns(session=midway.source)) == 3)
    tutti.idle(midway.source)

    paths = [
        f"tutti-executions/{ended.id}",
        f"issues/{ended.id}",
        f"workflows/{review['id']}",
        *(f"agent-sessions/{id}{end}" for id in (talk, ended.source) for end in ("", "/messages")),
        f"{driver.TASKS}/{solo.id}",
        f"{pilot.ROOT}/attempts/{attempt['id']}",
        SEARCH,
        f"/v1/evidence/records/execution/{ended.id}",
    ]
    notes = {"workspace": tutti.workspace_id, "replies": {path: tutti.get(path) for path in paths}}
    del notes["replies"][SEARCH]["counts"]  # They include the work that is under way.
    notes |= {"review": review["id"], "midway": [midway.id, midway.source], "solo": solo.id}

    # This turn ends with no daemon, so only its job's files tell of it.
    notes["unheard"], _ = tutti.held_turn()
    tutti.kill()
    tutti.write("release")
    until(lambda: not tutti.processes())
    (tutti.folder / "notes.json").write_text(json.dumps(notes, indent=1))


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Tutti(Path(folder).resolve() / "t")) as tutti,
        FAKES["gitlab"](tutti.folder / "forge") as forge,
    ):
        write(tutti, forge)
        archive.pack(tutti, archive.named(sys.argv[1]))
