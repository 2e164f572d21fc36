"""The messages of an ACP agent, on its standard input and output."""

import asyncio
import json
import os
from contextlib import suppress
from typing import cast

from tutti.lib.model import Json

LONGEST_LINE = 1 << 30
JOIN_SECONDS, MOST_JOINED = 0.2, 1000
SET_MODEL = "session/set_model"
"""The SDK has dropped this request, which Gemini CLI still needs."""


class Wire:
    """The transport of ACP messages to and from an agent's process.

    Unlike the SDK's transport, it finds a message behind a terminal escape or a prompt.
    """

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._ahead: Json | None = None

    async def send(self, message: Json) -> None:
        # The SDK sends a request that it does not know only as an extension, with this prefix.
        if message.get("method") == f"_{SET_MODEL}":
            message = message | {"method": SET_MODEL}
        self._writer.write(json.dumps(message).encode() + b"\n")
        await self._writer.drain()

    async def receive(self) -> Json | None:
        """Text that streams in is joined for a moment, since each message costs the SDK much."""
        message, self._ahead = self._ahead or await self._next(), None
        if not (first := _text_update(message)):
            return message
        pieces, deadline = (
            [first["content"]["text"]],
            asyncio.get_running_loop().time() + JOIN_SECONDS,
        )
        while len(pieces) < MOST_JOINED and (following := await self._next(deadline)):
            more = _text_update(following)
            if not more or more["sessionUpdate"] != first["sessionUpdate"]:
                self._ahead = following
                break
            pieces.append(more["content"]["text"])
        first["content"]["text"] = "".join(pieces)
        return message

    async def _next(self, deadline: float | None = None) -> Json | None:
        """Nothing at the end of the stream, or if no message begins before the deadline."""
        # By the byte, since a question to a person, such as `Continue? `, ends no line.
        while first := await self._first_byte(deadline):
            if first != b"{":
                _show(first)
                continue
            line = first + await self._reader.readline()
            with suppress(ValueError):
                if {"id", "method"} & (message := json.loads(line)).keys():
                    return dict(message)
            _show(line)
        return None

    async def _first_byte(self, deadline: float | None) -> bytes:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                return await self._reader.read(1)
        return b""

    async def close(self) -> None:
        """The streams are closed with the process."""


def _text_update(message: Json | None) -> Json | None:
    match message:
        case {
            "method": "session/update",
            "params": {
                "update": {
                    "sessionUpdate": "agent_message_chunk" | "agent_thought_chunk",
                    "content": {"type": "text", "text": str()},
                } as update
            },
        }:
            return cast(Json, update)
    return None


def _show(printed: bytes) -> None:
    os.write(2, printed)
