"""Serves the declared routes."""

import asyncio
import re
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from tornado import web

from tutti.lib.errors import Refusal
from tutti.lib.validation import parse
from tutti.server import auth
from tutti.server.errors import to_http
from tutti.server.routing import BODY_LIMIT, Route
from tutti.server.services import Services
from tutti.sessions import workspaces


@dataclass(frozen=True)
class TextFile:
    """A reply that is streamed from disk."""

    path: Path

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from iter(lambda: file.read(256 * 1024), b"")


class Guarded(web.RequestHandler):
    """The base of the handlers, which answers every error in the one shape."""

    def set_default_headers(self) -> None:
        self.set_header("Content-Type", "application/json")
        self.set_header("Cache-Control", "no-store")
        self.set_header("X-Content-Type-Options", "nosniff")

    def compute_etag(self) -> None:
        return None

    def log_exception(self, *args: Any) -> None:
        """`to_http` logs what is worth it."""

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs["exc_info"][1] if "exc_info" in kwargs else web.HTTPError(status_code)
        if isinstance(error, web.HTTPError):
            status, reply = error.status_code, to_http(Refusal("malformed_request", str(error)))[1]
        else:
            status, reply = to_http(error)
        self.set_status(status)
        if reply.error.retryable:
            self.set_header("Retry-After", "1")
        self.finish(reply.model_dump_json())


def _too_large(limit: int) -> Refusal:
    size = f"{limit >> 20} MiB" if limit >= BODY_LIMIT else f"{limit} bytes here"
    return Refusal("request_too_large", f"A request body may be at most {size}.")


@web.stream_request_body
class RouteHandler(Guarded):
    """The handler of the declared routes."""

    def initialize(self, app: Services, pool: Executor, routes: list[Route]) -> None:
        self._app, self._pool = app, pool
        self._routes = {route.method: route for route in routes}
        self._body, self._room = bytearray(), max([0, *(each.body_limit for each in routes)])

    def prepare(self) -> None:
        auth.require_local(self.request, self._app.environment)
        route = self._routes.get(self.request.method or "")
        if route and route.access == "link":
            self._app.sign_in_codes.redeem(auth.bearer(self.request))
        elif not route or route.access != "anyone":
            self._caller = auth.identify(self.request, self._app.environment)
        if not self._routes:
            raise Refusal("not_found", "There is no such route. See /v1/openapi.json.")
        if not route:
            raise web.HTTPError(405)
        if route.access == "operator":
            auth.require_operator(self._caller)
        if route.marker:
            auth.require_marked(self.request, route.marker)
        self._route = route
        # Tornado would hang up on a body of this size without saying why.
        if re.fullmatch("[1-9][0-9]{8,}", self.request.headers.get("Content-Length", "")):
            raise _too_large(route.body_limit)

    def data_received(self, chunk: bytes) -> None:
        # The rest is read and dropped, or the client would see a reset and not the refusal.
        if len(self._body) <= self._room:
            self._body += chunk

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        if status_code == 405:
            self.set_header("Allow", ", ".join(self._routes))
        super().write_error(status_code, **kwargs)

    async def get(self, **path: str) -> None:
        if len(self._body) > self._route.body_limit:
            raise _too_large(self._route.body_limit)
        query = {name: self.get_query_argument(name) for name in self.request.query_arguments}
        if self._route.is_async:
            reply = _encode(await self._call(path, query))
        else:
            reply = await asyncio.wrap_future(
                self._pool.submit(lambda: _encode(self._call(path, query)))
            )
        self.set_status(202 if reply is None else self._route.status)
        if isinstance(reply, TextFile):
            self.set_header("Content-Type", "text/plain; charset=utf-8")
            for chunk in reply.chunks():
                self.write(chunk)
                await self.flush()
        elif reply is not None:
            self.write(reply)
        else:
            self.clear_header("Content-Type")

    post = put = patch = delete = get

    def _call(self, path: dict[str, str], query: dict[str, str]) -> Any:
        route = self._route
        given: dict[str, Any] = {"app": self._app, **path}
        if "caller" in route.types:
            given["caller"] = self._caller
        if "headers" in route.types:
            given["headers"] = self.request.headers
        if "workspace_id" in path:
            with self._app.db.read() as reader:
                given["workspace"] = workspaces.require(reader, path["workspace_id"])
        if "query" in route.shapes:
            given["query"] = parse(route.shapes["query"], query, "the query")
        if "body" in route.shapes:
            given["body"] = parse(
                route.shapes["body"], bytes(self._body or b"{}"), "the body", route.invalid
            )
        return route.function(**{name: given[name] for name in route.types if name != "return"})


def _encode(reply: object) -> bytes | TextFile | None:
    return reply if reply is None or isinstance(reply, TextFile) else to_json(reply, by_alias=True)
