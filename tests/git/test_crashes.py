import itertools
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.git.checkouts import Checkout, next_tick, script
from tests.waiting import until
from tutti.git import GitError, lock, ref_files
from tutti.git.command import Git

CREATE = """
import sys, pathlib, tutti.git
root, path = map(pathlib.Path, sys.argv[1:])
tutti.git.Repository.find(root).worktree(path).create("HEAD", "tutti/run")
"""


class Crash(BaseException):
    pass


@pytest.fixture
def through_crashes(monkeypatch):
    """Calls a function until it returns, crashing it one command or moved ref later each time."""
    steps = [(Git, "run", Git.run), (ref_files, "write", ref_files.write)]

    def call(function, *args):
        for survived in itertools.count():
            commands = itertools.count()

            def crashing(step, survived=survived, commands=commands):
                def crash_after(*args, **options):
                    result = step(*args, **options)
                    if next(commands) == survived:
                        raise Crash
                    return result

                return crash_after

            with monkeypatch.context() as patch:
                for owner, name, step in steps:
                    patch.setattr(owner, name, crashing(step))
                try:
                    function(*args)
                except Crash:
                    continue
            break
        assert survived
        return function(*args)

    return call


def test_every_step_converges_however_often_it_is_cut_short(
    through_crashes, repository, user, base, tmp_path
):
    user.write({".env": "secret", "wip": "x"})
    head = through_crashes(repository.snapshot, "refs/tutti/base")
    worktree = repository.worktree(tmp_path / "run")
    agent = Checkout(worktree.path)
    through_crashes(worktree.create, base, "tutti/run", [".env"])
    assert agent.read(".env") == "secret"

    Checkout.init(agent.path / "nested").write({"file": "x"})
    result = through_crashes(worktree.save, "Save", "refs/tutti/result")
    assert repository.resolve(f"{result}^") == base
    merged = through_crashes(repository.merge, head, result, "Merge", "refs/tutti/merge").commit
    checks = repository.check_worktree(tmp_path / "check")
    for commit in (base, merged):
        through_crashes(checks.reset, commit, {"": [".env"]}, ["/deps"])
    assert {".env", "wip", "nested"} <= {each.name for each in checks.path.iterdir()}
    checks.discard()
    assert through_crashes(repository.publish, "tutti/r", merged, None) is None

    agent.write({"late": "x", "notes.log": "ignored"})
    through_crashes(worktree.remove, "refs/tutti/keep", tmp_path / "aside")
    assert (tmp_path / "aside/notes.log").read_text() == "ignored"
    assert through_crashes(repository.delete_branch, "tutti/run")
    assert user.files("tutti/r") - user.files(base) == {"wip", "nested/file"}
    assert user.files("refs/tutti/keep") - user.files("tutti/r") == {"late"}
    assert user.branches() == {"trunk", "tutti/r"}
    assert not [*tmp_path.glob("run*"), *tmp_path.glob("check*")]


def test_handing_a_worktree_on_converges_too(through_crashes, repository, user, base, tmp_path):
    user.write({".env": "secret"})
    worktree, keep = repository.worktree(tmp_path / "run"), ["/deps.log", "/.env", "/link"]
    worktree.create(base, "tutti/first", [".env"], keep)
    next_tick(worktree.path)
    (agent := Checkout(worktree.path)).write({"deps.log/a": "1", "work": "x", "notes.log": "x"})
    agent.write({".gitignore": "*.log\nlink"})
    (agent.path / "link").symlink_to(user.path)
    through_crashes(worktree.remove, "refs/tutti/keep", tmp_path / "aside", keep)
    assert sorted(os.listdir(worktree.path)) == ["a.txt", "b.txt", "deps.log"]
    assert "work" in user.files("refs/tutti/keep")

    worktree.create(base, "tutti/second", [], keep)
    assert agent.git("status", "--porcelain", "--ignored") == "!! deps.log/"
    agent.write({"deps.log/a": "2"})
    assert (tmp_path / "aside/deps.log/a").read_text() == "1"
    worktree.remove("refs/tutti/keep", tmp_path / "later", keep)
    through_crashes(worktree.create, base, "tutti/third", [], ["/other"])
    assert agent.git("status", "--porcelain", "--ignored") == ""


