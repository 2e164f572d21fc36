"""What an ACP agent spent, in either of the two ways in which agents report it."""

from contextlib import suppress

from acp import schema
from acp.connection import StreamEvent
from pydantic import ValidationError

from tutti.agents.interface import Usage


class Meter:
    """The token counts of one prompt: those of each model call, or else the one at its end."""

    def __init__(self) -> None:
        self.calls: list[schema.Usage] = []
        self.cost_usd: float | None = None
        self._at_end: list[schema.Usage] = []

    def observe(self, event: StreamEvent) -> None:
        """Agents still send `usage` with a prompt's reply, which the SDK's model drops."""
        match event.message:
            case {"result": {"stopReason": _, "usage": usage}}:
                with suppress(ValidationError):
                    self._at_end = [schema.Usage.model_validate(usage)]

    def take(self) -> list[Usage]:
        spent = [_without_overlap(each) for each in self.calls or self._at_end]
        self.calls, self._at_end = [], []
        if self.cost_usd:
            spent.append(Usage(cost_usd=self.cost_usd, cost_is_cumulative=True))
        return spent


def _without_overlap(tokens: schema.Usage) -> Usage:
    """The protocol counts the cache within the input, and thoughts within the output.

    OpenCode counts them beside, which shows in a total that is more than input and output.
    """
    read, written = tokens.cached_read_tokens or 0, tokens.cached_write_tokens or 0
    output = tokens.output_tokens or 0
    if tokens.input_tokens is not None and tokens.input_tokens + output < tokens.total_tokens:
        output += tokens.thought_tokens or 0
    return Usage(
        input_tokens=max(0, tokens.total_tokens - output - read - written),
        output_tokens=output,
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
