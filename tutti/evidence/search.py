"""Finds records by the words of their title and of one message or one check's output."""

import re
from collections import deque
from collections.abc import Callable, Sequence

from tutti.evidence.artifacts import Artifacts
from tutti.evidence.model import SearchMatch, StoredArtifact
from tutti.lib.secrets import redact
from tutti.sessions.model import ChatMessage
from tutti.storage.database import Reader, Transaction

MOST_WORDS = 12
PREFIX_LENGTH = 8
"""The longest that the index of titles holds. A longer one would read all of its matches."""
SHORTEST_ID = 4
END_BYTES, END_BYTES_OF_A_PASS = 256 * 1024, 32 * 1024
"""How much is searched of a check's output, or of a message that went to a file."""
_SEQUENCE_BITS = 32
"""A message is indexed under its record's position, followed by its own sequence."""
_BATCH = 128
_BEFORE, _AROUND = 30, 160
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]")
_TRIGRAM = 3


class _Hits:
    """The rows of one index that match, highest first."""

    def __init__(self, reader: Reader, table: str, condition: str, value: str) -> None:
        self._reader, self._value = reader, value
        self._sql = (
            f"select rowid from {table} where {condition} and rowid <= ? "
            "order by rowid desc limit ?"
        )
        self._ahead: deque[int] = deque()
        self._exhausted = False
        self._bound = 0

    def highest(self, at_most: int) -> int:
        """0 if there is none. It is cheapest when asked with ever lower bounds."""
        if at_most > self._bound:
            self._ahead, self._exhausted = deque(), False
        self._bound = at_most
        while self._ahead and self._ahead[0] > at_most:
            self._ahead.popleft()
        if not (self._ahead or self._exhausted):
            self._ahead.extend(self._reader.column(self._sql, self._value, at_most, _BATCH))
            self._exhausted = len(self._ahead) < _BATCH
        return self._ahead[0] if self._ahead else 0


class _Word:
    def __init__(self, reader: Reader, word: str, in_ids: bool) -> None:
        def matching(table: str, expression: str) -> _Hits:
            return _Hits(reader, table, f"{table} match ?", expression)

        self.text = word.removeprefix("#")
        self._titles: _Hits | None = None
        self._messages: _Hits | None = None
        self._outputs: _Hits | None = None
        if word != self.text:
            # A ticket's number, which as a word would be in every message.
            self._titles = matching("evidence_titles", f'title: "{self.text}"')
        elif not _UNSPACED.search(word):
            start = f'"{word[:PREFIX_LENGTH]}"*'
            self._titles = matching("evidence_titles", start if in_ids else f"title: {start}")
            self._messages = matching("evidence_words", f'"{word}"')
            self._outputs = matching("evidence_outputs", f'"{word}"')
        elif len(word) >= _TRIGRAM:
            self._messages = matching("evidence_unspaced", f'"{word}"')
        else:
            self._messages = _Hits(reader, "evidence_unspaced", "instr(text, ?)", word)

    def newest(self, at_most: int, beyond_titles: bool) -> int:
        in_title = self._titles.highest(at_most) if self._titles else 0
        if self._titles and not beyond_titles:
            return in_title
        key = _last_key(at_most)
        return max(in_title, max(self.message(key), self.output(key)) >> _SEQUENCE_BITS)

    def is_in_title(self, position: int) -> bool:
        if self._titles:
            return self._titles.highest(position) == position
        return self.message(key := position << _SEQUENCE_BITS) == key

    def message(self, at_most: int) -> int:
        return self._messages.highest(at_most) if self._messages else 0

    def output(self, at_most: int) -> int:
        return self._outputs.highest(at_most) if self._outputs else 0


class Search:
    """A walk over the records whose title has all the words, or with `beyond_titles` the rest."""

    def __init__(self, reader: Reader, query: str, beyond_titles: bool) -> None:
        self._reader, self._beyond_titles = reader, beyond_titles
        words = re.findall(r"#\d+\b|[^\W_]+", query)[:MOST_WORDS]
        in_ids = bool(words) and len(words[0]) >= SHORTEST_ID
        self._words = [_Word(reader, word, in_ids) for word in words]
        self._message_key = self._output_key = 0

    def newest(self, at_most: int) -> int:
        """`at_most` if that position matches. Otherwise a lower one, above which none does."""
        found = (word.newest(at_most, self._beyond_titles) for word in self._words)
        if (shared := min(found, default=0)) < at_most:
            return shared
        missing = [word for word in self._words if not word.is_in_title(at_most)]
        if not (missing and self._beyond_titles):
            return at_most - 1 if missing or self._beyond_titles else at_most
        self._message_key = _latest([word.message for word in missing], at_most)
        self._output_key = _latest([word.output for word in missing], at_most)
        return at_most if self._message_key or self._output_key else at_most - 1

    def match(self) -> SearchMatch | None:
        """For the latest hit, unless its title shows the words."""
        if self._message_key:
            sequence = self._message_key % 2**_SEQUENCE_BITS
            sql = "select id, session_id, text from messages where sequence = ?"
            ((id, session_id, text),) = self._reader.rows(sql, sequence)
            return SearchMatch(
                text=self._around(text),
                branch_id=session_id,
                message_id=id,
                cursor=str(sequence + 1),
            )
        if self._output_key:
            text = self._reader.value(
                "select text from evidence_outputs where rowid = ?", self._output_key
            )
            sql = "select id from evidence_artifacts where sequence = ?"
            id = self._reader.value(sql, self._output_key % 2**_SEQUENCE_BITS)
            return SearchMatch(text=self._around(text), artifact_id=id)
        return None

    def _around(self, text: str) -> str:
        places = (re.search(word.text, text, re.IGNORECASE) for word in self._words)
        start = max(0, next((each.start() for each in places if each), 0) - _BEFORE)
        return "…" * bool(start) + " ".join(text[start : start + _AROUND].split())


def index_output(
    tx: Transaction, files: Artifacts, artifact: StoredArtifact, position: int, sequence: int
) -> None:
    """Has a check's output found, the first time that it is seen."""
    if artifact.kind == "check":
        _index_end(tx, files, artifact, position, sequence)


def index_long_message(tx: Transaction, files: Artifacts, message: ChatMessage) -> None:
    """The database has only its start. Tutti's own prompts match no search."""
    sql = (
        "select body, owner, sequence from evidence_artifacts "
        "join evidence_sessions on session_id = holder where id = ?"
    )
    if message.role != "tutti":
        for body, position, sequence in tx.rows(sql, f"message:{message.id}"):
            _index_end(tx, files, StoredArtifact.model_validate_json(body), position, sequence)


def _index_end(
    tx: Transaction, files: Artifacts, artifact: StoredArtifact, position: int, sequence: int
) -> None:
    key = (position << _SEQUENCE_BITS) + sequence
    if not tx.value("select 1 from evidence_outputs where rowid = ?", key):
        most = END_BYTES_OF_A_PASS if artifact.outcome == "pass" else END_BYTES
        text = redact(files.end_of(artifact, most))
        tx.execute("insert into evidence_outputs (rowid, text) values (?, ?)", key, text)


def _latest(indexes: Sequence[Callable[[int], int]], position: int) -> int:
    """The key of the record's latest text that is in all the indexes, or 0."""
    key = _last_key(position)
    while key > position << _SEQUENCE_BITS:
        if (shared := min(highest(key) for highest in indexes)) == key:
            return key
        key = shared
    return 0


def _last_key(position: int) -> int:
    return ((position + 1) << _SEQUENCE_BITS) - 1