def filter_checkouts(user, tmp_path, body):
    """Run some shell code whenever Git checks b.txt out."""
    user.commit({".gitattributes": "b.txt filter=slow\n"})
    user.git("config", "filter.slow.smudge", str(script(tmp_path / "filter", f"{body}\ncat")))


def pid_in(file):
    return int(until(lambda: file.exists() and file.read_text()))


@contextmanager
def daemon_killed_mid_checkout(user, tmp_path):
    """Gives the process group of the Git that survives, which goes on after the block."""
    wait = f"echo $$ > {tmp_path}/pid; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    filter_checkouts(user, tmp_path, wait)
    try:
        with subprocess.Popen(
            [sys.executable, "-c", CREATE, user.path, tmp_path / "run"]
        ) as daemon:
            group = os.getpgid(pid_in(tmp_path / "pid"))
            daemon.kill()
        yield group
    finally:
        (tmp_path / "go").touch()


def test_git_that_outlives_the_daemon_is_waited_for(repository, user, tmp_path, monkeypatch):
    worktree = repository.worktree(tmp_path / "run")
    with daemon_killed_mid_checkout(user, tmp_path), monkeypatch.context() as patch:
        patch.setattr(lock, "PATIENCE_SECONDS", 0.2)
        with pytest.raises(GitError, match="earlier daemon"):
            worktree.create(user.head, "tutti/run")
        assert repository.resolve("HEAD") == user.head
    assert not worktree.ready
    worktree.create(user.head, "tutti/run")
    assert Checkout(worktree.path).git("status", "--porcelain") == ""


def test_a_worktree_is_made_again_if_git_was_killed_too(repository, user, tmp_path):
    with daemon_killed_mid_checkout(user, tmp_path) as group:
        os.killpg(group, signal.SIGKILL)
    worktree = repository.worktree(tmp_path / "run")
    assert not (worktree.path / "b.txt").exists()
    worktree.create(user.head, "tutti/run")
    assert Checkout(worktree.path).read("b.txt") == "two\n"
    assert sorted(each.name for each in tmp_path.glob("run*")) == ["run", "run.git"]


def test_a_process_that_git_leaves_behind_does_not_keep_the_lock(
    repository, user, tmp_path, monkeypatch
):
    monkeypatch.setattr(lock, "PATIENCE_SECONDS", 0.2)
    filter_checkouts(user, tmp_path, f"sleep 200 >/dev/null & echo $! > {tmp_path}/pid")
    repository.worktree(tmp_path / "run").create(user.head, None)
    leftover = psutil.Process(pid_in(tmp_path / "pid"))
    try:
        assert any(file.path.endswith(lock.LOCK_NAME) for file in leftover.open_files())
        repository.set_ref("refs/tutti/x", user.head)
    finally:
        leftover.kill()


def test_the_lock_of_a_ref_that_is_never_written_again_is_cleared(repository, user, monkeypatch):
    monkeypatch.setattr(lock, "STALE_SECONDS", 0.05)
    ours, theirs = (user.path / ".git/refs" / each for each in ("tutti/x/1.lock", "heads/1.lock"))
    for each in (ours, theirs):
        each.parent.mkdir(parents=True, exist_ok=True)
        each.touch()

    repository.set_ref("refs/tutti/x/2", user.head)
    repository.set_ref("refs/heads/tutti-2", user.head)

    assert (ours.exists(), theirs.exists()) == (False, True)


def test_a_reset_that_failed_halfway_is_done_again(repository, user, base, tmp_path):
    worktree = repository.check_worktree(tmp_path / "check")
    worktree.reset(base, {}, [])
    filter_checkouts(user, tmp_path, "exit 1")
    broken = user.commit({"a.txt": "new", "b.txt": "new"})
    user.git("config", "filter.slow.required", "true")
    user.git("config", "filter.slow.clean", "cat")
    with pytest.raises(GitError, match="smudge"):
        worktree.reset(broken, {}, ["/deps"])
    user.git("config", "filter.slow.smudge", "cat")
    worktree.reset(base, {}, ["/deps"])
    assert [(worktree.path / name).read_text() for name in ("a.txt", "b.txt")] == ["one\n", "two\n"]
