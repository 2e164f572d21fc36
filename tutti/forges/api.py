"""What the two REST APIs share: tokens, paging, and what each kind of failure means."""

import hashlib
import json
import os
import re
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx

from tutti.config.hosting import PUBLIC_ORIGINS, Hosting
from tutti.forges.errors import AuthFailed, Forbidden, ForgeError, RateLimited, Rejected, Transient
from tutti.forges.memory import Memory
from tutti.lib.model import Json
from tutti.lib.secrets import known, redact
from tutti.lib.web import proxy_for, web_client

TIMEOUT_SECONDS = 30
PAGE_SIZE, MOST_PAGES = 100, 100
LONGEST_COMPLAINT = 300
USUAL_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 60, 3600
TAIL_BYTES, DOWNLOAD_SECONDS, MOST_REDIRECTS = 1 << 20, 120, 3

_OTHER_FORGES = {"github.com", "gitlab.com", "codeberg.org", "bitbucket.org", "git.sr.ht"}
_replies: Memory[httpx.Response] = Memory(seconds=24 * 3600, room=32 << 20)
"""Those with an ETag. GitHub does not count a call that it can answer with 304."""

_RIGHTS = {
    "github": "write access to Pull requests, and read access to Contents and Issues",
    "gitlab": "the `api` scope and the Developer role",
}
_NEW_TOKEN = (
    "then restart the daemon from that shell with `tutti down` and `tutti up`. "
    "A service needs `tutti service install --env NAME` instead."
)


class Missing(Rejected):
    """The error for what is not there, or no longer, or what the token may not know of."""


