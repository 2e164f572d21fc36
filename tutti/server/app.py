"""The Tornado application: every route, and the WebSocket."""

from concurrent.futures import Executor
from functools import cache

from tornado import web

from tutti.lib.model import Json
from tutti.server import openapi
from tutti.server.events import EventBus, EventSocket
from tutti.server.handlers import RouteHandler
from tutti.server.pages import PageHandler
from tutti.server.routes import (
    agents,
    attachments,
    autopilot,
    catalog,
    changes,
    daemon,
    deletion,
    dry_runs,
    evidence,
    executions,
    gui,
    issues,
    mcp,
    progress,
    recent,
    rehearsal,
    results,
    sessions,
    tasks,
    usage,
    workers,
    workflows,
)
from tutti.server.routing import Route, Routes
from tutti.server.services import Services

route = Routes()


@route("GET", "/v1/openapi.json")
def get_openapi() -> Json:
    return _document()


@cache
def _document() -> Json:
    return openapi.document(all_routes())


def all_routes() -> list[Route]:
    modules = (
        daemon,
        progress,
        sessions,
        deletion,
        workflows,
        executions,
        issues,
        tasks,
        results,
        changes,
        agents,
        evidence,
        autopilot,
        catalog,
        workers,
        recent,
        dry_runs,
        rehearsal,
        attachments,
        usage,
        gui,
        mcp,
    )
    return [*route.declared, *(each for module in modules for each in module.route.declared)]


def application(app: Services, pool: Executor, bus: EventBus) -> web.Application:
    by_pattern: dict[str, list[Route]] = {}
    # A fixed word such as `batch` is tried before a parameter in the same place.
    for each in sorted(all_routes(), key=lambda each: len(each.path_names)):
        by_pattern.setdefault(each.pattern, []).append(each)
    by_pattern[".*"] = []
    return web.Application(
        [
            ("/v1/events/ws", EventSocket, {"app": app, "bus": bus}),
            (PageHandler.PATTERN, PageHandler, {"app": app}),
            *(
                (pattern, RouteHandler, {"app": app, "pool": pool, "routes": routes})
                for pattern, routes in by_pattern.items()
            ),
        ],
        # The access log would hold the WebSocket's token.
        log_function=lambda handler: None,
        websocket_max_message_size=64 * 1024,
    )
