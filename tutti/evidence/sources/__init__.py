"""One adapter for each kind of record. A kind that is not here has no records."""

from typing import Any

from tutti.evidence.source import Source
from tutti.evidence.sources.attempts import AttemptSource
from tutti.evidence.sources.executions import ExecutionSource
from tutti.evidence.sources.runs import RunSource
from tutti.evidence.sources.sessions import SessionSource
from tutti.evidence.sources.tasks import TaskSource

SOURCES: list[type[Source[Any]]] = [
    SessionSource,
    RunSource,
    ExecutionSource,
    TaskSource,
    AttemptSource,
]
