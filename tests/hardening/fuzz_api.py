"""Sends generated requests to every operation of a real daemon. See docs/reliability.md.

It is a program of its own, with a fixed hash seed, so that no other test changes what it sends,
and so that Schemathesis, which patches Hypothesis, changes no other test.
"""

import copy
import itertools
import pickle
import random
import re
import sys
from collections import Counter
from urllib.parse import quote

import requests
import schemathesis
from schemathesis import GenerationMode, checks
from schemathesis.errors import FailureGroup

from tests.hardening.inputs import Examples, confined
from tests.hardening.scene import plain
from tests.hardening.seeded import DEPTH, SEED, examples
from tests.waiting import until
from tutti.config.listener import read_listener

CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
ENDINGS = (
    *(
        "schedule",
        "answer",
        "cancel",
        "accept",
        "stop",
        "close",
        "withdraw",
        "use_control",
        "archive",
    ),
    *("collect", "delete_task", "delete", "clear", "shut_down"),
)
"""Operations that use up what they name come last, in this order."""
NOT_IN_THE_SCENE = ("/archive", "/terminal")
"""The reads of these need an archived execution, and an agent with a terminal program."""
LONGEST_URL = 15_000
INVOKE = "/v1/cli/commands/{commandID}/invoke"


class Fuzzer:
    def __init__(self, tutti, casts):
        self.faults, self.statuses, self.answered = {}, Counter(), set()
        self._tutti, self._folder, self._casts = tutti, tutti.folder, casts
        self._document = document = with_each_command(tutti)
        self._examples = Examples(document)
        schema = schemathesis.openapi.from_dict(document)
        self.operations = [each.ok() for each in schema.get_all_operations()]
        address, token = read_listener(tutti.state)
        self._url, self._session = f"http://{address}", requests.Session()
        self._session.trust_env = False
        self._headers = {"Authorization": f"Bearer {token}", "Origin": self._url}

    def run(self):
        reads = [each for each in self.operations if each.method.upper() == "GET"]
        *writes, self._shut_down = sorted(
            (e for e in self.operations if e not in reads), key=_ending
        )
        until(self._is_at_rest)
        for operation in reads:
            self._try(operation)
        for stage in (
            [e for e in writes if _ending(e) < 0],
            [e for e in writes if _ending(e) >= 0],
        ):
            for operation in stage:
                self._try(operation)
            # What was stored must also be readable.
            for operation in reads:
                self._send_fitting(operation)
        assert "Traceback" not in self._tutti.state.log.read_text() or self.faults
        self._send(self._shut_down, {"body": {"cancel": True}})

    def _try(self, operation):
        chance = random.Random(f"{SEED} {operation.label}")
        shape = _shape(operation)
        casts = self._distinct_casts(operation)
        edits = list(itertools.product(casts, self._examples.edits(shape)))
        for cast, edit in chance.sample(edits, min(DEPTH**2, len(edits))):
            self._send(operation, self._examples.edited(shape, cast, *edit))
        self._send_fitting(operation)
        for case in _generated(operation):
            parts = {"path": case.path_parameters, "query": case.query}
            parts |= {"body": case.body} if "body" in shape["required"] else {}
            cast = chance.choice(casts)
            if chance.random() < 0.9:
                parts["path"] = self._examples.fitting(shape, cast)["path"]
            self._send(operation, _partly_real(parts, cast, chance))

    def _send_fitting(self, operation):
        for cast in self._distinct_casts(operation):
            self._send(operation, self._examples.fitting(_shape(operation), cast))

    def _distinct_casts(self, operation):
        casts = self._casts
        if operation.definition.raw["operationId"] == "create_session":
            casts = [{k: v for k, v in casts[0].items() if k != "agentsessionid"}]
        shape = _shape(operation)
        by_request = {str(Examples(self._document).fitting(shape, cast)): cast for cast in casts}
        return list(by_request.values())

    def _is_at_rest(self):
        status = self._tutti.get("/v1/status")
        waiting = [each for each in status["turns"] if each["phase"] == "waiting"]
        polls = len(status["autopilot"])
        return status["outbox"]["due"] + status["outbox"]["running"] <= len(waiting) + polls

    def _send(self, operation, parts):
        path = {name: _segment(value) for name, value in (parts.get("path") or {}).items()}
        # The one would be another route, and the other no HTTP that the server reads.
        if not all(path.values()) or len(f"{path}{parts.get('query')}") > LONGEST_URL:
            return
        query = {
            name: value.encode(errors="surrogatepass") if isinstance(value, str) else value
            for name, value in confined(parts.get("query") or {}, self._folder).items()
        }
        body = {"body": confined(parts["body"], self._folder)} if "body" in parts else {}
        case = operation.Case(path_parameters=path, query=query, **body)
        headers = self._headers | {"X-Tutti-Task": "1"}
        response = case.call(self._url, self._session, headers, timeout=120)
        self.statuses[response.status_code] += 1
        if response.status_code < 300:
            self.answered.add(operation.label)
            # The suite's run must not depend on timing, so only a deeper one races the daemon.
            if DEPTH == 1 and case.method != "GET" and operation is not self._shut_down:
                until(self._is_at_rest)
        try:
            case.validate_response(response, CHECKS)
        except FailureGroup as group:
            said = "; ".join(f"{each.title} {each.message}"[:300] for each in group.exceptions)
            shown = re.sub(r"(.)\1{20,}", r"\1\1\1...", ascii(parts))
            detail = f"{said}\n  {shown[:700]}\n  {response.text[:300]}"
            self.faults.setdefault((operation.label, response.status_code), []).append(detail)


