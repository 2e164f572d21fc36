"""Has this version write state folders in which work is stopped at every stage.

A piece of work is named OWNER-STAGE, and its agent adds that name to a file of that name. The
stage says where it stops: in a script below, or in `holding_daemon.py`. Then the daemon is killed.
The jobs of a stage that ends in `killed` die too, as in a power cut. All others end with no daemon.
"""

import json
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from zipfile import ZipFile

import psutil
import yaml

from tests.autopilot import pilot
from tests.forges.fixtures import FAKES
from tests.harness import AGENT, Tutti, task
from tests.landing.driver import Result
from tests.operating import said, written_issue
from tests.released import archive
from tests.solo import driver
from tests.waiting import until
from tests.workers.cluster import Cluster, Worker

# It holds only while this module runs, since no archive has the files that it waits on.
HOLD = """hold() {
  case $1 in *killed) until=killed;; *) until=down;; esac
  test -e "$SCRIPT/not-$until" || return 0
  touch "$SCRIPT/at-$1" "$SCRIPT/$until-$TUTTI_JOB_ID"
  while test -e "$SCRIPT/not-$until"; do sleep 0.5; done
}"""
SETUP = """case $(git branch --show-current) in agent/1-1) hold attempt-setup;; esac
name=$(git branch --show-current | grep -Eo '[a-z]+-setup(-killed)?') && hold $name
touch installed"""
CHECK = """ls >> "$SCRIPT/checked"
for name in $(ls | grep -e -checking); do hold $name; done
test -e installed && ! test -e broken"""
REPAIR = "name=$(ls | grep -e -repairing); rm -f broken; echo $name > $name"
FINAL_CHECK = "for name in $(ls | grep -e -final); do hold $name; done"

PREPARING = ("preparing", "setup", "setup-killed", "prepared", "launching")
AFTER_PREPARING = ("working", "unheard", "saving", "saved")
ON_A_WORKER = ("setup", "working", "saving", "checking")
ERRANDS = {
    "sync": ("syncing", "synced", "repairing"),
    "land": ("landing", "landed", "tidying"),
    "publish": ("pushing",),
}
ENDLESS = ("stopping", "stopped", "interrupted", "unsaved")


class Writer:
    def __init__(self, tutti):
        self.tutti, self.executions, self.tasks, self.tickets = tutti, {}, {}, {}
        tutti.daemon_module = "tests.released.holding_daemon"
        archive.give_an_identity(tutti)
        tutti.write("not-down")
        tutti.write("not-killed")
        tutti.write("repair", REPAIR)
        checks = [_command("check", CHECK), _command("final", FINAL_CHECK) | {"when": "final"}]
        # Or a check that is held would keep all others from their turn.
        checks = [each | {"parallel": True} for each in checks]
        project = {"setup": [_command("setup", SETUP)], "checks": checks}
        tutti.commit({".tutti.yaml": yaml.safe_dump(project), ".gitignore": "installed\nplace-*\n"})

    def reached(self, *names):
        for name in names:
            print("Waiting for", name, file=sys.stderr)
            until((self.tutti.script / f"at-{name}").exists, 300)

    def execution(self, owner, *stages, **fields):
        names = [f"{owner}-{stage}" for stage in stages]
        fields |= {"autoAccept": owner == "issue"}
        tasks = [task(name, _script(name), title=name, **fields) for name in names]
        execution = self.tutti.run(*tasks) if owner == "plan" else written_issue(self.tutti, *tasks)
        self.executions[names[0]] = {"id": execution.id, "source": execution.source, "tasks": names}
        if stages[0] != "queued":
            self.reached(*(name for name in names if not name.endswith("behind")))
        return execution

    def solo(self, stage):
        name = f"solo-{stage}"
        self.tasks[name] = (solo := driver.submit(self.tutti, f": {name}\n{_script(name)}")).id
        return solo

    def again(self, name, step):
        """Take a piece from the first place where it stops to the second."""
        self.reached(name)
        (self.tutti.script / f"at-{name}").unlink()
        step()
        self.reached(name)

    def stop(self, *workers, **notes):
        tutti = self.tutti
        notes |= {"workspace": tutti.workspace_id, "executions": self.executions}
        (tutti.folder / "notes.json").write_text(
            json.dumps(notes | {"tasks": self.tasks}, indent=1)
        )
        for each in (tutti, *workers):
            each.kill()
        (tutti.script / "not-down").unlink()
        for mark in tutti.script.glob("down-*"):
            outcome = f"**/jobs/{mark.name.removeprefix('down-')}/outcome.json"
            until(lambda outcome=outcome: any(tutti.folder.glob(outcome)))
        # All at once, or a runner would note the death of its command.
        for process in tutti.processes():
            with suppress(psutil.Error):
                process.suspend()
        for each in (tutti, *workers):
            each.close()


