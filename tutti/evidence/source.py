"""What a kind of work must say about itself to appear in History and Fleet."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Self

from tutti.admin.accounts import Accounts
from tutti.config.live import LiveConfig
from tutti.evidence.model import (
    EvidenceBranch,
    EvidenceRef,
    GraphOperation,
    Kind,
    Ref,
    SourceName,
    StoredArtifact,
)
from tutti.lib.model import Model
from tutti.progress.actions import Action, WorkKind, WorkRef
from tutti.progress.model import Progress, weighed
from tutti.progress.status import StatusInput
from tutti.storage.database import Reader
from tutti.storage.table import Document, Table


@dataclass(frozen=True, kw_only=True)
class Outline:
    """What lists show. It is worked out again in each transaction that touches the record."""

    title: str
    source: SourceName
    project: str
    status: StatusInput
    started_at: int | None
    agent: str = ""
    parent: Ref | None = None
    job_id: str | None = None
    """The job that should be alive while it runs."""
    own_sessions: list[str] = field(default_factory=list)
    """It stands for these in lists and searches. Name each before it is opened."""
    actions: list[Action] = field(default_factory=list)
    grounds: list[EvidenceRef] = field(default_factory=list)
    """What shows the reason for its status."""

    @classmethod
    def of(cls, progress: Progress, **rest: Any) -> Self:
        return cls(
            title=progress.title,
            project=progress.workspace_id,
            status=weighed(progress.known, progress.waits),
            actions=progress.actions,
            **rest,
        )

    @property
    def controls(self) -> dict[str, Action]:
        """By name. `cancel` and `retry` also set the record's capabilities."""
        return {each.kind.partition("_")[0]: each for each in self.actions if each.how == "send"}


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What the panes show. It is worked out when someone looks."""

    branches: list[EvidenceBranch]
    operations: list[GraphOperation] = field(default_factory=list)
    summary: str = ""
    facts: Mapping[str, str | None] = field(default_factory=dict)
    """By label. Those without a value are left out."""
    related: Mapping[str, Ref] = field(default_factory=dict)
    """Other tries at the same work, by label."""


@dataclass(frozen=True)
class State:
    """The state of a part of a record. The timeline gets a signal if that is news."""

    kind: str
    subject: str
    title: str
    state: str
    detail: str = ""
    operation_id: str | None = None


@dataclass(frozen=True)
class Produced:
    """An artifact that a record has. Saying so again replaces it."""

    artifact: StoredArtifact
    branch_id: str | None = None
    """With a branch, it shows wherever that session's messages do."""


Observation = tuple[str, State | Produced | None]
"""The id of a record that a write may have changed, and anything to note about it."""


@dataclass(frozen=True)
class Source(ABC, Generic[Document]):
    """The adapter of one kind of work, which makes a record of each document of `table`."""

    kind: ClassVar[Kind]
    table: ClassVar[Table[Any]]
    config: LiveConfig
    accounts: Accounts

    def progress(self, reader: Reader, kind: WorkKind, id: str) -> Progress:
        found = self.accounts.progress(reader, WorkRef(kind=kind, id=id))
        assert found, "its document was just read"
        return found

    @abstractmethod
    def outline(self, reader: Reader, document: Document) -> Outline: ...

    @abstractmethod
    def contents(self, reader: Reader, document: Document) -> Contents: ...

    def observe(self, written: Model) -> Iterable[Observation]:
        """Sees each document that is written to any table.

        Without it, a record still follows its own document, and changes of its parent, its
        children and its own sessions.
        """
        return ()
