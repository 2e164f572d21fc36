"""History and Fleet: records of all work, their evidence, and their controls."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, WithJsonSchema

from tutti.evidence import artifacts
from tutti.evidence.model import (
    ArtifactContent,
    EvidencePage,
    Kind,
    RawEvidence,
    RecordDetail,
    Ref,
    SourceName,
)
from tutti.evidence.pages import Pages
from tutti.evidence.records import Filter, RecordPage, Records
from tutti.evidence.subject import Subject
from tutti.lib.errors import Refusal
from tutti.lib.model import Model
from tutti.progress.actions import Action
from tutti.progress.status import Status
from tutti.server.acting import act
from tutti.server.handlers import TextFile
from tutti.server.routing import Paged, Routes
from tutti.server.services import Services
from tutti.storage.database import Reader

route = Routes("/v1/evidence")

RECORD = "/records/{kind}/{id}"
Commas = BeforeValidator(lambda text: [word for word in text.split(",") if word])


class RecordQuery(Paged):
    """Which records to list."""

    limit: int = Field(default=50, ge=1, le=500)
    project: str = ""
    statuses: Annotated[list[Status], Commas, WithJsonSchema({"type": "string"})] = []
    sources: Annotated[list[SourceName], Commas, WithJsonSchema({"type": "string"})] = []
    query: str = Field(default="", max_length=500)
    live_only: bool = False
    without_runs: bool = False
    """Leaves out the Runs, for which their execution then stands."""


@route("GET", "/records")
def list_records(app: Services, query: RecordQuery) -> RecordPage:
    """Newest first. `project` is a workspace's id. Separate statuses and sources by commas."""
    wanted = Filter(
        query.project,
        query.statuses,
        query.sources,
        query.query,
        query.live_only,
        query.without_runs,
    )
    with app.db.read() as reader:
        return Records(reader, app.jobs).page(wanted, query.cursor, query.limit)


@route("GET", RECORD)
def get_record(app: Services, kind: str, id: str) -> RecordDetail:
    with _subject(app, kind, id) as subject:
        return subject.detail(Records(subject.reader, app.jobs))


class Scoped(Model):
    """The session or operation that a page is limited to."""

    branch_id: str | None = Field(default=None, min_length=1)
    operation_id: str | None = Field(default=None, min_length=1)

    def of(self, subject: Subject) -> Pages:
        return Pages(subject, self.branch_id, self.operation_id)


class EvidenceQuery(Scoped, Paged):
    """Which page of a record's evidence to give."""

    limit: int = Field(default=200, ge=1, le=1000)


class MessageEvidenceQuery(EvidenceQuery):
    """Which page of messages to give, and whether to pair tool messages."""

    paired: bool = False
    """Gives a tool's request and response as one call."""


@route("GET", f"{RECORD}/messages")
def get_message_evidence(
    app: Services, kind: str, id: str, query: MessageEvidenceQuery
) -> EvidencePage:
    """The newest, or those at the cursor. A page ends early at a million characters."""
    with _subject(app, kind, id) as subject:
        return query.of(subject).messages(query.cursor, query.limit, query.paired)


@route("GET", f"{RECORD}/tools")
def get_tool_evidence(app: Services, kind: str, id: str, query: EvidenceQuery) -> EvidencePage:
    """Requests paired with their responses, and those of either that have no partner."""
    with _subject(app, kind, id) as subject:
        return query.of(subject).tools(query.cursor, query.limit)


@route("GET", f"{RECORD}/artifacts")
def get_artifact_evidence(app: Services, kind: str, id: str, query: EvidenceQuery) -> EvidencePage:
    with _subject(app, kind, id) as subject:
        return query.of(subject).artifacts(query.cursor, query.limit)


class TimelineQuery(Scoped):
    """Which page of a timeline to give."""

    after_seq: int = Field(default=0, ge=0, lt=2**62)
    limit: int = Field(default=500, ge=1, le=500)


@route("GET", f"{RECORD}/timeline")
def get_timeline(app: Services, kind: str, id: str, query: TimelineQuery) -> EvidencePage:
    """Recorded changes of state, from the first. Pass a cursor as `afterSeq`."""
    with _subject(app, kind, id) as subject:
        return query.of(subject).timeline(query.after_seq, query.limit)


@route("GET", f"{RECORD}/raw")
def get_raw_evidence(app: Services, kind: str, id: str) -> RawEvidence:
    """As stored, so its shape may change between releases."""
    with _subject(app, kind, id) as subject:
        return subject.raw()


class ControlRequest(Model):
    """A request to use a control that a record offered."""

    token: str


@route("POST", f"{RECORD}/controls/{{name}}")
def use_control(app: Services, kind: str, id: str, name: str, body: ControlRequest) -> RecordDetail:
    """409 unless the record still offers this control with this token."""
    ref = _ref(kind, id)

    def offered(reader: Reader) -> Action:
        return Subject.open(reader, app.evidence, ref).control(name, body.token)

    with app.db.read() as reader:
        action = offered(reader)
    act(app, action, "", offered)
    return get_record(app, kind, id)


class ArtifactQuery(Model):
    """How much of an artifact to give."""

    mode: Literal["metadata", "preview", "download"] = "metadata"
    max_bytes: int = Field(default=artifacts.PREVIEW_BYTES, ge=1, le=artifacts.MOST_PREVIEW_BYTES)
    offset: int = Field(default=0, gt=-(2**53), lt=2**53)


@route("GET", "/artifacts/{artifactID}")
def get_artifact_content(
    app: Services, artifact_id: str, query: ArtifactQuery
) -> ArtifactContent | TextFile:
    """A preview starts at `offset`, which counts from the end if it is negative."""
    with app.db.read() as reader:
        artifact = artifacts.metadata(reader, artifact_id)
    files = artifacts.Artifacts(app.state.jobs)
    if query.mode == "download":
        return TextFile(files.file(artifact))
    if query.mode == "preview":
        return files.preview(artifact, query.offset, query.max_bytes)
    return files.describe(artifact)


def _ref(kind: str, id: str) -> Ref:
    if kind not in get_args(Kind):
        raise Refusal("malformed_request", f"The kinds of record are {', '.join(get_args(Kind))}.")
    return Ref.from_key(f"{kind}:{id}")


@contextmanager
def _subject(app: Services, kind: str, id: str) -> Iterator[Subject]:
    with app.db.read() as reader:
        yield Subject.open(reader, app.evidence, _ref(kind, id))
