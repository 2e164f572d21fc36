"""Starts processes as forks of one that has done the imports, which spares each test seconds.

A fork runs the same code as the command, as a process of its own that can be killed. The tests of
starting, of terminals and of jobs start the command line, the daemon and the spawner the usual way.
"""

import multiprocessing
import os
import runpy
import signal
import sys
import tempfile
from contextlib import suppress
from unittest.mock import ANY

from tutti.jobs import spawner
from tutti.jobs.host import Jobs

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.preloaded"])


class Forked:
    """`call(*args)` as a process, with as much of `Popen` as tests use."""

    def __init__(self, call, *args, env, cwd, marker):
        self._process = FORKS.Process(target=_run, args=(call, args, env, cwd, marker))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self):
        self._process.join()
        return self._process.exitcode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def is_fork(process):
    return "multiprocessing.forkserver" in " ".join(process.cmdline())


def is_marked(process, marker):
    """The process table has a fork's old environment, so it holds a file open instead."""
    return is_fork(process) and str(marker) in [file.path for file in process.open_files()]


def become(env):
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None


def _run(call, args, env, cwd, marker):
    os.open(marker, os.O_CREAT)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    os.chdir(cwd)
    become(env)
    call(*args)


def serve(module):
    """`python -m MODULE serve`"""
    fork_the_first_spawner()
    _python(module, "serve")


def command(args, files):
    """`tutti ARGS`, with files for its input, its output and its errors."""
    for descriptor, path in enumerate(files):
        os.dup2(os.open(path, os.O_RDWR), descriptor)
    sys.stdin = os.fdopen(0, errors="surrogateescape")
    _python("tutti", *args)


def _python(module, *args):
    sys.argv = [module, *map(os.fspath, args)]
    runpy.run_module(module, run_name="__main__")


def fork_the_first_spawner():
    """Call this before the daemon has threads."""
    first, initialize = _Spawner(), Jobs.__init__

    def with_spawner(jobs, *args, **kwargs):
        initialize(jobs, *args, **kwargs)
        jobs._spawner = first
        # The process table has none of a fork's variables, so no secret calls for a new spawner.
        jobs._left_out = ANY

    Jobs.__init__ = with_spawner


class _Spawner:
    def __init__(self):
        (orders, to_it), (from_it, replies) = os.pipe(), os.pipe()
        self._ended = False
        self._pid = os.fork()
        for other_end in (orders, replies) if self._pid else (to_it, from_it):
            os.close(other_end)
        if not self._pid:
            self._serve(orders, replies)
        self.stdin, self.stdout = os.fdopen(to_it, "wb", 0), os.fdopen(from_it, "rb", 0)

    def _serve(self, orders, replies):
        try:
            os.setsid()
            for target, source in enumerate([orders, replies]):
                os.dup2(source, target)
                os.close(source)
            sys.stdin = os.fdopen(0)
            spawner.serve()
        finally:
            os._exit(0)

    def poll(self, flags=os.WNOHANG):
        self._ended = self._ended or os.waitpid(self._pid, flags)[0] != 0
        return 0 if self._ended else None

    def wait(self):
        return self.poll(0)

    def kill(self):
        with suppress(ProcessLookupError):
            if not self._ended:
                os.kill(self._pid, signal.SIGKILL)
