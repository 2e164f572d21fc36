"""Records and their evidence, as clients see them. Times are milliseconds since 1970."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field

from tutti.lib.model import Json, Model
from tutti.progress.status import Health, Status, StatusVerdict
from tutti.sessions.model import ChatMessage

Kind = Literal["session", "run", "execution", "task", "attempt"]
SourceName = Literal["agent", "plan", "issue", "solo", "autopilot", "unknown"]
Lane = Literal["queued", "running", "awaiting_approval", "succeeded", "failed", "escalated"]
Completeness = Literal["complete", "windowed", "partial", "unavailable"]


class Ref(Model):
    model_config = ConfigDict(frozen=True)

    kind: Kind
    id: str

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.id}"

    @classmethod
    def from_key(cls, key: str) -> Self:
        kind, _, id = key.partition(":")
        return cls.model_validate({"kind": kind, "id": id})


class EvidenceRef(Ref):
    """A place that shows why a record has its status: a record, or one of its artifacts."""

    artifact_id: str | None = None
    label: str = ""


class RecordReason(Model):
    code: str | None
    summary: str | None
    evidence_refs: list[EvidenceRef]
    """The record itself comes first."""


class Lineage(Model):
    """The lists hold the newest hundred."""

    parent: Ref | None
    children: list[Ref]
    session_ids: list[str]
    partial: bool
    """Its parent was deleted, or a list was cut."""


class RecordCapabilities(Model):
    live_messages: bool
    live_signals: bool
    artifacts: bool
    can_cancel: bool
    can_retry: bool


class SearchMatch(Model):
    """The message in which a search found its words, or else the artifact."""

    text: str
    branch_id: str = ""
    message_id: str = ""
    cursor: str = ""
    artifact_id: str | None = None


class EvidenceRecord(Model):
    ref: Ref
    title: str
    source: SourceName
    status: Status
    verdict: StatusVerdict
    raw_status: str | None
    effective_health: Health | None
    project: str | None
    agent: str
    started_at: int | None
    ended_at: int | None
    updated_at: int | None
    reason: RecordReason | None
    lineage: Lineage
    capabilities: RecordCapabilities
    match: SearchMatch | None = None


class EvidenceBranch(Model):
    """A session whose messages are evidence of a record."""

    id: str
    title: str
    operation_id: str | None = None


class GraphOperation(Model):
    """A task or a stage."""

    id: str
    title: str
    status: Lane
    raw_status: str
    depends_on: list[str] = []
    agent: str = ""
    ref: Ref | None = None
    """The record that says more about it."""


class ControlView(Model):
    name: str
    label: str
    risk: str
    token: str
    """Stands for the state in which the control was offered."""


class ExecutionScope(Model):
    kind: Literal["execution"] = "execution"


class BranchScope(Model):
    kind: Literal["branch"] = "branch"
    branch_id: str


class OperationScope(Model):
    kind: Literal["operation"] = "operation"
    operation_id: str
    basis: Literal["persisted"] = "persisted"


class MessageEvidence(ChatMessage):
    operation_id: str | None
    artifact_id: str | None


class ToolCallEvidence(Model):
    request_id: str | None
    response_id: str | None
    branch_id: str
    operation_id: str | None
    function: str
    arguments: Json
    output: str | None
    truncated: bool
    status: Literal["pending", "ok", "error", "orphan-request", "orphan-response"]
    exit_code: int | None = None
    """Of a command, if its agent gives it as a number."""
    requested_at: int | None
    responded_at: int | None
    raw_message_ids: list[str]
    raw_cursor: str
    """Leads to the page of messages that ends with this call."""
    artifact_ids: list[str]


class SignalEvidence(Model):
    seq: int
    at: int
    kind: str
    subject: str
    title: str
    previous: str | None
    state: str
    detail: str
    operation_id: str | None


class ArtifactSummary(Model):
    artifact_id: str
    kind: str
    name: str
    outcome: str | None = None
    """Of a check."""
    display_path: str | None = None
    """Inside the folder of jobs. Absent where there is no file."""
    media_type: str | None = None
    sha256: str | None = None
    size_bytes: int | None = None
    operation_id: str | None = None
    created_at: int | None = None


class StoredArtifact(ArtifactSummary):
    content_json: Json = {}


class ArtifactContent(StoredArtifact):
    unavailable: str | None = None
    """Why its file cannot be shown."""
    preview_base64: str | None = None
    preview_offset: int = 0
    preview_truncated: bool = False
    verified: bool = False


class MessageItem(Model):
    kind: Literal["message"] = "message"
    message: MessageEvidence


class ToolCallItem(Model):
    kind: Literal["tool-call"] = "tool-call"
    call: ToolCallEvidence


class SignalItem(Model):
    kind: Literal["signal"] = "signal"
    signal: SignalEvidence


class StatusItem(Model):
    kind: Literal["status"] = "status"
    transition: SignalEvidence


class ArtifactItem(Model):
    kind: Literal["artifact"] = "artifact"
    artifact: ArtifactSummary


Scope = ExecutionScope | BranchScope | OperationScope
Item = MessageItem | ToolCallItem | SignalItem | StatusItem | ArtifactItem


class EvidencePage(Model):
    """Items come oldest first."""

    scope: Annotated[Scope, Field(discriminator="kind")]
    completeness: Completeness
    items: list[Annotated[Item, Field(discriminator="kind")]]
    total: int | None
    """In the whole scope, where it is counted."""
    next_cursor: str | None
    """Leads to older items, and in the timeline to later ones."""
    previous_cursor: str | None
    """Leads the other way."""
    warnings: list[str]


class EvidenceCounts(Model):
    messages: int
    tool_calls: int


class EvidenceFact(Model):
    label: str
    value: str


class RelatedRecord(Model):
    label: str
    ref: Ref


class RecordDetail(Model):
    record: EvidenceRecord
    parent: EvidenceRecord | None
    children: list[EvidenceRecord]
    summary: str
    facts: list[EvidenceFact]
    related: list[RelatedRecord]
    branches: list[EvidenceBranch]
    operations: list[GraphOperation]
    counts: EvidenceCounts
    controls: list[ControlView]
    warnings: list[str]


class RawEvidence(Model):
    documents: dict[str, Any]
