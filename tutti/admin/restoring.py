"""Makes a restored database safe to serve.

It shows the past. Whatever it has open or promised may have been started since, and may still be
running in the original's worktrees. So none of that is started, followed or touched: it all ends
as interrupted, and only the user sets anything going again.
"""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

from tutti.admin import stored_paths
from tutti.autopilot import upkeep
from tutti.config.live import LiveConfig
from tutti.config.paths import StateDir
from tutti.executions import shared
from tutti.executions import store as issues
from tutti.executions.actor import Executions
from tutti.executions.commands import PauseDispatch
from tutti.executions.model import Issue
from tutti.executions.promises import LaunchReview, Verify
from tutti.executions.rules import dispatch, flow, runs
from tutti.executions.state import Execution
from tutti.git import GitError
from tutti.jobs.model import worker_of
from tutti.landing import rules as landing
from tutti.landing import store as results
from tutti.lib.errors import Refusal
from tutti.lib.model import Model
from tutti.plans.actor import Workflows
from tutti.plans.effects import PlanEffects
from tutti.plans.messages import RetryMaterialization
from tutti.rounds import rules as rounds
from tutti.runtime import outbox
from tutti.runtime.change import Change
from tutti.runtime.work import Work
from tutti.sessions import store as sessions
from tutti.sessions import turns
from tutti.sessions.actor import Sessions
from tutti.sessions.messages import PostLetter, RetryProvider, RunJob
from tutti.solo import store as solo
from tutti.solo.model import Solo
from tutti.solo.rules import lose
from tutti.storage.database import Database, Transaction
from tutti.worktrees.model import repository_of

NUMBERS_LEFT_FREE = 1000
INTERRUPTED = "It was under way when the backup was made, and was not started again."
PAUSED = "It was restored from a backup, and may have gone further since. Look at its branches."

_WITHDRAWN = {
    *(each.kind for each in (RunJob, RetryProvider, PostLetter)),
    *(each.kind for each in (Verify, LaunchReview)),
}


class RestoreReport(Model):
    """What a restore stopped, paused or gave up."""

    interrupted_turns: int
    paused_executions: list[str]
    stopped_projects: list[str]
    lost_tasks: list[str]


def stop_restored_work(draft: StateDir, original: StateDir, final: StateDir) -> RestoreReport:
    """`draft` holds a backup of `original`, and will be renamed to `final`."""
    # Settings play no part here, and invalid ones must not keep the data from coming back.
    config = LiveConfig(draft.root / "no-settings")
    with ExitStack() as stack:
        stack.callback((db := Database(draft.database)).close)
        plans = PlanEffects(db, draft, Workflows(db), Executions(db, config), Sessions(db))
        for actors in (plans.workflows, plans.executions, plans.sessions):
            stack.callback(actors.stop)
        _carry_out_decisions(plans)
        with db.write() as tx:
            change, original = Change(tx.now), _where_it_is_now(tx, original)
            stopped = upkeep.stop_restored_work(tx, config.current, change)
            change.canceled += [e.id for e in outbox.open_effects(tx) if e.kind in _WITHDRAWN]
            lost = _lose_tasks(tx, change)
            for state in results.select(tx, "busy or watched"):
                landing.lose(state, INTERRUPTED, change)
                results.save(tx, state)
            interrupted, paused = _interrupt_turns(tx, change), []
            for issue in issues.ISSUES.select(tx):
                execution = issues.load(tx, issue, config.current)
                _stop(execution, change)
                issues.save(tx, execution)
                paused += [issue.short_id] * issue.open
            _leave_worktrees(tx, original, final)
            outbox.apply(tx, change)
    return RestoreReport(
        interrupted_turns=interrupted,
        paused_executions=paused,
        stopped_projects=stopped,
        lost_tasks=lost,
    )


def _carry_out_decisions(plans: PlanEffects) -> None:
    """A decision leads to an Issue or a turn. They are only recorded here, to be stopped too."""
    performers = {each.effect.kind: each for each in plans.performers()}
    with plans.db.read() as reader:
        undecided = reader.column("select id from workflows where open")
    for id in undecided:
        plans.workflows.ask(id, RetryMaterialization())
    with plans.db.write() as tx:
        outbox.expire_leases(tx, before=2**62)
        for effect in outbox.open_effects(tx):
            if effect.kind in performers:
                outbox.revive(tx, effect.id)
        leases = outbox.claim(tx, list(performers), most=-1, seconds=0)
    for lease in leases:
        work = Work(lease)
        # One that is refused, for a plan file that was changed, is refused by the daemon too.
        with suppress(Refusal):
            if report := performers[lease.kind].perform(lease.effect(), work):
                work.report(report, final=True)