class Api:
    """A forge's REST API at `address`. It trusts `bundle`, if the settings name no `caFile`."""

    def __init__(
        self, hosting: Hosting, address: str, headers: Mapping[str, str], bundle: str = ""
    ) -> None:
        self.hosting = hosting
        self._address, self._headers, self._bundle = address, headers, bundle

    @property
    def asker(self) -> tuple[str, str]:
        """Stands for the repository and the token, on which any remembered answer depends."""
        return self.hosting.identity, hashlib.sha256(self._token().encode()).hexdigest()

    def get(self, path: str) -> Any:
        return self._parse(self._read(path, {}))

    def write(self, method: str, path: str, body: Json) -> Any:
        with self._call(method, self._address + path, self._signed(), json=body) as reply:
            return self._parse(self._accepted(f"{method} {path}", reply))

    def graphql(self, query: str, variables: Json) -> Any:
        url = self._address.removesuffix("/v3") + "/graphql"
        body = {"query": query, "variables": variables}
        with self._call("POST", url, self._signed(), json=body) as reply:
            answer = self._parse(self._accepted("POST /graphql", reply))
        if answer.get("errors"):
            complaint = redact(_complaint(reply))[:LONGEST_COMPLAINT]
            raise Transient(f"{self.hosting.origin} could not answer a query{complaint}.")
        return answer["data"]

    def pages(self, path: str, under: str = "", /, **filters: str) -> Iterator[Json]:
        """Every item of a list, which may be `under` a key. An empty page may have a next one."""
        query = {name: value for name, value in filters.items() if value}
        query["per_page"] = str(PAGE_SIZE)
        for _ in range(MOST_PAGES):
            reply = self._read(path, query)
            items = (self._parse(reply)[under] if under else self._parse(reply)) or []
            yield from items
            if following := reply.links.get("next"):
                # Only the query: the link may name another host, which must not get the token.
                query |= dict(parse_qsl(urlsplit(following["url"]).query))
            elif len(items) == PAGE_SIZE:  # its ETag stays the same when a further page begins
                query["page"] = str(int(query.get("page", 1)) + 1)
            else:
                return
        raise Rejected(f"{self.hosting.origin} lists more than {MOST_PAGES} pages for {path}.")

    def tail(self, path: str) -> str:
        """The end of a text of any size. Redirects are followed, without the token."""
        url, headers = self._address + path, self._signed()
        for _ in range(MOST_REDIRECTS + 1):
            with self._call("GET", url, headers) as reply:
                if not (moved := reply.next_request):
                    if not reply.is_success:
                        self._accepted(f"GET {path}", reply)
                    return _end_of(reply)
            if moved.url.scheme not in ("https", urlsplit(self._address).scheme):
                break
            url, headers = str(moved.url), {}
        raise Rejected(f"{self.hosting.origin} redirects {path} too often, or to plain HTTP.")

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        if self.hosting.ca_file:
            path = Path(self.hosting.ca_file).expanduser()
            if not path.is_file():
                raise Rejected(f"The `caFile` {path} is not a file. Give the path of a PEM file.")
            return ssl.create_default_context(cafile=path)
        if os.path.isdir(self._bundle):
            return ssl.create_default_context(capath=self._bundle)
        if self._bundle:
            return ssl.create_default_context(cafile=self._bundle)
        return httpx.create_ssl_context()

    def _read(self, path: str, query: Mapping[str, str]) -> httpx.Response:
        key, headers = (self.asker, path, *query.items()), self._signed()
        if earlier := _replies.get(key):
            headers["If-None-Match"] = earlier.headers["etag"]
        with self._call("GET", self._address + path, headers, params=query) as reply:
            found = earlier if earlier and reply.status_code == 304 else reply
            self._accepted(f"GET {path}", found)
        if "etag" in found.headers:
            _replies.put(key, found, len(found.content) + 4096)
        return found

    def _signed(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._token()}", **self._headers}

    @contextmanager
    def _call(
        self, method: str, url: str, headers: Mapping[str, str], **content: Any
    ) -> Iterator[httpx.Response]:
        try:
            with (
                self._client(url) as client,
                client.stream(method, url, headers=headers, **content) as reply,
            ):
                yield reply
        except (httpx.RequestError, OSError) as error:
            raise self._silence(redact(str(error) or type(error).__name__)) from None

    def _accepted(self, call: str, reply: httpx.Response) -> httpx.Response:
        reply.read()
        if not reply.is_success:
            raise self._refusal(call, reply)
        return reply

    def _client(self, url: str) -> httpx.Client:
        proxy, trust = proxy_for(url, or_all_proxy=True), self._trust
        try:
            return web_client(proxy, trust, TIMEOUT_SECONDS)
        except (ImportError, ValueError, httpx.InvalidURL):  # the first, for SOCKS
            raise Transient(
                f"The proxy for {self.hosting.origin} cannot be used. Set HTTPS_PROXY to an "
                "address that starts with http:// or https://, or add the host to NO_PROXY."
            ) from None

    def _token(self) -> str:
        name, origin, provider = self.hosting.token_env, self.hosting.origin, self.hosting.provider
        if urlsplit(origin).hostname in _OTHER_FORGES and origin != PUBLIC_ORIGINS[provider]:
            raise Rejected(
                f"{origin} is no {provider} forge, so it does not get {name}. "
                "Correct `provider` and `origin`."
            )
        token = os.environ.get(name, "").strip()
        if not re.fullmatch("[!-~]+", token):
            raise AuthFailed(
                f"{name} holds no token in the daemon's environment. "
                f"Set it to a token for {self.hosting.origin}, {_NEW_TOKEN}"
            )
        known.learn({name: token}, also=[name])
        return token

    def _parse(self, reply: httpx.Response) -> Any:
        try:
            return reply.json() if reply.status_code != 204 else None
        except ValueError:
            origin = self.hosting.origin
            raise Transient(f"{origin} did not answer in JSON. Check that `origin`.") from None

    def _silence(self, cause: str) -> ForgeError:
        origin = self.hosting.origin
        if re.search("CERTIFICATE_VERIFY_FAILED|X509", cause):
            return Rejected(
                f"The certificate of {origin} is not trusted. If a private authority signed it, "
                "set `caFile` to that authority's PEM file."
            )
        return Transient(f"{origin} did not answer: {cause[:LONGEST_COMPLAINT]}")

    def _refusal(self, call: str, reply: httpx.Response) -> ForgeError:
        hosting, status = self.hosting, reply.status_code
        complaint = redact(_complaint(reply))[:LONGEST_COMPLAINT]
        said = f"{hosting.origin} answered {call} with {status}{complaint}."
        if seconds := _seconds_to_wait(reply, complaint):
            reset = int((time.time() + seconds) * 1000)
            return RateLimited(f"{hosting.origin} has rate limited {hosting.token_env}.", reset)
        # The second is how GitHub says that a token may not read Contents.
        if status in (401, 403) or "not all refs are readable" in complaint:
            return (AuthFailed if status == 401 else Forbidden)(
                f"{said} Set {hosting.token_env} to a token for {hosting.repository} with "
                f"{_RIGHTS[hosting.provider]}, {_NEW_TOKEN}"
            )
        if status >= 500 or status == 408:
            return Transient(said)
        if status < 400 or status in (404, 410):
            return Missing(
                f"{said} Check that {hosting.repository} is there and was not renamed, "
                f"and that the token in {hosting.token_env} may see it."
            )
        return Rejected(said)


def _end_of(reply: httpx.Response) -> str:
    kept, deadline = bytearray(), time.monotonic() + DOWNLOAD_SECONDS
    for chunk in reply.iter_bytes():
        kept += chunk
        del kept[:-TAIL_BYTES]
        if time.monotonic() > deadline:
            break
    return kept.decode(errors="replace")


def _complaint(reply: httpx.Response) -> str:
    try:
        body = reply.json()
        parts = [body[key] for key in ("message", "errors", "error") if body.get(key)]
    except (ValueError, AttributeError):
        return ""
    words = "; ".join(part if isinstance(part, str) else json.dumps(part) for part in parts)
    return words and ": " + "".join(c if c.isprintable() else " " for c in words).rstrip(".")


def _seconds_to_wait(reply: httpx.Response, complaint: str) -> float | None:
    """How long a rate limit lasts. None if the reply is about something else."""
    if reply.status_code not in (403, 429):
        return None
    headers = reply.headers
    remaining = headers.get("x-ratelimit-remaining") or headers.get("ratelimit-remaining")
    reset = headers.get("x-ratelimit-reset") or headers.get("ratelimit-reset") or ""
    if (after := headers.get("retry-after", "")).isdecimal():
        seconds = float(after)
    elif remaining == "0" and reset.isdecimal():
        seconds = int(reset) - time.time()
    elif reply.status_code == 429 or "rate limit" in complaint.lower():
        seconds = USUAL_WAIT_SECONDS
    else:
        return None
    return min(max(seconds, 1), LONGEST_WAIT_SECONDS)