def _command(name, script):
    return pilot.shell(f"{HOLD}\n{script}", name=name)


def _script(name):
    owner, _, stage = name.partition("-")
    script = f"echo {name} >> {name}"
    if stage == "repairing" and owner != "result":
        script += "; touch broken"
    if owner in ("solo", "result"):
        script += f"; {driver.report()}"
    if stage in ("working", "killed", "placed", *ENDLESS):
        script += f"\n{HOLD}\nhold {name}"
    if stage == "behind":
        script += f'; until ls "$SCRIPT" | grep -q at-{owner}-checking; do sleep 0.5; done'
    return script


def write_runs(writer, owner, checking):
    tutti = writer.tutti
    stages = (*PREPARING, *AFTER_PREPARING, checking, "behind")
    writer.execution(owner, *stages).until(
        lambda found: (
            "pending_acceptance"
            in [each["status"] for each in found["tasks"] if each["taskId"].endswith("behind")]
        )
    )
    writer.execution(owner, "final")
    writer.execution(owner, "killed")
    writer.execution(owner, "repairing")

    (place := tutti.repo / f"place-{owner}").mkdir()
    for folder in (place, tutti.repo):
        (folder / "installed").touch()
    writer.execution(owner, "placed", executionDirectory=place.name)

    paused = writer.execution(owner, "paused")
    paused.post("pause")
    tutti.write(f"open-{owner}-paused")
    until(lambda: paused.runs()[f"{owner}-paused"]["stage"] == "prepared")

    for stage in ("stopping", "stopped"):
        canceled = writer.execution(owner, stage)
        writer.again(f"{owner}-{stage}", lambda each=canceled: each.post("cancel-execution"))

    unsaved = writer.execution(owner, "unsaved")
    unsaved.post("archive", {"requestId": "1", "reason": "Not needed"})
    until(lambda: unsaved.runs()[f"{owner}-unsaved"]["stage"] == "unsaved")


def write_solo_tasks(writer):
    stages = (*PREPARING, *AFTER_PREPARING, "killed", "checking", "checking-killed", "repairing")
    for stage in stages:
        writer.solo(stage)
    writer.reached(*(f"solo-{stage}" for stage in stages))

    stopping, interrupted = writer.solo("stopping"), writer.solo("interrupted")
    writer.again("solo-stopping", lambda: stopping.post("cancel"))
    then = f"echo then >> solo-interrupted; {driver.report()}"
    writer.again("solo-interrupted", lambda: interrupted.say(then, interrupt=True))

    (closing := writer.solo("closing")).until(state="open")
    closing.post("close")
    writer.reached("solo-closing")


