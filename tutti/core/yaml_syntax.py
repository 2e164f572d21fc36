"""From bytes to YAML's node tree, within limits, and with syntax errors explained."""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml
from yaml.reader import Reader

from tutti.core.problems import Problems, quoted

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 20
MAX_REPAIRS = 20
LONGEST_PROBE = 4000

_TOO_DEEP = f"The nesting is over the limit of {MAX_DEPTH} levels. Flatten it."
_TAG_DIRECTIVE = re.compile("^%TAG", re.MULTILINE)
_KEY_AND_VALUE = re.compile(r"( *(?:- +)?\w+: +)(\S.*)")


def decode(raw: bytes, problems: Problems) -> str:
    if len(raw) > MAX_BYTES:
        problems.fail(1, "The file is over the limit of 1 MiB. Shorten it.")
    try:
        return re.sub(r"\r\n?", "\n", raw.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problems.fail(line, "This is not UTF-8 text. Save the file as UTF-8.")


def compose(text: str, problems: Problems) -> tuple[yaml.Node | None, str]:
    """The tree, and the text that it was made from.

    A parser stops at its first error. The usual one, a value that needs quotes, is recorded and
    mended here, so that the problems after it are found in the same pass.
    """
    if control := Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, control.start()) + 1
        problems.fail(line, f"Remove the control character {quoted(control[0])}.")
    if directive := _TAG_DIRECTIVE.search(text):  # the parser takes quadratic time over these
        problems.fail(text.count("\n", 0, directive.start()) + 1, "Remove the %TAG directive.")
    # Each repair reads the text again, so a large text gets fewer.
    for _ in range(min(MAX_REPAIRS, 1 + MAX_BYTES // max(len(text), 1))):
        try:
            _enforce_limits(text, problems)
            return yaml.compose(text, yaml.CBaseLoader), text
        except yaml.MarkedYAMLError as error:
            text = _repair(text, error, problems)
        except UnicodeDecodeError:  # from %-escapes in a tag
            problems.fail(1, "A value that starts with `!` cannot be read. Put it in quotes.")
    raise problems.refusal()


def line_of(marked: Any) -> int:
    """The line on which a node or an event starts."""
    return int(marked.start_mark.line) + 1


@dataclass
class _Extent:
    """How big a node is with its aliases written out."""

    anchor: str | None
    size: int = 1
    depth: int = 0


def _enforce_limits(text: str, problems: Problems) -> None:
    """Measure the stream of events, since composing a deep tree would overflow the C stack."""
    anchored: dict[str | None, _Extent] = {}
    parents = [_Extent(None)]
    size = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        if isinstance(event, yaml.ScalarEvent):
            node = _Extent(event.anchor, max(len(event.value), 1))
            size += node.size
        elif isinstance(event, yaml.AliasEvent):
            if any(parent.anchor == event.anchor for parent in parents):
                problems.fail(line_of(event), "This alias refers to itself. Write the value out.")
            node = anchored.get(event.anchor, _Extent(None))
            size += node.size
        elif isinstance(event, yaml.CollectionStartEvent):
            parents.append(_Extent(event.anchor, depth=1))
            node = _Extent(None, size=0)
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            node = parents.pop()
        else:
            continue
        if node.anchor:
            anchored[node.anchor] = node
        parents[-1].size += node.size
        parents[-1].depth = max(parents[-1].depth, node.depth + 1)
        if len(parents) - 1 + node.depth > MAX_DEPTH:
            problems.fail(line_of(event), _TOO_DEEP)
        if size > MAX_BYTES:
            message = "Aliases expand the file past the limit of 1 MiB. Use fewer of them."
            problems.fail(line_of(event), message)


def _repair(text: str, error: yaml.MarkedYAMLError, problems: Problems) -> str:
    """Record a syntax error. Give the text without it, or refuse if the fix is not certain."""
    lines = text.split("\n")
    context = error.context or ""
    unclosed = any(word in context for word in ("flow", "quoted scalar", "simple key"))
    mark = error.context_mark if unclosed and error.context_mark else error.problem_mark
    index = min(mark.line if mark else 0, len(lines) - 1)
    line = lines[index]
    if "nesting depth" in str(error.problem):  # the scanner reads ahead, and has its own limit
        problems.fail(index + 1, _TOO_DEEP)
    if re.match(r" *(- *)?\t", line):
        problems.fail(index + 1, "YAML forbids tabs for indentation. Use spaces on every line.")
    for nearby in (index, max(index - 1, 0)):
        if re.match(r" *(- *)?(\w+:)?\xa0", lines[nearby]):
            problems.fail(nearby + 1, "Replace the no-break spaces here with ordinary ones.")
    if line.lstrip().startswith("```"):
        problems.fail(index + 1, "Remove the code fence: it is not part of YAML.")
    pair = _KEY_AND_VALUE.fullmatch(line.rstrip())
    if unclosed or not pair or not _is_broken(line):
        cause = f"{error.problem} {context}".strip()
        problems.fail(index + 1, f"This is not valid YAML ({cause}). {_advice(context)}")
    lines[index] = pair[1] + json.dumps(pair[2], ensure_ascii=False)
    fix = quoted(lines[index].strip())
    problems.add(index + 1, f"YAML takes part of this value for syntax. Quote it: {fix}.")
    return "\n".join(lines)


def _is_broken(line: str) -> bool:
    try:
        for event in yaml.parse(line[:LONGEST_PROBE], yaml.CBaseLoader):
            if isinstance(event, yaml.AliasEvent):
                return True
    except (yaml.YAMLError, UnicodeDecodeError):
        return True
    return False


def _advice(context: str) -> str:
    if "quoted scalar" in context:
        return "Close the quote, and write a backslash between double quotes as `\\\\`."
    if "flow" in context:
        return "Close the bracket and put commas between items, or quote the value if it is text."
    if "single document" in context:
        return "Remove the `---` line."
    if "anchor" in context:
        return "Give each anchor a name of its own, or quote the value if it is text."
    return (
        "Write `key: value` with a space after the colon, indent the keys of one block alike, "
        "and start text of several lines with `|`."
    )
