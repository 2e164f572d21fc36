"""Records and their evidence, as clients see them. Times are milliseconds since 1970."""

from typing import Annotated, Any, Literal

from pydantic import Field

from tutti.lib.model import Json, Model, Name
from tutti.progress.status import Health, Status, StatusVerdict
from tutti.sessions.model import ChatMessage

Kind = Literal["session", "run", "execution", "task", "attempt"]
SourceName = Literal["agent", "plan", "issue", "solo", "autopilot", "unknown"]
Lane = Literal["queued", "running", "awaiting_approval", "succeeded", "failed", "escalated"]
Completeness = Literal["complete", "windowed", "partial", "unavailable"]


class Ref(Name):
    """The name of a record: its kind and id."""

    kind: Kind


class EvidenceRef(Ref):
    """A place that shows why a record has its status: a record, or one of its artifacts."""

    artifact_id: str | None = None
    label: str = ""


class RecordReason(Model):
    """Why a record has its status."""

    code: str | None
    summary: str | None
    evidence_refs: list[EvidenceRef]
    """The record itself comes first."""


class Lineage(Model):
    """A record's parent, children and sessions. The lists hold the newest hundred."""

    parent: Ref | None
    children: list[Ref]
    session_ids: list[str]
    partial: bool
    """Its parent was deleted, or a list was cut."""


class RecordCapabilities(Model):
    """What a record offers now."""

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
    """One piece of work of any kind, as History and Fleet list it."""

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
    """Something that the user can do to a record, with its risk."""

    name: str
    label: str
    risk: str
    token: str
    """Stands for the state in which the control was offered."""


class ExecutionScope(Model):
    """The scope of a page that covers the whole record."""

    kind: Literal["execution"] = "execution"


class BranchScope(Model):
    """The scope of a page that covers one session."""

    kind: Literal["branch"] = "branch"
    branch_id: str


class OperationScope(Model):
    """The scope of a page that covers one task or stage."""

    kind: Literal["operation"] = "operation"
    operation_id: str
    basis: Literal["persisted"] = "persisted"


class MessageEvidence(ChatMessage):
    """A message, with the operation and the artifact that it belongs to."""

    operation_id: str | None
    artifact_id: str | None


class ToolCallEvidence(Model):
    """A tool's request and its response, as one call."""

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
    """One recorded change of state."""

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
    """An artifact as lists show it."""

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
    """An artifact with its structured content."""

    content_json: Json = {}


class ArtifactContent(StoredArtifact):
    """An artifact with a preview of its file."""

    unavailable: str | None = None
    """Why its file cannot be shown."""
    preview_base64: str | None = None
    preview_offset: int = 0
    preview_truncated: bool = False
    verified: bool = False


class MessageItem(Model):
    """A message, as an item of a page."""

    kind: Literal["message"] = "message"
    message: MessageEvidence


class ToolCallItem(Model):
    """A tool call, as an item of a page."""

    kind: Literal["tool-call"] = "tool-call"
    call: ToolCallEvidence


class SignalItem(Model):
    """A change in a part of a record, as an item of a page."""

    kind: Literal["signal"] = "signal"
    signal: SignalEvidence


class StatusItem(Model):
    """A change of a record's own status, as an item of a page."""

    kind: Literal["status"] = "status"
    transition: SignalEvidence


class ArtifactItem(Model):
    """An artifact, as an item of a page."""

    kind: Literal["artifact"] = "artifact"
    artifact: ArtifactSummary


Scope = ExecutionScope | BranchScope | OperationScope
Item = MessageItem | ToolCallItem | SignalItem | StatusItem | ArtifactItem


class EvidencePage(Model):
    """A page of a record's evidence, with what it covers. Items come oldest first."""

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
    """How many messages and tool calls a record has."""

    messages: int
    tool_calls: int


class EvidenceFact(Model):
    """One labelled value in a record's overview."""

    label: str
    value: str


class RelatedRecord(Model):
    """Another try at the same work."""

    label: str
    ref: Ref


class RecordDetail(Model):
    """A record with all that its overview and graph show."""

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
    """A record's documents, as they are stored."""

    documents: dict[str, Any]
