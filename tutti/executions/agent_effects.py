"""Carries out what executions promise to tell agents: Runs, wakes and reviews."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from tutti.agents.catalog import Catalog
from tutti.agents.commands import Role
from tutti.agents.interface import Settings
from tutti.config.live import LiveConfig
from tutti.executions import briefs, promises, store
from tutti.executions.actor import Executions
from tutti.executions.model import Issue
from tutti.executions.state import Execution
from tutti.jobs.model import worker_of
from tutti.rounds import repairs
from tutti.rounds.effects import Setting, Workplace
from tutti.rounds.messages import RoundEffect
from tutti.runtime.work import Performer, Report, Work, delivery
from tutti.sessions import workspaces
from tutti.sessions.actor import Sessions
from tutti.sessions.messages import Offer, Open, Submit, TurnSettled
from tutti.sessions.model import Session
from tutti.sessions.store import SESSIONS
from tutti.storage.database import Database
from tutti.worktrees.machines import MachineNeeds


@dataclass(frozen=True)
class AgentEffects:
    """The performers that start an execution's turns: Runs, wakes and reviews."""

    db: Database
    executions: Executions
    sessions: Sessions
    catalog: Catalog
    config: LiveConfig

    @property
    def actors(self) -> Executions:
        return self.executions

    def performers(self) -> list[Performer[Any]]:
        return [
            Performer(promises.LaunchReview, self._launch_review, give_up=self._never_began),
            Performer(promises.DeliverWake, self._wake, give_up=self._never_began),
            delivery(promises.WatchdogDue, self.executions),
            delivery(promises.RoomFreed, self.executions),
            delivery(promises.ModeIsOn, self.executions),
            delivery(promises.WindDown, self.executions),
        ]

    def setting(self, effect: RoundEffect) -> Setting:
        with self.db.read() as reader:
            issue = store.ISSUES.require(reader, effect.owner.id)
            run, round = store.round_of(reader, issue, effect.number)
            pooled = issue.footing.project.keep
            spent = (
                "issue_id = ? and json_extract(body, '$.worktree') is null and status != 'running'"
            )
            others = store.RUNS.select(reader, spent, issue.issue_id) if pooled else []
        workplace = None
        if run.start_commit:
            workplace = Workplace(
                name=run.name,
                start=run.start_commit,
                since=run.merged_commit or run.start_commit,
                branch=issue.run_branch_prefix + run.name,
                needs=MachineNeeds(run.agent_target_id, round.turn_id),
                setup_subject=run.start_commit,
                ref=f"runs/{round.number}",
                title=f"Repair: {run.title}" if round.repair else run.title,
                moves_branch=bool(worker_of(round.worktree or "")),
                spent=tuple(each.name for each in others),
            )
        return Setting(issue, round, run.agent_session_id, workplace)

    def opening(self, effect: RoundEffect) -> Submit:
        execution = self._load(effect.owner.id)
        with self.db.read() as reader:
            run, round = store.round_of(reader, execution.issue, effect.number)
            known = SESSIONS.get(reader, id := run.agent_session_id)
        submit: Callable[..., Submit] = Submit
        if not known:
            session = self._session(id, execution.issue, "run", run.agent_target_id, run.settings)
            session.cwd, session.in_place = run.execution_directory, not run.worktree
            session.title, session.task_id = run.title, run.task_id
            submit = partial(Open, session=session)
        texts = [] if known and known.conversation_id else [briefs.for_run(execution, run)]
        return submit(
            session_id=id,
            submit_id=f"issue-run:{run.run_id}" + f":repair:{round.number}" * bool(round.repair),
            text="\n\n".join([*texts, repairs.brief(round)] if round.repair else texts),
            origin="tutti",
            new_turn_id=round.turn_id,
        )

    def _launch_review(self, effect: promises.LaunchReview, work: Work) -> Report:
        execution = self._load(effect.issue_id)
        issue = execution.issue
        session = self._session(
            effect.session_id, issue, "reviewer", issue.review.agent_target_id, Settings()
        )
        session.cwd = (issue.final and issue.final.worktree) or issue.workspace_path
        session.title = f"Goal Review: {issue.title}"
        message = Open(
            session_id=session.id,
            submit_id=effect.submit_id,
            text=briefs.for_reviewer(execution, effect.review_id),
            origin="tutti",
            session=session,
        )
        return Report(self.sessions, session.id, message)

    def _wake(self, effect: promises.DeliverWake, work: Work) -> Report:
        # Written at each try, so that a wake that was held back says what is true now.
        text = briefs.for_wake(self._load(effect.issue_id))
        return Report(self.sessions, effect.session_id, Offer(effect.submit_id, text))

    def _never_began(self, effect: promises.OpensSession, error: str) -> Report:
        settled = TurnSettled(
            holder=effect.issue_id,
            session_id=effect.session_id,
            turn_id="",
            submit_id=effect.submit_id,
            origin="tutti",
            outcome="failed",
            error=error,
        )
        return Report(self.executions, effect.issue_id, settled)

    def _load(self, issue_id: str) -> Execution:
        with self.db.read() as reader:
            issue = store.ISSUES.require(reader, issue_id)
            return store.load(reader, issue, self.config.current)

    def _session(
        self,
        id: str,
        issue: Issue,
        role: Role,
        agent_id: str,
        settings: Settings,
    ) -> Session:
        with self.db.read() as reader:
            workspace = workspaces.require(reader, issue.workspace_id)
        return Session(
            id=id,
            workspace_id=workspace.id,
            kind="child",
            role=role,
            agent_target_id=agent_id,
            provider=self.catalog.provider(workspace.place, agent_id),
            cwd=workspace.path,
            variables=issue.variables,
            visible=False,
            settings=settings,
            parent_session_id=issue.source_session_id if issue.managed else None,
            issue_id=issue.issue_id,
            timeout_seconds=self.config.current.timers.run_timeout_seconds,
        )
