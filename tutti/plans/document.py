"""The plan document: YAML frontmatter that holds a task graph, then a Markdown body."""

import posixpath
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NoReturn

from pydantic import Field, ValidationError, field_validator

from tutti.config.problems import KeyPath, Problems, closest, excerpt, quoted
from tutti.config.profile import Budget, ExecutionProfile, ReviewPolicy
from tutti.config.yaml_input import Miscalled, YamlInput
from tutti.config.yaml_syntax import decode
from tutti.lib.graph import find_cycle
from tutti.lib.model import Closed, Json

SCHEMA = "tutti-mode-plan/v1"
MAX_TASKS = 1000
# Each of these searches the whole graph, so only so many are made.
MAX_CYCLES = 10
MAX_SUGGESTIONS = 10

Text = Annotated[str, Field(min_length=1)]

_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)
_PARALLEL_ADVICE = (
    "For parallel work in one repository, keep `execution.mode: sequential` and mark the tasks "
    "`parallelizable: true`."
)


class PlanTask(Closed):
    """A task as a plan has it."""

    id: Annotated[Text, Miscalled("taskId")]
    title: Annotated[Text, Miscalled("name")]
    content: Annotated[str, Miscalled("description", "prompt", "details", "body")] = ""
    priority: Literal["high", "medium", "low"] = "medium"
    agent_target_id: Annotated[str, Miscalled("agent", "agentId")] = ""
    model_plan_id: str = ""
    model: str = ""
    permission_mode_id: str = ""
    reasoning_effort: Annotated[str, Miscalled("effort")] = ""
    execution_directory: Annotated[str, Miscalled("cwd", "directory")] = ""
    depends_on: Annotated[
        list[str], Miscalled("dependencyTaskIds", "dependencies", "deps", "needs", "after")
    ] = []
    parallelizable: bool = False
    auto_accept: bool = False

    @field_validator("depends_on")
    @classmethod
    def _without_blanks_and_repeats(cls, ids: list[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, ids)))


class Frontmatter(Closed):
    """The YAML part of a plan."""

    schema_: Annotated[str, Miscalled("schemaVersion", "version")] = Field(alias="schema")
    phase: Literal["task_graph"] = "task_graph"
    title: Text
    topic_id: Text
    execution: ExecutionProfile = ExecutionProfile()
    budget: Budget = Budget()
    review: ReviewPolicy = ReviewPolicy()
    tasks: Annotated[list[PlanTask], Miscalled("steps")] = Field(min_length=1, max_length=MAX_TASKS)

    @field_validator("schema_")
    @classmethod
    def _is_known(cls, schema: str) -> str:
        if schema != SCHEMA:
            raise ValueError(f"{quoted(schema)} is not a known schema. Write `{SCHEMA}`.")
        return schema

    @field_validator("phase", mode="before")
    @classmethod
    def _has_one_phase(cls, phase: Any) -> Any:
        if isinstance(phase, str) and phase.lower() == "configuration":
            raise ValueError(
                "There is no `configuration` phase. Use `task_graph`, with all tasks in this plan."
            )
        return phase


class PlanDocument(Frontmatter):
    """A whole plan: its frontmatter and its body."""

    markdown_body: str


@dataclass(frozen=True)
class ParsedPlan:
    """A plan with its source, so that a later refusal can name lines."""

    document: PlanDocument
    _source: YamlInput[Frontmatter]

    def refuse(self, problems: list[tuple[KeyPath, str]]) -> NoReturn:
        """Refuse the plan for problems that the parser cannot see, each given by its key."""
        found = _no_problems()
        for path, message in problems:
            found.add(self._source.line(path), message, path)
        raise found.refusal()


def parse_plan(raw: bytes) -> ParsedPlan:
    """The plan in a file's bytes, or an `invalid_plan` refusal with every problem."""
    problems = _no_problems()
    frontmatter, body = _split(decode(raw, problems), problems)
    source = YamlInput(frontmatter, Frontmatter, problems)
    tasks = _well_formed_tasks(source.data)
    _check_graph(source, tasks)
    _check_directories(source, tasks)
    _check_budget(source)
    return ParsedPlan(PlanDocument(**dict(source.result()), markdown_body=body), source)


def _no_problems() -> Problems:
    return Problems("invalid_plan", "The plan")


