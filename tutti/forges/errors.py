"""How a forge can fail. Each message is for people, names the fix, and holds no token."""


class ForgeError(Exception):
    """The base of a forge's errors."""


class AuthFailed(ForgeError):
    """The token is missing, wrong or not allowed to do this. Only a person can mend that."""


class Forbidden(AuthFailed):
    """The token is good, but not for this."""


class RateLimited(ForgeError):
    """The same call will work later."""

    def __init__(self, message: str, reset_at_unix_ms: int) -> None:
        super().__init__(message)
        self.reset_at_unix_ms = reset_at_unix_ms


class Transient(ForgeError):
    """A 5xx, a timeout or a lost reply. A write may have taken effect all the same."""


class Rejected(ForgeError):
    """The forge understood and said no, so repeating the call will not help."""


class StaleHead(Rejected):
    """The change request has moved on from the commit that was reviewed."""

    def __init__(self, reviewed: str, head: str) -> None:
        super().__init__(
            f"The review is of {reviewed[:12]}, but the branch is now at {head[:12]}, "
            "so it was not published."
        )
        self.head = head
