"""What the effects of a round need to know of its solo task."""

from dataclasses import dataclass
from functools import partial

from tutti.config.live import LiveConfig
from tutti.jobs.model import worker_of
from tutti.lib.templates import render
from tutti.rounds import repairs
from tutti.rounds.effects import Setting, Workplace
from tutti.rounds.following import Following
from tutti.rounds.messages import RoundEffect
from tutti.rounds.model import Round
from tutti.sessions.messages import Open, Submit
from tutti.sessions.model import Session
from tutti.sessions.store import SESSIONS
from tutti.solo.actor import SoloTasks
from tutti.solo.model import AGENTS_WORKTREE, SoloTask, headline
from tutti.solo.store import SOLO_TASKS
from tutti.storage.database import Database
from tutti.worktrees.machines import LOCAL, MachineNeeds


@dataclass(frozen=True)
class TaskOwners:
    """Solo tasks, as the owners of rounds."""

    db: Database
    actors: SoloTasks
    config: LiveConfig

    def setting(self, effect: RoundEffect) -> Setting:
        with self.db.read() as reader:
            task = SOLO_TASKS.require(reader, effect.owner.id)
        round = task.round(effect.number)
        here = task.directory and not worker_of(task.directory)
        machine = (LOCAL, "") if here else (task.worker, task.label)
        workplace = Workplace(
            name=AGENTS_WORKTREE,
            start=task.head_commit or task.base,
            since=task.since,
            branch=task.branch,
            needs=MachineNeeds(task.agent_target_id, round.turn_id, *machine),
            setup_subject=f"try {task.failed_setups}",
            ref=f"turns/{round.number}",
            title=f"Repair: {task.title}" if round.repair else _subject(task, round),
            moves_branch=True,
            may_be_rebased=True,
            follows=following(task) if task.head_commit and not round.repair else None,
        )
        return Setting(task, round, task.session_id, workplace)

    def opening(self, effect: RoundEffect) -> Submit:
        with self.db.read() as reader:
            task = SOLO_TASKS.require(reader, effect.owner.id)
            session = SESSIONS.get(reader, task.session_id)
        round = task.round(effect.number)
        submit = Submit if session else partial(Open, session=self._session(task))
        return submit(
            session_id=task.session_id,
            submit_id=f"solo-task:{round.turn_id}",
            text=unheard(task, round, bool(session and session.conversation_id)),
            origin="tutti" if round.repair else "user",
            owes="task",
            new_turn_id=round.turn_id,
            cwd=round.directory,
        )

    def _session(self, task: SoloTask) -> Session:
        assert task.directory
        return Session(
            id=task.session_id,
            workspace_id=task.workspace_id,
            role="solo",
            agent_target_id=task.agent_target_id,
            provider=task.provider,
            cwd=task.directory,
            variables=task.variables,
            title=task.title,
            visible=False,
            settings=task.settings,
            timeout_seconds=self.config.current.timers.run_timeout_seconds,
            instructions=render(__package__, "instructions.md", task=task),
        )


def _subject(task: SoloTask, round: Round) -> str:
    return task.title if round.number == 1 else headline(round.message)


def following(task: SoloTask, past_landings: bool = True) -> Following:
    head = task.head_commit or task.base
    target = task.footing.base_branch if past_landings else None
    return Following(task.branch, head, bool(task.note), task.base, target)


def unheard(task: SoloTask, round: Round, has_conversation: bool) -> str:
    """A round's message, after those that never got to the agent, as when setup failed."""
    heard = [each.number for each in task.rounds if each.reached_agent and has_conversation]
    texts = [each.message for each in task.rounds[max(heard, default=0) : round.number]]
    return "\n\n".join(filter(None, [*texts, repairs.brief(round) if round.repair else ""]))
