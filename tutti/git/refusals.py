"""Tells a remote's lasting refusal from trouble that passes, and names its fix."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tutti.git.command import GitError

_FIXES = {
    "verified signatures|must be signed|signed with a": (
        "takes only signed commits. Exempt Tutti's branches from that rule"
    ),
    "`workflow` scope|`workflows` permission": (
        "takes a change to a CI workflow only with the `workflow` scope. Give it to Git's "
        "credentials, as with `gh auth refresh -s workflow`, or push over SSH"
    ),
    r"could not read (Username|Password)|Authentication failed|Permission denied \(|error: 401": (
        "does not know who you are. Give Git an SSH agent or a credential helper"
    ),
    "Host key verification failed": "has an SSH key that is not trusted. Run `git fetch` once",
    "Permission to .* denied|not allowed to (push|upload|download)|access .* not granted"
    "|marked as read only|Repository not found|error: 403": (
        "denies Git's credentials. Give their account write access"
    ),
    "couldn't find remote ref": "has no such branch. Push it, or name another",
    r"\[remote rejected\] .*(declined|rule|protected)": (
        "has a rule against this push. Meet it, or exempt Tutti's branches"
    ),
}


class RemoteRefused(GitError):
    """The remote said no, and will until a person has changed something."""


@contextmanager
def naming_refusals(remote: str) -> Iterator[None]:
    try:
        yield
    except GitError as error:
        for pattern, fix in _FIXES.items():
            if re.search(pattern, str(error), re.IGNORECASE):
                raise RemoteRefused(f"The remote {remote} {fix}.\n{error}") from None
        raise
