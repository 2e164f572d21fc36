"""The parts of a request (`path`, `query` and `body`): fitting ones, awkward ones and safe ones."""

import itertools
import re

from tests.hardening.scene import plain

AWKWARD = {
    "string": [
        *("", " ", "\0", "a\0b", "\ud800", "\n", "\x1b[2J", "\u202e\U0010ffff", "x" * 5000),
        *("-x", "..", ":(", "@{", "*", '"', "'", "%", "{0}{{", "a:b", "a#\u00b2", "9" * 5000),
        *("\u0663", "-1", str(2**63), "[]", "NaN", "x" * 140_000),
    ],
    "integer": [-1, 0, 2**31, 2**53, 2**63 - 1, 2**63, -(2**63) - 1, 10**400],
    "number": [-1, 1e308, 5e-324, 10**400],
    "boolean": [True, False],
    "array": [[]],
}
_USUAL = ("title", "content", "interrupt")
"""Optional fields without which most requests are refused."""
_PLACE = re.compile("path|cwd|directory|file|folder|remote|url|renamedfrom")


class Examples:
    """Requests that a user might send, with the real values of a cast wherever they fit."""

    def __init__(self, document):
        self._schemas = document["components"]["schemas"]
        self._numbers = itertools.count()

    def fitting(self, schema, cast, name=""):
        """With only what is required."""
        schema, key = self._resolved(schema), plain(name)
        if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
            return cast[key] if cast.get(key) in choices else choices[0]
        if schema.get("type") == "object":
            fields = schema.get("properties", {})
            given = [each for each in fields if each in (*schema.get("required", []), *_USUAL)]
            return {each: self.fitting(fields[each], cast, each) for each in given}
        if schema.get("type") == "array":
            return [self.fitting(schema["items"], cast, name.removesuffix("s"))]
        if key.endswith("id") and key not in cast:
            return str(next(self._numbers))
        return cast.get(key, {"string": "text", "boolean": True}.get(schema.get("type"), 1))

    def edits(self, schema):
        """Each is the steps to one place in a request, and an awkward value for it."""
        schema = self._resolved(schema)
        inner = {0: schema["items"]} if "items" in schema else schema.get("properties", {})
        for step, each in inner.items():
            yield from (((step, *steps), value) for steps, value in self.edits(each))
        yield from (
            ((), each) for each in schema.get("enum") or AWKWARD.get(schema.get("type"), [])
        )

    def edited(self, schema, cast, steps, value):
        """Fitting, but for that one place."""
        if not steps:
            return value
        schema, (step, *rest) = self._resolved(schema), steps
        if "items" in schema:
            return [self.edited(schema["items"], cast, rest, value)]
        inner = self.edited(schema["properties"][step], cast, rest, value)
        return self.fitting(schema, cast) | {step: inner}

    def _resolved(self, schema):
        schema = schema.get("anyOf", [schema])[0]
        return self._schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def confined(value, folder, is_place=False):
    """With every text that may name a place pointing into `folder`, or being a name within one."""
    if isinstance(value, dict):
        return {
            confined(key, folder, is_place): confined(
                each, folder, is_place or bool(_PLACE.search(plain(key)))
            )
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [confined(each, folder, is_place) for each in value]
    if not (is_place and isinstance(value, str)):
        return value
    inside = re.sub(r"\.\.|~", "_", value.removeprefix(f"{folder}/"))
    return f"{folder}/{inside.replace(':', '_')}" if "/" in value else inside
