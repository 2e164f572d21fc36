"""`plan issue ...`, `goal-review verdict` and `issue create-from-plan`."""

from typing import TypeVar, cast, get_args

from pydantic import Field, TypeAdapter

from actors import Message
from actors.messages import Reply
from tutti.executions import briefs, commands, result, store, views
from tutti.executions.issues import NewIssue
from tutti.executions.model import Issue, Verdict
from tutti.executions.rules import wakes
from tutti.executions.rules.fence import no_execution, require_source
from tutti.executions.state import Execution
from tutti.lib.errors import Refusal
from tutti.lib.model import Model
from tutti.lib.validation import parse
from tutti.server.commands.call import Call

AGENT_PATCH_BYTES = 60_000
"""A model reads all of it. With `--path` it can ask for the rest."""
Resolved = TypeVar("Resolved", bound=commands.FencedReceipt)
_WAIT_HELPS = ("capacity_exhausted", "budget_unavailable", "parallelism_rejected")


def get(call: Call) -> views.Snapshot:
    return views.snapshot(_readable(call))


def diff(call: Call) -> result.Diff:
    paths = [call["path"]] if call["path"] else []
    return result.diff(_readable(call), call["task-id"], paths, AGENT_PATCH_BYTES)


def resume(call: Call) -> views.Snapshot:
    _ask(call, commands.ResumeDispatch(call.session.id if call.actor.is_agent else None))
    return get(call)


def schedule(call: Call) -> commands.Scheduled:
    if not (task_ids := call.json("task-ids-json", list[str])):
        raise Refusal("malformed_request", "Name a task, or run `tutti plan issue acknowledge`.")
    try:
        return _with_next(call, _ask(call, commands.Schedule(call.fence, task_ids)))
    except Refusal as refusal:
        # The refusal changed nothing, so the wish to be woken again is a message of its own.
        if refusal.reason in _WAIT_HELPS:
            _ask(call, commands.AwaitRoom(call.fence.checkpoint_id, task_ids))
        raise


def mutate(call: Call) -> commands.Mutated:
    operations = call.json("operations-json", list[commands.Mutation], "invalid_mutation_operation")
    if not operations:
        raise Refusal("invalid_mutation_operation", "Give one or more operations.")
    call.app.config.refresh()
    menu = call.app.issues.menu_for(call.workspace, _issue(call).issue_id, operations)
    return _ask(call, commands.Mutate(call.fence, operations, menu))


def acknowledge(call: Call) -> commands.Acknowledged:
    return _with_next(call, _ask(call, commands.Acknowledge(call.fence)))


def complete(call: Call) -> commands.Completed:
    if call["decision"] != "goal_satisfied":
        raise Refusal(
            "malformed_request",
            "--decision must be goal_satisfied. For more work run `tutti plan issue mutate`; to "
            "give up, `tutti plan issue stop`.",
        )
    call.app.await_publication(call["issue-id"])
    return _ask(call, commands.Complete(call.fence, call["disagreement-reason"]))


def stop(call: Call) -> commands.Stopping:
    return _ask(call, commands.Stop(call.fence, call["reason"]))


def verdict(call: Call) -> commands.VerdictGiven:
    if call["verdict"] not in get_args(Verdict):
        raise Refusal("malformed_request", f"--verdict is one of {', '.join(get_args(Verdict))}.")
    given = call["review-id"], cast(Verdict, call["verdict"]), call["summary"]
    return _ask(call, commands.GiveVerdict(call.fence, call.turn.client_submit_id, *given))


class PlannedTask(commands.TaskFields):
    """A task as `issue create-from-plan` takes it."""

    due_at_unix: int = Field(default=0, ge=0, lt=2**40)


class CreatedIssue(Model):
    """The reply of `issue create-from-plan`."""

    issue: views.IssueView
    tasks: list[views.TaskView]


def create_from_plan(call: Call) -> CreatedIssue:
    if call["planning-source"] != "traditional_plan":
        raise Refusal(
            "malformed_request",
            "--planning-source must be traditional_plan. For review, use `tutti plan propose`.",
        )
    call.app.config.require_valid()
    session, place = call.actor.session, call.workspace.place

    def given(**names: str) -> dict[str, str]:
        return {key: call[flag] for key, flag in names.items() if call[flag]}

    fields = given(issueId="issue-id", topicId="topic-id", title="title", content="content") | {
        "planningSource": "traditional_plan",
        "sourceSessionId": session.id if session else call["source-session-id"] or None,
        "executionProfile": given(
            reasoningIntensity="reasoning-intensity",
            orchestrationIntensity="orchestration-intensity",
        ),
        "budget": given(
            mode="budget-mode",
            tokenLimit="token-budget",
            quotaWaterlinePercent="quota-waterline-percent",
        ),
        "defaultAgentTargetId": session.agent_target_id
        if session
        else call.app.catalog.default_id(place),
        "tasks": [
            {"due_at_unix_ms": task.due_at_unix * 1000}
            | task.model_dump(exclude={"due_at_unix"}, exclude_none=True, by_alias=False)
            for task in call.json("tasks-json", list[PlannedTask])
        ],
    }
    new = parse(TypeAdapter(NewIssue), fields, "the flags")
    turn_id = call.turn.turn_id if call.actor.is_agent else None
    issue_id = call.app.issues.create(call.workspace, new, by_turn=turn_id)
    execution = call.app.execution(call.workspace, issue_id)
    return CreatedIssue(issue=views.issue_view(execution), tasks=views.task_views(execution))


def _with_next(call: Call, receipt: Resolved) -> Resolved:
    """So that one turn of the source can clear the queue."""
    if _issue(call).execution_status != "running":
        execution = call.app.execution(call.workspace, call["issue-id"])
        if wakes.is_due(execution):
            receipt.next = briefs.for_checkpoint(execution)
    return receipt


def _readable(call: Call) -> Execution:
    issue, session = _issue(call), call.actor.session
    if session and session.issue_id != issue.issue_id:
        require_source(issue, session.id)
    return call.app.execution(call.workspace, issue.issue_id)


def _issue(call: Call) -> Issue:
    with call.app.db.read() as reader:
        issue = store.ISSUES.get(reader, call["issue-id"])
    if not issue or issue.workspace_id != call.workspace.id:
        raise no_execution(call["issue-id"])
    return issue


def _ask(call: Call, message: Message[Reply]) -> Reply:
    return call.app.executions.ask(_issue(call).issue_id, message)
