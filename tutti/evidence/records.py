"""Lists of records. Nothing here reads more because history is longer."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from tutti.evidence import index
from tutti.evidence.index import Row
from tutti.evidence.model import (
    EvidenceRecord,
    EvidenceRef,
    Lineage,
    RecordCapabilities,
    RecordReason,
    Ref,
    SourceName,
)
from tutti.evidence.search import Search
from tutti.jobs.host import Jobs
from tutti.lib.model import Model
from tutti.progress.status import LIVE, Status, StatusInput, StatusVerdict, derive_status
from tutti.progress.waits import LABELS
from tutti.storage.database import Reader

LINEAGE_LIMIT = 100
STEP_LIMIT = 1000
"""How often one request may pass over a record that only some of its filters admit."""
_NEWEST = 2**30


@dataclass(frozen=True)
class Filter:
    """Which records a list is to hold."""

    project: str = ""
    statuses: Sequence[Status] = ()
    sources: Sequence[SourceName] = ()
    query: str = ""
    live_only: bool = False
    without_runs: bool = False

    def admits(self, status: Status) -> bool:
        return status in (self.statuses or [status]) and (status in LIVE or not self.live_only)

    def covers(self, project: str, source: SourceName) -> bool:
        return self.project in ("", project) and source in (self.sources or [source])


class RecordPage(Model):
    """A page of records, with the counts by status."""

    records: list[EvidenceRecord]
    counts: dict[Status, int]
    """Of the chosen project and sources, whatever the other filters."""
    has_more: bool
    next_cursor: str | None
    """A page can be short, or empty, and still have one."""


@dataclass(frozen=True)
class Records:
    """The reader of records and their lists."""

    reader: Reader
    jobs: Jobs

    def page(self, wanted: Filter, cursor: str | None, limit: int) -> RecordPage:
        counts: Counter[Status] = Counter(dict.fromkeys(get_args(Status), 0))
        facets = []
        for facet, size in self.reader.rows("select * from evidence_facets where records"):
            status, source, project = facet.split(" ", 2)
            if wanted.covers(project, source):
                counts[status] += size
                # Only a look at its process tells a stale record from a running one.
                if wanted.admits(status) or (status == "running" and wanted.admits("stale")):
                    facets.append(facet)
        for row in index.rows(self.reader, "live and facet like 'running %'"):
            if wanted.covers(row.entry.project, row.entry.source):
                counts["running"] -= 1
                counts[self._verdict(row).status] += 1
        found, rest = self._ranked(wanted, facets, int(cursor or _NEWEST), limit)
        return RecordPage(
            records=found,
            counts=counts,
            has_more=bool(rest),
            next_cursor=str(rest) if rest else None,
        )

    def verdict(self, ref: Ref) -> StatusVerdict:
        row = index.find(self.reader, ref.key)
        return self._verdict(row) if row else derive_status(StatusInput(raw_status=None))

    def record(self, row: Row) -> EvidenceRecord:
        entry, verdict = row.entry, self._verdict(row)
        lineage, health = self._lineage(row), entry.known.effective_health
        grounds = [EvidenceRef(kind=row.ref.kind, id=row.ref.id), *entry.grounds]
        return EvidenceRecord(
            **entry.model_dump(by_alias=False, include={"title", "source", "project", "agent"}),
            ref=row.ref,
            status=verdict.status,
            verdict=verdict,
            raw_status=entry.known.raw_status,
            effective_health=health,
            started_at=entry.started_at,
            ended_at=entry.known.ended_at,
            updated_at=row.updated_at,
            reason=RecordReason(code=health, summary=verdict.reason, evidence_refs=grounds)
            if verdict.reason
            else None,
            lineage=lineage,
            capabilities=RecordCapabilities(
                live_messages=not verdict.terminal,
                live_signals=not verdict.terminal,
                artifacts=True,
                can_cancel="cancel" in entry.controls,
                can_retry="retry" in entry.controls,
            ),
        )

    def _ranked(
        self, wanted: Filter, facets: list[str], cursor: int, limit: int
    ) -> tuple[list[EvidenceRecord], int]:
        """Hits in titles come first. A cursor among the other hits is `_NEWEST` higher."""
        if not wanted.query.strip():
            return self._walk(wanted, facets, None, min(cursor, _NEWEST), limit)
        best: list[EvidenceRecord] = []
        if cursor <= _NEWEST:
            titles = Search(self.reader, wanted.query, beyond_titles=False)
            best, rest = self._walk(wanted, facets, titles, cursor, limit)
            if rest:
                return best, rest
        others = Search(self.reader, wanted.query, beyond_titles=True)
        at_most = min(cursor - _NEWEST, _NEWEST) if cursor > _NEWEST else _NEWEST
        found, rest = self._walk(wanted, facets, others, at_most, limit - len(best))
        return best + found, rest and rest + _NEWEST

    def _walk(
        self, wanted: Filter, facets: list[str], search: Search | None, at_most: int, limit: int
    ) -> tuple[list[EvidenceRecord], int]:
        """Filters and search take turns to skip to their next hit, until they agree on one.

        Also returns the position at which to go on, or 0 at the end.
        """
        found: list[EvidenceRecord] = []
        for _ in range(limit + STEP_LIMIT):
            position = self._newest(facets, at_most)
            at_most = search.newest(position) if search and position else position
            if not at_most:
                break
            if at_most != position:
                continue
            (row,) = index.rows(self.reader, "position = ?", position)
            unwanted = wanted.without_runs and row.ref.kind == "run"
            if not unwanted and wanted.admits((record := self.record(row)).status):
                if len(found) == limit:
                    break
                record.match = search.match() if search else None
                found.append(record)
            at_most -= 1
        return found, at_most

    def _newest(self, facets: list[str], at_most: int) -> int:
        newest = self.reader.value(
            "select max((select max(position) from evidence_records "
            "where facet = value and position <= ?)) from json_each(?)",
            at_most,
            json.dumps(facets),
        )
        return int(newest or 0)

    def _verdict(self, row: Row) -> StatusVerdict:
        entry = row.entry
        if entry.job_id and (why := self.jobs.obstacle(entry.job_id)):
            blocked = {"effective_health": "blocked", "reason": why, "label": LABELS["machine"]}
            return derive_status(entry.known.model_copy(update=blocked))
        alive = self.jobs.is_alive(entry.job_id) if entry.job_id else None
        return derive_status(entry.known.model_copy(update={"process_alive": alive}))

    def _lineage(self, row: Row) -> Lineage:
        children, sessions = (
            self.reader.column(f"{sql} order by rowid desc limit ?", key, LINEAGE_LIMIT + 1)
            for sql, key in (
                ("select ref from evidence_records where parent = ?", row.ref.key),
                ("select session_id from evidence_sessions where owner = ?", row.position),
            )
        )
        parent = row.entry.parent
        exists = self.reader.value("select 1 from evidence_records where ref = ?", parent)
        orphaned = not exists and (parent is not None or not row.entry.listed)
        return Lineage(
            parent=Ref.from_key(parent) if parent and exists else None,
            children=[Ref.from_key(key) for key in children[:LINEAGE_LIMIT]],
            session_ids=[row.ref.id] if row.ref.kind == "session" else sessions[:LINEAGE_LIMIT],
            partial=orphaned or max(len(children), len(sessions)) > LINEAGE_LIMIT,
        )
