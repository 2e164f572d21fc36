"""Carries out what projects promise about attempts: passes, sessions and winding up."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from actors import Message
from tutti.agents.catalog import Catalog
from tutti.agents.interface import Settings
from tutti.autopilot import extensions, messages, store
from tutti.autopilot.actor import Projects
from tutti.autopilot.config import load_file
from tutti.autopilot.errors import Blocked, Failed
from tutti.autopilot.model import Attempt, Ending, Setup
from tutti.autopilot.operations import Operations
from tutti.autopilot.rules.flow import outdated
from tutti.autopilot.rules.intake import MOVED
from tutti.autopilot.stages import Stager
from tutti.autopilot.steps import Steps
from tutti.autopilot.validation import Validator
from tutti.autopilot.workflow import default_workflow
from tutti.autopilot.workspaces.shared import snapshot_of
from tutti.lib.errors import Refusal
from tutti.runtime.work import Performer, Report, Work, delivery
from tutti.sessions import workspaces
from tutti.sessions.actor import Sessions
from tutti.sessions.messages import Open, Submit, TurnSettled
from tutti.sessions.model import Session
from tutti.storage.database import Database
from tutti.worktrees.bench import Benches, job_prefix


@dataclass(frozen=True)
class AttemptEffects:
    """The performers of an attempt's passes, sessions and winding up."""

    db: Database
    projects: Projects
    sessions: Sessions
    catalog: Catalog
    benches: Benches

    def performers(self) -> list[Performer[Any]]:
        return [
            Performer(messages.RunWorkflow, self._run_workflow, "job", self._could_not_run),
            Performer(messages.LaunchInvocation, self._launch, give_up=self._never_began),
            Performer(messages.WindUp, self._wind_up, "job", self._not_released),
            delivery(messages.WaitOver, self.projects),
            delivery(messages.RoomFreed, self.projects),
        ]

    def _run_workflow(self, effect: messages.RunWorkflow, work: Work) -> Report:
        steps = Steps(self.db, self.projects, effect.attempt_id, work)
        return self._tell(effect, steps.play(lambda: self._workflow(steps)))

    def _workflow(self, steps: Steps) -> Ending:
        setup = steps.attempt.setup
        assert setup
        if steps.attempt.steps and (ending := _superseded(setup)):
            return ending
        project, forge = setup.settings, extensions.forge_of(setup.settings)
        if forge.identity != steps.attempt.forge:
            return Ending(outcome="ineligible", reason=MOVED)
        with self.db.read() as reader:
            place = workspaces.require(reader, steps.attempt.workspace_id).place
        workspace = extensions.workspace_of(project, self.benches.environment.state)
        operations = Operations(
            Stager(steps, project, workspace, self.catalog, replace(place, variables="")),
            Validator(steps, workspace, self.benches),
            forge,
        )
        (extensions.load(project.workflow) if project.workflow else default_workflow)(operations)
        if not operations.ending:
            raise Failed("The workflow returned without calling complete().")
        return operations.ending

    def _could_not_run(self, effect: messages.RunWorkflow, error: str) -> Report:
        ending = Ending(outcome="failed", reason=error)
        return self._tell(effect, messages.PassEnded(effect.attempt_id, ending=ending))

    def _launch(self, effect: messages.LaunchInvocation, work: Work) -> Report:
        attempt = self._attempt(effect)
        invocation = attempt.invocations[-1]
        if id := invocation.resumes:
            again = Submit(session_id=id, submit_id=invocation.id, text=effect.text, origin="tutti")
            return Report(self.sessions, id, again)
        profile = invocation.effective
        session = Session(
            id=invocation.id,
            workspace_id=attempt.workspace_id,
            role="autopilot",
            agent_target_id=profile.agent_target_id,
            provider=profile.provider or "",
            cwd=snapshot_of(attempt).folder,
            title=f"{invocation.name}: {attempt.title}",
            visible=False,
            settings=Settings.model_validate(dict(profile)),
            compaction=profile.context,
            skill_paths=[skill.path for skill in invocation.skills],
            read_only=invocation.read_only,
            timeout_seconds=invocation.timeout_ms / 1000,
        )
        message = Open(
            session_id=session.id,
            submit_id=invocation.id,
            text=effect.text,
            origin="tutti",
            session=session,
            owes=invocation.owes,
        )
        return Report(self.sessions, session.id, message)

    def _never_began(self, effect: messages.LaunchInvocation, error: str) -> Report:
        holder, id = store.holder_of(effect.project_id), self._attempt(effect).invocations[-1].id
        fact = TurnSettled(holder, effect.session_id, "", id, "tutti", "failed", error)
        return self._tell(effect, fact)

    def _wind_up(self, effect: messages.WindUp, work: Work) -> Report:
        attempt = self._attempt(effect)
        assert attempt.setup
        self._end_commands(attempt, work)
        if not any(step.name == "prepare" for step in attempt.steps):
            return self._tell(effect, messages.WoundUp(attempt.id))
        try:
            state = self.benches.environment.state
            extensions.workspace_of(attempt.setup.settings, state).release(attempt)
        except Blocked as blocked:
            return self._tell(effect, messages.WoundUp(attempt.id, str(blocked), True))
        return self._tell(effect, messages.WoundUp(attempt.id))

    def _end_commands(self, attempt: Attempt, work: Work) -> None:
        """A command outlives the pass that started it, if the daemon died meanwhile."""
        jobs = self.benches.jobs
        for path in jobs.root.glob(f"{job_prefix(attempt.id)}-*"):
            if not jobs.folder(path.name).outcome.exists() and (spec := jobs.known_spec(path.name)):
                jobs.cancel(spec.id)
                jobs.run(spec, work)

    def _not_released(self, effect: messages.WindUp, error: str) -> Report:
        error = f"Its workspace could not be released: {error}"
        return self._tell(effect, messages.WoundUp(effect.attempt_id, error))

    def _attempt(self, effect: messages.AttemptEffect) -> Attempt:
        with self.db.read() as reader:
            return store.ATTEMPTS.require(reader, effect.attempt_id)

    def _tell(self, effect: messages.AttemptEffect, message: Message[None]) -> Report:
        return Report(self.projects, effect.project_id, message)


def _superseded(setup: Setup) -> Ending | None:
    """A pass runs the workflow's file as it is now, so the version that counts is on disk too."""
    if setup.settings.workflow:
        with suppress(Refusal):
            for now in load_file(Path(setup.config_path)).projects:
                if now.id == setup.settings.id:
                    return outdated(setup.settings.workflow_version, now.workflow_version)
    return None
