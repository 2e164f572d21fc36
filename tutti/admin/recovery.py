"""The safety net. Commits drive all work, so a healthy scan finds nothing to do."""

import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from actors import Supervisor
from tutti.autopilot import upkeep
from tutti.autopilot.actor import Projects
from tutti.autopilot.messages import TryNow
from tutti.config.live import LiveConfig
from tutti.executions.actor import Executions
from tutti.executions.commands import Reconcile
from tutti.executions.store import ISSUES, UNFINISHED
from tutti.plans.actor import PLANS, Workflows
from tutti.plans.messages import RetryMaterialization
from tutti.runtime import outbox
from tutti.solo.actor import SoloTasks
from tutti.solo.messages import Close
from tutti.solo.store import SOLO_TASKS
from tutti.solo.store import UNFINISHED as UNFINISHED_TASKS
from tutti.storage.database import Database, Reader
from tutti.worktrees import slots

log = logging.getLogger(__name__)

Repair = tuple[str, Callable[[], object]]


@dataclass(frozen=True)
class Recovery:
    """The scan that finds unfinished work that nothing drives, and sets it going."""

    db: Database
    config: LiveConfig
    workflows: Workflows
    executions: Executions
    projects: Projects
    solo: SoloTasks
    supervisor: Supervisor

    def take_over(self) -> None:
        """The state lock proves that whoever held a lease is dead."""
        with self.db.write() as tx:
            outbox.expire_leases(tx, before=2**62)

    def watch(self, stopping: threading.Event) -> None:
        """The supervised loop."""
        self._carry_out(self._failures)
        while not stopping.wait(self.config.current.timers.recovery_scan_seconds):
            self.config.refresh()
            self._carry_out(self._open_work)

    def retry_failures(self, dry_run: bool) -> list[str]:
        if dry_run:
            with self.db.read() as reader:
                return [what for what, _ in self._failures(reader, everything=True)]
        self._carry_out(self._open_work)
        return self._carry_out(partial(self._failures, everything=True))

    def _carry_out(self, scan: Callable[[Reader], Iterator[Repair]]) -> list[str]:
        with self.db.read() as reader:
            repairs = list(scan(reader))
        done = []
        for what, repair in repairs:
            # One bad aggregate must not keep the others from their repairs.
            try:
                repair()
                done.append(what)
            except Exception as error:
                log.exception("Could not %s", what)
                done.append(f"{what}: failed with {error}")
        return done

    def _open_work(self, reader: Reader) -> Iterator[Repair]:
        for id in reader.column(f"select id from issues where {UNFINISHED}"):
            yield f"reconcile {id}", partial(self.executions.ask, id, Reconcile())
        # Nothing else tells waiting work that the limit was raised.
        if reader.value("select 1 from slots where not granted"):
            yield "wake the work that waits for a slot", self._wake_the_line

    def _failures(self, reader: Reader, everything: bool = False) -> Iterator[Repair]:
        for child in self.supervisor.statuses():
            if child.state == "failed":
                yield f"restart {child.name}", partial(self.supervisor.restart, child.name)
        for effect in outbox.open_effects(reader):
            if effect.last_error and effect.status in ("failed", "pending"):
                yield f"retry {effect.id} ({effect.last_error})", partial(self._revive, effect.id)
        for plan in PLANS.select(reader, "open"):
            if plan.materialization and plan.materialization.status == "failed":
                retry = partial(self.workflows.ask, plan.workflow.id, RetryMaterialization())
                yield f"create the Issue of plan {plan.revisions[-1].title!r}", retry
        for id in upkeep.hindered(reader) if everything else ():
            yield f"try the forge of project {id} again", partial(self.projects.ask, id, TryNow())
        for task in SOLO_TASKS.select(reader, UNFINISHED_TASKS):
            if task.close_intent and task.close_intent.error:
                yield f"close task {task.short_id}", partial(self.solo.ask, task.task_id, Close())
        # A finished execution's branch may lag too, but finding those costs a scan of history.
        lagging = " or json_extract(body, '$.branchNote') is not null" if everything else ""
        for issue in ISSUES.select(reader, UNFINISHED + lagging):
            retry = partial(self.executions.ask, issue.issue_id, Reconcile(retry_failures=True))
            if issue.archive and issue.archive.status == "failed":
                yield f"archive execution {issue.short_id}", retry
            elif issue.branch_note:
                yield f"bring {issue.footing.result_branch} up to date", retry

    def _wake_the_line(self) -> None:
        with self.db.write() as tx:
            slots.wake_the_line(tx)

    def _revive(self, effect_id: str) -> None:
        with self.db.write() as tx:
            outbox.revive(tx, effect_id)
