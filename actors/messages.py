"""What is sent to an actor, and the two ways in which sending fails."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Reply = TypeVar("Reply")


class Message(Generic[Reply]):
    """Base of every message. Its parameter is the type of the reply."""


Handler = Callable[[Message[Any]], Any]


class MailboxFull(Exception):
    """The actor has too many messages waiting. The message was not taken."""


class Stopped(Exception):
    """The directory has stopped. The message was not taken."""
