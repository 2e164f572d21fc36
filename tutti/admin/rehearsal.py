"""Proves the install by using it: one scripted turn, and a start of each agent, as real jobs.

The turn's session and workspace exist only in memory, so that nothing is stored or announced.
"""

import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tutti.admin.doctor import agent_trouble
from tutti.admin.findings import DoctorFinding, note, ok, problem
from tutti.agents import providers
from tutti.agents.catalog import PROBE_PREFIX, Agent, Catalog
from tutti.agents.interface import TurnRequest
from tutti.config.live import LiveConfig
from tutti.config.settings import AgentConfig
from tutti.jobs.host import Jobs, Patient, RunnerFailed
from tutti.jobs.model import JobSpec
from tutti.lib.errors import Refusal
from tutti.sessions.environment import JobEnvironment
from tutti.sessions.model import Session, TurnRecord
from tutti.sessions.workspaces import Workspace

TURN_SECONDS = 30

_STAND_IN = AgentConfig(
    provider="acp",
    name="The scripted agent",
    command=[sys.executable, "-P", "-m", "tutti.demo.stand_in"],
)
_REINSTALL = "Run `tutti down`, and then this again. If that does not help, install Tutti again."


@dataclass(frozen=True)
class RehearsedTurn:
    """Whom the scripted turn's token stands for. Its `tutti report` is written into `turn`."""

    workspace: Workspace
    session: Session
    turn: TurnRecord


@dataclass(frozen=True)
class Rehearsal:
    """A trial of the install: a scripted turn, and a start of each agent."""

    config: LiveConfig
    jobs: Jobs
    environment: JobEnvironment
    under_way: dict[str, RehearsedTurn]
    """By the turn's id."""

    def run(self, workspace: Workspace) -> list[DoctorFinding]:
        with ThreadPoolExecutor() as pool:
            turn = pool.submit(self._take_a_turn, workspace)
            agents = list(self._start_agents(workspace, pool))
            return [*agents, turn.result()]

    def _start_agents(
        self, workspace: Workspace, pool: ThreadPoolExecutor
    ) -> Iterator[DoctorFinding]:
        # The daemon's own catalog would answer from its cache.
        catalog = Catalog(self.config, self.jobs, variables_file=self.environment.variables_file)
        place = workspace.place

        def start(agent: Agent) -> str:
            try:
                catalog.options(place, agent.id)
            except Refusal as refusal:
                return refusal.message
            return ""

        offered = [each for each in catalog.agents(place).values() if not each.unavailable]
        started, logged_out, broken = [], {}, {}
        for agent, trouble in zip(offered, pool.map(start, offered), strict=True):
            if not trouble:
                started.append(agent.id)
            elif providers.login_hint(agent.config) in trouble:
                logged_out[agent.id] = trouble
            else:
                broken[agent.id] = trouble
        for id, trouble in broken.items():
            yield agent_trouble(self.config.current, id, trouble, bool(started or logged_out))
        yield from (note("Agents", trouble) for trouble in logged_out.values())
        if started:
            yield ok("Agents", f"Started: {', '.join(started)}. No model was asked.")

    def _take_a_turn(self, workspace: Workspace) -> DoctorFinding:
        id = str(uuid.uuid4())
        session = Session(
            id=id,
            workspace_id=workspace.id,
            role="solo",
            agent_target_id="",
            provider=_STAND_IN.provider,
            cwd=workspace.path,
        )
        turn = TurnRecord(
            turn_id=id, agent_session_id=id, client_submit_id=id, origin="tutti", prompt="Report."
        )
        spec = JobSpec(
            id=f"{PROBE_PREFIX}{id}",
            program="tutti.agents.programs:turn",
            cwd=session.cwd,
            payload=TurnRequest(agent=_STAND_IN, cwd=session.cwd, prompt=turn.prompt).model_dump(),
            env=self.environment.for_turn(workspace, session, id, {}),
            timeout_seconds=TURN_SECONDS,
            imports=[providers.adapter_module(_STAND_IN.provider)],
            reach={"read_only": True},
        )
        spec = self.environment.in_session(spec, workspace, session, _STAND_IN)
        self.under_way[id] = RehearsedTurn(workspace, session, turn)
        try:
            outcome = self.jobs.run(spec, Patient())
            cause = "" if outcome.status == "completed" else outcome.error or outcome.status
        except RunnerFailed as failure:
            cause = str(failure)
        finally:
            del self.under_way[id]
            self.jobs.remove(spec.id)
        if cause or not turn.report:
            cause = cause or "Its `tutti report` did not reach the daemon"
            return problem("Turn", f"A scripted turn failed. {cause.rstrip('.')}. {_REINSTALL}")
        return ok("Turn", "A scripted turn ran as a job, and its `tutti report` arrived.")
