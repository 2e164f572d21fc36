"""A worktree from the pool keeps its files, and must still be just like a new one."""

import os
import stat
import subprocess

import pytest

from tests.git.checkouts import Checkout, next_tick

KEEP = ["/deps.log"]
MESS = """
mkdir deps.log; touch deps.log/lib src/stray src/ignored.log
touch -r a.txt time; echo two > a.txt; touch -r time a.txt
git update-index --assume-unchanged a.txt
chmod +x b.txt; chmod 500 closed; git init -q src; echo '* eol=crlf' > src/.gitattributes
rm -r linked; ln -s "$OUTSIDE" linked
rm folder link; mkdir folder; touch folder/x; ln -s b.txt link
"""


def state(folder):
    """The mode and content of all but the repository and what is kept."""
    return {
        str(path.relative_to(folder)): (
            stat.filemode(path.lstat().st_mode),
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
        if path.relative_to(folder).parts[0] not in (".git", "deps.log")
    }


@pytest.mark.parametrize("rules", ["same", "committed", "local", "setting"])
def test_whatever_its_last_user_did_it_equals_a_new_one(repository, user, tmp_path, rules):
    (user.path / "link").symlink_to("a.txt")
    names = ["src/same", "src/old", "closed/file", "linked/file", "folder", "edited"]
    first = user.commit(dict.fromkeys(names, "text\n"))
    (outside := Checkout(tmp_path / "outside")).write({"file": "mine"})
    worktree = repository.worktree(tmp_path / "pooled")
    worktree.create(first, "tutti/first", keep=KEEP)
    untouched = (worktree.path / "src/same").stat().st_ctime_ns
    next_tick(tmp_path)
    env = os.environ | {"OUTSIDE": str(outside.path)}
    subprocess.run(["sh", "-ec", MESS], cwd=worktree.path, env=env, check=True)
    worktree.remove("refs/tutti/left", tmp_path / "aside", KEEP)

    (user.path / "src/old").unlink()
    if rules == "setting":
        user.git("config", "core.autocrlf", "true")
    elif rules != "same":
        file = ".gitattributes" if rules == "committed" else ".git/info/attributes"
        user.write({file: "same eol=crlf\n"})
    second = user.commit({"edited": "new\n", "src/new": "new\n"})
    worktree.create(second, "tutti/second", keep=KEEP)
    (new := repository.worktree(tmp_path / "new")).create(second, None)

    assert state(worktree.path) == state(new.path)
    assert Checkout(worktree.path).git("status", "--porcelain", "--ignored") == "!! deps.log/"
    assert outside.read("file") == "mine"
    assert ((worktree.path / "src/same").stat().st_ctime_ns == untouched) == (rules == "same")
