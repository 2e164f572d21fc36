"""Which forge a Git remote belongs to."""

import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from pydantic import ValidationError

from tutti.config.hosting import PUBLIC_ORIGINS, Hosting


def hosting_of(remote_url: str, configured: Sequence[Hosting]) -> Hosting | None:
    """A token goes only to a forge that the user configured, or to its own public one."""
    host, path = host_and_path(remote_url)
    named = [
        each for each in configured if f"/{path}".lower().endswith(f"/{each.repository.lower()}")
    ]
    on_that_host = [each for each in named if urlsplit(each.origin).hostname == host]
    # A remote may reach its forge under another name, such as an SSH alias.
    return next(iter(on_that_host or _public(host, path) or named), None)


def ticket_at(url: str, configured: Sequence[Hosting]) -> tuple[Hosting, int] | None:
    """The repository and the number in a ticket's address, if its forge is public or configured."""
    found = re.fullmatch(r"(https?://.+?)(?:/-)?/(?:issues|work_items)/([0-9]+)/?([?#].*)?", url)
    if not found:
        return None
    place, number = found[1], int(found[2])
    named = [each for each in configured if place.lower().startswith(f"{each.origin.lower()}/")]
    # The token of the very repository, or else of one beside it.
    named.sort(key=lambda each: not place.lower().endswith(f"/{each.repository.lower()}"))
    with suppress(ValidationError):
        for each in named:
            settings = each.model_dump() | {"repository": place[len(each.origin) :]}
            return Hosting.model_validate(settings), number
    return next(((each, number) for each in _public(*host_and_path(place))), None)


def host_and_path(remote_url: str) -> tuple[str, str]:
    """Of a URL, of SSH's short form or of a local path. Any password is left behind."""
    parts = re.match(r"(?:\w[\w+.-]*://)(?:[^/]*@)?([^/:]*)[^/]*(.*)", remote_url)
    parts = parts or re.match(r"(?:[^/]*@)?([^/:]+):(.*)", remote_url)
    host, path = parts.groups() if parts else ("", remote_url)
    return host.lower(), path.strip("/").removesuffix(".git")


def _public(host: str, path: str) -> list[Hosting]:
    origin = "https://" + re.sub(r"^(www|ssh|altssh)\.", "", host)
    try:
        return [
            Hosting(provider=provider, repository=path)
            for provider, public in PUBLIC_ORIGINS.items()
            if origin == public
        ]
    except ValidationError:
        return []
