"""The part of a CI job's log that says why it failed."""

import re

from tutti.lib.secrets import redact

LONGEST_LOG = 20_000

_NOISE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|section_(?:start|end):\d+:\S+\r|^\ufeff?\d{4}-\S+T[\d:.]+Z ",
    re.MULTILINE,
)
_ERROR = re.compile(r"(?s:.*)##\[error\].*")


def telling_part(log: str) -> str:
    """Its end, without colours and times. GitHub's clean-up after the last error is left out."""
    text = re.sub(r"\r\n?", "\n", _NOISE.sub("", log))
    text = redact(re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", text))
    text = (found[0] if (found := _ERROR.match(text)) else text).strip()
    return text if len(text) <= LONGEST_LOG else "…" + text[1 - LONGEST_LOG :]
