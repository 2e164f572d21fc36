"""Imported by the server from which `tests.forks` forks."""

# Each fork imports the main module again, which is pytest's.
import pytest  # noqa: F401

from tests.warming import warm_up

warm_up("acp", "codex", "claude", "copilot")
