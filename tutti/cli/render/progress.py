"""Live progress of an execution, and its result."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from tutti.cli.base import Json
from tutti.cli.client import Client
from tutti.cli.render import result_card, screen, verdicts, waits

LIVE_ROWS = 20
LISTED_FILES = 20


class Board:
    """An execution in the terminal. It says each event once, and draws where things stand."""

    def __init__(self, client: Client, issue_path: str, has_planner: bool) -> None:
        self._client, self._path, self._has_planner = client, issue_path, has_planner
        self._said: set[object] = set()
        self._tasks: dict[str, Json] = {}
        self.progress: Json = {}

    def news(self, progress: Json) -> Iterator[Text]:
        detail = self._client.get(self._path)
        self.progress, self._tasks = progress, {task["taskId"]: task for task in detail["tasks"]}
        for run in reversed(detail["recentRuns"]):
            for kind, line in _events(run, self._tasks.get(run["taskId"], {})):
                if (run["runId"], kind) not in self._said:
                    self._said.add((run["runId"], kind))
                    yield Text.assemble("  ", screen.text(run["taskId"], "bold"), "  ", line)

    def drawn(self) -> RenderableType:
        tasks = [task for task in self._tasks.values() if not task["supersededAtUnix"]]
        done, count = sum(task["status"] == "completed" for task in tasks), len(tasks)
        if count > LIVE_ROWS:
            tasks.sort(key=lambda task: task["status"] in ("completed", "not_started"))
        rows = (
            (
                f"  {task['taskId']}",
                screen.verdict(task["standing"]),
                waits.times(wait) if (wait := task["standing"]["wait"]) else "",
                task["agentTargetId"],
                task["title"],
            )
            for task in tasks[:LIVE_ROWS]
        )
        notes = [
            Text.assemble("  ", waits.headline(wait), "  ", _first_line(wait["text"]))
            for wait in self.progress["waits"]
            if not wait["taskId"] or wait["idle"]
        ]
        keys = "Type to talk to the planner. " * self._has_planner + "Ctrl-C detaches."
        title = screen.text(f"\n{done} of {count} tasks accepted. {keys}", "dim")
        return Group(title, screen.table([""] * 5, rows), *notes[:LIVE_ROWS])


def _first_line(text: str) -> Text:
    return screen.text(text.partition("\n")[0][:200], "dim")


def _events(run: Json, task: Json) -> Iterator[tuple[str, Text]]:
    again = f", try {run['tryNumber']}" * (run["tryNumber"] > 1)
    if run["stage"] == "preparing":
        yield "setup", screen.text("setting up", "dim")
    elif run["stage"] == "working" or run["turnId"]:
        yield "started", screen.text(f"started on {run['agentTargetId']}{again}", "dim")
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
    if task.get("supersededAtUnix"):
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
