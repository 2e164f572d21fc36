import pytest

from tests.git.checkouts import Checkout, script
from tutti.git import GitError, RemoteMoved


@pytest.fixture
def remote(user, tmp_path):
    user.git("clone", "--bare", ".", tmp_path / "remote.git")
    user.git("remote", "add", "origin", tmp_path / "remote.git")
    return Checkout(tmp_path / "remote.git")


def test_a_push_can_be_repeated_and_never_overwrites(user, repository, remote, base):
    first = user.commit_aside(base, {"a.txt": "first\n"})
    second = user.commit_aside(first, {"a.txt": "second\n"})
    rival = user.commit_aside(base, {"a.txt": "rival\n"})
    user.git("tag", "--annotate", "--message=Private", "private", first)
    user.git("config", "push.followTags", "true")
    script(user.path / ".git/hooks/pre-push", "exit 1")
    remote.git("update-ref", "refs/heads/x/refs/heads/agent/é", base)
    before = user.fingerprint()

    assert repository.remote_head("origin", "agent/é") is None
    for _ in range(2):
        repository.push("origin", "agent/é", first)
    for commit, advance in [(second, False), (rival, True), (base, True)]:
        with pytest.raises(RemoteMoved, match=first[:12]):
            repository.push("origin", "agent/é", commit, advance=advance)
    assert repository.remote_head("origin", "agent/é") == first

    repository.push("origin", "agent/é", second, advance=True)
    assert remote.git("rev-parse", "agent/é") == second
    assert remote.git("tag") == ""
    assert user.fingerprint() == before


def test_a_fetch_writes_only_its_own_ref(user, repository, remote, base):
    newer = remote.git("commit-tree", "-p", base, "-m", "Newer", f"{base}^{{tree}}")
    remote.git("update-ref", "refs/heads/trunk", newer)
    remote.git("tag", "v1", newer)

    assert repository.remote_default_branch("origin") == "trunk"
    assert repository.fetch("origin", "trunk", "refs/tutti/a/base") == newer
    assert repository.refs("refs/") == {"refs/heads/trunk": base, "refs/tutti/a/base": newer}


def test_a_missing_remote_or_branch_is_named(repository, remote, base):
    with pytest.raises(GitError, match="no remote named '--upstream'"):
        repository.push("--upstream", "a", base)
    with pytest.raises(GitError, match="not a valid name"):
        repository.push("origin", "a:b", base)
    with pytest.raises(GitError, match="refs/heads/main"):
        repository.fetch("origin", "main", "refs/tutti/a/base")


def test_large_files_are_pushed_although_hooks_are_off(user, repository, remote):
    user.git("lfs", "install", "--local")
    user.git("lfs", "track", "*.bin")
    repository.push("origin", "large", user.commit({"model.bin": "weights"}))
    stored = [each for each in (remote.path / "lfs/objects").rglob("*") if each.is_file()]
    assert [each.read_text() for each in stored] == ["weights"]
