"""What agents' turns have cost, summed by day, by agent and by piece of work."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Literal, NamedTuple

from tutti.autopilot.store import ATTEMPTS
from tutti.executions.store import ISSUES
from tutti.lib.model import Model
from tutti.sessions.model import Session, Spending, TurnRecord
from tutti.sessions.store import SESSIONS, TURNS
from tutti.solo.store import SOLO_TASKS
from tutti.storage.database import Reader

Purpose = Literal["work", "coordination", "repairs"]
_MENDING = re.compile("^issue-run:.*:repair:|^result:")
"""The submit ids of a Run's repairs, and of the rounds of `sync` and `fix`."""
PieceKind = Literal["session", "issue", "task", "attempt"]


class UsageSum(Model):
    """What some turns have cost, with work, coordination and repairs apart."""

    total: Spending | None
    work: Spending | None
    coordination: Spending | None
    """Planning, deciding at checkpoints, reviewing, and writing a draft's text."""
    repairs: Spending | None
    turns: int
    turns_without_tokens: int
    turns_without_cost: int
    """Their agents reported none, so the sums lack them."""


class UsageRow(UsageSum):
    """The cost of one day, one agent or one piece of work."""

    id: str
    """A day as `2026-01-31`, an agent's id, or the id of a piece of work."""
    kind: PieceKind | None = None
    title: str = ""


class UsageReport(UsageSum):
    """The whole cost, and the same by day, by agent and by piece of work."""

    days: list[UsageRow]
    """In the daemon's time zone, newest first. A turn counts on the day that it began."""
    agents: list[UsageRow]
    pieces: list[UsageRow]
    """Most tokens first, as the agents are. A plan counts with its conversation."""


class _Key(NamedTuple):
    id: str
    kind: PieceKind | None = None
    title: str = ""


@dataclass(frozen=True)
class _Spent:
    day: _Key
    agent: _Key
    piece: _Key
    purpose: Purpose
    usage: Spending | None


def usage_report(reader: Reader, since_unix_ms: int, workspace_id: str = "") -> UsageReport:
    spent = list(_spent(reader, since_unix_ms, workspace_id))

    def rows(key: Callable[[_Spent], _Key]) -> list[UsageRow]:
        groups = defaultdict(list)
        for each in spent:
            groups[key(each)].append(each)
        found = [UsageRow(**by._asdict(), **dict(_sum(group))) for by, group in groups.items()]
        return sorted(found, key=lambda row: -(row.total.tokens if row.total else 0))

    return UsageReport(
        **dict(_sum(spent)),
        days=sorted(rows(lambda each: each.day), key=lambda row: row.id, reverse=True),
        agents=rows(lambda each: each.agent),
        pieces=rows(lambda each: each.piece),
    )


def _spent(reader: Reader, since: int, workspace_id: str) -> Iterator[_Spent]:
    recent = "json_extract(body, '$.startedAtUnixMs') >= ? and json_extract(body, '$.jobs')"
    active = "coalesce(json_extract(body, '$.endedAtUnixMs'), ?1) >= ?1"
    attempts = ATTEMPTS.select(reader, active, since)
    stages = {stage.id: (each, stage) for each in attempts for stage in each.invocations}
    session_of = cache(lambda id: SESSIONS.get(reader, id))
    piece_of = cache(lambda id: _piece(reader, SESSIONS.require(reader, id)))
    for turn in TURNS.select(reader, recent, since):
        session = session_of(turn.agent_session_id)
        if not session or workspace_id not in ("", session.workspace_id):
            continue
        piece, purpose = piece_of(session.id), _purpose(session, turn)
        if found := stages.get(turn.client_submit_id) or stages.get(session.id):
            attempt, stage = found
            piece = _Key(attempt.id, "attempt", attempt.title)
            purpose = "repairs" if stage.name == "repair" else purpose
        day = date.fromtimestamp((turn.started_at_unix_ms or 0) / 1000).isoformat()
        yield _Spent(_Key(day), _Key(session.agent_target_id), piece, purpose, turn.usage)


def _piece(reader: Reader, session: Session) -> _Key:
    if issue := ISSUES.get(reader, session.issue_id or ""):
        if not (source := SESSIONS.get(reader, issue.source_session_id or "")):
            return _Key(issue.short_id, "issue", issue.title)
        session = source
    if session.role == "solo":
        for task in SOLO_TASKS.select(reader, "json_extract(body, '$.sessionId') = ?", session.id):
            return _Key(task.task_id, "task", task.title)
    return _Key(session.id, "session", session.title)


def _purpose(session: Session, turn: TurnRecord) -> Purpose:
    if session.role == "source":
        return "coordination" if turn.snapshot and turn.snapshot.status == "active" else "work"
    if session.role == "reviewer" or session.read_only:
        return "coordination"
    unasked = session.role == "solo" and turn.origin == "tutti"
    return "repairs" if unasked or _MENDING.search(turn.client_submit_id) else "work"


def _sum(spent: list[_Spent]) -> UsageSum:
    def total(parts: Iterable[_Spent]) -> Spending | None:
        return Spending.total(*(each.usage for each in parts))

    def on(purpose: Purpose) -> Spending | None:
        return total(each for each in spent if each.purpose == purpose)

    return UsageSum(
        total=total(spent),
        work=on("work"),
        coordination=on("coordination"),
        repairs=on("repairs"),
        turns=len(spent),
        turns_without_tokens=sum(not each.usage for each in spent),
        turns_without_cost=sum(not each.usage or each.usage.cost_usd is None for each in spent),
    )
