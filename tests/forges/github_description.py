"""GitHub's published OpenAPI description, as the judge of the fake GitHub and of its callers.

As a program, it cuts the description on standard input down to the operations that Tutti uses.
"""

import json
import sys
from functools import cache
from pathlib import Path

from jsonschema import Draft7Validator

ROOT = Path(__file__).parents[2]
FILE = ROOT / ".tools" / "github-api" / "operations.json"
OPERATIONS = {
    *("users/get-authenticated", "repos/get", "repos/check-collaborator"),
    *("issues/list-for-repo", "issues/get"),
    *("issues/list-comments", "issues/create-comment", "issues/update-comment"),
    *("pulls/list", "pulls/create", "pulls/get", "pulls/list-files"),
    *("pulls/list-reviews", "pulls/create-review", "pulls/update"),
    *("pulls/list-review-comments", "pulls/create-reply-for-review-comment"),
    *("checks/list-for-ref", "repos/get-combined-status-for-ref"),
    *("actions/list-workflow-runs-for-repo", "actions/list-jobs-for-workflow-run"),
    *("actions/download-job-logs-for-workflow-run", "issues/list-dependencies-blocked-by"),
}


@cache
def operations():
    assert FILE.exists(), "GitHub's API description is missing. Run tools/install-github-api."
    return json.loads(FILE.read_text())


def request_problems(id, query, body):
    """Stricter than the description in one way: a name that it does not know is a problem."""
    operation, problems = operations()[id], []
    for name, text in query.items():
        schema = operation["query"].get(name, False)
        problems += _problems(schema, int(text) if schema and schema["type"] == "integer" else text)
    return problems + _problems(_closed(operation["body"]), body)


def reply_problems(id, status, body):
    replies = operations()[id]["replies"]
    return _problems(replies[str(status)], body) if str(status) in replies else [f"no {status}"]


def completed(id, status, body):
    """A reply with a blank in each required field that the fake has no opinion on."""
    return _filled(operations()[id]["replies"].get(str(status)) or {}, body)


def _problems(schema, value):
    errors = Draft7Validator({} if schema is None else schema).iter_errors(value)
    return [f"{error.json_path}: {error.message[:200]}" for error in errors]


def _closed(schema):
    if not isinstance(schema, dict):
        return schema
    closed = {key: _closed(value) for key, value in schema.items()}
    return closed | {"additionalProperties": False} if "properties" in schema else closed


def _filled(schema, value):
    schema = schema.get("oneOf", [schema])[-1]
    if isinstance(value, list):
        return [_filled(schema.get("items", {}), each) for each in value]
    if not isinstance(value, dict):
        return value
    known = schema.get("properties", {})
    assert not known or value.keys() <= known.keys(), f"GitHub has no {value.keys() - known.keys()}"
    blanks = {name: _blank(known.get(name, {})) for name in schema.get("required", [])}
    return {name: _filled(known.get(name, {}), each) for name, each in (blanks | value).items()}


def _blank(schema):
    if "enum" in schema:
        return schema["enum"][0]
    blanks = {"string": "", "integer": 0, "boolean": False, "array": [], "object": {}}
    kind = schema.get("type")
    return blanks[kind] if isinstance(kind, str) else None


def _cut(description):
    def plain(node):
        """JSON Schema, with references inlined and without the prose."""
        if isinstance(node, list):
            return [plain(each) for each in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            return plain(description["components"][kind][name])
        kept = {
            key: {k: plain(v) for k, v in value.items()} if key == "properties" else plain(value)
            for key, value in node.items()
            if key not in ("description", "title", "example", "examples", "discriminator")
        }
        if not kept.pop("nullable", False) or "type" not in kept:
            return kept
        values = {"enum": [*kept["enum"], None]} if "enum" in kept else {}
        return kept | values | {"type": [kept["type"], "null"]}

    def content(node):
        return plain(node).get("content", {}).get("application/json", {}).get("schema")

    return {
        operation["operationId"]: {
            "method": method.upper(),
            "path": path,
            "query": {
                each["name"]: each["schema"]
                for each in plain(operation.get("parameters", []))
                if each["in"] == "query"
            },
            "body": content(operation.get("requestBody", {})),
            "replies": {status: content(each) for status, each in operation["responses"].items()},
        }
        for path, methods in description["paths"].items()
        for method, operation in methods.items()
        if operation["operationId"] in OPERATIONS
    }


if __name__ == "__main__":
    FILE.write_text(json.dumps(_cut(json.load(sys.stdin))))
