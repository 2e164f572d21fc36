"""Puts what a job's program starts into the sandbox. The runner itself stays outside."""

import os
import tempfile
from collections.abc import Set
from pathlib import Path

from tutti.config.paths import StateDir
from tutti.config.variables import Variables
from tutti.jobs.job import Job
from tutti.jobs.model import JobSpec, Json
from tutti.lib.files import delete, write_durably
from tutti.sandbox import agent_files, caches, starting
from tutti.sandbox.denials import Denials
from tutti.sandbox.reach import CONFINED, Allowances, Reach, policy_for


def confine(
    job: Job, spec: JobSpec, allowances: Json, account: Variables, withheld: Set[str]
) -> None:
    """`account` is what Tutti itself runs with, which may differ from the job's variables."""
    folder, allowed = job.folder, Allowances(**allowances)
    state = StateDir(folder.path.parent.parent)
    reach = Reach(**spec.reach) if spec.reach else Reach(write=[spec.cwd], in_place=True)
    # A full disk may have cut an earlier call short.
    for path in (folder.own, folder.temporary):
        delete(path)
    own, kept = folder.own.resolve(), reach.caches(state)
    for path in (own, state.caches, kept, folder.notices):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.utime(kept)
    for path in map(Path, allowed.write):
        _make_if_missing(path)
    temporary = Path(tempfile.mkdtemp(prefix="tutti-", dir=_temporary_root()))
    folder.temporary.symlink_to(temporary)

    policy = policy_for(reach, allowed, state, os.environ, account)
    policy.withheld = sorted(withheld)
    if reach.record:
        _record(Path(reach.record), policy.writing_only([]).encode().encode())
    files = agent_files.prepare(reach.agent, os.environ, own / "home", kept)
    policy.set("write", [own, kept, temporary, *files.writable])
    policy.set("read", [folder.notices])
    if starting.can_guard_inside():
        policy.set("read", files.programs)
    if starting.ON_MACOS:
        # It cannot tell who has made a socket.
        policy.sockets += [temporary.resolve(), *map(Path, reach.write)]

    os.environ.update(files.variables | {"TMPDIR": str(temporary), CONFINED: "1"})
    tempfile.tempdir = str(temporary)
    os.environ.update(caches.redirect(kept, os.environ, lambda at: policy.access(at) == "write"))
    starting.confine_children(policy)
    job.explain_denials = Denials(policy, [state.root, *map(Path, reach.guard)]).explain
    job.chores.append(files.return_logins)


def leave_unconfined(spec: JobSpec) -> None:
    if record := spec.reach.get("record"):
        Path(record).unlink(missing_ok=True)


def _record(file: Path, policy: bytes) -> None:
    if not (file.exists() and file.read_bytes() == policy):
        write_durably(file, policy)
    # Its time tells the daemon that a sandbox made from it is out of date.
    os.utime(file)


def _temporary_root() -> str:
    given = os.environ.get("TMPDIR", "")
    return given if os.path.isabs(given) and os.access(given, os.W_OK) else "/tmp"


def _make_if_missing(path: Path) -> None:
    """A job could not make it, since it may not write the folder above."""
    if not os.path.lexists(path) and os.access(next(filter(os.path.exists, path.parents)), os.W_OK):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch() if path.suffix else path.mkdir()
