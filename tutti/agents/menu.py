"""Judges a choice of agent and settings against what the agents offer. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar, get_args

from tutti.agents.interface import AgentOptions, Choice, Semantic, Settings
from tutti.config.settings import ModelPlan
from tutti.lib.errors import Refusal


class Assignment(Settings):
    """A choice of agent and settings for some work."""

    agent_target_id: str = ""
    model_plan_id: str = ""

    @property
    def settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.model_fields})


A = TypeVar("A", bound=Assignment)


@dataclass(frozen=True)
class Offer:
    """What one agent offers, or why that is not known."""

    provider: str
    options: AgentOptions | None = None
    """Absent if the agent is unavailable, or if nobody asked for it."""
    trouble: str = ""


@dataclass(frozen=True)
class Menu:
    """The agents' offers and the model plans, against which assignments are judged."""

    offers: dict[str, Offer]
    model_plans: dict[str, ModelPlan]

    def complete(self, assignment: A, default_agent: str) -> A:
        """Fill in what the model plan and the default agent supply."""
        plan = self.model_plans.get(assignment.model_plan_id) or ModelPlan(agent=default_agent)
        return assignment.model_copy(
            update={
                "agent_target_id": assignment.agent_target_id or plan.agent,
                "model": assignment.model or plan.model,
                "reasoning_effort": assignment.reasoning_effort or plan.reasoning_effort,
            }
        )

    def problems(self, assignment: Assignment) -> Iterator[tuple[str, str]]:
        """Each key of a completed assignment that cannot be honoured, with the fix."""
        agent, plan_id = assignment.agent_target_id, assignment.model_plan_id
        plan, offer = self.model_plans.get(plan_id), self.offers.get(agent)
        if plan_id and not plan:
            known = list(self.model_plans)
            yield "modelPlanId", f"config.yaml has no model plan {plan_id!r}. {_use(known)}"
        elif plan and plan.agent != agent:
            yield "modelPlanId", f"Model plan {plan_id!r} is for agent {plan.agent!r}. Drop one."
        if not offer:
            yield "agentTargetId", f"There is no agent {agent!r}. {_use(list(self.offers))}"
        elif offer.trouble:
            yield "agentTargetId", f"Agent {agent!r} is unavailable. {offer.trouble}"
        elif offer.options:
            yield from _unsupported(agent, offer.options, assignment)

    def require(self, assignment: Assignment, context: str = "") -> None:
        if problems := [message for _, message in self.problems(assignment)]:
            raise Refusal("invalid_agent_settings", context + " ".join(problems))

    def permission_width(self, assignment: Assignment) -> int:
        """Higher lets the agent do more unasked. An agent without modes is limited by nothing."""
        widths = get_args(Semantic)
        offer = self.offers.get(assignment.agent_target_id)
        options = (offer and offer.options) or AgentOptions()
        chosen = assignment.permission_mode_id or options.defaults.permission_mode_id
        semantics = {mode.id: mode.semantic for mode in options.permission_modes}
        return widths.index(semantics.get(chosen, widths[-1]))


def _unsupported(agent: str, options: AgentOptions, chosen: Settings) -> Iterator[tuple[str, str]]:
    model = chosen.model or options.defaults.model
    efforts = options.efforts_by_model.get(model, _ids(options.reasoning_efforts))
    listed_model = "" if options.takes_unlisted(chosen.model) else chosen.model
    for key, noun, value, known in (
        ("model", "model", listed_model, _ids(options.models)),
        (
            "permissionModeId",
            "permission mode",
            chosen.permission_mode_id,
            _ids(options.permission_modes),
        ),
        ("reasoningEffort", "reasoning effort", chosen.reasoning_effort, efforts),
    ):
        if value and value not in known:
            yield key, f"Agent {agent!r} has no {noun} {value!r}. {_use(known)}"


def _ids(choices: Sequence[Choice]) -> list[str]:
    return [choice.id for choice in choices]


def _use(known: list[str]) -> str:
    return f"Use one of: {', '.join(known)}." if known else "Leave it out."
