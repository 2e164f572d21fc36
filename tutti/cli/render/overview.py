"""Executions, Issues and tasks, drawn for people."""

import shlex
import time
from collections.abc import Iterable, Iterator

from rich.text import Text

from tutti.cli.base import Json
from tutti.cli.render import screen, verdicts, waits
from tutti.lib.ids import short_id

Row = tuple[str, str | Text]

DETAIL_LINES = 8
_TASK_SETTINGS = {
    "agentTargetId": "Agent",
    "model": "Model",
    "permissionModeId": "Permissions",
    "reasoningEffort": "Effort",
    "executionDirectory": "In place",
    "priority": "Priority",
}


def print_list(columns: list[str], rows: Iterable[Iterable[str | Text]], has_more: bool) -> None:
    screen.draw(screen.table(columns, rows))
    if has_more:
        screen.say("There are older ones. `--limit 0` shows all.", style="dim")


def print_facts(rows: Iterable[Row]) -> None:
    """Facts without a value are left out."""
    screen.indented(screen.table(["", ""], [row for row in rows if row[1]]))


def print_issues(listing: Json) -> None:
    if not listing["issues"]:
        screen.say("None here. `tutti run GOAL` starts one, and `--everywhere` looks further.")
        return
    rows = (
        (
            issue["shortId"],
            screen.verdict(issue["verdict"]),
            f"{issue['completedCount']}/{issue['taskCount']}",
            screen.age(issue["createdAtUnix"] * 1000),
            issue["title"],
        )
        for issue in listing["issues"]
    )
    print_list(["Id", "State", "Accepted", "Age", "Title"], rows, listing["hasMore"])


def print_issue(detail: Json, progress: Json) -> None:
    issue = detail["issue"]
    _print_head(issue, screen.verdict(progress), [("Topic", issue["topicId"])])
    if issue["content"]:
        screen.say("")
        screen.indented(screen.text(issue["content"].strip()))
    screen.heading("Tasks")
    print_tasks(detail)


def print_execution(found: Json) -> None:
    issue, budget = found["issue"], found["issue"]["budget"]
    spent = f"{budget['consumedTokens']:,} of {budget['tokenLimit']:,} tokens"
    facts = [
        ("Base", (found["execution"]["baseCommit"] or "")[:12]),
        ("Budget", spent if budget["mode"] == "fixed" else ""),
    ]
    _print_head(issue, screen.verdict(found["verdict"]), facts)
    screen.heading("Tasks")
    print_tasks(found)
    print_runs(found["recentRuns"][::-1])
    if found["waitingFor"]:
        screen.heading("Waiting for")
        print_waits(found)


def print_waits(snapshot: Json) -> None:
    execution = snapshot["execution"]
    if not snapshot["waitingFor"]:
        how = f"`tutti execution show {execution['shortId']}` has the result."
        screen.say(f"It waits for nothing: it is {execution['status']}. {how}")
    waits.print_waits(snapshot["waitingFor"])


def print_tasks(found: Json) -> None:
    if not found["tasks"]:
        screen.say("  None yet. `tutti issue task create` adds one.")
        return
    rows = (
        (
            task["taskId"],
            _task_status(task),
            task["agentTargetId"],
            ", ".join(task["dependencyTaskIds"]),
            task["title"],
        )
        for task in found["tasks"]
    )
    screen.indented(screen.table(["Task", "State", "Agent", "After", "Title"], rows))


def print_task(found: Json, issue: str) -> None:
    task = found["task"]
    screen.say(f"{task['taskId']}: {task['title']}", style="bold")
    print_facts(
        [
            ("State", _task_status(task)),
            *((label, task[key]) for key, label in _TASK_SETTINGS.items()),
            ("After", ", ".join(task["dependencyTaskIds"])),
            ("Parallel", "yes" if task["parallelizable"] else "no"),
            ("Auto-accept", "yes" if task["autoAccept"] else "no"),
            ("Usage", screen.usage_line(task["usage"])),
        ]
    )
    if task["content"]:
        screen.say("")
        screen.indented(screen.text(task["content"].strip()))
    print_runs(found["runs"])
    if found["runs"] and found["runs"][-1]["resultCommit"]:
        words = shlex.join(["tutti", "execution", "diff", issue, "--task", task["taskId"]])
        screen.say("\nIts changes: ", screen.text(words, "cyan"))


def print_runs(runs: list[Json]) -> None:
    if runs:
        screen.heading("Runs")
    for run in runs:
        seconds = (run["completedAtUnix"] or time.time()) - run["startedAtUnix"]
        about = f"try {run['tryNumber']} on {run['agentTargetId']}, {screen.duration(seconds)}"
        screen.say(
            screen.text(f"  {run['taskId']}  ", "bold"),
            screen.state(run["status"]),
            screen.text(f"  {about}, session {short_id(run['agentSessionId'])}", "dim"),
        )
        for line in _evidence(run):
            screen.indented(line, 4)
        for check in run["verification"]["checks"] if run["verification"] else []:
            verdicts.print_check(check, indent=4)


def _evidence(run: Json) -> Iterator[Text]:
    if summary := run["summary"].strip().splitlines():
        yield screen.text(
            "\n".join(summary[:DETAIL_LINES] + ["..."] * (len(summary) > DETAIL_LINES))
        )
    if run["errorMessage"]:
        yield screen.text(run["errorMessage"], "red")
    if (stat := run["diffstat"]) and stat["filesChanged"]:
        yield screen.text(screen.diffstat_line(stat), "dim")
    elif stat and not run["ignoredWork"]:
        yield screen.text("It changed nothing.", "yellow")
    if run["ignoredWork"]:
        yield screen.text(run["ignoredWork"]["text"], "yellow")
    if run["usage"]:
        yield screen.text(screen.usage_line(run["usage"]), "dim")
    yield from map(verdicts.repair_line, run["repairs"])
    if not (verification := run["verification"]):
        return
    if conflicts := ", ".join(verification["conflictPaths"]):
        yield screen.text(f"Conflicts in {conflicts}", "red")
    if verification["error"]:
        yield screen.text(verification["error"], "red")


def _print_head(issue: Json, state: Text, facts: Iterable[Row]) -> None:
    screen.say(issue["title"], style="bold")
    print_facts(
        [
            ("Id", issue["shortId"]),
            ("State", state),
            ("Created", f"{screen.age(issue['createdAtUnix'] * 1000)} ago"),
            ("Session", short_id(issue["sourceSessionId"] or "")),
            *facts,
        ]
    )


def _task_status(task: Json) -> Text:
    standing, successor = task["standing"], task["supersededByTaskId"]
    more = [f" by {successor}" if successor else ""]
    more += [f", try {standing['tryNumber']}"] * (standing["tryNumber"] > 1)
    more += [f" after {earlier}"] if (earlier := standing["replacesTaskId"]) else []
    return Text.assemble(screen.verdict(standing), screen.text("".join(more), "dim"))


def tail(text: str) -> str:
    return "\n".join(text.strip().splitlines()[-DETAIL_LINES:])
