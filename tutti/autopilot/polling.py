"""Carries out what projects promise about their forge: polls and status comments."""

from dataclasses import dataclass
from typing import Any, NoReturn

from tutti.autopilot import briefs, messages, store
from tutti.autopilot.actor import Projects
from tutti.autopilot.extensions import describe, forge_of
from tutti.autopilot.model import WAITING
from tutti.autopilot.settings import ProjectSettings
from tutti.forges import Forge, RateLimited, Rejected, Transient
from tutti.runtime.work import Performer, Report, Work
from tutti.storage.database import Database

COMMENT_ATTEMPTS = 10


@dataclass(frozen=True)
class TicketEffects:
    """The performers of a project's polls and status comments."""

    db: Database
    projects: Projects

    def performers(self) -> list[Performer[Any]]:
        return [
            Performer(messages.WatchTickets, self._watch, "job"),
            Performer(messages.PostStatus, self._comment, "job", self._commented, COMMENT_ATTEMPTS),
        ]

    def _watch(self, effect: messages.WatchTickets, work: Work) -> NoReturn:
        """New settings withdraw this effect, and promise another."""
        with self.db.read() as reader:
            settings = store.require_project(reader, effect.project_id).settings
        forge = None
        while True:
            resume_at = 0
            try:
                forge = forge or _signed_in(settings)
                report: messages.Polled | messages.PollFailed = self._poll(forge, settings, work)
            except (Exception, SystemExit) as error:
                passing = isinstance(error, Transient | RateLimited)
                report = messages.PollFailed(describe(error), needs_user=not passing)
                resume_at = error.reset_at_unix_ms if isinstance(error, RateLimited) else 0
            work.report(Report(self.projects, settings.id, report))
            work.pause(max(settings.poll_interval_ms, resume_at - self.db.clock.now()) / 1000)

    def _poll(self, forge: Forge, settings: ProjectSettings, work: Work) -> messages.Polled:
        tickets = {each.number: each for each in forge.tickets(settings.labels)}
        with self.db.read() as reader:
            stranded = store.stranded(reader, forge.identity, list(tickets))
        for attempt in stranded:
            handing_over = messages.HandOver(attempt.id, settings.id)
            work.report(Report(self.projects, attempt.project_id, handing_over))
        with self.db.read() as reader:
            failures = store.require_project(reader, settings.id).failures
            attempts = store.open_attempts(reader, settings.id)
            latest = store.latest(reader, forge.identity, list(tickets))
        waiting = {each.ticket.number for each in attempts if each.status in WAITING}
        missing = {*waiting, *failures} - {*tickets}
        back = {number for number, last in latest.items() if last.makes_way}
        # A list can lag or come back empty, so only the ticket itself settles that it came or went.
        gone = [
            number
            for number in sorted(missing | back)
            if not ((ticket := forge.ticket(number)) and ticket.is_eligible(settings.labels))
        ]
        listed = [each for each in tickets.values() if each.number not in gone]
        return messages.Polled(forge.identity, listed, gone)

    def _comment(self, effect: messages.PostStatus, work: Work) -> Report:
        while True:
            with self.db.read() as reader:
                attempt = store.ATTEMPTS.require(reader, effect.attempt_id)
            assert attempt.setup
            text, forge = briefs.status_comment(attempt), forge_of(attempt.setup.settings)
            try:
                forge.set_status_comment(attempt.ticket.number, text, attempt.id)
            except RateLimited as limit:
                work.pause(max(1, (limit.reset_at_unix_ms - self.db.clock.now()) / 1000))
            except Rejected as error:
                return self._commented(effect, describe(error))
            else:
                return self._commented(effect)

    def _commented(self, effect: messages.PostStatus, error: str = "") -> Report:
        return Report(self.projects, effect.subject, messages.Commented(effect.attempt_id, error))


def _signed_in(settings: ProjectSettings) -> Forge:
    (forge := forge_of(settings)).preflight()
    return forge
