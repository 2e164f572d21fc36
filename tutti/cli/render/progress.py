"""Live progress of an execution, and its result."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from tutti.cli.base import Json
from tutti.cli.render import result_card, screen, verdicts

LIVE_ROWS = 20
LISTED_FILES = 20


class Progress:
    """Says each thing that happens once, and draws where things stand."""

    def __init__(self) -> None:
        self._said: set[object] = set()

    def news(self, snapshot: Json, detail: Json) -> Iterator[Text]:
        tasks = {task["taskId"]: task for task in snapshot["tasks"]}
        for run in reversed(detail["recentRuns"]):
            task = tasks.get(run["taskId"], {})
            for kind, line in _events(run, task):
                if (run["runId"], kind) not in self._said:
                    self._said.add((run["runId"], kind))
                    yield Text.assemble("  ", screen.text(run["taskId"], "bold"), "  ", line)

    def board(self, snapshot: Json) -> RenderableType:
        tasks = [task for task in snapshot["tasks"] if not task["supersededAtUnixMs"]]
        done = sum(task["status"] == "completed" for task in tasks)
        waits = {wait["taskId"]: wait for wait in snapshot["waitingFor"]}
        if len(tasks) > LIVE_ROWS:
            busiest = sorted(tasks, key=lambda task: task["status"] in ("completed", "not_started"))
            shown = busiest[:LIVE_ROWS]
        else:
            shown = tasks
        rows = (
            (
                f"  {task['taskId']}",
                screen.state(task["status"]),
                screen.age(wait["sinceUnixMs"]) if (wait := waits.get(task["taskId"])) else "",
                task["agentTargetId"],
                task["title"],
            )
            for task in shown
        )
        notes = [
            screen.text(f"  {wait['what']}  {wait['command']}", "yellow")
            if wait["on"] in ("user", "provider")
            else screen.text(f"  {wait['what']}", "dim")
            for wait in snapshot["waitingFor"]
            if not wait["taskId"] or wait["on"] in ("user", "provider")
        ]
        title = screen.text(f"\n{done} of {len(tasks)} tasks accepted. Ctrl-C detaches.", "dim")
        return Group(title, screen.table([""] * 5, rows), *notes)


def _events(run: Json, task: Json) -> Iterator[tuple[str, Text]]:
    yield "started", screen.text(f"started on {run['agentTargetId']}", "dim")
    if run["status"] == "completed":
        stat = run["diffstat"]
        size = (
            "in place"
            if not stat
            else screen.diffstat_line(stat)
            if stat["filesChanged"]
            else "only ignored files"
            if run["ignoredWork"]
            else "it changed nothing"
        )
        yield "ended", screen.text(f"finished: {size}")
    elif run["status"] != "running":
        yield (
            "ended",
            Text.assemble(
                screen.state(run["status"]), " ", screen.text(run["errorMessage"][-500:])
            ),
        )
    if ignored := run["ignoredWork"]:
        yield "ignored", screen.text(ignored["text"], "yellow")
    yield from _repairs(run, ended=True)
    if verification := run["verification"]:
        if verification["conflictPaths"] or verification["error"]:
            cause = (
                verification["error"] or f"conflicts in {', '.join(verification['conflictPaths'])}"
            )
            yield "merge", screen.text(cause, "red")
        for index, check in enumerate(verification["checks"]):
            yield f"check {index} {verification['candidate']}", verdicts.with_notes(check)
    yield from _repairs(run, ended=False)
    if task.get("supersededAtUnixMs"):
        successor = task["supersededByTaskId"]
        yield (
            "judged",
            screen.text(
                f"rejected; {successor} does it again" if successor else "dropped", "yellow"
            ),
        )
    elif task.get("status") == "completed" and task["latestRunId"] == run["runId"]:
        yield "judged", screen.state("accepted")


def _repairs(run: Json, ended: bool) -> Iterator[tuple[str, Text]]:
    """One that has ended came before the Run's verdict, and one under way comes after it."""
    for repair in run["repairs"]:
        if ended != (repair["status"] in ("waiting", "running")):
            yield f"repair {repair['number']} {repair['status']}", verdicts.repair_line(repair)


def print_result(snapshot: Json, result: Json) -> None:
    execution = snapshot["execution"]
    archived = f"Archived ({execution['archiveReason']})" if execution["archiveReason"] else ""
    label = archived or ("Done" if execution["status"] == "completed" else "So far")
    screen.heading(f"{label}: {snapshot['title']}")
    rows: list[tuple[str, str | Text]] = []
    if stat := result["diffstat"]:
        rows += [
            ("Branch", screen.text(result["resultBranch"], "bold")),
            ("Changes", screen.diffstat_line(stat)),
        ]
        rows += [
            ("", screen.text(f"{file['path']}  +{file['insertions']} -{file['deletions']}", "dim"))
            for file in stat["files"][:LISTED_FILES]
        ]
    rows += [("Check", verdicts.headline(check)) for check in result["checks"]]
    if not result["checks"]:
        rows.append(
            ("Checks", "none ran" if result["checksConfigured"] else "none, so nothing was checked")
        )
    rows += [
        ("Review", f"{each['verdict']}: {each['summary']}")
        for each in execution["reviews"][-1:]
        if each["verdict"]
    ]
    rows += [
        ("Note", screen.text(f"{each['action'].replace('_', ' ')}: {each['reason']}", "yellow"))
        for each in result["audit"]
    ]
    rows += [("Usage", screen.usage_line(result["usage"]))]
    screen.indented(screen.table(["", ""], rows))
    for check in result["checks"]:
        if check["notes"] or check["status"] != "pass":
            screen.say("")
            verdicts.print_check(check, indent=2)
    if result["branchNote"]:
        screen.say(f"\n{result['branchNote']}", style="yellow")
    result_card.print_way_on(result["delivery"], result["headCommit"])
