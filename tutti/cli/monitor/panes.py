"""The monitor's text. Every state is a word, which colour only repeats."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from tutti.cli.base import Json
from tutti.cli.monitor.view import Selection, View
from tutti.cli.render import autopilot_screen, screen, verdicts, waits

COLUMNS = {"Ticket": 7, "Try": 3, "State": 24, "Now": 17, "Title": 200}
"""With their widths. The last runs off the screen."""


def projects(view: View) -> Text:
    if not view.project:
        return Text("No project has been run. Start with `tutti autopilot init`.")
    tabs = [
        Text.assemble(
            screen.text(f"[{each['id']}]", "bold reverse")
            if each is view.project
            else screen.text(f" {each['id']} "),
            " ",
            screen.state(each["status"]),
        )
        for each in view.projects
    ]
    polled = view.project["polledAtUnixMs"]
    note = view.project["reason"] or (f"Polled {screen.age(polled)} ago." if polled else "")
    return Text.assemble(Text("   ").join(tabs), "\n", screen.text(note, "dim"))


def row(attempt: Json) -> tuple[Text, ...]:
    now = screen.text(attempt["step"] if attempt["status"] == "running" else "")
    now.truncate(COLUMNS["Now"], overflow="ellipsis")
    return (
        screen.text(f"#{attempt['ticketNumber']}"),
        screen.text(attempt["number"]),
        screen.verdict(attempt["progress"]),
        now,
        screen.text(" ".join(attempt["title"].split())),
    )


def summary(view: View) -> RenderableType:
    if not (attempt := view.attempt):
        labels = view.project and " and ".join(view.project["setup"]["settings"]["labels"])
        return screen.text(f"No ticket yet. Label one {labels}." if view.project else "", "dim")
    progress = attempt["progress"]
    parts: list[RenderableType] = [
        *map(waits.drawn, progress["waits"]),
        *map(waits.action_line, autopilot_screen.free_actions(progress)),
        "",
    ]
    ticket = attempt["ticket"]
    if attempt["status"] == "awaiting_approval":
        author = ticket["author"] or "The author"
        ask = f"{author} is not a member. Read the ticket; `a` lets agents work on this text.\n"
        parts.append(screen.text(ask, "yellow"))
    else:
        parts += [screen.table(["", ""], autopilot_screen.facts(attempt)), ""]
    if review := attempt["review"]:
        parts += [Text("Review", "bold"), autopilot_screen.review_text(review), ""]
    heading = screen.text(f"#{ticket['number']} {ticket['title']}", "bold")
    return Group(*parts, heading, screen.text(ticket["url"], "dim"), screen.text(ticket["body"]))


def steps(view: View, selection: Selection) -> tuple[list[RenderableType], int]:
    """One entry for each step, and the index of the selected one."""
    if not (view.attempt and (chosen := view.step(selection))):
        return [], 0
    invocation, every = view.invocation(selection), view.attempt["steps"]
    entries: list[RenderableType] = [
        Group(*_step(view.attempt, step, step is chosen, invocation)) for step in every
    ]
    return entries, every.index(chosen)


def log(view: View, selection: Selection) -> tuple[Text, Text]:
    """Its title and its text."""
    if not (found := view.log(selection)):
        what = "agent" if selection.log == "invocation" else "validation"
        return Text("Log"), Text("…" if view.logs is None else f"No {what} has run yet.", "dim")
    title = f"Step {found['step']}: {found['name']}"
    if found in (checks := view.validation_logs):
        title += f" ({checks.index(found) + 1} of {len(checks)})"
    cut = f"{autopilot_screen.where_the_rest_is(found)}\n" if found["truncated"] else ""
    body = screen.text(found["text"].rstrip() or "(no output)")
    return screen.text(title), Text.assemble(screen.text(cut, "dim"), body)


def outcome(reply: Json) -> Text:
    """Of a control, which answers with the attempt or the project as it is now."""
    if "ticket" in reply:
        return screen.text(autopilot_screen.state_line(reply))
    return screen.text(f"Project {reply['id']} is {reply['status']}.")


def _step(
    attempt: Json, step: Json, selected: bool, invocation: Json | None
) -> Iterator[RenderableType]:
    name = screen.text(step["name"], "bold reverse" if selected else "")
    yield Text.assemble("> " if selected else "  ", name, autopilot_screen.step_state(step))
    details = [screen.text(step["error"], "red")] if selected and step["error"] else []
    for each in attempt["invocations"]:
        if each["step"] == step["number"]:
            mark, style = ("* ", "") if each is invocation else ("", "dim")
            outcome = screen.state(each["outcome"] or "running")
            agent = screen.text(f"{mark}{autopilot_screen.profile_line(each)}  ", style)
            details += [Text.assemble(agent, outcome), screen.text(each["id"], style)]
    for each in attempt["validations"]:
        if each["step"] == step["number"]:
            details += map(verdicts.with_notes, each["checks"])
    yield from (Padding(line, (0, 0, 0, 4)) for line in details)
