"""`report`."""

from tutti.server.commands.call import Call
from tutti.sessions.messages import RecordReport, Reported
from tutti.sessions.reports import SHAPES


def report(call: Call) -> Reported:
    """A turn that owes no report may still give that of a task."""
    given = call.json("result-json", SHAPES[call.turn.owes or "task"])
    return call.app.sessions.ask(call.session.id, RecordReport(call.turn.turn_id, given))
