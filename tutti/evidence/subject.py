"""One record, opened for a closer look."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tutti.evidence import index
from tutti.evidence.model import (
    ControlView,
    EvidenceCounts,
    EvidenceFact,
    RawEvidence,
    RecordDetail,
    Ref,
    RelatedRecord,
)
from tutti.evidence.records import Records
from tutti.evidence.source import Contents, Source
from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.progress.actions import Action
from tutti.progress.status import derive_status
from tutti.storage.database import Reader

AMONG = "in (select value from json_each(?))"
SUMMARY_LENGTH = 20_000
RETRY_RISK = "If the cause is still there, it fails or waits again."


@dataclass(frozen=True)
class Subject:
    """One record with its document, opened for a closer look."""

    reader: Reader
    source: Source[Any]
    row: index.Row
    document: Any

    @classmethod
    def open(cls, reader: Reader, kept: index.Index, ref: Ref) -> "Subject":
        source, row = kept.sources.get(ref.kind), index.find(reader, ref.key)
        if not (source and row and (document := source.table.get(reader, ref.id))):
            message = f"There is no {ref.kind} {ref.id!r}. It may have been deleted."
            raise Refusal("not_found", message)
        return cls(reader, source, row, document)

    @cached_property
    def contents(self) -> Contents:
        return self.source.contents(self.reader, self.document)

    @cached_property
    def controls(self) -> dict[str, tuple[str, Action]]:
        """Each with its name, by a token that changes with the status and with what it would do."""
        outline = self.source.outline(self.reader, self.document)
        status = derive_status(outline.status).status
        return {derived_id(status, repr(each)): each for each in outline.controls.items()}

    def control(self, name: str, token: str) -> Action:
        if (control := self.controls.get(token)) and control[0] == name:
            return control[1]
        raise Refusal(
            "evidence_conflict",
            f"This {self.row.ref.kind} has changed since you looked, and its status is now "
            f"{self.row.entry.status}. Nothing was done. Look at it again, and decide anew.",
        )

    def counts(self, session_ids: list[str]) -> EvidenceCounts:
        ((messages, tool_calls),) = self.reader.rows(
            "select total(messages), total(tool_calls) from evidence_sessions "
            f"where session_id {AMONG}",
            json.dumps(session_ids),
        )
        return EvidenceCounts(messages=int(messages), tool_calls=int(tool_calls))

    def absent(self, session_ids: list[str]) -> int:
        sql = f"select count(*) from sessions where id {AMONG}"
        return len(set(session_ids)) - int(self.reader.value(sql, json.dumps(session_ids)))

    def detail(self, records: Records) -> RecordDetail:
        record, contents = records.record(self.row), self.contents
        parent = index.find(self.reader, self.row.entry.parent)
        children = [index.find(self.reader, ref.key) for ref in record.lineage.children]
        sessions = [branch.id for branch in contents.branches]
        return RecordDetail(
            record=record,
            parent=records.record(parent) if parent else None,
            children=[records.record(child) for child in children if child],
            summary=contents.summary[:SUMMARY_LENGTH],
            facts=[EvidenceFact(label=k, value=v) for k, v in contents.facts.items() if v],
            related=[RelatedRecord(label=k, ref=v) for k, v in contents.related.items()],
            branches=contents.branches,
            operations=contents.operations,
            counts=self.counts(sessions),
            controls=[
                ControlView(name=name, label=each.label, risk=each.risk or RETRY_RISK, token=token)
                for token, (name, each) in self.controls.items()
            ],
            warnings=self.warnings(sessions),
        )

    def warnings(self, session_ids: list[str]) -> list[str]:
        if not (absent := self.absent(session_ids)):
            return []
        which = "One of its sessions was" if absent == 1 else f"{absent} of its sessions were"
        return [f"{which} deleted or never began, so there are no messages from there."]

    def raw(self) -> RawEvidence:
        return RawEvidence(
            documents={self.row.ref.kind: self.document, "statusInput": self.row.entry.known}
        )