def _where_it_is_now(tx: Transaction, original: StateDir) -> StateDir:
    """A state folder that was renamed to make room is known by its worktrees. Paths follow it."""
    named = {each.path for each in stored_paths.stored_under(tx, original.worktrees)}

    def worktrees_in(root: Path) -> int:
        return sum(os.path.isdir(root / each.relative_to(original.root)) for each in named)

    found = StateDir(max([original.root, *original.root.parent.glob("*")], key=worktrees_in))
    stored_paths.rewrite(tx, original.worktrees, found.worktrees)
    return found


def _whereabouts(files: str, folder: str | None) -> str:
    if not folder:
        return ""
    if worker_of(folder) or os.path.isdir(folder):
        return f" {files} are in {folder}."
    return (
        f" {files} are in its worktree, which is no longer where it was. If you moved the old "
        "state folder, look under `worktrees` there."
    )


def _lose_tasks(tx: Transaction, change: Change) -> list[str]:
    """A task's work is in the original's worktree, so it cannot go on here."""
    tasks = solo.SOLO_TASKS.select(tx, solo.UNFINISHED)
    for task in tasks:
        files = _whereabouts("Any later files", task.directory)
        change.canceled += [effect.id for effect in outbox.open_effects(tx, task.task_id)]
        lose(Solo(task), f"It was unfinished when the backup was made.{files}", change)
        solo.save(tx, task)
    return [task.short_id for task in tasks]


def _interrupt_turns(tx: Transaction, change: Change) -> int:
    count = 0
    for id in tx.column(f"select distinct session_id from turns where {sessions.OPEN}"):
        conversation = sessions.load(tx, sessions.SESSIONS.require(tx, id))
        for turn in conversation.open_turns:
            turn.questions, turn.untaken_guidance = [], []
            turns.settle(conversation, turn, "interrupted", INTERRUPTED, change)
            count += 1
        turns.advance(conversation, change)
        sessions.save(tx, conversation)
    return count


def _stop(execution: Execution, change: Change) -> None:
    issue = execution.issue
    # Numbers name branches and refs, in a repository where the original has taken more since.
    issue.sequence = _highest_number(issue) + NUMBERS_LEFT_FREE
    issue.final = None if issue.open else issue.final
    for run in execution.live_runs:
        files = _whereabouts("Any files that it wrote", run.worktree)
        round = run.rounds[-1]
        rounds.abandon(execution, round, "failed", change, INTERRUPTED + files)
        if not round.repair:
            run.error_message, round.ended_at_unix_ms = round.error, change.now
            runs.settle(execution, run, "failed", change, reason="restored")
    execution.runs = {id: shared.own(run) for id, run in execution.runs.items()}
    for run in execution.runs.values():
        # A repair would go on in the original's worktree, which `_leave_worktrees` cannot redirect.
        if run.worktree and Path(run.worktree).name != run.name:
            run.worktree = None
    for review in execution.working_reviews:
        review.working = False
        if review.status == "prepared":
            review.status, review.summary = "failed", INTERRUPTED
    for checkpoint in (*execution.being_checked, *execution.queued_checkpoints):
        # A verdict that was reached ahead may name a worktree of the original's for the reviewer.
        checkpoint.checking, checkpoint.found = "not_yet", None
    if issue.open:
        earlier = issue.pause.reason if issue.pause else ""
        dispatch.pause(execution, PauseDispatch(), change)
        assert issue.pause
        issue.pause.reason, issue.halted = f"{earlier} {PAUSED}".strip(), True
    flow.advance(execution, change)


def _highest_number(issue: Issue) -> int:
    names: list[str] = []
    if issue.open and issue.head_commit:
        with suppress(GitError):
            names += repository_of(issue).refs(f"refs/heads/{issue.run_branch_prefix}")
    numbers = (name.rpartition("/")[2].partition("-")[0] for name in names)
    return max([issue.sequence, *(int(each) for each in numbers if each.isdecimal())])


def _leave_worktrees(tx: Transaction, original: StateDir, final: StateDir) -> None:
    """A message to a Run's old session must not put an agent into the original's worktree."""
    for session in sessions.SESSIONS.select(tx):
        if (folder := Path(session.cwd)).is_relative_to(original.worktrees):
            session.cwd = str(final.worktrees / folder.relative_to(original.worktrees))
            sessions.SESSIONS.put(tx, session)
