"""The tone of each word for a state. The web app reads the same file."""

import json
from pathlib import Path
from typing import Literal

Tone = Literal["neutral", "active", "success", "warning", "error"]

_WORDS: dict[Tone, list[str]] = json.loads(Path(__file__).with_suffix(".json").read_bytes())


def tone_of(state: str) -> Tone:
    return next((tone for tone, words in _WORDS.items() if state in words), "neutral")
