"""Frees the bulk of old job folders. Transcripts, verdicts and the end of each output stay."""

import logging
import os
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from tutti.agents.catalog import PROBE_PREFIX
from tutti.autopilot.store import ATTEMPTS
from tutti.autopilot.store import OPEN as OPEN_ATTEMPTS
from tutti.config.live import LiveConfig
from tutti.executions.store import ISSUES, UNFINISHED
from tutti.jobs.command import OUTPUT
from tutti.jobs.host import Jobs
from tutti.landing.branch import key_of
from tutti.landing.store import RESULTS
from tutti.lib.files import write_durably
from tutti.sessions.store import OPEN, TURNS
from tutti.solo.store import SOLO_TASKS
from tutti.solo.store import UNFINISHED as UNFINISHED_TASKS
from tutti.storage.database import Database
from tutti.worktrees.bench import job_prefix

log = logging.getLogger(__name__)

DAYS = 7
KEPT_BYTES = 256 * 1024
SWEEP_SECONDS = 3600
_DAY_SECONDS = 24 * 3600
_CUT = b"[This work is finished, so Tutti has freed all but the end of this output.]\n"


@dataclass(frozen=True)
class JobOutput:
    """The keeper of old job folders, which drops their journals and cuts their output."""

    db: Database
    jobs: Jobs

    def watch(self, config: LiveConfig, stopping: threading.Event) -> None:
        """The supervised loop. It reads history, so it lets the daemon start first."""
        pause = config.current.timers.recovery_scan_seconds
        while not stopping.wait(pause):
            pause = SWEEP_SECONDS
            try:
                for id in self.old_journals():
                    self.remove_journal(id)
                for output in self.long_outputs(finished_days_ago=DAYS):
                    cut(output)
            except OSError as error:
                log.warning("Could not free the output of old jobs: %s", error)

    def old_journals(self) -> list[str]:
        """The ids of their jobs."""
        with self.db.read() as reader:
            unread = {turn.job_id for turn in TURNS.select(reader, OPEN)}
        long_ago = time.time() - DAYS * _DAY_SECONDS
        folders = (self.jobs.folder(path.name) for path in sorted(self.jobs.root.glob("*")))
        return [
            folder.path.name
            for folder in folders
            if folder.path.name not in unread and folder.journal.exists()
            if folder.outcome.exists() and folder.outcome.stat().st_mtime < long_ago
        ]

    def remove_journal(self, id: str) -> None:
        if id.startswith(PROBE_PREFIX):
            self.jobs.remove(id)
        else:
            self.jobs.folder(id).journal.unlink(missing_ok=True)

    def long_outputs(self, finished_days_ago: int) -> list[Path]:
        """Of the setup commands and checks of work that is finished, or deleted."""
        # Listed first, so that work which begins meanwhile is not taken for deleted.
        outputs = {
            path.name: output
            for path in sorted(self.jobs.root.glob(job_prefix("*")))
            if (output := self.jobs.folder(path.name).artifacts / OUTPUT).is_file()
            if output.stat().st_size > KEPT_BYTES
        }
        wanted = self._job_prefixes_of_recent_work(finished_days_ago) if outputs else ()
        return [output for id, output in outputs.items() if not id.startswith(wanted)]

    def _job_prefixes_of_recent_work(self, days: int) -> tuple[str, ...]:
        recent = "or json_extract(body, '$.updatedAtUnixMs') > ?"
        with self.db.read() as reader:
            since = reader.now - days * _DAY_SECONDS * 1000
            keys = (
                *(each.key for each in ISSUES.select(reader, f"{UNFINISHED} {recent}", since)),
                *(t.key for t in SOLO_TASKS.select(reader, f"{UNFINISHED_TASKS} {recent}", since)),
                *(each.id for each in ATTEMPTS.select(reader, f"{OPEN_ATTEMPTS} {recent}", since)),
                *(key_of(each.id) for each in RESULTS.select(reader, f"busy {recent}", since)),
            )
        return tuple(map(job_prefix, keys))


def cut(output: Path) -> None:
    """The file stays, since results and evidence link to it."""
    with output.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - KEPT_BYTES + len(_CUT)))
        end = file.read().decode(errors="ignore").encode()
    write_durably(output, _CUT + end)
