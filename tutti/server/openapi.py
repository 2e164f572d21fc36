"""The OpenAPI document, from the routes' own annotations."""

import inspect
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from tutti.core.model import Json
from tutti.server.errors import ErrorReply
from tutti.server.handlers import TextFile
from tutti.server.routing import Route


def document(routes: list[Route]) -> Json:
    wanted: list[tuple[Any, JsonSchemaMode]] = [(ErrorReply, "serialization")]
    for route in routes:
        wanted += [(route.types["body"], "validation")] if "body" in route.types else []
        wanted += [(route.types["return"], "serialization")] * (
            route.types["return"] is not TextFile
        )
    schemas, components = TypeAdapter.json_schemas(
        [(shape, mode, TypeAdapter(shape)) for shape, mode in dict.fromkeys(wanted)],
        ref_template="#/components/schemas/{model}",
    )

    def content(shape: Any, mode: JsonSchemaMode) -> Json:
        if shape is TextFile:
            return {"content": {"text/plain": {"schema": {"type": "string"}}}}
        return {"content": {"application/json": {"schema": schemas[shape, mode]}}}

    paths: dict[str, Json] = {}
    for route in routes:
        operation = paths.setdefault(route.path, {})[route.method.lower()] = {
            "operationId": route.function.__name__,
            "description": inspect.getdoc(route.function) or "",
            "parameters": _parameters(route),
            "security": [] if route.access == "anyone" else [{"bearer": []}],
            "responses": {
                str(route.status): {
                    "description": "Done",
                    **content(route.types["return"], "serialization"),
                },
                "default": {"description": "Refused", **content(ErrorReply, "serialization")},
            },
        }
        if "body" in route.types:
            operation["requestBody"] = {
                "required": True,
                **content(route.types["body"], "validation"),
            }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tutti", "version": version("tutti-daemon")},
        "paths": paths,
        "components": {
            "schemas": components["$defs"],
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _parameters(route: Route) -> list[Json]:
    query = route.shapes["query"].json_schema() if "query" in route.shapes else {}
    return [
        *(
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            for name in route.path_names
        ),
        *(
            {
                "name": name,
                "in": "query",
                "required": name in query.get("required", []),
                "schema": schema,
            }
            for name, schema in query.get("properties", {}).items()
        ),
    ]
