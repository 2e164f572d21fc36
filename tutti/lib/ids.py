"""Ids that a retry arrives at again."""

import json
import re
import uuid

_NAMESPACE = uuid.UUID("6f1c0c0e-7a75-4474-8a69-747574746921")


def derived_id(*parts: object) -> str:
    """A UUID that depends on nothing but `parts`."""
    return str(uuid.uuid5(_NAMESPACE, json.dumps(parts)))


def short_id(id: str) -> str:
    """Only a UUID is told from others by how it starts."""
    return id[:8] if re.fullmatch("[0-9a-f-]{36}", id) else id
