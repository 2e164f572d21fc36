"""Who is calling, and from where."""

import hmac
import secrets
import time
from dataclasses import dataclass

from tornado.httputil import HTTPServerRequest

from tutti.lib.errors import Refusal
from tutti.sessions.environment import JobEnvironment

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
SIGN_IN_SECONDS = 600


@dataclass(frozen=True)
class Caller:
    """Who has made a request: the operator, or a turn."""

    turn_id: str | None = None
    """Absent for the operator."""


class SignInCodes:
    """The codes with which links sign a browser in.

    A link carries one of these in place of the token, since a browser remembers its links.
    """

    def __init__(self) -> None:
        self._deadlines: dict[str, float] = {}

    def issue(self) -> str:
        code = secrets.token_urlsafe(24)
        self._deadlines[code] = time.time() + SIGN_IN_SECONDS
        return code

    def redeem(self, code: str) -> None:
        if self._deadlines.pop(code, 0) < time.time():
            raise Refusal("unauthorized", "This link was used or has expired. Run `tutti open`.")


def require_local(request: HTTPServerRequest, environment: JobEnvironment) -> None:
    """A page on another origin, or a name that was pointed at loopback, gets nothing."""
    port = environment.address.rpartition(":")[2]
    hosts = [f"{name}:{port}" for name in _LOOPBACK_NAMES]
    if request.headers.get("Host", "").lower() not in hosts:
        raise Refusal("forbidden", f"Call the daemon as {hosts[0]}.")
    if request.headers.get("Origin") not in (None, *(f"http://{host}" for host in hosts)):
        raise Refusal("forbidden", "Pages from other origins may not call the daemon.")


def require_marked(request: HTTPServerRequest, marker: str) -> None:
    """What a form or a link cannot send."""
    headers = request.headers
    if headers.get("Origin") != (origin := f"http://{request.host.lower()}"):
        raise Refusal("forbidden", f"Send `Origin: {origin}`.")
    if headers.get(marker) != "1":
        raise Refusal("forbidden", f"Send `{marker}: 1`.")
    if headers.get("Content-Type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal("unsupported_media_type", "Send `Content-Type: application/json`.")


def bearer(request: HTTPServerRequest) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def identify(request: HTTPServerRequest, environment: JobEnvironment, fallback: str = "") -> Caller:
    token = bearer(request) or fallback
    if hmac.compare_digest(token.encode(), environment.operator_token.encode()):
        return Caller()
    if turn_id := environment.turn_of(token):
        return Caller(turn_id)
    raise Refusal(
        "unauthorized",
        "Send `Authorization: Bearer TOKEN`. The operator's token is in run/tuttid.listener.json "
        "in the state folder; an agent's is in TUTTI_TOKEN.",
    )


def require_operator(caller: Caller) -> None:
    if caller.turn_id:
        raise Refusal("forbidden", "Only the user can do this. Ask them, and end your turn.")
