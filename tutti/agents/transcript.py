"""Turns an agent's stream into journal entries: joined, redacted and bounded in size."""

import hashlib

from tutti.agents.journal import MESSAGE_LIMIT, PREVIEW_BYTES, Artifact, MessageKind, Said
from tutti.jobs.job import Job
from tutti.lib.text import without_surrogates


class Transcript:
    """The writer of a turn's messages into its job's journal."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._count = 0
        self._streaming: _Message | None = None

    def stream(self, kind: MessageKind, text: str) -> None:
        if not self._streaming or self._streaming.head.kind != kind:
            self._streaming = self._begin(Said(kind=kind, text=""))
        self._streaming.add(text)

    def write(self, whole: Said) -> None:
        message = self._begin(whole)
        message.add(whole.text)
        message.end()

    def flush(self) -> None:
        if self._streaming:
            self._streaming.flush()

    def end_stream(self) -> None:
        if self._streaming:
            self._streaming.end()
            self._streaming = None

    def _begin(self, head: Said) -> "_Message":
        self.end_stream()
        self._count += 1
        name = head.name and without_surrogates(self._job.redact(head.name))[:200]
        update = {"number": self._count, "text": "", "name": name}
        return _Message(self._job, head.model_copy(update=update))


class _Message:
    def __init__(self, job: Job, head: Said) -> None:
        self.head = head
        self._job = job
        self._path = job.folder.artifacts / f"{head.number}.txt"
        self._unsent: list[str] = []
        self._sent = b""
        self._size = 0
        self._digest = hashlib.sha256()

    def add(self, text: str) -> None:
        self._unsent.append(text)

    def flush(self) -> None:
        safe, withheld = self._job.redact.split("".join(self._unsent))
        self._unsent = [withheld]
        if shown := self._keep(safe):
            self._emit(shown, None)

    def end(self) -> None:
        shown = self._keep(self._job.redact("".join(self._unsent)))
        artifact = None
        if self._size > MESSAGE_LIMIT:
            self._job.append(self._path, sync=True)
            artifact = Artifact(
                job_id=self._job.folder.path.name,
                name=self._path.name,
                size=self._size,
                sha256=self._digest.hexdigest(),
            )
        if shown or artifact or self.head.call_id:
            self._emit(shown, artifact)

    def _keep(self, text: str) -> str:
        """Account for more of the message, and return the part that belongs in the journal."""
        data = without_surrogates(text).encode()
        was_small = self._size <= MESSAGE_LIMIT
        self._size += len(data)
        self._digest.update(data)
        if self._size <= MESSAGE_LIMIT:
            self._sent += data
            return data.decode()
        self._job.append(self._path, self._sent + data if was_small else data)
        room = max(0, PREVIEW_BYTES - len(self._sent)) if was_small else 0
        return data[:room].decode(errors="ignore")

    def _emit(self, text: str, artifact: Artifact | None) -> None:
        entry = self.head.model_copy(update={"text": text, "artifact": artifact})
        self._job.emit(entry.model_dump(exclude_none=True))
