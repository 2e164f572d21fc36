"""A tool's request and its response, shown as one call.

Two messages pair if they are next to each other among those of one turn with one call id. Agents
reuse ids, so an id alone is not enough, and a function's name never counts.
"""

from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from tutti.evidence.model import ToolCallEvidence
from tutti.lib.model import Json
from tutti.sessions.model import ChatMessage
from tutti.sessions.store import OPEN, parse_message
from tutti.storage.database import Reader

SHOWN_CHARACTERS = 4096
_OBJECT = TypeAdapter(Json)

BEGINS_A_CALL = """call_id is not null and (kind = 'tool_call' or 'tool_call' is not (
    select iif(other.turn_id = messages.turn_id, other.kind, null) from messages other
    where other.session_id = messages.session_id and other.call_id = messages.call_id
    and other.sequence < messages.sequence order by other.sequence desc limit 1
))"""
"""Holds for a request, and for a response that has none."""


def artifact_id(message: ChatMessage) -> str | None:
    return f"message:{message.id}" if message.artifact else None


def call(reader: Reader, first: ChatMessage, operation_id: str | None) -> ToolCallEvidence:
    request = first if first.kind == "tool_call" else None
    response = _response(reader, first) if request else first
    both = [each for each in (request, response) if each]
    if request and response:
        status = "ok" if response.ok and not response.exit_code else "error"
    elif request:
        is_open = reader.value(f"select 1 from turns where id = ? and {OPEN}", request.turn_id)
        status = "pending" if is_open else "orphan-request"
    else:
        status = "orphan-response"
    return ToolCallEvidence.model_validate(
        {
            "request_id": request and request.id,
            "response_id": response and response.id,
            "branch_id": first.agent_session_id,
            "operation_id": operation_id,
            "function": first.name or "",
            "arguments": _arguments(request.text[:SHOWN_CHARACTERS]) if request else {},
            "output": response and response.text[:SHOWN_CHARACTERS],
            "truncated": any(e.artifact or len(e.text) > SHOWN_CHARACTERS for e in both),
            "status": status,
            "exit_code": response and response.exit_code,
            "requested_at": request and request.created_at_unix_ms,
            "responded_at": response and response.created_at_unix_ms,
            "raw_message_ids": [each.id for each in both],
            "raw_cursor": str(both[-1].sequence + 1),
            "artifact_ids": [id for each in both if (id := artifact_id(each))],
        }
    )


def _response(reader: Reader, request: ChatMessage) -> ChatMessage | None:
    rows = reader.rows(
        "select * from messages where session_id = ? and call_id = ? and sequence > ? "
        "order by sequence limit 1",
        request.agent_session_id,
        request.call_id,
        request.sequence,
    )
    answers = rows and (rows[0]["kind"], rows[0]["turn_id"]) == ("tool_result", request.turn_id)
    return parse_message(rows[0]) if answers else None


def _arguments(text: str) -> Json:
    with suppress(ValidationError):
        return _OBJECT.validate_json(text)
    return {"input": text}
