"""What is sent to an actor, and the two ways in which sending fails."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Reply = TypeVar("Reply")


class Message(Generic[Reply]):
    """Base of every message. Its parameter is the type of the reply."""


Handler = Callable[[Message[Any]], Any]


class MailboxFull(Exception):
    """The error for an actor with too many messages waiting. The message was not taken."""


class Stopped(Exception):
    """The error for a directory that has stopped. The message was not taken."""
