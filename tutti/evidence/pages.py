"""Pages of evidence, each of which says what it covers and what it leaves out."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from sqlite3 import Row
from typing import Any

from tutti.evidence import model as m
from tutti.evidence import tool_calls
from tutti.evidence.subject import AMONG, Subject
from tutti.lib.errors import Refusal
from tutti.sessions.store import parse_message

PAGE_CHARACTERS = 1024**2
"""A page of messages ends early once it holds this much."""
_END = 2**62


@dataclass(frozen=True)
class Pages:
    """The pages of one record's evidence, in one scope."""

    subject: Subject
    branch_id: str | None
    operation_id: str | None

    @cached_property
    def scope(self) -> m.Scope:
        contents, kind = self.subject.contents, self.subject.row.ref.kind
        if self.branch_id and self.operation_id:
            raise Refusal("malformed_request", "Give branchId or operationId, not both.")
        if self.branch_id:
            if self.branch_id not in (branch.id for branch in contents.branches):
                raise Refusal("not_found", f"This {kind} has no session {self.branch_id!r}.")
            return m.BranchScope(branch_id=self.branch_id)
        if self.operation_id:
            if self.operation_id not in (each.id for each in contents.operations):
                raise Refusal("not_found", f"This {kind} has no step {self.operation_id!r}.")
            return m.OperationScope(operation_id=self.operation_id)
        return m.ExecutionScope()

    @cached_property
    def _sessions(self) -> dict[str, str | None]:
        """Those in scope, each with its operation."""
        return {
            branch.id: branch.operation_id
            for branch in self.subject.contents.branches
            if self.branch_id in (None, branch.id)
            and self.operation_id in (None, branch.operation_id)
        }

    def messages(self, cursor: str | None, limit: int, paired: bool) -> m.EvidencePage:
        where = f"call_id is null or {tool_calls.BEGINS_A_CALL}" if paired else "1"
        page = self._of_messages(where, paired, cursor, limit)
        page.total = self.subject.counts(list(self._sessions)).messages
        return page

    def tools(self, cursor: str | None, limit: int) -> m.EvidencePage:
        page = self._of_messages(tool_calls.BEGINS_A_CALL, True, cursor, limit)
        page.total = self.subject.counts(list(self._sessions)).tool_calls
        return page

    def artifacts(self, cursor: str | None, limit: int) -> m.EvidencePage:
        """An operation has those of its sessions, and those that name it."""
        holders = {branch.id: branch.operation_id for branch in self.subject.contents.branches}
        holders[self.subject.row.ref.key] = None
        operations = {each.id for each in self.subject.contents.operations}
        named = "json_extract(body, '$.operationId')"
        where = f"holder {AMONG}"
        params = [json.dumps([self.branch_id] if self.branch_id else list(holders))]
        if self.operation_id:
            where += f" and iif({named} {AMONG}, {named} = ?, holder {AMONG})"
            params += [json.dumps(list(operations)), self.operation_id]
            params += [json.dumps(list(self._sessions))]

        def item(row: Row) -> m.Item:
            artifact = m.ArtifactSummary.model_validate_json(row["body"])
            if artifact.operation_id not in operations:
                artifact.operation_id = holders[row["holder"]]
            return m.ArtifactItem(artifact=artifact)

        window = _Window(self.subject, "evidence_artifacts", "body", where, params, limit)
        rows, older, newer = window.before(cursor)
        return self._page([item(row) for row in rows], older, newer)

    def timeline(self, after: int, limit: int) -> m.EvidencePage:
        reader, record = self.subject.reader, self.subject.row.position
        if self.branch_id:
            sql = "select position from evidence_records where ref = ?"
            record = reader.value(sql, m.Ref(kind="session", id=self.branch_id).key)
        where = "from evidence_signals where record = ?"
        params: list[Any] = [record]
        if self.operation_id:
            where, params = f"{where} and operation_id = ?", [record, self.operation_id]
        rows = reader.rows(
            f"select * {where} and seq > ? order by seq limit ?", *params, after, limit + 1
        )
        earlier = reader.column(
            f"select seq {where} and seq <= ? order by seq desc limit ?", *params, after, limit
        )
        signals = [m.SignalEvidence.model_validate(dict(row)) for row in rows[:limit]]
        return self._page(
            [
                m.StatusItem(transition=s) if s.kind == "status" else m.SignalItem(signal=s)
                for s in signals
            ],
            signals[-1].seq if len(rows) > limit else None,
            earlier[-1] - 1 if earlier else None,
        )

    def _item(self, row: Row, paired: bool) -> m.Item:
        message = parse_message(row)
        operation = self._sessions[message.agent_session_id]
        if paired and message.call_id is not None:
            return m.ToolCallItem(call=tool_calls.call(self.subject.reader, message, operation))
        artifact = tool_calls.artifact_id(message)
        return m.MessageItem(
            message=m.MessageEvidence(**dict(message), operation_id=operation, artifact_id=artifact)
        )

    def _of_messages(
        self, where: str, paired: bool, cursor: str | None, limit: int
    ) -> m.EvidencePage:
        sessions = list(self._sessions)
        where, params = f"session_id {AMONG} and ({where})", [json.dumps(sessions)]
        window = _Window(self.subject, "messages", "text", where, params, limit)
        rows, older, newer = window.before(cursor)
        page = self._page([self._item(row, paired) for row in rows], older, newer)
        page.warnings = self.subject.warnings(sessions)
        if page.warnings:
            none_left = self.subject.absent(sessions) == len(sessions)
            page.completeness = "unavailable" if none_left else "partial"
        return page

    def _page(self, items: list[m.Item], onward: int | None, back: int | None) -> m.EvidencePage:
        return m.EvidencePage(
            scope=self.scope,
            completeness="complete" if onward is None and back is None else "windowed",
            items=items,
            total=None,
            next_cursor=None if onward is None else str(onward),
            previous_cursor=None if back is None else str(back),
            warnings=[],
        )


@dataclass(frozen=True)
class _Window:
    """Pages through a table by its `sequence`, bounded in rows and in the size of one column."""

    subject: Subject
    table: str
    column: str
    where: str
    params: Sequence[object]
    limit: int

    def before(self, cursor: str | None) -> tuple[list[Row], int | None, int | None]:
        """The rows, oldest first, and the cursors of the older and of the newer page."""
        end = int(cursor or _END)
        earlier, later = self._sequences("<", "desc", end), self._sequences(">=", "asc", end)
        rows = self._fill(earlier)[::-1]
        older = rows[0]["sequence"] if len(rows) < len(earlier) else None
        return rows, older, self._fill(later)[-1]["sequence"] + 1 if later else None

    def _sequences(self, side: str, order: str, bound: int) -> list[int]:
        return self.subject.reader.column(
            f"select sequence from {self.table} where {self.where} and sequence {side} ? "
            f"order by sequence {order} limit ?",
            *self.params,
            bound,
            self.limit + 1,
        )

    def _fill(self, sequences: Sequence[int]) -> list[Row]:
        rows: list[Row] = []
        size = 0
        for sequence in sequences[: self.limit]:
            sql = f"select * from {self.table} where sequence = ?"
            (row,) = self.subject.reader.rows(sql, sequence)
            if (size := size + len(row[self.column])) > PAGE_CHARACTERS and rows:
                break
            rows.append(row)
        return rows
