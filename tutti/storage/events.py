"""What a transaction announces once it has committed."""

from dataclasses import dataclass

from tutti.lib.model import Json


@dataclass(frozen=True)
class Event:
    """The news for clients that something changed, so that they read it again."""

    topic: str
    workspace_id: str
    payload: Json