def _split(text: str, problems: Problems) -> tuple[str, str]:
    """The frontmatter, padded so that its lines keep their numbers, and the body."""

    def line_at(offset: int) -> int:
        return text.count("\n", 0, offset) + 1

    start = len(text) - len(text.lstrip())
    opening = _FENCE.search(text)
    if text.startswith(("```", "~~~"), start):
        message = "The plan is wrapped in a code fence. Remove the fence, and start with `---`."
        problems.add(line_at(start), message)
        if not opening:
            raise problems.refusal()
    elif not opening or opening.start() != start:
        problems.fail(
            line_at(start),
            "A plan starts with `---` on a line of its own, not indented. Then come the YAML "
            "frontmatter, another `---` line and a Markdown body.",
        )
    closing = _FENCE.search(text, opening.end())
    if not closing:
        message = "This frontmatter never ends. Add a `---` line between it and the body."
        problems.fail(line_at(opening.start()), message)
    body = text[closing.end() :].rstrip()
    if not body:
        message = "The body is blank. Describe the goal and the approach below this line."
        problems.add(line_at(closing.start()), message)
    padding = "\n" * (line_at(opening.start()) - 1)
    first_line = body.rfind("\n", 0, len(body) - len(body.lstrip())) + 1
    return padding + text[opening.end() : closing.start()], body[first_line:]


def _well_formed_tasks(data: Json) -> dict[int, Json]:
    """By position, the tasks that can be checked against each other, even if others are wrong."""
    tasks = data.get("tasks")
    if not isinstance(tasks, list) or len(tasks) > MAX_TASKS:
        return {}
    return {index: task for index, task in enumerate(tasks) if isinstance(task, dict)}


def _text(block: Any, key: str) -> str:
    value = block.get(key) if isinstance(block, dict) else None
    return value if isinstance(value, str) else ""


def _check_graph(source: YamlInput[Frontmatter], tasks: dict[int, Json]) -> None:
    positions: dict[str, int] = {}
    for index, task in tasks.items():
        if (name := _text(task, "id")) and positions.setdefault(name, index) != index:
            first = source.line(("tasks", positions[name], "id"))
            message = f"The id {quoted(name)} is already used on line {first}. Choose another."
            source.report(("tasks", index, "id"), message)

    graph: dict[str, list[str]] = {name: [] for name in positions}
    unknown: list[tuple[KeyPath, str]] = []
    for index, task in tasks.items():
        name, needs = _text(task, "id"), task.get("dependsOn")
        for place, need in enumerate(needs if isinstance(needs, list) else []):
            path = ("tasks", index, "dependsOn", place)
            if not need:
                continue
            if need == name:
                source.report(path, f"{quoted(name)} cannot depend on itself. Remove this entry.")
            elif need not in positions:
                unknown.append((path, need))
            elif positions.get(name) == index:
                graph[name].append(need)

    for count, (where, need) in enumerate(unknown):
        meant = closest(need, positions) if count < MAX_SUGGESTIONS else None
        fix = f"Did you mean {quoted(meant)}?" if meant else "Add that task, or remove this entry."
        source.report(where, f"No task has the id {quoted(need)}. {fix}")

    for _ in range(MAX_CYCLES):
        if not (cycle := find_cycle(graph)):
            break
        route = " -> ".join(map(excerpt, cycle))
        message = f"These dependencies form a cycle: {route}. Remove one of them."
        source.report(("tasks", positions[cycle[0]], "dependsOn"), message)
        graph[cycle[0]] = [need for need in graph[cycle[0]] if need != cycle[1]]


def _check_directories(source: YamlInput[Frontmatter], tasks: dict[int, Json]) -> None:
    if _text(source.data.get("execution"), "mode") != "parallel":
        return
    owners: dict[str, KeyPath] = {}
    for index, task in tasks.items():
        path = ("tasks", index, "executionDirectory")
        directory = _text(task, "executionDirectory")
        if not posixpath.isabs(directory):
            cause = "In `parallel` mode each task runs in place, and needs an absolute directory."
        elif (owner := owners.setdefault(posixpath.normpath(directory).strip("/"), path)) != path:
            cause = (
                "In `parallel` mode each task needs a directory of its own, "
                f"and this one is also on line {source.line(owner)}."
            )
        else:
            continue
        source.report(path, f"{cause} {_PARALLEL_ADVICE}")


def _check_budget(source: YamlInput[Frontmatter]) -> None:
    try:
        allowance = ExecutionProfile.model_validate(source.data.get("execution", {})).allowance
        budget = Budget.model_validate(source.data.get("budget", {}))
    except ValidationError:
        return  # already reported
    if budget.mode == "fixed" and budget.token_limit < allowance:
        source.report(
            ("budget", "tokenLimit"),
            f"No task could start, since each Run sets aside {allowance} tokens. "
            f"Raise the limit to at least {allowance}, or use mode `auto`.",
        )
