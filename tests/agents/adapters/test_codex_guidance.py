"""Orders of events that the real Codex shows, the second only in a window of a millisecond."""

import pytest

from tutti.agents.adapters.codex_guidance import Guidance

REPLY = {"type": "agentMessage"}


def said(text):
    return {"type": "userMessage", "content": [{"type": "text", "text": text}]}


@pytest.mark.parametrize(
    ("items", "unread"),
    [
        ([said("first"), said("second"), REPLY], []),
        ([said("first"), REPLY, said("second")], ["second"]),
        ([said("the prompt"), REPLY], ["first", "second"]),
    ],
)
def test_guidance_is_unread_until_the_model_says_something_after_it(items, unread):
    guidance = Guidance()
    guidance.add("first")
    guidance.add("second")

    for item in items:
        guidance.item_started(item)

    assert guidance.take_unread() == unread
    assert guidance.take_unread() == []
