"""Solo tasks, drawn for people."""

from rich.text import Text

from tutti.cli.base import Json
from tutti.cli.render import overview, result_card, screen, verdicts, waits

_FLAWS = {"fail": ", checks fail", "error": ", checks could not run", "changed": ", checks changed"}
_CLAIMS = verdicts.WORDS | {"not_run": "not run"}


def at_work(task: Json) -> bool:
    closing = task["review_state"] == "close_pending" and not task["close_error"]
    return closing or task["state"] in ("queued", "active")


def print_list(listing: Json) -> None:
    if not listing["tasks"]:
        screen.say("None here. `tutti task submit` starts one, and `--everywhere` looks further.")
        return
    rows = (
        (
            task["task_id"][:8],
            screen.verdict(task["progress"]),
            Text.assemble(_outcome(task), _FLAWS.get(task["checks_flaw"], "")),
            task["agent"],
            screen.age(task["created_at_millis"]),
            task["title"],
        )
        for task in listing["tasks"]
    )
    columns = ["Id", "State", "Outcome", "Agent", "Age", "Title"]
    overview.print_list(columns, rows, listing["has_more"])


def print_status(task: Json) -> None:
    _print_head(task)
    _print_warnings(task)
    _print_next_steps(task)


def print_result(task: Json) -> None:
    _print_head(task)
    if task["acceptance"]:
        screen.heading("What must hold")
    for number, criterion in enumerate(task["acceptance"], 1):
        screen.indented(screen.text(f"{number}. {criterion}"))
    if task["outcome"]:
        screen.heading("The agent's summary")
        screen.indented(screen.text(task["summary"] or "not reported"))
        screen.heading("Checks that the agent claims")
        _print_claims(task.get("reported_checks", []))
        on = f" on {task['head_oid'][:12]}" if task["verified_checks"] else ""
        screen.heading(f"Checks that Tutti ran{on}")
        _print_verified(task)
    if task["repairs"]:
        screen.heading("Repairs")
    for repair in task["repairs"]:
        screen.say("  ", verdicts.repair_line(repair))
    _print_warnings(task)
    _print_next_steps(task)


def _print_head(task: Json) -> None:
    usage = {"allTokens": task["tokens"], "costUsd": task["cost_usd"]}
    screen.say(task["title"], style="bold")
    overview.print_facts(
        [
            ("Id", task["task_id"][:8]),
            ("State", screen.verdict(task["progress"])),
            ("Outcome", _outcome(task)),
            ("Agent", ", ".join(filter(None, [task["agent"], task["model"]]))),
            ("Turns", str(task["turn_count"])),
            ("Branch", task["branch"] if task["state"] != "abandoned" else ""),
            ("Base", f"{task['base_label']}, {task['base_oid'][:12]}"),
            ("Changes", _changes(task)),
            ("Worktree", task["worktree"]),
            ("Usage", screen.usage_line(usage) if task["tokens"] is not None else ""),
        ]
    )


def _print_claims(checks: list[Json]) -> None:
    if not checks:
        screen.say("  not reported")
    # Without colour, which is kept for what Tutti saw itself.
    for check in checks:
        screen.say(f"  {_CLAIMS[check['status']]}  {check['name']}")
        _print_detail(check["detail"])


def _print_verified(task: Json) -> None:
    if not task["checks_configured"]:
        screen.say("  none: .tutti.yaml names no checks. `tutti init` writes some.")
    elif not task["verified_checks"]:
        screen.say("  none ran on this commit")
    for check in task["verified_checks"]:
        first = check["first_run"] and {**check["first_run"], "jobId": check["first_run"]["job_id"]}
        names = {"jobId": check["job_id"], "baseDetail": check["base_detail"], "firstRun": first}
        verdicts.print_check(check | names, indent=2)


def _print_detail(detail: str) -> None:
    if detail:
        screen.indented(screen.text(overview.tail(detail), "dim"), 4)


def _print_warnings(task: Json) -> None:
    for words, style in (
        (task["error"], "red"),
        (task["contradiction"], "bold red"),
        (task["outcome"] and task["checks_warning"], "bold red"),
        (task["close_error"] and f"It could not be closed. {task['close_error']}", "red"),
        (task["ignored_work"] and task["ignored_work"]["text"], "yellow"),
        (task["note"], "yellow"),
    ):
        if words:
            screen.say(f"\n{words}", style=style)


def _print_next_steps(task: Json) -> None:
    if at_work(task):
        screen.say("")
        waits.print_waits(task["progress"]["waits"])
    id, steps = task["task_id"][:8], {}
    changed = task["changes"] and task["changes"]["files"]
    if at_work(task):
        steps = {"Watch": f"tutti task logs -f {id}", "Wait": f"tutti task wait {id}"}
    elif task["close_error"]:
        steps = {"Retry": f"tutti task close {id}", "Give up": f"tutti task close {id} --discard"}
    elif task["state"] == "open":
        steps |= {"Logs": f"tutti task logs {id}"} if not task["summary"] else {}
        steps |= {"Review": f"tutti task diff {id}"} if changed else {}
        steps |= {"Reply": f"tutti task say {id} --message TEXT"} if task["follow_ups_left"] else {}
        steps |= {"Close": f"tutti task close {id}"}
    elif task["state"] == "abandoned" and changed:
        steps = {"To get it back": f"git branch NAME {task['head_oid'][:12]}"}
    if task["delivery"] and not at_work(task) and task["state"] != "abandoned":
        result_card.print_way_on(task["delivery"], task["head_oid"])
    if steps:
        screen.say("")
    for label, command in steps.items():
        screen.say(f"{label}:".ljust(max(map(len, steps)) + 3), screen.text(command, "cyan"))


def _outcome(task: Json) -> Text:
    bad = task["outcome"] in ("failed", "timed_out") or task["failing_checks"]
    return screen.text((task["outcome"] or "").replace("_", " "), "red" if bad else "")


def _changes(task: Json) -> str | Text:
    if (changes := task["changes"]) and not changes["files"]:
        words = "only ignored files" if task["ignored_work"] else "nothing changed"
        return screen.text(words, "yellow")
    return screen.diffstat_line(changes | {"filesChanged": changes["files"]}) if changes else ""
