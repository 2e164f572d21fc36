"""A message from what the user gave: their words, attached files and a ticket."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tutti.agents.catalog import Catalog
from tutti.agents.menu import Assignment
from tutti.config.paths import StateDir
from tutti.forges import ForgeError, Hosting, Remark, Ticket, connect, hosting_of
from tutti.forges.locating import ticket_at
from tutti.git import GitError, Repository
from tutti.lib.errors import Refusal
from tutti.lib.templates import render
from tutti.sessions import attachments
from tutti.sessions.model import TicketLink
from tutti.sessions.workspaces import Workspace

COMMENT_CHARACTERS = 60_000

_TICKET = re.compile(r"\n\nTicket: \S+\n\nThe next lines (.+\n)+(\n\{.*)*")

AttachmentIds = Annotated[list[str], Field(max_length=attachments.MOST)]
"""From `POST /v1/attachments`."""
TicketName = Annotated[str, Field(max_length=2000)]
"""The number of a ticket of the workspace's `origin`, or a ticket's address."""


@dataclass(frozen=True)
class Composed:
    """A message with its files and ticket written in."""

    text: str
    subject: str
    """What a title is made of."""
    ticket: TicketLink | None = None


@dataclass(frozen=True)
class Composer:
    """The maker of messages from words, attached files and a ticket."""

    state: StateDir
    catalog: Catalog
    forges: Callable[[], Sequence[Hosting]]

    def compose(
        self,
        workspace: Workspace,
        reader: Assignment,
        words: str,
        attachment_ids: Sequence[str] = (),
        ticket_name: str = "",
    ) -> Composed:
        files = [*map(attachments.Attachments(self.state).require, dict.fromkeys(attachment_ids))]
        if image := next((each for each in files if each.image_type), None):
            self._require_sight(workspace, reader, image.name)
        mentions = "\n".join(each.mention for each in files)
        if not ticket_name:
            return Composed(_joined(words, mentions), words)
        hosting, ticket, comments = self._read(workspace, ticket_name.strip())
        quoted = render(__package__, "ticket.md", ticket=ticket, comments=_latest(comments))
        link = TicketLink(forge=hosting.identity, number=ticket.number, url=ticket.url)
        return Composed(
            _joined(
                words or f"Do what ticket #{ticket.number} asks.",
                mentions,
                quoted.replace(attachments.SCHEME, "attachment:"),
            ),
            words or f"{ticket.title} (#{ticket.number})",
            link,
        )

    def _require_sight(self, workspace: Workspace, reader: Assignment, image: str) -> None:
        options = self.catalog.options(workspace.place, reader.agent_target_id)
        if not options.sees_images(reader.model):
            model = reader.model or options.defaults.model
            who = f" with the model {model!r}" * options.takes_images
            raise Refusal(
                "invalid_agent_settings",
                f"Agent {reader.agent_target_id!r} takes no images{who}, and {image} is one. "
                "Choose another agent or model, or describe the image in words.",
            )

    def _read(self, workspace: Workspace, name: str) -> tuple[Hosting, Ticket, list[Remark]]:
        hosting, number = self._locate(workspace, name)
        forge = connect(hosting)
        try:
            if ticket := forge.ticket(number):
                return hosting, ticket, forge.ticket_comments(number)
        except ForgeError as error:
            raise Refusal("forge_failed", f"Ticket {number} was not read. {error}") from None
        raise Refusal(
            "not_found", f"{hosting.repository} has no ticket {number}. Check the number."
        )

    def _locate(self, workspace: Workspace, name: str) -> tuple[Hosting, int]:
        digits = name.removeprefix("#")
        if digits.isascii() and digits.isdecimal():
            hosting = hosting_of(_origin_of(workspace), self.forges())
            found, where = hosting and (hosting, int(digits)), "The remote `origin`"
        elif "/issues/" in name or "/work_items/" in name:
            found, where = ticket_at(name, self.forges()), "That address"
        else:
            raise Refusal(
                "malformed_request", "Give a ticket's number, such as 42, or its address."
            )
        if not found:
            raise Refusal(
                "unknown_forge",
                f"{where} leads to no ticket on GitHub.com or GitLab.com, and another forge gets a "
                "token only once you have named it under `forges` in config.yaml.",
            )
        return found


def users_words(text: str) -> str:
    """A composed message without its files and its ticket, as for a draft that others read."""
    return attachments.without_mentions(_TICKET.sub("", text)).strip()


def _origin_of(workspace: Workspace) -> str:
    try:
        if repository := Repository.find(Path(workspace.path)):
            return repository.remote_url("origin")
    except GitError:
        pass
    raise Refusal("unknown_forge", "There is no remote `origin` here. Give the ticket's address.")


def _latest(comments: list[Remark]) -> list[Remark]:
    room = COMMENT_CHARACTERS
    return [each for each in comments[::-1] if (room := room - len(each.body)) >= 0][::-1]


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
