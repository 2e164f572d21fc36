"""Agent stages: choosing the agent, briefing it, and judging how its turn ended."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tutti.agents.catalog import Catalog, Place
from tutti.agents.menu import Assignment
from tutti.autopilot.errors import Blocked, Failed
from tutti.autopilot.messages import StartInvocation
from tutti.autopilot.model import Attempt, Invocation, Skill
from tutti.autopilot.settings import Profile, ProjectSettings, Stage
from tutti.autopilot.steps import Steps
from tutti.autopilot.workspaces import Workspace
from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.lib.templates import render
from tutti.lib.text import decode_input
from tutti.sessions.reports import Shape, TaskReport

SKILL_BYTES = 256 * 1024


@dataclass(frozen=True)
class Stager:
    """The runner of an attempt's agent stages."""

    steps: Steps
    project: ProjectSettings
    workspace: Workspace
    catalog: Catalog
    place: Place

    def run(
        self,
        stage: Stage,
        brief: Callable[[Attempt], str],
        *,
        read_only: bool = False,
        owes: Shape | None = None,
        repairs: bool = False,
    ) -> Invocation:
        """The body of a step. The pass ends while the agent works, and a later one returns."""
        attempt = self.steps.attempt
        step = attempt.steps[-1]
        invocation = next((each for each in attempt.invocations if each.step == step.number), None)
        if not invocation:
            self.workspace.verify(attempt)
            requested = stage.profile.over(self.project.agent)
            profile = effective(requested, self.catalog, self.place)
            invocation = Invocation(
                id=derived_id("invocation", attempt.id, step.number),
                step=step.number,
                name=step.name,
                read_only=read_only,
                requested=requested,
                effective=profile,
                context_tokens=_context_tokens(profile, self.catalog, self.place),
                prompt=stage.prompt,
                skills=skills_of(stage, self.project),
                timeout_ms=stage.timeout_ms,
                owes=owes,
            )
            if repairs:
                invocation.resumes = _session_to_resume(attempt, invocation)
            text = render(
                __package__, "stage.md", brief=brief(attempt), attempt=attempt, stage=invocation
            )
            self.steps.tell(StartInvocation(attempt.id, invocation, text))
        if not invocation.outcome:
            self.steps.end_pass()
        _require_success(invocation)
        if read_only:
            self.workspace.verify(attempt)
        else:
            self.steps.establish(snapshot=self.workspace.inspect(attempt))
        return invocation


def _session_to_resume(attempt: Attempt, repair: Invocation) -> str | None:
    """A session keeps its agent and its timeout, so one of a custom stage may not fit."""
    fitting = (
        each.session_id
        for each in reversed(attempt.invocations)
        if not each.read_only
        and (each.effective, each.timeout_ms) == (repair.effective, repair.timeout_ms)
    )
    return next(fitting, None)


def effective(profile: Profile, catalog: Catalog, place: Place) -> Profile:
    """With both the agent and its provider named."""
    agents, id = catalog.agents(place), profile.agent_target_id
    if not id:
        fitting = [each for each in agents.values() if each.config.provider == profile.provider]
        fitting.sort(key=lambda each: (each.id != profile.provider, bool(each.unavailable)))
        id = fitting[0].id if fitting else profile.provider or ""
    provider = catalog.require(place, id).config.provider
    if profile.provider not in (None, provider):
        message = f"Agent {id!r} is a {provider} agent. Drop `provider: {profile.provider}`."
        raise Refusal("invalid_agent_settings", message)
    if profile.context and provider != "copilot":
        message = f"Only Copilot has `context` settings. Remove them for agent {id!r}."
        raise Refusal("invalid_agent_settings", message)
    return profile.model_copy(update={"provider": provider, "agent_target_id": id})


def _context_tokens(profile: Profile, catalog: Catalog, place: Place) -> int | None:
    """Asking an agent starts it, but one whose model was chosen has been asked already."""
    if not profile.model:
        return None
    wanted = Assignment(agent_target_id=profile.agent_target_id)
    options = catalog.menu(place, [wanted]).offers[profile.agent_target_id].options
    return options.context_tokens_by_model.get(profile.model) if options else None


def skills_of(stage: Stage, project: ProjectSettings) -> list[Skill]:
    return [_skill(Path(project.checkout) / Path(path).expanduser()) for path in stage.skills]


def _skill(path: Path) -> Skill:
    try:
        with path.open("rb") as file:
            raw = file.read(SKILL_BYTES + 1)
    except OSError as error:
        raise Failed(f"Cannot read the skill {path}: {error.strerror}. Correct `skills`.") from None
    if len(raw) > SKILL_BYTES:
        raise Failed(f"The skill {path} is over the limit of 256 KiB. Shorten it.")
    try:
        content = decode_input(raw, f"The skill {path}")
    except Refusal as refusal:
        raise Failed(refusal.message) from None
    return Skill(path=str(path), sha256=hashlib.sha256(raw).hexdigest(), content=content)


def _require_success(invocation: Invocation) -> None:
    stage, report = f"The agent of {invocation.name}", invocation.report
    if invocation.outcome == "interrupted":
        raise Blocked(f"{stage} was interrupted, and is not started again. {invocation.error}")
    if invocation.outcome != "completed":
        raise Failed(f"{stage} failed. {invocation.error}")
    if invocation.owes and not report:
        raise Failed(f"{stage} gave no report, even when reminded.")
    if isinstance(report, TaskReport) and report.outcome != "done":
        raise Blocked(f"{stage} cannot go on.\n{report.summary}")
