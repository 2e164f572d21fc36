"""Just enough of the agent's side of ACP for a script, so that it starts in milliseconds."""

import itertools
import json
import os
import queue
import re
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def commands(prompt: str) -> dict[str, str]:
    """The commands that a prompt offers, by their verb."""
    return {
        match[1]: match[0]
        for match in re.finditer(r"^tutti [a-z -]*?([a-z]+) --.*$", prompt, re.MULTILINE)
    }


class Turn:
    """What a script is asked, and what it can do in reply."""

    def __init__(self, agent: "StdioAgent", params: Json) -> None:
        self._agent, self._session_id = agent, params["sessionId"]
        *context, self.prompt = (str(block["text"]) for block in params["prompt"])
        self.host_context = "\n".join(context)
        self.usage: Json | None = None

    def say(self, text: str) -> None:
        self._update("agent_message_chunk", content={"type": "text", "text": text})

    def shell(self, command: str) -> subprocess.CompletedProcess[str]:
        id = str(uuid.uuid4())
        call = {
            "toolCallId": id,
            "title": "shell",
            "kind": "execute",
            "rawInput": {"command": command},
        }
        self._update("tool_call", status="in_progress", **call)
        done = subprocess.run(
            command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        output = {"type": "content", "content": {"type": "text", "text": done.stdout + done.stderr}}
        status = "failed" if done.returncode else "completed"
        self._update("tool_call_update", toolCallId=id, status=status, content=[output])
        return done

    def must(self, command: str) -> str:
        """The output of a command without which the turn fails."""
        done = self.shell(command)
        if done.returncode:
            name, said = command.partition(" --")[0], (done.stdout + done.stderr).strip()
            raise RuntimeError(f"`{name}` exited with status {done.returncode}: {said[-1000:]}")
        return done.stdout

    def may(self, title: str) -> bool:
        """Ask for permission."""
        options = [
            {"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")
        ]
        call = {"toolCallId": str(uuid.uuid4()), "title": title, "kind": "execute"}
        params = {"sessionId": self._session_id, "toolCall": call, "options": options}
        outcome = self._agent.request("session/request_permission", params)["outcome"]
        return bool(outcome.get("optionId") == "allow_once")

    def _update(self, kind: str, /, **fields: Any) -> None:
        params = {"sessionId": self._session_id, "update": {"sessionUpdate": kind, **fields}}
        self._agent.send(method="session/update", params=params)


class StdioAgent:
    """An ACP agent whose turns a Python function plays."""

    def __init__(self, script: Callable[[Turn], None]) -> None:
        self._script = script
        self._writing = threading.Lock()
        self._ids = itertools.count(1)
        self._replies: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._prompt_id: object = None

    def serve(self) -> None:
        for line in sys.stdin.buffer:
            message = json.loads(line)
            match message.get("method"):
                case None:
                    self._replies.put(message["result"])
                case "initialize":
                    capabilities = {"loadSession": True}
                    self.send(
                        id=message["id"],
                        result={"protocolVersion": 1, "agentCapabilities": capabilities},
                    )
                case "session/new":
                    self.send(id=message["id"], result={"sessionId": str(uuid.uuid4())})
                case "session/prompt":
                    self._prompt_id = message["id"]
                    threading.Thread(target=self._prompt, args=(message,), daemon=True).start()
                case "session/cancel":
                    self.send(id=self._prompt_id, result={"stopReason": "cancelled"})
                    break
                case _ if "id" in message:
                    self.send(id=message["id"], result={})
        os._exit(0)

    def send(self, **message: Any) -> None:
        with self._writing:
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    def request(self, method: str, params: Json) -> Json:
        self.send(id=next(self._ids), method=method, params=params)
        return self._replies.get()

    def _prompt(self, message: Json) -> None:
        turn = Turn(self, message["params"])
        try:
            self._script(turn)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            self.send(id=message["id"], error={"code": -32603, "message": cause})
        else:
            self.send(id=message["id"], result={"stopReason": "end_turn", "usage": turn.usage})
