"""Who is calling, and from where."""

import hmac
from dataclasses import dataclass

from tornado.httputil import HTTPServerRequest

from tutti.core.errors import Refusal
from tutti.sessions.environment import JobEnvironment

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


@dataclass(frozen=True)
class Caller:
    turn_id: str | None = None
    """Absent for the operator."""


def require_local(request: HTTPServerRequest, environment: JobEnvironment) -> None:
    """A page on another origin, or a name that was pointed at loopback, gets nothing."""
    port = environment.address.rpartition(":")[2]
    hosts = [f"{name}:{port}" for name in _LOOPBACK_NAMES]
    if request.headers.get("Host", "").lower() not in hosts:
        raise Refusal("forbidden", f"Call the daemon as {hosts[0]}.")
    if request.headers.get("Origin") not in (None, *(f"http://{host}" for host in hosts)):
        raise Refusal("forbidden", "Pages from other origins may not call the daemon.")


def identify(request: HTTPServerRequest, environment: JobEnvironment, fallback: str = "") -> Caller:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    token = token.strip() if scheme.lower() == "bearer" else fallback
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
