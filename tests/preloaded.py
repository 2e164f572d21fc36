"""Imported by the server from which `tests.forks` forks."""

import gc

gc.disable()
# Each fork imports the main module again, which is pytest's.
import pytest  # noqa: E402, F401

from tests.warming import use_huge_pages, warm_up  # noqa: E402

warm_up("acp", "codex", "claude", "copilot")
use_huge_pages()
gc.enable()
