"""Revisions as immutable files, named by their digest."""

import hashlib
from functools import lru_cache

from tutti.config.paths import StateDir
from tutti.lib.errors import Refusal
from tutti.lib.files import write_durably
from tutti.lib.secrets import known
from tutti.plans.document import PlanDocument, parse_plan
from tutti.plans.model import Revision

_ANY_BYTES = "surrogateescape"


def digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def seal(raw: bytes) -> bytes:
    """The file is in backups, and its tasks go to agents."""
    return known.seal(raw.decode(errors=_ANY_BYTES)).encode(errors=_ANY_BYTES)


def document_path(workflow_id: str, sha256: str) -> str:
    """Relative to the state folder, which may be moved."""
    return f"tutti-mode-plans/{workflow_id}/revisions/{sha256}.md"


def publish(state: StateDir, workflow_id: str, raw: bytes) -> None:
    path = document_path(workflow_id, digest(raw))
    write_durably(state.root / path, raw, mode=0o400, replace=False)
    _verified(state, path, digest(raw))


def read(state: StateDir, revision: Revision) -> PlanDocument:
    return _parse(_verified(state, revision.document_path, revision.sha256))


def text(state: StateDir, revision: Revision) -> str:
    return _verified(state, revision.document_path, revision.sha256).decode()


def _verified(state: StateDir, path: str, sha256: str) -> bytes:
    try:
        raw = (state.root / path).read_bytes()
    except OSError as error:
        cause = f"cannot be read ({error.strerror})"
    else:
        if digest(raw) == sha256:
            return raw
        cause = "was changed after it was proposed"
    raise Refusal(
        "workspace_operation_failed",
        f"The plan file {state.root / path} {cause}, so Tutti will not act on it. Put the "
        "original back and run `tutti recover`, or have the plan proposed again.",
    )


@lru_cache(maxsize=8)
def _parse(raw: bytes) -> PlanDocument:
    return parse_plan(known.unseal(raw.decode()).encode()).document
