"""Finds records by the words of their title or of one of their messages, newest record first."""

import re
from collections import deque

from tutti.evidence.model import SearchMatch
from tutti.storage.database import Reader

MOST_WORDS = 12
PREFIX_LENGTH = 8
"""The longest that the index of titles holds. A longer one would read all of its matches."""
_SEQUENCE_BITS = 32
"""A message is indexed under its record's position, followed by its own sequence."""
_BATCH = 128
_BEFORE, _AROUND = 30, 160


class _Hits:
    """The rows of one index that match, highest first."""

    def __init__(self, reader: Reader, table: str, terms: list[str]) -> None:
        self._reader, self._table, self._expression = reader, table, " ".join(terms)
        self._ahead: deque[int] = deque()
        self._exhausted = not terms

    def highest(self, at_most: int) -> int:
        """0 if there is none. Ask with ever lower bounds."""
        while self._ahead and self._ahead[0] > at_most:
            self._ahead.popleft()
        if not (self._ahead or self._exhausted):
            sql = f"select rowid from {self._table}(?) where rowid <= ? order by rowid desc limit ?"
            self._ahead.extend(self._reader.column(sql, self._expression, at_most, _BATCH))
            self._exhausted = len(self._ahead) < _BATCH
        return self._ahead[0] if self._ahead else 0


class Search:
    def __init__(self, reader: Reader, query: str) -> None:
        self._reader = reader
        self._words = words = re.findall(r"[^\W_]+", query)[:MOST_WORDS]
        self._titles = _Hits(reader, "evidence_titles", [f'"{w[:PREFIX_LENGTH]}"*' for w in words])
        self._messages = _Hits(reader, "evidence_words", [f'"{word}"' for word in words])

    def newest(self, at_most: int) -> int:
        """The highest position that matches, or 0. Ask with ever lower bounds."""
        return max(self._titles.highest(at_most), self._message(at_most) >> _SEQUENCE_BITS)

    def match(self, position: int) -> SearchMatch | None:
        """For the latest hit, unless its title shows the words."""
        if self._titles.highest(position) == position:
            return None
        sequence = self._message(position) % 2**_SEQUENCE_BITS
        sql = "select session_id, text from messages where sequence = ?"
        ((session_id, text),) = self._reader.rows(sql, sequence)
        found = re.search(self._words[0], text, re.IGNORECASE)
        start = max(0, found.start() - _BEFORE) if found else 0
        shown = "…" * bool(start) + " ".join(text[start : start + _AROUND].split())
        return SearchMatch(branch_id=session_id, text=shown, cursor=str(sequence + 1))

    def _message(self, at_most: int) -> int:
        return self._messages.highest(((at_most + 1) << _SEQUENCE_BITS) - 1)
