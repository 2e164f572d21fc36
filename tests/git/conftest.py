import os
import sys
from pathlib import Path

import pytest

from tests.git.checkouts import Checkout
from tutti.git import Repository


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    """Git with no settings and no identity."""
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "EMAIL"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(sys.executable).parent}")


@pytest.fixture
def user(tmp_path):
    checkout = Checkout.init(tmp_path / "project")
    checkout.commit({"a.txt": "one\n", "b.txt": "two\n", ".gitignore": "*.log\n.env\n"})
    return checkout


@pytest.fixture
def base(user):
    return user.head


@pytest.fixture
def repository(user):
    return Repository.find(user.path)


@pytest.fixture
def worktree(repository, base, tmp_path):
    worktree = repository.worktree(tmp_path / "state" / "run")
    worktree.create(base, "tutti/run")
    return worktree


@pytest.fixture
def agent(worktree):
    return Checkout(worktree.path)
