"""What routes and agent commands work with."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from actors import Message, Supervisor
from actors.messages import Reply
from tutti.admin.accounts import Accounts
from tutti.admin.moving import Registrar
from tutti.admin.recovery import Recovery
from tutti.admin.rehearsal import RehearsedTurn
from tutti.agents.catalog import Catalog
from tutti.autopilot.actor import Projects
from tutti.autopilot.known_forges import KnownForges
from tutti.autopilot.service import AutopilotService
from tutti.config.live import LiveConfig
from tutti.config.paths import StateDir
from tutti.evidence.index import Index
from tutti.executions import store
from tutti.executions.actor import Executions
from tutti.executions.issues import IssueService
from tutti.executions.state import Execution
from tutti.jobs.host import Jobs
from tutti.landing.actor import Results
from tutti.plans.actor import Workflows
from tutti.plans.service import PlanService
from tutti.runtime.aggregate import Aggregates
from tutti.sandbox import probe
from tutti.server.auth import SignInCodes
from tutti.server.commits import Commits
from tutti.sessions.actor import Sessions
from tutti.sessions.composing import Composer
from tutti.sessions.environment import JobEnvironment
from tutti.sessions.workspaces import Workspace
from tutti.solo.actor import SoloTasks
from tutti.storage.database import Database, Reader
from tutti.workers.placing import Placer

PUBLICATION_SECONDS = 10


@dataclass(frozen=True)
class Services:
    """The parts of the daemon that routes and agent commands use."""

    state: StateDir
    config: LiveConfig
    db: Database
    jobs: Jobs
    machines: Placer
    catalog: Catalog
    environment: JobEnvironment
    sessions: Sessions
    workflows: Workflows
    executions: Executions
    evidence: Index
    projects: Projects
    forges: KnownForges
    solo: SoloTasks
    results: Results
    supervisor: Supervisor
    recovery: Recovery
    shut_down: Callable[[], None]
    sign_in_codes: SignInCodes = field(default_factory=SignInCodes, kw_only=True)
    commits: Commits = field(default_factory=Commits, kw_only=True)
    rehearsed_turns: dict[str, RehearsedTurn] = field(default_factory=dict, kw_only=True)

    @property
    def actors(self) -> list[Aggregates[Any]]:
        return [
            self.sessions,
            self.workflows,
            self.executions,
            self.projects,
            self.solo,
            self.results,
        ]

    @property
    def accounts(self) -> Accounts:
        return Accounts(self.db, self.config)

    @property
    def registrar(self) -> Registrar:
        return Registrar(self.db, self.state, self.recovery)

    @property
    def composer(self) -> Composer:
        return Composer(self.state, self.catalog, self.forges.all)

    @property
    def plans(self) -> PlanService:
        return PlanService(self.db, self.state, self.workflows, self.catalog)

    @property
    def issues(self) -> IssueService:
        return IssueService(self.db, self.executions, self.catalog)

    @property
    def autopilot(self) -> AutopilotService:
        return AutopilotService(
            self.db, self.state, self.projects, self.catalog, self.forges, self.registrar.register
        )

    def starting(
        self, workspace: Workspace, given: str | None
    ) -> AbstractContextManager[Workspace]:
        """For a block that starts work with the `environment` of a request."""
        self.require_sandbox()
        return self.environment.starting(self.db, workspace, given)

    def require_sandbox(self) -> None:
        probe.require(self.config.current.sandbox)

    def tell_execution(self, workspace: Workspace, issue_id: str, message: Message[Reply]) -> Reply:
        with self.db.read() as reader:
            store.require(reader, workspace.id, issue_id)
        return self.executions.ask(issue_id, message)

    def await_publication(self, issue_id: str) -> None:
        """Give the result branch a moment to catch up with the head."""

        def published(reader: Reader) -> bool:
            issue = store.ISSUES.get(reader, issue_id)
            return not (issue and issue.publishing)

        self.db.wait_for(published, PUBLICATION_SECONDS)

    def execution(self, workspace: Workspace, issue_id: str) -> Execution:
        with self.db.read() as reader:
            return store.load(
                reader, store.require(reader, workspace.id, issue_id), self.config.current
            )
