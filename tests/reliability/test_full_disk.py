"""A disk that fills up holds work back, and all of it goes on once there is room."""

import errno
import resource
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, nullcontext, suppress

import psutil
import pytest

from tests.harness import CLI, wait_for_file
from tests.operating import data, said
from tests.reliability import aftermath
from tests.reliability.issues import start_issue
from tests.waiting import until

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="needs prlimit or a tmpfs")


@contextmanager
def small_disk(folder):
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tutti-test", folder]
    subprocess.run(mount, check=True, capture_output=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def may_mount():
    with (
        suppress(subprocess.CalledProcessError, OSError),
        tempfile.TemporaryDirectory() as folder,
        small_disk(folder),
    ):
        return True
    return False


@contextmanager
def filled(tutti):
    """The small disk that holds the state folder and the repository has no byte left."""
    ballast = tutti.folder / "ballast"
    with ballast.open("wb", buffering=0) as file, pytest.raises(OSError, match=f"{errno.ENOSPC}"):
        file.writelines([bytes(4096)] * 10_000)
    yield
    ballast.unlink()


@contextmanager
def limited(tutti):
    """For those who may not mount: the daemon, its children and the runners can grow no file."""

    def limit(size, processes):
        for process in processes:
            with suppress(psutil.Error):
                process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit(0, [psutil.Process(tutti.daemon.pid), *aftermath.job_processes(tutti)])
    yield
    limit(resource.RLIM_INFINITY, tutti.processes())


@pytest.fixture(params=[limited, filled] if may_mount() else [limited])
def disk(request, tmp_path):
    """A daemon, and a way to fill its disk."""
    with small_disk(tmp_path) if request.param is filled else nullcontext():
        tutti = request.getfixturevalue("stopped")
        tutti.configure(timers={"leaseSeconds": 3})
        yield tutti.start(), request.param
        tutti.close()


def test_agents_and_their_transcripts_outlast_a_full_disk(disk):
    tutti, full = disk
    script = f'echo a > a; touch "$SCRIPT/began"; {wait_for_file("go")}; seq 5000'
    execution = start_issue(tutti, a=script)
    until((tutti.script / "began").exists)
    (turn,) = tutti.turns()
    until(lambda: len(tutti.messages(turn["session"])) == 3)

    with full(tutti):
        refused = until(lambda: refusal_to_rename(tutti, turn["session"]))
        assert refused.refusal == (503, "service_unavailable")
        assert "Free some disk space" in refused.message
        assert "Free some disk space" in tutti.get("/v1/status")["problems"][0]
        tutti.write("go")
        until(lambda: not aftermath.is_alive(turn["pid"]))
        assert execution.runs()["a"]["status"] == "running"

    execution.reaches("completed")
    aftermath.assert_at_rest(tutti)
    assert execution.files()["a"] == "a"
    assert tutti.messages(turn["session"])[-1]["text"].split() == [f"{n}" for n in range(1, 5001)]
    aftermath.assert_nothing_repeated(tutti)


def refusal_to_rename(tutti, session):
    """SQLite may have room left in its log for a few more changes."""
    title = str(uuid.uuid4())
    reply = tutti.http("PATCH", f"agent-sessions/{session}", {"title": title})
    return reply.status != 200 and reply


def test_work_is_committed_late_rather_than_given_up_while_git_finds_the_disk_full(tutti):
    # Git's own words come from a real write, to the device that is always full.
    full = 'if [ -e "$SCRIPT/full" ]; then cat > /dev/full; else cat; fi'
    tutti.git("config", "filter.disk.clean", full)
    tutti.git("config", "filter.disk.required", "true")
    tutti.commit({".gitattributes": "a filter=disk\n"})
    tutti.write("full")
    execution = start_issue(tutti, a="echo a > a")

    def tried_often():
        return [e for e in tutti.get("/v1/status")["outbox"]["troubled"] if e["attempts"] >= 5]

    until(lambda: tried_often() or execution.runs()["a"]["status"] != "running")
    wait = execution.until(lambda found: "No space left" in str(found))["waitingFor"][0]
    assert "will be tried again" in wait["what"]

    (tutti.script / "full").unlink()
    tutti.ok("POST", "/v1/recover", {})
    execution.reaches("completed")
    until(lambda: execution.files().get("a") == "a")


@pytest.mark.parametrize("disk", ["limited", "small"] if may_mount() else ["limited"])
def test_a_worktree_that_does_not_fit_says_that_the_disk_is_full(stopped, disk):
    tutti = stopped
    (home := tutti.folder / "worktrees").mkdir()
    tutti.configure(worktrees=str(home))
    tutti.commit({"large": "0" * 40 * 1024**2})
    with small_disk(home) if disk == "small" else nullcontext():
        daemon = psutil.Process(tutti.start().daemon.pid)
        if disk == "limited":
            daemon.rlimit(resource.RLIMIT_FSIZE, (32 * 1024**2, resource.RLIM_INFINITY))
        id = data(tutti, "task", "submit", "--prompt", "$ true")["task_id"]
        until(lambda: "The disk is full" in tutti.get(f"/api/v1/tasks/{id}")["waiting"])
        # The path before these words decides where the line is wrapped.
        until(lambda: "The disk is full" in " ".join(said(tutti, "task", "status", id).split()))
        tutti.close()


def test_a_daemon_that_cannot_write_at_its_start_says_why(stopped):
    # No room at all, and room for the small files but not for the database.
    for blocks in (0, 1):
        command = ["sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh", *CLI, "serve"]
        refused = subprocess.run(command, env=stopped.env, capture_output=True, text=True)
        assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
        assert "Free some disk space" in refused.stderr
    aftermath.assert_at_rest(stopped.start())
