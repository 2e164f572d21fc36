"""Changes to the task graph, whoever asks for them."""

from dataclasses import dataclass, field

from tutti.agents.menu import Assignment, Menu
from tutti.executions.commands import Mutation, TaskFields
from tutti.executions.model import Task, TaskSpec
from tutti.executions.state import Execution
from tutti.lib.errors import Refusal
from tutti.lib.graph import find_cycle

TASK_LIMIT = 1000


@dataclass
class Edits:
    """The tasks that one change to the graph added, updated and superseded."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    superseded: list[str] = field(default_factory=list)


def add(execution: Execution, spec: TaskSpec) -> Task:
    if spec.task_id in execution.tasks:
        raise Refusal("duplicate_task", f"The task id {spec.task_id!r} is taken. Choose a new one.")
    last = next(reversed(execution.tasks.values()), None)
    task = execution.tasks[spec.task_id] = Task(
        issue_id=execution.issue.issue_id,
        sort_index=last.sort_index + 1 if last else 1,
        **{name: getattr(spec, name) for name in TaskSpec.model_fields},
    )
    return task


def apply(execution: Execution, operations: list[Mutation], menu: Menu, now: int) -> Edits:
    edits = Edits()
    execution.own_tasks()
    for operation in operations:
        fields = operation.task or TaskFields()
        if operation.kind == "add":
            _require(operation.task_id is None, "An add has its taskId inside task.")
            _require(fields.task_id and fields.title, "An add needs task.taskId and task.title.")
            edits.added.append(
                add(execution, _edited(TaskSpec(task_id="", title=""), fields, menu)).task_id
            )
            continue
        _require(operation.task_id, f"A {operation.kind} needs taskId.")
        task = execution.task(operation.task_id or "")
        if not task.active:
            raise Refusal(
                "task_superseded", f"Task {task.task_id!r} was superseded. {execution.look_again}"
            )
        if operation.kind == "update":
            _update(execution, task, fields, menu)
            edits.updated.append(task.task_id)
            continue
        _require(
            task.status not in ("running", "completed"),
            f"Task {task.task_id!r} is {task.status}. Wait for a running one; add a task to change "
            "completed work.",
        )
        if operation.kind == "rework":
            edits.added.append(_rework(execution, task, fields, menu).task_id)
        else:
            _require(operation.task is None, "A supersede has no task. To replace one, use rework.")
        task.superseded_at_unix_ms = now
        edits.superseded.append(task.task_id)
    validate(execution)
    return edits


def validate(execution: Execution) -> None:
    tasks = {task.task_id: task for task in execution.active_tasks}
    _valid(len(tasks) <= TASK_LIMIT, f"An Issue has at most {TASK_LIMIT:,} tasks.")
    for id, task in tasks.items():
        for dependency in task.dependency_task_ids:
            _valid(
                dependency in tasks,
                f"Task {id!r} depends on {dependency!r}, which is not an active task. "
                "Update or remove the dependent task too.",
            )
            _valid(
                not execution.place_of(task) or execution.place_of(tasks[dependency]),
                f"Task {id!r} runs in place, so it would not see the work of {dependency!r}, "
                "which runs in a worktree. Drop its executionDirectory or that dependency.",
            )
    if cycle := find_cycle({id: task.dependency_task_ids for id, task in tasks.items()}):
        _valid(False, f"The dependencies form a cycle: {' -> '.join(cycle)}. Remove one of them.")
    if execution.issue.profile.mode == "parallel":
        places = {execution.place_of(task) for task in tasks.values() if task.execution_directory}
        message = "In parallel mode each task needs an executionDirectory of its own."
        _valid(len(places) == len(tasks), message)


def _update(execution: Execution, task: Task, fields: TaskFields, menu: Menu) -> None:
    _require(fields.task_id in (None, task.task_id), "An update cannot change taskId.")
    _require(fields.given.keys() - {"task_id"}, "An update needs one or more fields in task.")
    if task.status != "not_started":
        raise Refusal(
            "task_not_started",
            f"Task {task.task_id!r} is {task.status}, and only one that has not started can be "
            "updated. Rework it instead.",
        )
    execution.tasks[task.task_id] = task.model_copy(update=dict(_edited(task, fields, menu)))


def _rework(execution: Execution, task: Task, fields: TaskFields, menu: Menu) -> Task:
    _require(fields.task_id, "A rework needs task.taskId, a new id for the replacement.")
    successor = add(execution, _edited(task, fields, menu))
    successor.reworks = task.reworks + 1
    successor.rejected_run_id = task.latest_run_id or task.rejected_run_id
    task.superseded_by_task_id = successor.task_id
    for each in execution.active_tasks:
        if each is not successor and task.task_id in each.dependency_task_ids:
            _require(each.status == "not_started", f"Its dependent {each.task_id!r} has started.")
            moved = (
                successor.task_id if id == task.task_id else id for id in each.dependency_task_ids
            )
            each.dependency_task_ids = list(dict.fromkeys(moved))
    return successor


def _edited(task: TaskSpec, fields: TaskFields, menu: Menu) -> TaskSpec:
    values = {name: getattr(task, name) for name in TaskSpec.model_fields}
    if fields.agent_target_id not in (None, task.agent_target_id):
        values |= dict(Assignment())
    elif fields.model_plan_id not in (None, task.model_plan_id):
        values |= {"model": "", "reasoning_effort": ""}
    spec = menu.complete(TaskSpec(**values | fields.given), "")
    spec.dependency_task_ids = list(dict.fromkeys(filter(None, spec.dependency_task_ids)))
    if spec.agent_target_id or spec.model_plan_id:
        menu.require(spec, f"Task {spec.task_id!r}: ")
    return spec


def _require(condition: object, message: str) -> None:
    if not condition:
        raise Refusal("invalid_mutation_operation", message)


def _valid(condition: object, message: str) -> None:
    if not condition:
        raise Refusal("invalid_task_graph", message)
