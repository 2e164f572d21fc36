"""Talks to the daemon, and starts it when an operator's command finds none."""

import http.client
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from tutti.cli.base import Failure, Json
from tutti.config.checkout_mark import in_the_checkout, top_of, was_marked_elsewhere
from tutti.config.listener import AGENT_PATIENCE_SECONDS, read_listener, read_turn_listener
from tutti.config.paths import StateDir, search_path_without_virtualenv

OPERATOR_PATIENCE_SECONDS = 5
REPLY_SECONDS = 300
_AGENT_VARIABLES = ("TUTTI_TOKEN", "TUTTI_JOB_ID", "TUTTI_AGENT_SESSION_ID")


class Unreachable(Failure):
    """The error for a daemon that does not answer."""

    def __init__(self, message: str) -> None:
        super().__init__("service_unavailable", message, details={"retryable": True})


def in_agent() -> bool:
    return any(name in os.environ for name in _AGENT_VARIABLES)


def connect() -> "Client":
    """As the agent, inside a job. Otherwise as the operator, to a daemon that is then running."""
    if in_agent():
        if not (token := os.environ.get("TUTTI_TOKEN")):
            raise Failure("unauthorized", "In a job, only an agent's turn can call the daemon.")
        return Client(StateDir(), token)
    from tutti.cli.launch import ensure_daemon

    ensure_daemon(state := StateDir())
    client = Client(state)
    # Most commands name their work by its id, and would never tell the daemon where they are.
    with suppress(FileNotFoundError):
        if was_marked_elsewhere(Path.cwd()):
            client.workspace_id()
    return client


def segment(text: str) -> str:
    return quote(text, safe="")


def project_folder() -> Path:
    """The nearest folder with a `.tutti.yaml` in this repository, else its top, else here."""
    here = Path.cwd()
    folders = [here, *here.parents]
    top = folders.index(top_of(here) or here)
    return next((each for each in folders[:top] if (each / ".tutti.yaml").exists()), folders[top])


class Client:
    """The command line's HTTP client of the daemon."""

    def __init__(self, state: StateDir, turn_token: str | None = None) -> None:
        self.state = state
        self._turn_token = turn_token

    def get(self, path: str, /, **query: object) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        return self.request("GET", f"{path}?{urlencode(given)}" if given else path)

    def post(self, path: str, body: Json | None = None, *, repeatable: bool = True) -> Any:
        return self.request("POST", path, body or {}, repeatable=repeatable)

    def request(
        self, method: str, path: str, body: Json | None = None, *, repeatable: bool = True
    ) -> Any:
        """Rides out a restart. A request that may have arrived is resent only if that is safe."""
        is_agent = self._turn_token is not None
        deadline = time.monotonic() + (
            AGENT_PATIENCE_SECONDS if is_agent else OPERATOR_PATIENCE_SECONDS
        )
        while True:
            try:
                return self._send(method, path, body)
            except PermissionError:
                message = "This sandbox blocks the daemon. Use the tools of the MCP server `tutti`."
                raise Unreachable(message) from None
            except (OSError, http.client.HTTPException) as error:
                failure: Failure = Unreachable(
                    f"The daemon does not answer ({error}). Run `tutti up`."
                )
                if not (repeatable or isinstance(error, ConnectionRefusedError)):
                    raise failure from None
            except Unreachable as busy:
                failure = busy
            if time.monotonic() > deadline:
                raise failure
            time.sleep(0.1)

    def workspace(self, folder: Path | None = None) -> str:
        """The path of the workspace's routes."""
        return f"/v1/workspaces/{self.workspace_id(folder)}"

    def workspace_id(self, folder: Path | None = None, **fields: str) -> str:
        """The workspace's jobs use this command's `PATH` from now on."""
        body = {
            "path": str(folder or in_the_checkout(project_folder())),
            "searchPath": search_path_without_virtualenv(),
        }
        return str(self.post("/v1/workspaces", body | fields)["workspace"]["id"])

    def find(self, kind: str, prefix: str) -> tuple[str, str]:
        """The workspace's path and the whole id of the one thing of a kind with a prefix."""
        noun = "execution" if kind == "issue" else kind
        if not prefix:
            message = f"The id is blank. Run `tutti {noun} list`."
            raise Failure("malformed_request", message, exit_code=2)
        matches = self.get("/v1/lookup", kind=kind, prefix=prefix)["matches"]
        if len(matches) == 1:
            return f"/v1/workspaces/{matches[0]['workspaceId']}", matches[0]["id"]
        if not matches:
            raise Failure(
                "not_found", f"No {noun}'s id starts with {prefix!r}. Run `tutti {noun} list`."
            )
        choices = "".join(f"\n  {each['id']}  {each['title']}" for each in matches)
        raise Failure(
            "ambiguous_id", f"{prefix!r} fits several. Type more of one:{choices}", exit_code=2
        )

    def _send(self, method: str, path: str, body: Json | None) -> Any:
        is_agent = self._turn_token is not None
        if not (listener := read_turn_listener() if is_agent else read_listener(self.state)):
            raise Unreachable("The daemon is not running. Run `tutti up`.")
        token = listener.token if self._turn_token is None else self._turn_token
        data = (
            None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        )
        connection = http.client.HTTPConnection(listener.address, timeout=REPLY_SECONDS)
        try:
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            connection.request(method, path, data, headers)
            response = connection.getresponse()
            reply = json.loads(response.read())
        except ValueError as error:
            raise http.client.HTTPException(error) from None
        finally:
            connection.close()
        if response.status < 300:
            return reply
        detail = reply["error"]
        if response.status == 503:
            raise Unreachable(detail["developerMessage"])
        trace = {"correlationId": detail["correlationId"]} if detail["correlationId"] else {}
        raise Failure(
            detail["reason"],
            detail["developerMessage"],
            exit_code=2 if response.status in (400, 413) else 1,
            details=detail["params"] | trace,
        )
