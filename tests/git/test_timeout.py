import pytest

from tutti.git import command
from tutti.git.command import Git, GitError


def test_a_command_that_hangs_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "TIMEOUT_SECONDS", 0.1)
    git = Git(tmp_path).configured({"alias.hang": "!sleep 3600"})

    with pytest.raises(GitError, match="`git hang` took over"):
        git("hang")
