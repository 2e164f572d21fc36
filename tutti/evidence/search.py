"""Finds records by the words of their title or of one of their messages, newest record first."""

import re

from tutti.evidence.model import SearchMatch
from tutti.storage.database import Reader

MOST_WORDS = 12
PREFIX_LENGTH = 8
"""The longest that the index of titles holds. A longer one would read all of its matches."""
_SEQUENCE_BITS = 32
"""A message is indexed under its record's position, followed by its own sequence."""
_BEFORE, _AROUND = 30, 160


class Search:
    def __init__(self, reader: Reader, query: str) -> None:
        self._reader = reader
        self._words = re.findall(r"[^\W_]+", query)[:MOST_WORDS]
        self._title = self._message = 2**62
        """The latest hit of each index, so that one without more is not asked again."""

    def newest(self, at_most: int) -> int:
        """The highest position that matches, or 0. Ask with ever lower bounds."""
        if not self._words:
            return 0
        if self._title > at_most:
            starts = " ".join(f'"{word[:PREFIX_LENGTH]}"*' for word in self._words)
            self._title = self._seek("evidence_titles", starts, at_most)
        if self._message >> _SEQUENCE_BITS > at_most:
            words = " ".join(f'"{word}"' for word in self._words)
            last = ((at_most + 1) << _SEQUENCE_BITS) - 1
            self._message = self._seek("evidence_words", words, last)
        return max(self._title, self._message >> _SEQUENCE_BITS)

    def match(self, position: int) -> SearchMatch | None:
        """For the latest hit, unless its title shows the words."""
        if self._title == position:
            return None
        sequence = self._message % 2**_SEQUENCE_BITS
        sql = "select session_id, text from messages where sequence = ?"
        ((session_id, text),) = self._reader.rows(sql, sequence)
        found = re.search(self._words[0], text, re.IGNORECASE)
        start = max(0, found.start() - _BEFORE) if found else 0
        shown = "…" * bool(start) + " ".join(text[start : start + _AROUND].split())
        return SearchMatch(branch_id=session_id, text=shown, cursor=str(sequence + 1))

    def _seek(self, table: str, expression: str, at_most: int) -> int:
        sql = f"select rowid from {table}(?) where rowid <= ? order by rowid desc limit 1"
        return int(self._reader.value(sql, expression, at_most) or 0)
