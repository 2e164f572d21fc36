"""Prints a session's messages as they come."""

import json
from contextlib import suppress

from tutti.cli.base import Json
from tutti.cli.client import Client
from tutti.cli.render import screen


class Transcript:
    """The printer of a session's messages.

    With `brief`, only what the agent says and does. Otherwise its input and tool output too.
    """

    def __init__(self, client: Client, session_path: str, *, brief: bool) -> None:
        self._client, self._path, self._brief = client, f"{session_path}/messages", brief
        self._last = 0
        self._growing: tuple[int, int] | None = None
        """The sequence of the agent's last message, and how much of it is printed."""
        self._mid_line = self._agent_speaks = False
        self.only_turn: str | None = None

    def catch_up(self) -> None:
        after = self._growing[0] - 1 if self._growing else self._last
        while True:
            page = self._client.get(self._path, after=after)
            for message in page["messages"]:
                if self.only_turn in (None, message["turnId"]):
                    self._print(message)
                after = message["sequence"]
            self._last = max(self._last, after)
            if not page["hasMore"]:
                return

    def end_line(self) -> None:
        if self._mid_line:
            screen.say("")
        self._mid_line = False

    def _print(self, message: Json) -> None:
        sequence, is_new = message["sequence"], message["sequence"] > self._last
        if is_new and message["role"] == "assistant":
            self.end_line()
            if not (self._brief or self._agent_speaks):
                screen.heading("Agent:")
            self._agent_speaks = True
            self._growing = (sequence, 0) if message["kind"] in ("text", "thought") else None
        if self._growing and self._growing[0] == sequence:
            self._stream(message, message["text"][self._growing[1] :])
            self._growing = (sequence, len(message["text"]))
        elif is_new:
            self.end_line()
            self._print_whole(message)

    def _stream(self, message: Json, new: str) -> None:
        if new and not (self._brief and message["kind"] == "thought"):
            style = "dim italic" if message["kind"] == "thought" else ""
            screen.console().print(screen.text(new, style), end="", soft_wrap=True)
            self._mid_line = not new.endswith("\n")

    def _print_whole(self, message: Json) -> None:
        if message["kind"] == "notice":
            screen.say(message["text"], style="yellow")
        elif message["kind"] == "tool_call":
            shown = _gist(message["text"]) if self._brief else message["text"]
            call = screen.text(f"  > {message['name']}: {shown}", "dim")
            screen.console().print(
                call, no_wrap=self._brief, overflow="ellipsis", soft_wrap=not self._brief
            )
        elif self._brief:
            return
        elif message["kind"] == "tool_result":
            screen.indented(
                screen.text(message["text"].rstrip(), "dim" if message["ok"] else "red"), 4
            )
        else:
            self._agent_speaks = False
            screen.heading(f"{message['role'].capitalize()}:")
            screen.indented(screen.text(message["text"]))
        if artifact := message["artifact"]:
            path = self._client.state.jobs / artifact["jobId"] / "artifacts" / artifact["name"]
            screen.say(f"    All {artifact['size']:,} bytes are in {path}", style="dim")


def _gist(tool_input: str) -> str:
    """Its first line. Of JSON, that of the first text in it, which is the command or the path."""
    with suppress(ValueError, AttributeError, StopIteration):
        tool_input = next(each for each in json.loads(tool_input).values() if isinstance(each, str))
    return tool_input.strip().partition("\n")[0]
