"""The files through which a job and the daemon talk."""

import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import TypeVar

from pydantic_core import from_json

from tutti.jobs.model import FORMAT_VERSION, JobSpec, Json, Outcome
from tutti.lib.files import delete, write_durably

log = logging.getLogger(__name__)

PAGE_BYTES = LOG_BYTES = 1024**2
LONGEST_LINE = 8 * 1024**2
"""Far more than a runner writes, so a longer one is damage, and is not read into memory."""
Record = TypeVar("Record", JobSpec, Outcome)


class JobFolder:
    """A job's folder, with the path of each file in it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.spec = path / "spec.json"
        self.lock = path / "lock"
        self.started = path / "started"
        self.journal = path / "journal.jsonl"
        self.inbox = path / "inbox"
        self.cancel = path / "cancel"
        self.outcome = path / "outcome.json"
        self.artifacts = path / "artifacts"
        self.log = path / "runner.log"
        self.own = path / "own"
        """The only part that the job's programs may write."""
        self.notices = path / "notices"
        """What they may read."""
        self.temporary = path / "tmp"
        """A link to their temporary folder, whose path must be short enough for sockets."""
        self.shared_locks = path.parent.with_name("run") / "jobs"

    def clear_scratch(self) -> None:
        with suppress(OSError):
            if self.temporary.is_symlink():
                delete(self.temporary.readlink())
            for path in (self.temporary, self.own, self.notices):
                delete(path)

    def write_spec(self, spec: JobSpec) -> None:
        if not self.spec.exists():
            _write(self.spec, spec)

    def read_spec(self) -> JobSpec:
        return _read(self.spec, JobSpec)

    def mark_started(self, runner: int | None = None) -> None:
        write_durably(self.started, json.dumps(runner).encode())

    def read_runner(self) -> int | None:
        """The id that the runner had, which is also that of its session."""
        runner: int | None = json.loads(self.started.read_bytes() or b"null")
        return runner

    def write_outcome(self, outcome: Outcome) -> None:
        _write(self.outcome, outcome)

    def read_outcome(self) -> Outcome:
        return _read(self.outcome, Outcome)

    def scrub_log(self, redact: Callable[[str], str]) -> None:
        """Agents write to the log directly. Only its end is kept, without secrets."""
        with suppress(OSError), self.log.open("r+b") as file:
            if (size := file.seek(0, os.SEEK_END)) > LOG_BYTES:
                file.seek(size - LOG_BYTES)
                file.readline()
            else:
                file.seek(0)
            text = redact(file.read().decode(errors="replace"))
            file.seek(0)
            file.truncate(file.write(text.encode()))

    def post(self, number: int, message: Json) -> None:
        write_durably(self.inbox / f"{number:08}.json", json.dumps(message).encode(), replace=False)

    def letters(self) -> list[Path]:
        return sorted(self.inbox.glob("[0-9]*.json")) if self.inbox.exists() else []

    def read_journal(self, offset: int) -> tuple[list[Json], int]:
        """A page of whole lines, and the offset after it. An unfinished line is not one yet."""
        entries: list[Json] = []
        end = offset
        if not self.journal.exists() or self.journal.stat().st_size <= offset:
            return entries, end
        with self.journal.open("rb") as file:
            file.seek(offset)
            while end - offset < PAGE_BYTES:
                line = file.readline(LONGEST_LINE)
                if not line.endswith(b"\n") and len(line) < LONGEST_LINE:
                    break
                end += len(line)
                try:
                    # Unlike `json`, it refuses lone surrogates and NaN, which cannot be stored.
                    entries.append(dict(from_json(line, allow_inf_nan=False)))
                except (ValueError, TypeError):
                    log.warning("Skipped a damaged line of %s", self.journal)
        return entries, end


def _write(path: Path, record: JobSpec | Outcome) -> None:
    data = json.dumps({"version": FORMAT_VERSION, **asdict(record)})
    write_durably(path, data.encode(), replace=False)


def _read(path: Path, kind: type[Record]) -> Record:
    data = json.loads(path.read_bytes())
    if data["version"] > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a newer Tutti. Upgrade Tutti.")
    return kind(**{each.name: data[each.name] for each in fields(kind) if each.name in data})
