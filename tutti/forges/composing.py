"""The texts that Tutti posts, and which findings can stand beside a line."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Mapping

from tutti.forges.model import Draft, Finding, Review
from tutti.forges.text import inert, inert_plain
from tutti.lib.secrets import redact

LONGEST_TITLE, LONGEST_BODY = 200, 60_000
"""Under the forges' limits, 255 and 65,536 characters, with room for what `inert` adds."""


def tag(kind: str, marker: str) -> str:
    """The unseen first line by which a comment is found again."""
    return f"<!-- tutti:{kind}:{hashlib.sha256(marker.encode()).hexdigest()[:32]} -->"


def is_tagged(text: str) -> bool:
    return text.startswith("<!-- tutti:")


def comment(tag: str, text: str) -> str:
    return f"{tag}\n\n{body(text)}"


def title(draft: Draft) -> str:
    return _fitted(" ".join(draft.title.split()) or draft.branch, LONGEST_TITLE, inert_plain)


def description(draft: Draft) -> str:
    # It comes first, where a code fence that the body leaves open cannot swallow it.
    closes = f"Closes #{draft.closes}\n\n" if draft.closes else ""
    return (closes + body(draft.body)).strip()


def summary(review: Review, findings: Iterable[Finding]) -> str:
    """The review's own words, then the findings that stand beside no line."""
    items = [f"- {_place(each)}" + finding(each).replace("\n", "\n  ") for each in findings]
    heading = f"**Automated review of {review.head}**"
    return "\n\n".join(filter(None, [heading, review.summary.strip(), "\n".join(items)]))


def finding(found: Finding) -> str:
    return "**Blocking:** " * found.blocking + found.body.strip()


def added_lines(patch: str) -> set[int]:
    """The numbers, in the new file, of the lines that one file's unified diff adds."""
    added, number = set(), None
    for line in patch.split("\n"):
        if hunk := re.match(r"@@ -\S+ \+(\d+)", line):
            number = int(hunk[1])
        elif number is not None and line[:1] in ("+", " "):
            if line[0] == "+":
                added.add(number)
            number += 1
    return added


def is_inline(finding: Finding, added: Mapping[str, Collection[int]]) -> bool:
    return finding.line in added.get(finding.path or "", ())


def _place(finding: Finding) -> str:
    if not finding.path:
        return ""
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return "`{}`: ".format(re.sub(r"[`\s]", " ", place))


def body(text: str) -> str:
    return _fitted(text.strip(), LONGEST_BODY, inert)


def _fitted(text: str, most: int, disarm: Callable[[str], str]) -> str:
    """Disarming lengthens a text, and a cut may open a code span, so each may follow the other."""
    text = disarm(_clipped(redact(text), most))
    return text if len(text) <= most else disarm(_clipped(text, most))


def _clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
