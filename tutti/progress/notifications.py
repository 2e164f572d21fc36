"""Tells the user when they are needed and when work ends: on the desktop, and by webhook."""

import html
import shutil
import ssl
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from tutti.config.live import LiveConfig
from tutti.lib.model import Model
from tutti.progress.inbox import INBOX, WaitBegan
from tutti.runtime import outbox
from tutti.runtime.change import Change, Effect
from tutti.runtime.work import Performer, Work
from tutti.storage.database import Database

REPLY_SECONDS = 10
WEBHOOK_ATTEMPTS = 30
TEXT_LENGTH = 500


class Notice(Model):
    """What the desktop shows, and the webhook gets."""

    id: str
    event: Literal["needs_user", "work_ended"]
    title: str
    text: str
    command: str | None
    workspace_id: str
    session_id: str | None
    issue_id: str | None
    attempt_id: str | None = None
    solo_task_id: str | None = None


@dataclass(frozen=True)
class Notify(Effect):
    """The effect that sends a notice in each way that the settings name."""

    notice: Notice

    @property
    def subject(self) -> str:
        return "notifications"

    @property
    def key(self) -> str:
        return self.notice.id


class ShowOnDesktop(Notify, kind="desktop_notice"):
    """The effect that shows a notice on the desktop."""


class CallWebhook(Notify, kind="webhook"):
    """The effect that posts a notice to the webhook."""


class Notifier:
    """The sender of notices, each once, in the ways that the user's settings name."""

    def __init__(self, db: Database, config: LiveConfig) -> None:
        self._db, self._config = db, config

    def performers(self) -> list[Performer[Any]]:
        return [
            Performer(WaitBegan, self._wait_began),
            Performer(ShowOnDesktop, self._show, "notice"),
            Performer(CallWebhook, self._call, "notice", attempts=WEBHOOK_ATTEMPTS),
        ]

    def promise(self, notice: Notice) -> None:
        settings, notice.text = self._config.current.notifications, notice.text[:TEXT_LENGTH]
        with self._db.write() as tx:
            change = Change(tx.now)
            if settings.desktop and _desktop_command(notice):
                change.emit(ShowOnDesktop(notice))
            if settings.webhook:
                change.emit(CallWebhook(notice))
            outbox.apply(tx, change)

    def _wait_began(self, fact: WaitBegan, work: Work) -> None:
        with self._db.read() as reader:
            item = INBOX.get(reader, fact.wait_id)
        if item:
            self.promise(Notice(**dict(item), event="needs_user", command=item.command))

    def _show(self, effect: ShowOnDesktop, work: Work) -> None:
        # Without a desktop session there is nobody to tell, so a failure is no fault.
        with suppress(subprocess.TimeoutExpired):
            if command := _desktop_command(effect.notice):
                subprocess.run(command, capture_output=True, timeout=REPLY_SECONDS)

    def _call(self, effect: CallWebhook, work: Work) -> None:
        # Read now, because such an address is a secret that the database should not hold.
        if url := self._config.current.notifications.webhook:
            _post(url, effect.notice)


def _post(url: str, notice: Notice) -> None:
    from tutti.lib.web import proxy_for, web_client

    headers = {"Content-Type": "application/json", "Idempotency-Key": notice.id}
    body = notice.model_dump_json()
    with (
        web_client(proxy_for(url), ssl.create_default_context(), REPLY_SECONDS) as client,
        client.stream("POST", url, content=body, headers=headers, follow_redirects=True) as reply,
    ):
        # Not `raise_for_status`, whose error holds the address.
        if not reply.is_success:
            raise OSError(f"The webhook answered {reply.status_code} {reply.reason_phrase}.")


def _desktop_command(notice: Notice) -> list[str] | None:
    title = f"Tutti: {notice.title[:TEXT_LENGTH]}".replace("\0", "")
    text = notice.text.replace("\0", "")
    if shutil.which("osascript"):
        show = "display notification (item 2 of argv) with title (item 1 of argv)"
        return ["osascript", "-e", f"on run argv\n{show}\nend run", "--", title, text]
    if shutil.which("notify-send"):
        # The body may be read as markup.
        return ["notify-send", "--app-name=Tutti", "--", title, html.escape(text, quote=False)]
    return None
