"""Autopilot's projects and attempts, for people."""

from rich.text import Text

from tutti.cli.base import Json
from tutti.cli.render import screen, verdicts, waits


def print_projects(projects: list[Json]) -> None:
    for project in projects:
        polled = project["polledAtUnixMs"]
        screen.say(
            screen.text(project["id"], "bold"),
            "  ",
            screen.state(project["status"]),
            screen.text(f"  polled {screen.age(polled)} ago" if polled else "", "dim"),
        )
        if project["reason"]:
            screen.indented(screen.text(project["reason"]))


def print_status(found: Json) -> None:
    if not found["projects"]:
        screen.say("No project has been run. Start with `tutti autopilot init`.")
        return
    print_projects(found["projects"])
    rows = [
        (
            each["id"][:8],
            f"{each['projectId']}#{each['ticketNumber']}",
            str(each["number"]),
            screen.verdict(each["progress"]),
            each["title"],
            gist(each),
        )
        for each in found["attempts"]
    ]
    screen.say("")
    columns = ["Attempt", "Ticket", "Try", "State", "Title", "Now"]
    screen.draw(screen.table(columns, rows) if rows else "No ticket has been taken yet.")
    if found["hasMore"]:
        screen.say("There are older ones. --limit 0 shows all.", style="dim")


def print_ticket(ticket: Json) -> None:
    screen.say(f"#{ticket['number']} {ticket['title']}", style="bold")
    screen.say(f"By {ticket['author'] or 'someone unknown'}, at {ticket['url']}", style="dim")
    if ticket["body"]:
        screen.indented(screen.text(ticket["body"]))


def facts(attempt: Json) -> list[tuple[str, str | Text]]:
    snapshot, request = attempt["snapshot"] or {}, attempt["request"] or {}
    known = {
        "Attempt": f"{attempt['id']}, number {attempt['number']}, in {attempt['projectId']}",
        "State": screen.verdict(attempt["progress"]),
        "Why": attempt["reason"] if attempt["reason"] != request.get("url") else "",
        "Retry of": attempt["retryOf"],
        "Branch": attempt["branch"],
        "Folder": snapshot.get("folder") if attempt["status"] != "completed" else "",
        "Change": snapshot and screen.diffstat_line(snapshot["diffstat"]),
        "Commit": attempt["commit"],
        "Draft": request.get("url"),
        "Review": attempt["reviewUrl"],
        "Comment": attempt["commentError"],
    }
    return [row for row in known.items() if row[1]]


def print_attempt(attempt: Json) -> None:
    print_ticket(attempt["ticket"])
    screen.say("")
    screen.draw(screen.table(["", ""], facts(attempt)))
    if attempt["steps"]:
        screen.heading("Steps")
    for step in attempt["steps"]:
        _print_step(attempt, step)
    if review := attempt["review"]:
        screen.heading(f"Review of {review['head'][:12]}")
        screen.indented(review_text(review))
    progress = attempt["progress"]
    screen.say("")
    waits.print_waits(progress["waits"])
    for action in free_actions(progress):
        screen.say("  ", waits.action_line(action))


def free_actions(progress: Json) -> list[Json]:
    """Those that none of its waits shows already."""
    shown = [action for wait in progress["waits"] for action in wait["actions"]]
    return [action for action in progress["actions"] if action not in shown]


def print_logs(logs: list[Json]) -> None:
    for log in logs:
        screen.heading(f"Step {log['step']}: {log['name']}")
        if log["truncated"]:
            screen.say(where_the_rest_is(log), style="dim")
        screen.say(log["text"].rstrip() or "(no output)")
    if not logs:
        screen.say("No agent or validation has run in it yet.")


def where_the_rest_is(log: Json) -> str:
    rest = log["path"] or f"`tutti session logs {log['id'][:8]}`"
    return f"This is only the end. For all of it, see {rest}"


def review_text(review: Json) -> Text:
    lines = [review["summary"]]
    for finding in review["findings"]:
        place = ":".join(str(each) for each in (finding["path"], finding["line"]) if each)
        mark = "Blocking: " * finding["blocking"]
        lines.append(f"- {mark}{place + ': ' if place else ''}{finding['body']}")
    return screen.text("\n".join(lines))


def step_state(step: Json) -> Text:
    ended = step["endedAtUnixMs"]
    took = screen.duration((ended - step["startedAtUnixMs"]) / 1000) if ended else ""
    return Text.assemble("  ", screen.state(step["status"]), screen.text(f"  {took}", "dim"))


def profile_line(invocation: Json) -> str:
    profile = invocation["effective"]
    return " ".join(filter(None, map(profile.get, ("agentTargetId", "model", "reasoningEffort"))))


def state_line(attempt: Json) -> str:
    name = f"Attempt {attempt['number']} at #{attempt['ticket']['number']} ({attempt['id'][:8]})"
    return f"{name} is {attempt['status'].replace('_', ' ')}."


def _print_step(attempt: Json, step: Json) -> None:
    screen.say(f"  {step['name']}", step_state(step))
    for each in (each for each in attempt["invocations"] if each["step"] == step["number"]):
        usage = f", {screen.usage_line(each['usage'])}" if each["usage"] else ""
        session = each["resumes"] or each["id"]
        screen.say(f"    {profile_line(each)}, session {session}{usage}", style="dim")
    for each in (each for each in attempt["validations"] if each["step"] == step["number"]):
        for check in each["checks"]:
            verdicts.print_check(check, indent=4)


def gist(attempt: Json) -> str:
    return str((attempt["progress"]["reason"] or "").partition("\n")[0])
