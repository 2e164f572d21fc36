"""A result, and the way on from it, drawn for people."""

from rich.text import Text

from tutti.cli.base import Json
from tutti.cli.render import overview, screen, verdicts

_LABELS = {
    "check": "To check it",
    "sync": "To bring it up to date",
    "land": "To take it",
    "publish": "As a draft PR",
    "fix": "To have it mended",
}
_CI = {"passed": "CI passed", "running": "CI is running", "failed": "CI failed"}


def print_result(found: Json) -> None:
    screen.say(found["title"], style="bold")
    head, verdict, command = found["headCommit"], found["verdict"], found["command"]
    overview.print_facts(
        [
            ("Id", found["shortId"]),
            ("Branch", f"{found['branch']} at {head[:12]}" if head else "nothing to take"),
            ("For", found["targetBranch"]),
            ("Latest", _latest(command) if command else ""),
        ]
    )
    if verdict:
        screen.heading(f"Checks that Tutti ran on {verdict['commit'][:12]}")
        for check in verdict["checks"]:
            verdicts.print_check(check, indent=2)
    _print_repairs(found)
    for thread in found["threads"]:
        place = ":".join(str(each) for each in (thread["path"], thread["line"]) if each)
        screen.heading(f"Review comment on {place or 'the whole change'}")
        for remark in thread["remarks"]:
            screen.indented(screen.text(f"{remark['author']}: {overview.tail(remark['body'])}"))
    print_way_on(found)


def print_command(found: Json, with_summary: bool = True) -> None:
    """How the command that was followed has ended."""
    command = found["command"]
    _print_repairs(found)
    for check in command["checks"]:
        verdicts.print_check(check, indent=2)
    if with_summary:
        screen.say(command["summary"])
    if with_summary and command["verb"] in ("check", "sync"):
        print_way_on(found)


def print_way_on(found: Json, shown_commit: str | None = None) -> None:
    """`shown_commit` is the one whose checks stand above, in the account of the work."""
    verdict, landing = found["verdict"], found["landing"]
    if shown_commit and verdict and verdict["commit"] != shown_commit:
        screen.heading(f"Checks that Tutti has run since, on {verdict['commit'][:12]}")
        for check in verdict["checks"]:
            verdicts.print_check(check, indent=2)
    lines = [screen.text(each, "yellow") for each in found["warnings"]]
    if found["publication"]:
        lines.insert(0, Text.assemble("Draft: ", _draft(found)))
    if landing and landing["allowedNames"]:
        red = ", ".join(landing["allowedNames"])
        lines.append(screen.text(f"It was landed although this was red: {red}.", "yellow"))
    if found["merged"] and not found["undone"]:
        lines.append(screen.text(f"{found['targetBranch']} already has this work."))
    elif landing and landing["headCommit"] == found["headCommit"]:
        lines.append(screen.text(f"It was landed on {landing['branch']}."))
    if shown_commit and found["sinceCommit"] and not found["merged"]:
        diff = screen.text(f"tutti result {found['shortId']} --diff", "cyan")
        lines.append(Text.assemble("The branch has gained commits. To see it as it is now: ", diff))
    width = max((len(_LABELS[verb]) for verb in found["offers"]), default=0) + 3
    for verb in found["offers"]:
        command = screen.text(f"tutti {verb} {found['shortId']}", "cyan")
        lines.append(Text.assemble(f"{_LABELS[verb]}:".ljust(width), command))
    for line in [Text(), *lines] if lines else []:
        screen.say(line)


def _latest(command: Json) -> str:
    return f"{command['verb']}: {command['summary'] or command['stage']}"


def _print_repairs(found: Json) -> None:
    for repair in found["repairs"]:
        screen.say("  ", verdicts.repair_line(repair))


def _draft(found: Json) -> Text:
    publication, draft = found["publication"], found["draft"]
    request = publication["request"]
    facts = [f"{request['url']} at {request['head'][:12]}"] if request else []
    if request and request["state"] != "open":
        facts.append(request["state"])
    elif draft and draft["ci"]["status"] in _CI:
        facts.append(_CI[draft["ci"]["status"]])
    if publication["status"] == "published":
        return screen.text(", ".join(facts))
    facts.append(f"{publication['status']}. {publication['error']}".strip())
    return screen.text(", ".join(facts), "yellow")
