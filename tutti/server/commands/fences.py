"""Spells out `--at`, the short form of a command's fence."""

import re

from tutti.executions.rules.fence import no_execution
from tutti.lib.errors import Refusal
from tutti.server.commands.call import Call

LONG_FORM = ("issue-id", "checkpoint-id", "expected-graph-revision", "request-id")


def spelled_out(call: Call, verb: str) -> dict[str, str]:
    """The flags of the long form. The same short command is the same request."""
    if not call["at"]:
        if missing := [name for name in LONG_FORM if not call[name]]:
            message = f"--{missing[0]} is required, or --at as Tutti's last message gives it."
            raise Refusal("malformed_request", message)
        return {}
    place = re.fullmatch(r"([0-9a-f]{8})\.([0-9]{1,9})\.([0-9]{1,9})", call["at"])
    if not place or any(call[name] for name in LONG_FORM[:3]):
        message = "Copy --at from Tutti's last message, and give no id or revision beside it."
        raise Refusal("malformed_request", message)
    key, sequence, revision = place.groups()
    with call.app.db.read() as reader:
        sql = (
            "select id from issues where key between ?1 and ?1 || 'z' order by session_id is not ?2"
        )
        if not (issue_id := reader.value(sql, key, call.session.id)):
            raise no_execution(call["at"])
        sql = (
            "select id from checkpoints where issue_id = ? and json_extract(body, '$.sequence') = ?"
        )
        checkpoint_id = reader.value(sql, issue_id, int(sequence)) or "none"
    request_id = call["request-id"] or f"{verb}-{sequence}-{revision}"
    return dict(zip(LONG_FORM, (issue_id, checkpoint_id, revision, request_id), strict=True))
