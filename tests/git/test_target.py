"""Moving a branch of the user's, whatever they are in the middle of."""

import shutil

import pytest

from tutti.git.landing import InTheWay


@pytest.mark.parametrize("begun", ["merge", "cherry-pick", "am", "rebase"])
def test_nothing_moves_under_what_the_user_has_begun(repository, user, base, tmp_path, begun):
    side = user.commit_aside(base, {"a.txt": "side\n"})
    tip = user.commit({"a.txt": "trunk\n"})
    work = user.commit_aside(tip, {"new": ""})
    (patch := tmp_path / "patch").write_text(user.git("format-patch", "-1", "--stdout", side))
    user.git(begun, str(patch) if begun == "am" else side, check=False)
    with pytest.raises(InTheWay, match="Finish or abort that"):
        repository.target("trunk", {}).require_room(tip, work)
    user.git(begun, "--abort")
    repository.target("trunk", {}).require_room(tip, work)


def test_the_files_follow_a_branch_that_is_named_by_an_alias(repository, user, base):
    work = user.commit_aside(base, {"new": ""})
    user.git("symbolic-ref", "refs/heads/alias", "refs/heads/trunk")
    assert repository.target("alias", {}).advance(base, work)
    assert (user.head, user.git("status", "--porcelain")) == (work, "")


def test_a_linked_worktree_follows_its_branch_unless_it_is_gone(repository, user, base, tmp_path):
    work, linked = user.commit_aside(base, {"new": ""}), tmp_path / "linked"
    user.git("worktree", "add", "-b", "release", str(linked))
    assert repository.target("release", {}).advance(base, work)
    assert (linked / "new").exists()
    shutil.rmtree(linked)
    with pytest.raises(InTheWay, match="git worktree prune"):
        repository.target("release", {}).require_room(work, work)
