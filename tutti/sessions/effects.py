"""Carries out what sessions promise: above all, the job of a turn."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from tutti.agents import providers
from tutti.agents.catalog import Catalog
from tutti.agents.interface import TurnRequest
from tutti.agents.journal import ENTRY, Entry
from tutti.config.settings import AgentConfig
from tutti.jobs.host import Jobs
from tutti.jobs.model import JobSpec, Outcome, worker_of
from tutti.lib.model import Json
from tutti.lib.secrets import known
from tutti.runtime.work import Performer, Report, Work, delivery
from tutti.sessions import messages, workspaces
from tutti.sessions.actor import Sessions
from tutti.sessions.attachments import Attachments, named_in
from tutti.sessions.environment import JobEnvironment
from tutti.sessions.host_context import host_context, prompt_for
from tutti.sessions.model import Session, TurnRecord
from tutti.sessions.store import SESSIONS, TURNS
from tutti.storage.database import Database

log = logging.getLogger(__name__)

_WORKERS_OWN = AgentConfig(provider="acp", command=["unset"])
"""A worker puts its own settings for the agent in place of these, so that none of ours travel."""


@dataclass(frozen=True)
class SessionEffects:
    """The performers of a session's effects."""

    db: Database
    sessions: Sessions
    jobs: Jobs
    catalog: Catalog
    environment: JobEnvironment

    def performers(self) -> list[Performer[Any]]:
        return [
            Performer(messages.RunJob, self._run_job, "job", self._give_up_job),
            Performer(messages.PostLetter, self._post_letter),
            Performer(messages.RemoveJobs, self._remove_jobs, "git"),
            delivery(messages.RetryProvider, self.sessions),
            delivery(messages.CancelAll, self.sessions),
            Performer(
                messages.Purge,
                lambda purge, _: Report(self.sessions, purge.subject, purge),
                give_up=lambda purge, _: Report(
                    self.sessions, purge.subject, messages.PurgeFailed()
                ),
            ),
        ]

    def _run_job(self, effect: messages.RunJob, work: Work) -> Report:
        with self.db.read() as reader:
            session = SESSIONS.require(reader, effect.session_id)
            turn = TURNS.require(reader, effect.turn_id)
            workspace = workspaces.require(reader, session.workspace_id)
        # A job that is under way must not depend on its agent still being configured.
        spec = self.jobs.known_spec(effect.job_id) or self._spec(workspace, session, turn)
        for page in self.jobs.follow(spec, work, turn.journal_offset):
            if page.outcome:
                break
            journaled = messages.Journaled(turn.turn_id, list(_entries(page.entries)), page.offset)
            work.report(Report(self.sessions, session.id, journaled))
        assert page.outcome
        return Report(self.sessions, session.id, messages.JobEnded(turn.turn_id, page.outcome))

    def _give_up_job(self, effect: messages.RunJob, error: str) -> Report:
        self.jobs.cancel(effect.job_id)
        ended = messages.JobEnded(effect.turn_id, Outcome("failed", error))
        return Report(self.sessions, effect.session_id, ended)

    def _spec(self, workspace: workspaces.Workspace, session: Session, turn: TurnRecord) -> JobSpec:
        id, afar = session.agent_target_id, bool(worker_of(session.cwd))
        agent = _WORKERS_OWN if afar else self.catalog.require(workspace.place, id).config
        prompt, context = prompt_for(turn), host_context(session, turn)
        if session.role == "source" and session.instructions and not session.conversation_id:
            prompt = f"{session.instructions}\n\n{prompt}"
        files, ids = Attachments(self.environment.state), [] if afar else session.attachment_ids
        attached = files.for_agent(ids, shown=[] if turn.reminded else named_in(prompt))
        if session.attachment_ids:
            prompt = files.with_paths(prompt, here=not afar)
        request = TurnRequest(
            agent=agent if afar else providers.located(agent, workspace.place.search_path),
            cwd=session.cwd,
            prompt=known.unseal(prompt),
            host_context=known.unseal(context),
            conversation_id=session.conversation_id,
            outgrown=session.outgrown,
            settings=session.settings,
            compaction=session.compaction,
            skill_folders=[os.path.dirname(path) for path in session.skill_paths],
            read_only=_only_reads(session, turn),
            attached=attached,
        )
        limit = session.timeout_seconds
        spec = JobSpec(
            id=turn.job_id,
            program="tutti.agents.programs:turn",
            cwd=session.cwd,
            payload=request.model_dump(),
            env=self.environment.for_turn(workspace, session, turn.turn_id, agent.env),
            timeout_seconds=limit and limit - turn.worked_seconds,
            imports=[providers.adapter_module(agent.provider)],
            agent=id,
            secrets=known.sealed_in(prompt + context),
            reach={
                "read_only": request.read_only
                or request.settings.permission_mode_id == "read-only",
                "read": request.attached_folders,
            },
        )
        return self.environment.in_session(spec, workspace, session, agent)

    def _post_letter(self, effect: messages.PostLetter, work: Work) -> None:
        letter = effect.letter.model_dump() | {"text": known.unseal(effect.letter.text)}
        self.jobs.post(effect.job_id, effect.letter.number, letter)

    def _remove_jobs(self, effect: messages.RemoveJobs, work: Work) -> None:
        for job_id in effect.job_ids:
            self.jobs.remove(job_id)


def _only_reads(session: Session, turn: TurnRecord) -> bool:
    """A planner works in the user's checkout, so it reads unless the user chose a mode for it."""
    plans = turn.snapshot is not None and turn.snapshot.status == "active"
    reviews = session.read_only or session.role == "reviewer"
    return reviews or (plans and not session.settings.permission_mode_id)


def _entries(lines: list[Json]) -> Iterator[Entry]:
    for line in lines:
        try:
            yield ENTRY.validate_python(line)
        except ValidationError:
            log.warning("Skipped a journal entry of type %r", line.get("type"))
