"""What Tutti reads and writes without a process must be what Git would have read and written."""

import subprocess

import pytest

from tests.git.checkouts import Checkout
from tests.git.counting import processes_for_a_task
from tutti.git import GitError, Repository, known, ref_files, refs, settings
from tutti.git.command import Git


@pytest.fixture
def git(user):
    return Git(user.path, store=user.path / ".git")


@pytest.mark.parametrize("packed", [False, True])
def test_refs_are_read_as_git_reads_them(git, user, base, packed, monkeypatch):
    user.git("tag", "--annotate", "--message=One", "v1.0")
    user.git("branch", "größe/a.b")
    user.git("update-ref", "refs/remotes/origin/trunk", base)
    user.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    user.git("symbolic-ref", "refs/remotes/gone/HEAD", "refs/remotes/gone/trunk")
    if packed:
        user.git("pack-refs", "--all")
    user.commit({"new": "x"})
    plain, tops = Git(user.path), ("refs/heads/", "refs/tags/", "refs/remotes/", "refs/stash")
    assert ref_files.listing(git, tops) == refs.stored(plain, *tops)
    for name in [*refs.stored(plain, *tops), "refs/heads/größe", "refs/heads/trunk/x", "trunk~"]:
        assert refs.resolve(git, name) == refs.resolve(plain, name)

    user.git("branch", "odd=name")
    assert refs.stored(git, *tops) == refs.stored(plain, *tops)
    monkeypatch.setattr(ref_files, "MOST_LOOSE", 1)
    assert refs.stored(git, "refs/tags/") == refs.stored(plain, "refs/tags/")


def test_refs_are_moved_as_git_moves_them(git, user, base):
    newer, ref = user.commit({"new": "x"}), "refs/heads/tutti/a"
    ref_files.write(git, ref, base, "")
    ref_files.write(git, ref, newer, base)
    user.git("pack-refs", "--all")
    for name, commit, expected in [
        (ref, base, ""),
        (ref, base, base),
        (f"{ref}/below", newer, None),
        (ref, "1" * 40, None),
        ("refs/tutti/../../escape", newer, None),
    ]:
        with pytest.raises(GitError):
            refs.update(git, name, commit, expected)
    assert user.git("rev-parse", "tutti/a", "tutti/a@{1}").split() == [newer, base]
    assert user.git("fsck", "--no-progress") == ""
    assert not list(user.path.glob(".git/**/*.lock"))

    user.git("config", "core.sharedRepository", "0660")
    refs.update(git, "refs/tutti/shared", newer)
    assert (user.path / ".git/refs/tutti/shared").stat().st_mode & 0o777 == 0o660


@pytest.mark.parametrize("link", ["refs/heads/tutti", "logs/refs/heads/tutti/a"])
def test_no_ref_is_written_through_a_link(git, user, base, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    (path := user.path / ".git" / link).parent.mkdir(exist_ok=True)
    path.symlink_to(outside / "log" if link.startswith("logs") else outside)
    with pytest.raises(ref_files.Unclear):
        ref_files.write(git, "refs/heads/tutti/a", base, None)
    assert not [*outside.iterdir(), *user.path.glob(".git/**/*.lock")]


def test_a_change_to_any_file_of_settings_is_seen(git, user, tmp_path):
    def name():
        return [settings.value(settings.in_force(git), "user.name") for _ in range(3)][-1]

    assert name() == ""
    (tmp_path / "gitconfig").write_text("[user]\nname = A\n[include]\npath = more\n")
    assert name() == "A"
    for letter in "BC":
        (tmp_path / "more").write_text(f"[user]\nname = {letter}\n")
        assert name() == letter
    (tmp_path / "side").write_text("[user]\nname = D\n")
    user.git("config", "includeIf.onbranch:side.path", str(tmp_path / "side"))
    assert name() == "C"
    user.git("switch", "--create", "side")
    assert name() == "D"


def test_a_repository_that_is_gone_is_not_found_again(repository, user):
    assert Repository.find(user.path).root == user.path
    (user.path / ".git").rename(user.path / "moved")
    assert Repository.find(user.path) is None


def test_what_is_known_of_ancestry_is_true(repository, user, base, worktree, agent):
    made = [base, repository.resolve(user.commit({"theirs": "x"}))]
    for name in "abc":
        agent.write({name: name})
        if name == "c":
            made.append(agent.commit({"own": "x"}))
        made.append(worktree.save(name, "refs/tutti/saved"))
        made.append(repository.merge(made[1], made[-1], name, f"refs/tutti/{name}").commit)
    answers = {(a, b): known.is_ancestor(a, b) for a in made for b in made}
    assert set(answers.values()) == {True, False, None}
    for pair, answer in answers.items():
        no = subprocess.run(["git", "merge-base", "--is-ancestor", *pair], cwd=user.path).returncode
        assert answer in (None, not no)


@pytest.mark.parametrize("late", ["edit", "staged", "hidden", "deleted"])
def test_work_after_a_save_is_saved_too(worktree, user, late):
    (agent := Checkout(worktree.path)).write({"first": "x"})
    saved = worktree.save("One", "refs/tutti/one")
    assert worktree.save("Nothing", "refs/tutti/one") == saved
    if late == "hidden":
        agent.git("update-index", "--assume-unchanged", "a.txt")
    agent.write({"a.txt": "late"})
    if late == "staged":
        agent.git("add", "a.txt")
    if late == "deleted":
        (agent.path / "a.txt").unlink()
    assert user.git("diff", "--name-only", saved, worktree.save("Two", "refs/tutti/two")) == "a.txt"


@pytest.mark.parametrize("files", [0, 2, 600])
def test_a_short_patch_is_the_same_after_a_diffstat(repository, user, base, files):
    if files:
        user.git("mv", "a.txt", 'größe "1".txt')
    new = user.commit({f"a-folder-with-a-long-name/{n}": "line\n" * 900 for n in range(files)})
    before = [repository.patch(base, new, [], limit) for limit in (8000, 16000)]
    assert repository.diffstat(base, new).files_changed == files + bool(files)
    assert [repository.patch(base, new, [], limit) for limit in (8000, 16000)] == before


def test_a_task_takes_at_most_fifteen_git_processes(stopped):
    assert processes_for_a_task(stopped, 2) <= 15
