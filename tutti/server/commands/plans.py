"""`plan propose`, `revise` and `get`."""

import os
from pathlib import Path

from tutti.lib.errors import Refusal
from tutti.plans import messages, rules, views
from tutti.plans.actor import PLANS
from tutti.plans.model import Operation
from tutti.server.commands.call import Call

READ_LIMIT = 1024**2 + 1
"""One byte more than a plan may have, so that the parser names the limit."""


class StandingWithOperations(messages.Standing):
    """The reply of `plan get`."""

    operations: list[Operation]


def propose(call: Call) -> messages.Proposed:
    call.app.config.refresh()
    who = call.workspace, call.session, call.turn
    return call.app.plans.propose(*who, call.request_id, _document(call), call["workflow-id"])


def get(call: Call) -> StandingWithOperations:
    with call.app.db.read() as reader:
        plan = PLANS.get(reader, call["workflow-id"])
        if not plan or plan.workflow.source_session_id != call.session.id:
            raise rules.no_workflow(call["workflow-id"])
        return StandingWithOperations(
            **dict(rules.standing(plan)), operations=views.operations(reader, plan)
        )


def _document(call: Call) -> bytes:
    if "content" in call.flags:
        return call.flags["content"].encode()
    path = Path(call["file"])
    if not (path.is_absolute() and os.path.isfile(path)):
        raise Refusal(
            "malformed_request",
            "Give the plan's text in content, or the absolute path of an existing file in file.",
        )
    try:
        with path.open("rb") as file:
            return file.read(READ_LIMIT)
    except OSError as error:
        raise Refusal("malformed_request", f"Cannot read {path}: {error.strerror}.") from None
