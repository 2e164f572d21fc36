"""Routes, declared as annotated functions. Serving and the OpenAPI document both read them.

A function's parameters say what it gets: `app`, `caller`, `workspace`, `body`, `query`,
`headers`, and each name in its path. It runs on a thread, so it may read, and wait for an actor or
for Git. One that waits for long is `async`, so that it holds no thread, and must not block.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar, get_type_hints

from pydantic import Field, TypeAdapter
from pydantic.alias_generators import to_snake

from tutti.lib.errors import Reason
from tutti.lib.model import Model, WithoutNul

WORKSPACE = "/v1/workspaces/{workspaceID}"
BODY_LIMIT = 2 * 1024**2

Item = TypeVar("Item")
Function = TypeVar("Function", bound=Callable[..., Any])
Access = Literal["anyone", "link", "agent", "operator"]
"""`link` takes the code of a sign-in link as its bearer token."""

Variable = Annotated[WithoutNul, Field(max_length=32_000)]
"""What fits in a process's environment."""


class Paged(Model):
    """The base of the queries that ask for a page."""

    cursor: str | None = Field(default=None, pattern=r"^[0-9]{0,18}$")
    limit: int = Field(default=100, ge=1, le=500)


class PageReply(Model):
    """The base of the replies that are a page."""

    has_more: bool
    next_cursor: str | None


def more(next_cursor: str | None) -> dict[str, Any]:
    return {"has_more": next_cursor is not None, "next_cursor": next_cursor}


def sliced(items: list[Item], query: Paged) -> tuple[list[Item], dict[str, Any]]:
    """A page of a list that is not a table, and what `more` says of it."""
    end = (start := int(query.cursor or 0)) + query.limit
    return items[start:end], more(str(end) if end < len(items) else None)


@dataclass(frozen=True)
class Route:
    """One route: its method, path, function and who may call it."""

    method: str
    path: str
    function: Callable[..., Any]
    status: int
    access: Access
    invalid: Reason
    """The reason with which a body of the wrong shape is refused."""
    body_limit: int
    marker: str
    """If set, a header that must be 1, along with the daemon's own `Origin` and a JSON type."""

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.function)

    @cached_property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(self.function)

    @cached_property
    def shapes(self) -> dict[str, TypeAdapter[Any]]:
        return {
            name: TypeAdapter(self.types[name]) for name in ("body", "query") if name in self.types
        }

    @property
    def path_names(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    @property
    def pattern(self) -> str:
        return re.sub(
            r"{(\w+)}",
            lambda name: f"(?P<{to_snake(name[1])}>[^/]+)",
            self.path.replace(".", r"\."),
        )


@dataclass
class Routes:
    """The decorator that declares routes under one prefix."""

    prefix: str = ""
    declared: list[Route] = field(default_factory=list)

    def __call__(
        self,
        method: str,
        path: str,
        *,
        status: int = 200,
        access: Access = "operator",
        invalid: Reason = "malformed_request",
        body_limit: int = BODY_LIMIT,
        marker: str = "",
    ) -> Callable[[Function], Function]:
        def declare(function: Function) -> Function:
            self.declared.append(
                Route(
                    method,
                    self.prefix + path,
                    function,
                    status,
                    access,
                    invalid,
                    body_limit,
                    marker,
                )
            )
            return function

        return declare
