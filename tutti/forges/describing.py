"""A draft's text: the goal, its ticket and Tutti's report, set into the repository's template."""

import re
from collections.abc import Callable, Mapping, Sequence

_OPENING, _CLOSING = "<!-- tutti-report -->", "<!-- /tutti-report -->"
_OURS = re.compile(f"{_OPENING}.*?{_CLOSING}", re.DOTALL)
_COMMENT_OR_HEADING = re.compile(r"(?s:<!--.*?-->)|^(#{1,6} .*)", re.MULTILINE)
_ASKS_WHAT_CHANGED = re.compile(r"descri|summary|what|overview|\bchanges\b|purpose", re.IGNORECASE)
_TEMPLATES = [
    *(
        f"{folder}{name}{ending}"
        for folder in (".github/", "", "docs/")
        for name in ("pull_request_template", "PULL_REQUEST_TEMPLATE")
        for ending in (".md", ".MD", ".txt", "")
    ),
    *(f".gitlab/merge_request_templates/{name}.md" for name in ("Default", "default")),
]
_LONGEST_GOAL, _LONGEST_REPORT, _LONGEST_TEMPLATE = 8_000, 30_000, 15_000


def draft_template(contents: Callable[[Sequence[str]], Mapping[str, str]]) -> str:
    """The repository's template, if any. `contents` reads the files of the target branch."""
    found = contents(_TEMPLATES)
    return next((found[path] for path in _TEMPLATES if path in found), "")


def draft_text(report: str, *, goal: str = "", ticket_url: str = "", template: str = "") -> str:
    """A `Draft.body`. Tutti's part is marked, so that an update leaves all else as people left it.

    That part stands under the template's heading that asks what changed, or else first.
    """
    parts = [
        goal.strip() and f"**Goal:** {_piece(goal, _LONGEST_GOAL)}",
        ticket_url and f"**Ticket:** {ticket_url}",
        _piece(report, _LONGEST_REPORT),
    ]
    ours = "\n\n".join(filter(None, [_OPENING, *parts, _CLOSING]))
    template = _piece(template.replace("\r\n", "\n"), _LONGEST_TEMPLATE)
    headings = (each for each in _COMMENT_OR_HEADING.finditer(template) if each[1])
    place = next((each.end() for each in headings if _ASKS_WHAT_CHANGED.search(each[1])), 0)
    return "\n\n".join(filter(None, [template[:place], ours, template[place:].strip()]))


def updated(description: str, fresh: str) -> str:
    """A description with Tutti's part of `fresh` in place of its own, if it has one."""
    ours = _OURS.search(fresh)
    return _OURS.sub(lambda _: ours[0], description, count=1) if ours else description


def _piece(text: str, most: int) -> str:
    text = text.strip().replace("tutti-report -->", "tutti report -->")
    return text if len(text) <= most else text[:most] + "…"