def write_results(writer):
    """Each is meant for a branch of its own name, which has moved since the work began."""
    tutti, results = writer.tutti, {}
    for verb, stages in ERRANDS.items():
        for name in (f"result-{stage}" for stage in stages):
            solo = driver.submit(tutti, f": {name}\n{_script(name)}", close_policy="done")
            solo.until(state="closed")
            tutti.git("switch", "--quiet", "--create", name)
            tutti.commit({name if name == "result-repairing" else "moved": "theirs\n"})
            tutti.git("switch", "--quiet", "trunk")
            Result(tutti, solo.id).begin(verb, **({} if verb == "publish" else {"onto": name}))
            results[name] = solo.id
    writer.reached(*results)
    return results


def take_ticket(writer, project, stage, body="implement: {write}"):
    name = f"attempt-{stage}"
    # A ticket's script is one line, so it cannot define `hold`.
    stay = f'touch "$SCRIPT/at-{name}" "$SCRIPT/down-$TUTTI_JOB_ID"; '
    stay += 'while test -e "$SCRIPT/not-down"; do sleep 0.5; done'
    writer.tickets[name] = body.format(write=f"echo {name} >> {name}", stay=stay)
    project.forge.add_ticket(name, writer.tickets[name])
    project.poll()


def write_attempts(writer, project):
    project.run(agent={"agentTargetId": "two"}, concurrency=8)
    take_ticket(writer, project, "setup")
    take_ticket(writer, project, "working", "implement: {write}; {stay}")
    take_ticket(writer, project, "checking")
    repair = "implement: touch broken\nrepair: rm broken; {write}; {stay}"
    take_ticket(writer, project, "repairing", repair)
    take_ticket(writer, project, "publishing")
    writer.reached(*writer.tickets)


def write_local(tutti, forge):
    def allow(runs):
        commands = {"one": AGENT, "two": pilot.AGENT}
        agents = {id: {"provider": "acp", "command": each} for id, each in commands.items()}
        tutti.configure(agents=agents, limits={"runsPerWorkspace": runs}, forges=[forge.hosting])

    allow(runs=99)
    writer, project = Writer(tutti), pilot.Pilot(tutti, forge)
    tutti.start()
    results = write_results(writer)
    write_runs(writer, "plan", "checking")
    write_runs(writer, "issue", "checking-killed")
    write_solo_tasks(writer)
    write_attempts(writer, project)

    allow(runs=16)
    writer.solo("queued").until(state="queued")
    for owner in ("plan", "issue"):
        queued = writer.execution(owner, "queued")
        queued.until(lambda found: "Another Run must end" in str(found["waitingFor"]))
    take_ticket(writer, project, "queued")
    for source in filter(None, (each["source"] for each in writer.executions.values())):
        tutti.idle(source)

    said(tutti, "backup", str(backup := tutti.folder / "backup.zip"))
    with ZipFile(backup) as packed:
        packed.extractall(tutti.folder / "backup")
    (draft,) = forge.requests
    draft = {name: getattr(draft, name) for name in ("branch", "base", "title", "body")}
    writer.stop(tickets=writer.tickets, draft=draft, results=results)


def write_on_a_worker(cluster):
    writer = Writer(cluster.tutti)
    worker = Worker(cluster, "alpha", "--slots", "16").start()
    cluster.tutti.start()
    worker.until_ready()
    for stage in ON_A_WORKER:
        writer.solo(stage)
    writer.execution("issue", *ON_A_WORKER)
    writer.reached(*writer.tasks)
    writer.stop(worker)


def main(version):
    logs = ("script/turns.jsonl", "script/checked")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Tutti(Path(folder).resolve() / "t")) as tutti,
        FAKES["gitlab"](tutti.folder / "forge") as forge,
    ):
        write_local(tutti, forge)
        archive.pack(tutti, archive.named(version, "stages"), (*logs, "forge", "backup"), forge)
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(Path(folder).resolve() / "t", checkInSeconds=2) as cluster,
    ):
        write_on_a_worker(cluster)
        also = (*logs, "remote.git", "alpha/state")
        archive.pack(cluster.tutti, archive.named(version, "worker"), also)


if __name__ == "__main__":
    main(sys.argv[1])
