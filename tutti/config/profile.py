"""How a plan is to be carried out: pace, budget and final review."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tutti.config.problems import invalid_key
from tutti.lib.model import Closed

Level = Annotated[int, Field(ge=0, le=100)]

LARGEST_EXACT_JSON_INTEGER = 2**53 - 1


class ExecutionProfile(Closed):
    """A plan's mode, and the preferences that it was made with."""

    mode: Literal["sequential", "parallel"] = "sequential"
    reasoning_intensity: Level = 50
    orchestration_intensity: Level = 50
    effect: Level | None = None
    speed: Level | None = None

    @property
    def allowance(self) -> int:
        """The tokens that a fixed budget sets aside for one Run."""
        return 24_000 + 320 * self.reasoning_intensity + 160 * self.orchestration_intensity


class Budget(Closed):
    """The tokens that a plan may use, and the quota that it leaves alone."""

    mode: Literal["auto", "fixed"] = "auto"
    token_limit: int = Field(default=0, ge=0, le=LARGEST_EXACT_JSON_INTEGER)
    quota_waterline_percent: float = Field(default=10, ge=0, le=100)

    @model_validator(mode="after")
    def _fixed_has_a_limit(self) -> Self:
        if self.mode == "fixed" and not self.token_limit:
            message = "A fixed budget needs a token limit above 0. Set one, or use mode `auto`."
            raise invalid_key("tokenLimit", message)
        return self


class ReviewPolicy(Closed):
    """Who judges a plan's finished work."""

    mode: Literal["self", "independent"] = "self"
    agent_target_id: str = ""

    @model_validator(mode="after")
    def _only_independent_has_a_reviewer(self) -> Self:
        if self.mode == "independent" and not self.agent_target_id:
            message = "An independent review needs a reviewer. Name one from `tutti agent list`."
            raise invalid_key("agentTargetId", message)
        if self.mode == "self" and self.agent_target_id:
            message = "A self review has no reviewer. Remove this key, or use mode `independent`."
            raise invalid_key("agentTargetId", message)
        return self
