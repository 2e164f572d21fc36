"""The commands that agents can run. The CLI, MCP and the capability list are all made from it."""

from typing import Literal, NamedTuple

Role = Literal["source", "run", "reviewer", "solo", "autopilot"]


class Flag(NamedTuple):
    """One option of an agent command."""

    name: str
    help: str
    required: bool = True
    switch: bool = False


class AgentCommand(NamedTuple):
    """A command that agents can run, with its flags and the roles that may."""

    family: str
    words: str
    summary: str
    roles: tuple[Role, ...]
    flags: tuple[Flag, ...]

    @property
    def path(self) -> list[str]:
        return self.words.split()

    @property
    def id(self) -> str:
        return ".".join([self.family, *self.path])


def _optional(name: str, help: str) -> Flag:
    return Flag(name, help, required=False)


_SOURCE: tuple[Role, ...] = ("source",)
_ANY: tuple[Role, ...] = ("source", "run", "reviewer")
_ISSUE = Flag("issue-id", "The Issue that the accepted plan became.")
_WORKFLOW = Flag("workflow-id", "The workflowId that `plan propose` returned.")
_REQUEST = Flag("request-id", "Names this request. Reuse it only to repeat the same call.")
_DOCUMENT = (
    _optional("file", "The plan's path. On the command line, - reads standard input."),
    _optional("content", "The plan's text, instead of a file."),
    _REQUEST,
)
_FENCE = (
    _optional("at", "The checkpoint as Tutti's message names it. It stands for the next four."),
    _ISSUE._replace(required=False),
    _optional("checkpoint-id", "The active checkpoint."),
    _optional("expected-graph-revision", "The graph revision that you decided on."),
    _REQUEST._replace(required=False),
)


def _plan(
    words: str, summary: str, *flags: Flag, roles: tuple[Role, ...] = _SOURCE
) -> AgentCommand:
    return AgentCommand("tutti-mode-plan", f"plan {words}", summary, roles, flags)


COMMANDS = (
    _plan("propose", "Put a plan before the user for review, then end your turn.", *_DOCUMENT),
    _plan("revise", "Replace a plan that is under review or was sent back.", _WORKFLOW, *_DOCUMENT),
    _plan("get", "Show where a proposed plan stands.", _WORKFLOW),
    _plan(
        "issue get", "Show an execution: its checkpoint, tasks and next steps.", _ISSUE, roles=_ANY
    ),
    _plan(
        "issue diff",
        "Show the changes of a task's latest Run, or of the whole result.",
        _ISSUE,
        _optional("task-id", "Only this task."),
        _optional("path", "Only this file or folder."),
        roles=_ANY,
    ),
    _plan("issue resume", "Resume a paused execution, when the user asks for it.", _ISSUE),
    _plan(
        "issue schedule",
        "Accept the checkpoint's work and start exactly these tasks.",
        *_FENCE,
        Flag("task-ids-json", 'A JSON array of task ids, such as ["a","b"].'),
    ),
    _plan(
        "issue mutate",
        "Add, update, rework or supersede tasks. The checkpoint stays active.",
        *_FENCE,
        Flag(
            "operations-json",
            'A JSON array of {"kind":"add","task":{...}}, {"kind":"update","taskId":"a","task":'
            '{...}}, {"kind":"rework","taskId":"a","task":{"taskId":"b",...}} or '
            '{"kind":"supersede","taskId":"a"}.',
        ),
    ),
    _plan("issue acknowledge", "Accept the checkpoint's work and start nothing.", *_FENCE),
    _plan(
        "issue complete",
        "End Goal Review by declaring the goal met.",
        *_FENCE,
        Flag("decision", "Always goal_satisfied."),
        _optional("disagreement-reason", "Why, despite failing checks, tasks or verdict."),
    ),
    _plan(
        "issue stop",
        "Give up for good: end all Runs and archive the execution.",
        *_FENCE,
        Flag("reason", "Why, for the user."),
    ),
    AgentCommand(
        "tutti-goal-review",
        "goal-review verdict",
        "Give the independent verdict on a finished plan.",
        ("reviewer",),
        (
            *_FENCE,
            Flag("review-id", "The review that you were asked for."),
            Flag("verdict", "goal_satisfied, more_work_required or inconclusive."),
            Flag("summary", "What you found."),
        ),
    ),
    AgentCommand(
        "tutti",
        "report",
        "Give the result of this turn in a structured form. The last report counts.",
        ("run", "solo", "autopilot"),
        (
            Flag(
                "result-json",
                "JSON in the shape that your instructions give. If they give none: "
                '{"outcome":"done|needs_input|blocked","summary":"...","checks":[{"name":"...",'
                '"status":"pass|fail|not_run|error"}]}',
            ),
        ),
    ),
    AgentCommand(
        "agent-context",
        "agent list",
        "List the agents and whether each can be used.",
        ("source", "run"),
        (
            _optional("agent-id", "Only this agent."),
            Flag("refresh", "Ask the agents for their options again.", False, switch=True),
        ),
    ),
    AgentCommand(
        "agent-context",
        "agent composer-options",
        "List an agent's models, permission modes and reasoning efforts.",
        ("source", "run"),
        (
            Flag("agent-id", "An id from `agent list`."),
            _optional("cwd", "The folder whose agent settings apply."),
            _optional("locale", "Accepted and ignored: labels are the agent's own."),
            _optional("model", "Show the options that go with this model."),
            _optional("permission-mode", "Check this permission mode."),
            _optional("reasoning-effort", "Check this reasoning effort."),
        ),
    ),
    AgentCommand(
        "issue-manager",
        "issue create-from-plan",
        "Create an Issue that dispatches its own tasks. An agent's starts paused.",
        _SOURCE,
        (
            Flag("topic-id", "A free label, usually default."),
            Flag("title", "The Issue's title."),
            Flag("tasks-json", "A JSON array of {taskId, title, content, dependencyTaskIds, ...}."),
            Flag("planning-source", "Always traditional_plan."),
            _optional("issue-id", "An id of your choice."),
            _optional("content", "The plan's text."),
            _optional("source-session-id", "The conversation that it came from."),
            _optional("reasoning-intensity", "0 to 100."),
            _optional("orchestration-intensity", "0 to 100."),
            _optional("budget-mode", "auto or fixed."),
            _optional("token-budget", "The limit of a fixed budget."),
            _optional("quota-waterline-percent", "Start no Run with this little quota left."),
        ),
    ),
)

STARTS_WORK = "issue create-from-plan"
"""The one of them with which a user, too, starts work, and so gives it their variables."""
