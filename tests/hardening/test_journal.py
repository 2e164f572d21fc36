"""A running turn's journal, with lines in it that no runner would write."""

import json
from contextlib import closing
from urllib.parse import quote

import pytest
from hypothesis import strategies as st

from tests.evidence.ground import Ground
from tests.hardening.limits import MIB, cap
from tests.hardening.seeded import examples
from tests.waiting import until
from tutti.jobs.folder import JobFolder
from tutti.sessions.effects import _entries
from tutti.sessions.messages import Journaled
from tutti.sessions.store import QUOTAS, SESSIONS

ARTIFACT = {"jobId": "job", "name": "1.txt", "size": 1, "sha256": "0"}
QUESTION = {"kind": "question", "title": "Which?", "detail": "", "options": ["a"]}
ENTRIES = [
    {"type": "conversation", "conversationId": "c"},
    {"type": "said", "number": 7, "kind": "text", "text": "Hello"},
    {"type": "said", "number": 8, "kind": "tool_call", "text": "{}", "callId": "c", "name": "sh"},
    {"type": "said", "number": 9, "kind": "tool_result", "text": "", "artifact": ARTIFACT},
    {"type": "usage", "inputTokens": 1, "costUsd": 0.1, "costIsCumulative": True},
    {"type": "quota", "remainingPercent": 50, "resetsAtUnixMs": 1},
    {"type": "asked", "questionId": "q", "question": QUESTION},
    {"type": "guidance_taken", "number": 1},
]
TEXTS = ["", "\0", "\ud800", "x" * 5000, "tool_call", "thought"]
NUMBERS = [-1, 2**63 - 1, 2**63, 10**400, 1e308, float("inf"), float("nan")]


def variants(entry):
    """Each has one odd value."""
    for key, value in entry.items():
        odd = TEXTS if isinstance(value, str) else NUMBERS
        for other in [None, [], *(variants(value) if isinstance(value, dict) else odd)]:
            yield entry | {key: other}


def encoded(entries):
    return [json.dumps(each).replace("Infinity", "1e999").encode() for each in entries]


ODD = encoded(each for entry in ENTRIES for each in variants(entry))
NOISE = st.binary(max_size=4) | st.sampled_from([b"\n", b"[" * 5000, b"9" * 5000, b"\\", b'"'])


@st.composite
def garbled(draw):
    line = draw(st.sampled_from(encoded(ENTRIES)) | st.sampled_from(ODD))
    start = draw(st.integers(0, len(line)))
    return line[:start] + draw(NOISE) + line[start + draw(st.sampled_from([0, 1, len(line)])) :]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["type"])
def test_whichever_line_ends_a_page_the_session_can_be_read_and_go_on(tmp_path, entry):
    with closing(Ground(tmp_path)) as ground:
        ground.open("a")
        folder, turn = JobFolder(tmp_path), ground.turn("a")
        for line in encoded(variants(entry)):
            folder.journal.write_bytes(b"%s\n%s\n" % (line, line))
            lines, offset = folder.read_journal(0)
            ground.sessions.handle("a", Journaled(turn.turn_id, list(_entries(lines)), offset))
            assert ground.turn("a").journal_offset == folder.journal.stat().st_size
            with ground.db.read() as reader:
                assert SESSIONS.require(reader, "a"), line
                QUOTAS.select(reader)
        ground.end("a")
        assert ground.ids() == ["a"]


def test_a_damaged_line_costs_only_itself_and_the_turn_completes(tutti):
    session, _ = tutti.held_turn()
    until(lambda: any(each["kind"] == "tool_call" for each in tutti.messages(session)))
    cap(tutti.daemon.pid, 192 * MIB)
    lines = [*ODD, *examples(garbled(), 150), b"[]", b'["ab"]', b"null"]
    (sound,) = encoded([{"type": "said", "number": 1000, "kind": "notice", "text": "."}])
    # The runner writes nothing while its agent waits.
    with (tutti.state.jobs / tutti.turns()[0]["job"] / "journal.jsonl").open("ab") as journal:
        journal.truncate(journal.tell() + 256 * MIB)
        journal.write(b"\n" + b"".join(b"%s\n%s\n" % (line, sound) for line in lines))
    tutti.write("release")

    (turn,) = tutti.idle(session)
    assert (turn["outcome"], turn["error"]) == ("completed", None)
    said = tutti.get(f"agent-sessions/{session}/messages?limit=500")["messages"]
    assert "." * len(lines) in [each["text"] for each in said]
    record = f"/v1/evidence/records/session/{session}"
    for part in ("", "/messages?paired=true", "/tools", "/artifacts", "/timeline", "/raw"):
        tutti.get(record + part)
    for message in said:
        artifact = f"/v1/evidence/artifacts/message:{quote(message['id'], '')}"
        assert tutti.http("GET", artifact).status in (200, 404)
    assert tutti.send(session, "And now?").status == 200
    assert tutti.idle(session)[-1]["outcome"] == "completed"
    assert "Traceback" not in tutti.state.log.read_text()
