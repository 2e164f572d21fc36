"""Takes the secrets out of each document that is written to the database.

A string is prose unless its key says otherwise, so a new field is covered without a thought.
"""

import json
import re
from typing import Any

from pydantic.alias_generators import to_snake

from tutti.lib.secrets import MASK, known, redact

_EXACT = re.compile(
    r"(.+_)?(ids?|keys?|paths?|files?|folder|directory|directories|worktrees?|branch|commit|tree"
    r"|url|agent|model|labels?|version|template|names?|env)"
    r"|project|argv|args|command|cwd|inputs|keep|copy_patterns|report|checkout|prefix"
    r"|base|head|onto|of|candidate|pushed|ref|sha_256|nonce|variables|conflicts|markers|renamed_from"
    r"|new_failures|holder|owner|parent|subject|queue|unit|ticket|worker|instance|remote|origin|forge"
    r"|repository|provider|reasoning_effort|workflow|workspace|author|email|skills|controls"
    r"|summary_message|retry_of|resumes"
)
"""Tutti acts on these, or compares them. A password that is also a folder's name harms none."""
_FOR_AN_AGENT = {
    "prompt",
    "message",
    "text",
    "content",
    "goal",
    "instructions",
    "feedback",
    "acceptance",
}
_ALWAYS_PROSE = {"title", "summary", "detail", "body", "error", "last_words", "result"}
_REPORTS = {"report", "reported_checks", "result"}
_STATE = re.compile("[a-z_]{1,32}")
_SHORTEST_LIMIT = 200


def without_secrets(parameter: Any) -> Any:
    """A statement's parameter. One that is no JSON object is an id, or was redacted before."""
    is_document = isinstance(parameter, str) and parameter.startswith('{"')
    if not (is_document and known.redact.would_change(parameter)):
        return parameter
    try:
        document = json.loads(parameter)
    except ValueError:
        return parameter
    clean = _clean(document, "", reported=False)
    if clean == document:
        return parameter
    return json.dumps(clean, ensure_ascii=False, separators=(",", ":"))


def _clean(value: Any, key: str, reported: bool) -> Any:
    """In what an agent or an autopilot step has `reported`, no key makes a string exact."""
    if isinstance(value, list):
        return [_clean(each, key, reported) for each in value]
    if isinstance(value, dict) and key != "env":
        reported |= key in _REPORTS
        return {name: _clean(each, to_snake(name), reported) for name, each in value.items()}
    if not isinstance(value, str) or (masked := redact(value)) == value:
        return value
    if key in _FOR_AN_AGENT:
        return known.seal(value)
    is_state = _STATE.fullmatch(value) and key not in _ALWAYS_PROSE
    if is_state or (_EXACT.fullmatch(key) and not reported):
        return value
    # A text that outgrew its limit would keep its document from being read again.
    outgrown = reported and len(masked) > max(len(value), _SHORTEST_LIMIT)
    return masked.replace(MASK, "***") if outgrown else masked
