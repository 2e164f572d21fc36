"""Signing a browser in, and what its page needs in order to start."""

from importlib.metadata import version

from tutti.lib.model import Model
from tutti.server.events import TOPICS
from tutti.server.routing import Routes
from tutti.server.services import Services

route = Routes("/v1/gui")


class SignInLink(Model):
    """A link that signs a browser in."""

    url: str


@route("POST", "/links", status=201)
def create_sign_in_link(app: Services) -> SignInLink:
    """It works once, within ten minutes. Append `#/PAGE` to lead to a page."""
    return SignInLink(url=f"http://{app.environment.address}/?code={app.sign_in_codes.issue()}")


class SignedIn(Model):
    """The token that a sign-in code was exchanged for."""

    token: str


@route("POST", "/sign-in", access="link")
def sign_in(app: Services) -> SignedIn:
    """Trades a link's code, sent as the bearer token, for the operator's token."""
    return SignedIn(token=app.environment.operator_token)


class Greeting(Model):
    """What the web app needs in order to start."""

    version: str
    topics: list[str]
    """Of the WebSocket."""


@route("GET", "")
def greet() -> Greeting:
    return Greeting(version=version("tutti-daemon"), topics=list(TOPICS))
