"""Paged lists, and finding things by the start of their ids."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from tutti.cli.base import Failure, Json
from tutti.cli.client import Client, connect, segment

PAGE = 500

limit_option = click.option(
    "--limit",
    type=click.IntRange(0),
    default=30,
    metavar="N",
    help="Show the newest N; 30 by default, and 0 for all.",
)
everywhere_option = click.option(
    "--everywhere", is_flag=True, help="In all workspaces, not only this folder's."
)


def locate(kind: str, prefix: str, collection: str) -> tuple[Client, str]:
    """A client, and the path in `collection` of the one `issue` or `session` with that prefix."""
    client = connect()
    workspace, id = client.find(kind, prefix)
    return client, f"{workspace}/{collection}/{segment(id)}"


@contextmanager
def naming_a_task(id: str, task: str | None) -> Iterator[None]:
    """For a task that it lacks, the daemon's advice is meant for the planner."""
    try:
        yield
    except Failure as failure:
        if failure.reason == "task_not_found":
            failure.message = f"There is no task {task!r}. Run `tutti execution show {id}`."
        raise


def read_pages(client: Client, path: str, key: str, most: int = 0, **query: Any) -> list[Json]:
    items: list[Json] = []
    cursor = None
    while True:
        size = min(PAGE, most - len(items)) if most else PAGE
        page = client.get(path, cursor=cursor, limit=size, **query)
        items += page[key]
        cursor = page.get("nextCursor") or page.get("next_cursor")
        if not cursor or 0 < most <= len(items):
            return items


def read_inbox(client: Client) -> list[Json]:
    """All that waits for the user, however much that is."""
    return read_pages(client, "/v1/inbox", "items")


def newest(collection: str, key: str, limit: int, everywhere: bool, **query: Any) -> Json:
    """`{key: [...], hasMore}`, from this folder's workspace or from all."""
    client = connect()
    if everywhere:
        known = read_pages(client, "/v1/workspaces", "workspaces")
        workspaces = [f"/v1/workspaces/{each['id']}" for each in known]
    else:
        workspaces = [client.workspace()]
    items = [
        item
        for workspace in workspaces
        for item in read_pages(
            client, f"{workspace}/{collection}", key, limit and limit + 1, **query
        )
    ]
    items.sort(key=_created, reverse=True)
    return {key: items[: limit or None], "hasMore": 0 < limit < len(items)}


def _created(item: Json) -> int:
    return int(item.get("createdAtUnixMs") or item["createdAtUnix"] * 1000)
