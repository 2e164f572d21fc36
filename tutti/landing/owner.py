"""What the effects of a round need to know of its result."""

from dataclasses import dataclass
from functools import partial

from tutti.agents.catalog import Catalog
from tutti.config.live import LiveConfig
from tutti.jobs.model import worker_of
from tutti.landing import store
from tutti.landing.actor import Results
from tutti.landing.branch import Branch
from tutti.landing.model import Delivery
from tutti.lib.templates import render
from tutti.rounds import repairs
from tutti.rounds.effects import Setting, Workplace
from tutti.rounds.messages import RoundEffect
from tutti.sessions import workspaces
from tutti.sessions.messages import Open, Submit
from tutti.sessions.model import Session
from tutti.sessions.store import SESSIONS
from tutti.storage.database import Database, Reader
from tutti.worktrees.machines import LOCAL, MachineNeeds


@dataclass(frozen=True)
class ResultOwners:
    """Results, as the owners of rounds."""

    db: Database
    actors: Results
    catalog: Catalog
    config: LiveConfig

    def setting(self, effect: RoundEffect) -> Setting:
        """The worktree is on no branch, so that what is saved there is only a proposal."""
        with self.db.read() as reader:
            state = store.require(reader, effect.owner.id)
            session = session_of(reader, state, self.catalog)
        round, errand = state.rounds[effect.number - 1], state.result.errands[-1]
        start, repair = errand.start_commit or "", round.repair
        lead = f"Merge {state.target}" if repair and repair.conflicts else "Repair"
        machine = (worker_of(session.cwd) or LOCAL) if session.conversation_id else ""
        workplace = Workplace(
            name=errand.worktree_name,
            start=start,
            since=start,
            branch=None,
            needs=MachineNeeds(session.agent_target_id, round.turn_id, machine),
            setup_subject=start,
            ref=f"turns/{round.number}",
            title=f"{'Address the review' if round.message else lead}: {state.origin.title}",
            moves_branch=False,
        )
        return Setting(Branch(state).site, round, session.id, workplace)

    def opening(self, effect: RoundEffect) -> Submit:
        with self.db.read() as reader:
            state = store.require(reader, effect.owner.id)
            session = session_of(reader, state, self.catalog)
        round = state.rounds[effect.number - 1]
        if is_new := not session.latest_turn_id:
            session.timeout_seconds = self.config.current.timers.run_timeout_seconds
        situation = render(__package__, "round.md", state=state, round=round, session=session)
        texts = (round.message, repairs.brief(round) if round.repair else "", situation)
        return (partial(Open, session=session) if is_new else Submit)(
            session_id=session.id,
            submit_id=f"result:{round.turn_id}",
            text="\n\n".join(filter(None, texts)),
            origin="tutti",
            owes="task",
            new_turn_id=round.turn_id,
            cwd=round.directory,
        )


def session_of(reader: Reader, state: Delivery, catalog: Catalog) -> Session:
    """The conversation that wrote the work, or a new one."""
    session = state.origin.session
    if stored := SESSIONS.get(reader, session.id):
        return stored
    place = workspaces.require(reader, session.workspace_id).place
    session.agent_target_id = session.agent_target_id or catalog.default_id(place)
    session.provider = catalog.provider(place, session.agent_target_id)
    session.variables = Branch(state).site.variables
    return session