def with_each_command(tutti):
    """The document, with an operation for each agent command that knows the command's flags."""
    document = tutti.get("/v1/openapi.json")
    for command in tutti.get("/v1/cli/capabilities")["commands"]:
        operation = copy.deepcopy(document["paths"][INVOKE]["post"])
        context = {"agentSessionId": {"type": "string"}}
        body = _object({"input": command["inputSchema"], "context": _object(context)})
        operation["requestBody"]["content"]["application/json"]["schema"] = body
        operation |= {"operationId": command["path"][-1] + " " + command["id"], "parameters": []}
        document["paths"][INVOKE.format(commandID=command["id"])] = {"post": operation}
    return document


def _object(properties, required=None):
    required = list(properties) if required is None else required
    return {"type": "object", "properties": properties, "required": required}


def _shape(operation):
    """One schema for all parts of a request."""
    raw, parts = operation.definition.raw, {}
    for place in ("path", "query"):
        here = [each for each in raw["parameters"] if each["in"] == place]
        required = [each["name"] for each in here if each["required"]]
        parts[place] = _object({each["name"]: each["schema"] for each in here}, required)
    if "requestBody" in raw:
        parts["body"] = raw["requestBody"]["content"]["application/json"]["schema"]
    return _object(parts)


def _generated(operation):
    """Schemathesis's cases, within the schema and outside it. The suite takes a sample."""
    shape = _shape(operation)["properties"]
    if "body" not in shape and not shape["query"]["properties"]:
        return []
    chance = random.Random(f"{SEED} {operation.label}")
    modes = [mode for mode in GenerationMode if chance.random() < DEPTH / 6]
    return [case for mode in modes for case in examples(operation.as_strategy(mode), 3)]


def _ending(operation):
    name = operation.definition.raw["operationId"]
    return next((rank for rank, start in enumerate(ENDINGS) if name.startswith(start)), -1)


def _segment(value):
    """Dots alone would lead to another route."""
    return quote(re.sub(r"^\.+$", "_", str(value)), safe="", errors="surrogatepass")


def _partly_real(value, cast, chance, name=""):
    if isinstance(value, dict):
        return {key: _partly_real(each, cast, chance, key) for key, each in value.items()}
    is_real = isinstance(value, str) and plain(name) in cast and chance.random() < 0.7
    return cast[plain(name)] if is_real else value


def main(tutti, casts):
    fuzzer = Fuzzer(tutti, casts)
    fuzzer.run()
    for (label, status), details in fuzzer.faults.items():
        print(f"{label}: {status}, {len(details)} times", *details[:4], sep="\n  ")
    unanswered = [each.label for each in fuzzer.operations if each.label not in fuzzer.answered]
    print("Never a success:", *unanswered, sep="\n  ")
    print(f"{fuzzer.statuses.total()} requests to {len(fuzzer.operations)} operations:")
    print(dict(sorted(fuzzer.statuses.items())))
    assert not fuzzer.faults
    # Refusals alone would leave the shapes of replies unchecked.
    reads = [each for each in unanswered if each.startswith("GET")]
    assert not [each for each in reads if not each.endswith(NOT_IN_THE_SCENE)]


if __name__ == "__main__":
    main(*pickle.load(sys.stdin.buffer))
