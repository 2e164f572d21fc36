"""The two ways in which a step goes wrong. Their messages are for people."""


class Failed(Exception):
    """The work did not succeed. Unless the workflow catches it, the attempt ends as `failed`."""


class Blocked(Exception):
    """Going on would not be safe. The attempt ends as `blocked`, with its files as they are."""
