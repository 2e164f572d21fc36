"""From bytes to YAML's node tree, within limits, and with syntax errors explained."""

import json
import re
from dataclasses import dataclass
from typing import Any, NoReturn

import yaml
from yaml.reader import Reader

from tutti.config.problems import Problems, quoted
from tutti.lib.text import decode_input

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 20

_TOO_DEEP = f"The nesting is over the limit of {MAX_DEPTH} levels. Flatten it."
_TAG_DIRECTIVE = re.compile("^%TAG", re.MULTILINE)
_TEXT_ITEM = re.compile(r"( *)- +(?!\w+:( |$))\S.*")
_KEY_AND_VALUE = re.compile(r"( *(?:- +)?\w+: +)(\S.*)")


def decode(raw: bytes, problems: Problems) -> str:
    if len(raw) > MAX_BYTES:
        problems.fail(1, "The file is over the limit of 1 MiB. Shorten it.")
    return re.sub(r"\r\n?", "\n", decode_input(raw, problems.subject, problems.reason))


def compose(text: str, problems: Problems) -> yaml.Node | None:
    """The tree, or a refusal at the first error of syntax."""
    if control := Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, control.start()) + 1
        problems.fail(line, f"Remove the control character {quoted(control[0])}.")
    if directive := _TAG_DIRECTIVE.search(text):  # the parser takes quadratic time over these
        problems.fail(text.count("\n", 0, directive.start()) + 1, "Remove the %TAG directive.")
    try:
        _enforce_limits(text, problems)
        tree: yaml.Node | None = yaml.compose(text, yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        _explain(text, error, problems)
    except UnicodeDecodeError:  # from %-escapes in a tag
        problems.fail(1, "A value that starts with `!` cannot be read. Put it in quotes.")
    return tree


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


def _explain(text: str, error: yaml.MarkedYAMLError, problems: Problems) -> NoReturn:
    """Refuse at the parser's position, with a hint from the line that it points to."""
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
    if "alias" in f"{error.problem} {context}" and not (pair and pair[2].startswith("*")):
        problems.fail(index + 1, "YAML takes an entry that starts with `*` for an alias. Quote it.")
    in_value = pair and mark and mark.line == index and mark.column >= pair.start(2)
    if pair and in_value and not unclosed and "duplicate anchor" not in context:
        fix = quoted(pair[1].lstrip() + json.dumps(pair[2], ensure_ascii=False))
        problems.fail(index + 1, f"YAML takes part of this value for syntax. Quote it: {fix}.")
    if pair and (item := _TEXT_ITEM.fullmatch(lines[index - 1])) and line.startswith(item[1] + " "):
        problems.fail(
            index + 1,
            "The entry above is plain text, so it takes no keys. "
            "Give it a key too, as in `- command: npm test`.",
        )
    cause = f"{error.problem} {context}".strip()
    problems.fail(index + 1, f"This is not valid YAML ({cause}). {_advice(context)}")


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
