"""What the user can do about a piece of work."""

from typing import Literal

from pydantic.alias_generators import to_camel

from tutti.lib.model import Json, Model, Name

WorkKind = Literal["session", "plan", "execution", "task", "attempt", "project", "result"]
ActionKind = Literal[
    "review_plan",
    "review_result",
    "review_ticket",
    "watch",
    "open_task",
    "open_attempt",
    "add_task",
    "see_workers",
    "run_autopilot",
    "answer",
    "reply",
    "dismiss",
    "mode_on",
    "recover",
    "pause",
    "resume",
    "resume_project",
    "wake",
    "archive",
    "self_review",
    "cancel_turn",
    "cancel_plan",
    "cancel_runs",
    "cancel_task",
    "cancel_attempt",
    "retry_turn",
    "retry_provider",
    "retry_task",
    "retry_close",
    "retry_attempt",
    "fix",
    "hand_back",
    "cancel_command",
]
How = Literal["send", "open", "terminal"]
"""A client sends it to the daemon, opens the work for a closer look, or shows its command."""


class WorkRef(Name):
    """The name of a piece of work: its kind and id."""

    kind: WorkKind

    def action(self, kind: ActionKind, command: str, **arguments: str | int) -> "Action":
        named = {to_camel(name): value for name, value in arguments.items()}
        return Action(kind=kind, subject=self, command=command, arguments=named, **_OFFERS[kind])


class Action(Model):
    """Something that the daemon offers to do, for as long as the work stays as it is."""

    kind: ActionKind
    subject: WorkRef
    arguments: Json
    """They name what was on the screen, such as the turn or the question."""
    label: str
    command: str
    """For people to read and type. No client takes it apart."""
    how: How = "send"
    risk: str = ""
    """What to say before it is done. A client asks first if there is any."""
    asks: str = ""
    """What the user must type for it, if anything."""


_OFFERS: dict[ActionKind, Json] = {
    "review_plan": {"label": "Review", "how": "open"},
    "review_result": {"label": "Review", "how": "open"},
    "review_ticket": {"label": "Read the ticket", "how": "open"},
    "watch": {"label": "Watch", "how": "open"},
    "open_task": {"label": "Open the task", "how": "open"},
    "open_attempt": {"label": "Open the next attempt", "how": "open"},
    "add_task": {"label": "Add a task", "how": "open"},
    "see_workers": {"label": "See the workers", "how": "open"},
    "run_autopilot": {"label": "Run autopilot", "how": "terminal"},
    "answer": {"label": "Answer", "asks": "Your answer"},
    "reply": {"label": "Reply", "asks": "Your reply"},
    "dismiss": {"label": "Dismiss"},
    "mode_on": {"label": "Switch Tutti Mode on"},
    "recover": {"label": "Try again now"},
    "pause": {
        "label": "Pause",
        "risk": "Nothing new starts until you resume. Running Runs finish.",
    },
    "resume": {"label": "Resume", "risk": "Agents start working again."},
    "resume_project": {"label": "Resume the project"},
    "wake": {"label": "Wake it again"},
    "archive": {
        "label": "Archive",
        "risk": "It ends for good. Edits are committed, and branches stay.",
    },
    "self_review": {
        "label": "Let the planner judge",
        "risk": "The agent that planned this work will judge whether it meets the goal.",
        "asks": "Reason",
    },
    "cancel_turn": {
        "label": "Cancel the turn",
        "risk": "The agent stops at once, with everything that it started. Its edits stay.",
    },
    "cancel_plan": {
        "label": "Cancel the plan",
        "risk": "Nothing has run, and nothing will. The conversation stays.",
    },
    "cancel_runs": {
        "label": "Cancel Runs",
        "risk": "Its running Runs stop at once, and it pauses. Their edits are committed.",
    },
    "cancel_task": {
        "label": "Cancel",
        "risk": "Its turn, setup or checks stop at once. Edits are committed, and it stays open.",
    },
    "cancel_attempt": {
        "label": "Stop",
        "risk": "Its agent and its commands end. Its files are kept, and anything pushed stays.",
    },
    "fix": {
        "label": "Fix",
        "risk": "An agent works on it. Tutti then pushes to the draft, and posts its answers.",
    },
    "hand_back": {"label": "Hand it back", "risk": "Your edits are committed and checked."},
    "cancel_command": {"label": "Stop", "risk": "Its agent and its checks stop at once."},
    "retry_turn": {"label": "Try again"},
    "retry_provider": {"label": "Try again now"},
    "retry_task": {"label": "Retry", "risk": "An agent works on the task again, in a new Run."},
    "retry_close": {"label": "Retry closing"},
    "retry_attempt": {
        "label": "Retry",
        "risk": "Agents work on the ticket again, in a new attempt that is told how this ended.",
    },
}
