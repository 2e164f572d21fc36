"""Artifacts, reached by id alone, inside the folder of jobs, and checked against their digest."""

import base64
import hashlib
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

from tutti.evidence.model import ArtifactContent, StoredArtifact
from tutti.lib.errors import Refusal
from tutti.storage.database import Reader

PREVIEW_BYTES, MOST_PREVIEW_BYTES = 256 * 1024, 1024**2
_PREVIEWED_TYPES = ("text/plain", "application/json")


def metadata(reader: Reader, id: str) -> ArtifactContent:
    body = reader.value("select body from evidence_artifacts where id = ?", id)
    if not body:
        raise Refusal("not_found", f"There is no artifact {id!r}. It may have been deleted.")
    return ArtifactContent.model_validate_json(body)


@dataclass(frozen=True)
class Artifacts:
    """The reader of artifacts' files."""

    root: Path

    def describe(self, artifact: ArtifactContent) -> ArtifactContent:
        self._locate(artifact)
        return artifact

    def preview(self, artifact: ArtifactContent, offset: int, most: int) -> ArtifactContent:
        """A negative offset counts from the end."""
        if not (path := self._locate(artifact)):
            return artifact
        if artifact.media_type not in _PREVIEWED_TYPES:
            artifact.unavailable = "A file of this type can only be downloaded."
            return artifact
        artifact.verified, size = _verify(artifact, path), artifact.size_bytes or 0
        artifact.preview_offset = min(offset, size) if offset >= 0 else max(0, size + offset)
        with path.open("rb") as file:
            file.seek(artifact.preview_offset)
            data = file.read(most)
        artifact.preview_base64 = base64.b64encode(data).decode()
        artifact.preview_truncated = len(data) < size
        return artifact

    def end_of(self, artifact: StoredArtifact, most: int) -> str:
        """The last bytes of its file as text, or nothing if there is no such file."""
        # To compare its digest would be to read all of it.
        found = self.preview(ArtifactContent(**dict(artifact) | {"sha256": None}), -most, most)
        return base64.b64decode(found.preview_base64 or "").decode(errors="replace")

    def file(self, artifact: ArtifactContent) -> Path:
        if not (path := self._locate(artifact)):
            cause = artifact.unavailable or "It has no file."
            raise Refusal("not_found", f"{artifact.name} cannot be downloaded. {cause}")
        _verify(artifact, path)
        return path

    def _locate(self, artifact: ArtifactContent) -> Path | None:
        """Notes the file's size on the artifact, or why there is no file."""
        if not artifact.display_path:
            return None
        relative = PurePosixPath(artifact.display_path)
        path = self.root.resolve() / relative
        # Agents can write in the folder of jobs, and a link could lead to any file of the user's.
        if relative.is_absolute() or Path(os.path.realpath(path)) != path:
            artifact.display_path = None
            artifact.unavailable = "Its path is a link, or leads out of Tutti's folder."
        elif not path.is_file():
            artifact.unavailable = "Its file is gone."
        else:
            artifact.size_bytes = path.stat().st_size
            return path
        return None


def _verify(artifact: ArtifactContent, path: Path) -> bool:
    """False where no digest was recorded."""
    stat = path.stat()
    if artifact.sha256 and artifact.sha256 != _digest(path, stat.st_size, stat.st_ctime_ns):
        raise Refusal(
            "artifact_integrity",
            f"{artifact.display_path} has changed since Tutti wrote it, so it is not shown. "
            "A backup may hold the original.",
        )
    return artifact.sha256 is not None


@lru_cache(maxsize=256)
def _digest(path: Path, *version: int) -> str:
    """Remembered, or each page of a large file would read all of it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
