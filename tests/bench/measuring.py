"""What every benchmark reports, and the stage on which it runs."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.harness import Tutti
from tests.killing import kill_all
from tests.waiting import until
from tutti.config.settings import Config


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    unit: str
    baseline: str = ""
    theirs: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    def cells(self):
        ours = _figure(self.ours, self.unit)
        if self.theirs is None:
            return [self.work, ours, "", "", ""]
        ratio = self.ours / self.theirs
        target, met = "", True
        if self.at_least:
            target, met = f"at least {self.at_least:g}", ratio >= self.at_least
        elif self.at_most:
            target, met = f"at most {self.at_most:g}", ratio <= self.at_most
        theirs = f"{self.baseline}: {_figure(self.theirs, self.unit)}"
        return [self.work, ours, theirs, f"{ratio:.2f}", target if met else f"**missed**: {target}"]


def _figure(value, unit):
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


@contextmanager
def stage():
    """A state folder and a repository, with no daemon yet."""
    with tempfile.TemporaryDirectory() as folder, closing(Tutti(Path(folder) / "t")) as tutti:
        tutti.configure(jobNiceness=Config().job_niceness)
        yield tutti


@contextmanager
def baseline(name):
    """A server from `baselines`, and its address, once it is ready."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", f"tests.bench.baselines.{name}", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield next(line.split()[1] for line in process.stdout if line[:8] == "address ")
            finally:
                kill_all([*psutil.Process(process.pid).children(recursive=True), process])


def milliseconds(action):
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def in_turns(rounds, *measures):
    """The median of each measure. They take turns, so that a slow minute hits all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*results, strict=True)]


def megabytes(pid, kind="rss"):
    return getattr(psutil.Process(pid).memory_full_info(), kind) / 1e6


def until_completed(execution):
    """As the command line waits, on the execution's progress."""
    path, progress = f"/v1/progress/execution/{execution.id}", {}
    until(lambda: execution.tutti.http("GET", path).status == 200)
    while not progress.get("terminal"):
        known = f"?revision={progress['revision']}&waitSeconds=60" if progress else ""
        progress = execution.tutti.get(path + known)
        assert all(wait["on"] != "user" for wait in progress["waits"]), progress
    assert progress["status"] == "completed", progress
