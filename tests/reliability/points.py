"""Names the instants around the daemon's commits and outside effects, from outside the product.

A point's label is the same in every pass. It holds what the daemon is working on, the call path,
the operation, and whether that is about to happen, is under way or has just happened.
"""

import os
import shutil
import sys
import threading
from contextlib import contextmanager
from functools import wraps

import sqlite_utils

from tutti.autopilot.messages import StepEnded, StepStarted
from tutti.autopilot.store import ATTEMPTS
from tutti.forges.api import Api
from tutti.git.command import Git
from tutti.jobs.host import Jobs
from tutti.runtime import outbox
from tutti.runtime.aggregate import Aggregates, Leased, Provided
from tutti.runtime.dispatcher import Workers
from tutti.sessions.messages import Journaled
from tutti.storage import group_commit
from tutti.storage.database import Database, Reader

GIT_QUERIES = {
    *("cat-file", "check-ignore", "check-ref-format", "diff", "diff-tree", "for-each-ref"),
    *("ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse", "status", "version"),
    *("config", "symbolic-ref", "var", "grep", "ls-remote", "remote"),
}
"""Dying next to a command that changes nothing is the same as dying at the point before it."""


def around(owner, name):
    """Have a generator, which gets the same arguments, enclose each call of a function."""

    def decorate(generator):
        original, enclosure = getattr(owner, name), contextmanager(generator)

        @wraps(original)
        def wrapper(*args, **kwargs):
            with enclosure(*args, **kwargs):
                return original(*args, **kwargs)

        setattr(owner, name, wrapper)

    return decorate


def before_each_change(action):
    """Call `action(reader)` inside each transaction that changed something, before it commits."""
    seen = 0

    @around(Database, "_commit")
    def _(db):
        nonlocal seen
        if db._writer.total_changes != seen:
            seen = db._writer.total_changes
            action(Reader(db._writer, db.clock.now()))
        yield


class _Thread(threading.local):
    subjects = ("daemon",)
    """One commit may be about several things, such as all the effects that it leases."""
    changed = False


def install(reach):
    """Have `reach(label)` called at every point."""
    thread = _Thread()
    # Who shares a commit differs from pass to pass. Dying at a shared one is the same as dying
    # before the first of its changes or after the last.
    group_commit.OPEN_SECONDS = 0

    def point(operation, when):
        path = _call_path()
        for subject in thread.subjects:
            reach(f"{subject} | {path} | {when} {operation}")

    def both_sides(operation):
        point(operation, "before")
        yield
        point(operation, "after")

    @around(Workers, "_attempt")
    def _(workers, work):
        with workers._db.read() as reader:
            thread.subjects = [_effect_name(reader, work.lease)]
        yield from both_sides("performing")

    @around(Aggregates, "handle")
    def _(actors, id, message):
        with actors._db.read() as reader:
            thread.subjects = _message_names(reader, message)
        yield

    @around(Workers, "_dispatch_once")
    def _(workers):
        thread.subjects = []
        yield

    def claim(tx, *args, original=outbox.claim):
        leases = original(tx, *args)
        thread.subjects += [f"{_effect_name(tx, lease)} is leased" for lease in leases]
        return leases

    outbox.claim = claim

    @around(Database, "_commit")
    def _(db):
        yield
        if thread.changed:
            thread.changed = False
            point("commit", "after")

    @before_each_change
    def _(reader):
        thread.changed = True
        point("commit", "before")

    @around(Git, "run")
    def _(git, *args, **kwargs):
        yield from [None] if _is_query(args) else both_sides(f"git {args[0]}")

    @around(Git, "_start")
    def _(git, args, *files):
        yield
        if not _is_query(args):
            point(f"git {args[0]}", "during")

    @around(Api, "write")
    def _(api, method, path, body):
        yield from both_sides(f"forge {method}")

    @around(sqlite_utils.Database, "execute")
    def _(db, sql, *args):
        yield from both_sides("migration") if sql.lstrip().startswith("create") else [None]

    # `write_durably` makes its file appear with one of the first two.
    for owner, name in (os, "replace"), (os, "link"), (shutil, "rmtree"), (Jobs, "_spawn"):
        around(owner, name)(lambda *args, name=name, **kwargs: both_sides(name.strip("_")))


def _is_query(args):
    return args[0] in GIT_QUERIES or args[:2] == ("worktree", "list")


def _effect_name(reader, lease):
    sql = (
        "select count(*) from effects "
        "where kind = ? and rowid <= (select rowid from effects where id = ?)"
    )
    return f"{lease.kind} {reader.value(sql, lease.kind, lease.effect_id)}"


def _message_names(reader, message):
    if isinstance(message, Provided):
        message = message.message
    if not isinstance(message, Leased):
        answered = reader.value("select count(*) from requests")
        return [f"{type(message).__name__} after {answered} requests"]
    name = f"{_effect_name(reader, message.lease)} reports {type(message.message).__name__}"
    if isinstance(message.message, Journaled):
        # Where a journal is cut into pages depends on timing. What it holds does not.
        entries = message.message.entries
        return [f"{name} {each.type}{getattr(each, 'number', '')}" for each in entries]
    if isinstance(message.message, StepStarted | StepEnded):
        return [f"{name} {len(ATTEMPTS.require(reader, message.message.attempt_id).steps)}"]
    return [name]


def _call_path():
    frame, calls = sys._getframe(), []
    while frame:
        if frame.f_globals.get("__name__", "").startswith("tutti."):
            calls.append(f"{frame.f_code.co_name}:{frame.f_lineno}")
        frame = frame.f_back
    return " ".join(reversed(calls))
