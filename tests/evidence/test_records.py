"""Lists, filters, counts and search."""

from contextlib import closing

import pytest

from tests.evidence.costs import REQUESTS, history
from tutti.evidence import records
from tutti.evidence.sources.sessions import SessionSource
from tutti.lib.files import try_lock
from tutti.sessions import messages
from tutti.sessions.store import TURNS


def counted(page):
    return {status: count for status, count in page.counts.items() if count}


def test_filters_and_counts_follow_how_each_session_ended(ground):
    for ending in ("completed", "failed", "canceled", "timed_out", "interrupted"):
        ground.open(ending)
        ground.say(ending, "Hello")
        ground.end(ending, ending)
    for id in ("silent", "busy"):
        ground.open(id, project="elsewhere")
    ground.end("silent")

    page = ground.list()
    assert [(each.ref.id, each.status) for each in page.records] == [
        ("busy", "running"),
        ("silent", "completed_empty"),
        ("interrupted", "aborted"),
        ("timed_out", "timed_out"),
        ("canceled", "cancelled"),
        ("failed", "failed"),
        ("completed", "completed"),
    ]
    assert counted(page) == {each.status: 1 for each in page.records}
    assert ground.ids(statuses=["failed", "aborted"]) == ["interrupted", "failed"]
    assert ground.ids(live_only=True) == ["busy"]
    assert ground.ids(live_only=True, statuses=["failed"]) == ground.ids(sources=["plan"]) == []
    assert counted(ground.list(project="elsewhere")) == {"running": 1, "completed_empty": 1}

    ground.sessions.handle("failed", messages.Purge("failed", "admission"))
    ground.send("completed", "Again")
    assert ground.ids(live_only=True) == ["busy", "completed"]
    assert counted(ground.list()).keys().isdisjoint(["failed", "completed"])


def test_only_a_process_known_to_be_dead_makes_a_record_stale_in_lists_and_counts(ground):
    def seen():
        page = ground.list()
        return page.records[0].status, counted(page), ground.ids(statuses=["stale"])

    ground.open("a")
    folder, running = ground.jobs.folder(ground.turn("a").job_id), ("running", {"running": 1}, [])
    assert seen() == running
    folder.mark_started()
    with try_lock(folder.lock):
        assert seen() == running
    assert seen() == ("stale", {"stale": 1}, ["a"])
    assert ground.ids(statuses=["running"]) == []
    assert ground.list().records[0].raw_status == "running"


@pytest.mark.parametrize("filters", [{}, {"query": "even"}, {"query": "even", "project": "0"}])
@pytest.mark.parametrize("steps", [0, records.STEP_LIMIT])
def test_cursors_give_each_record_once_while_new_ones_come(ground, monkeypatch, filters, steps):
    monkeypatch.setattr(records, "STEP_LIMIT", steps)
    for n in range(20):
        ground.open(str(n), text="odd" if n % 2 else "even", project=str(n % 3))
    found, cursor = [], None
    for n in range(20):
        page = ground.list(cursor, limit=3, **filters)
        found += [int(each.ref.id) for each in page.records]
        ground.open(f"new{n}", text="even", project="0")
        if not (cursor := page.next_cursor):
            break
    every = 6 if "project" in filters else 2 if filters else 1
    assert found == list(range(0, 20, every))[::-1]


def test_search_follows_titles_and_messages_as_they_change(ground):
    ground.open("9c1e-77", "Rewrite the Café parser")
    ground.open("b", "Other", "Look at src/token_stream.py")
    ground.say("b", "Much to say. " * 20 + "The par")
    assert ground.ids(query="par") == ["9c1e-77", "b"]
    ground.say("b", "ser is slow", more=True)
    assert ground.ids(query="par") == ["9c1e-77"]

    by_title, by_message = ground.list(query="PARSER").records
    assert (by_message.match.text[0], by_message.match.text[-18:]) == ("…", "The parser is slow")
    assert by_title.match is None
    ground.say("b", "Later")
    with ground.pages("b") as pages:
        assert "slow" in pages.messages(by_message.match.cursor, 9, False).items[-1].message.text
    assert ground.ids(query="cafe rewr") == ground.ids(query="9c1e") == ["9c1e-77"]
    assert ground.ids(query="token_stream.py") == ["b"]
    assert ground.ids(query='"parser" (slow*)') == ["b"]
    for nothing in ('"', "*", "parser OR absent", "title:", "NEAR(", "\0", "\u0301", "ⸯ", "¼"):
        assert ground.ids(query=nothing) == []

    ground.sessions.handle("9c1e-77", messages.Update(title="Lexer"))
    ground.end("b")
    ground.sessions.handle("b", messages.Purge("b", "admission"))
    ground.open("b", "Reborn")
    assert (ground.ids(query="parser"), ground.ids(query="lexer")) == ([], ["9c1e-77"])


def test_search_joins_a_title_with_one_message_and_tells_numbers_from_ids(ground):
    ground.open("4abc-1", "Export", "Mind the quoting")
    ground.say("4abc-1", "There are 4 commas")
    ground.open("b", "#4 Import", "Mind the quoting")
    ground.open("c", "#40 Export")

    assert ground.ids(query="export quoting") == ["4abc-1"]
    assert ground.ids(query="export quoting commas") == []
    assert ground.ids(query="#4") == ["b"]
    assert (ground.ids(query="4ab"), ground.ids(query="4abc")) == ([], ["4abc-1"])


def test_search_finds_the_end_of_an_output_and_words_inside_japanese(ground):
    ground.open("a", "CSV出力を追加する")
    ground.say("a", "passed\n" * 3000 + "FAILED test_quoting", "tool_result", call_id="1")
    ground.open("b", "Other")
    ground.say("b", "日付の書式を")
    ground.say("b", "直しました", more=True)

    assert ground.ids(query="test_quoting") == ["a"]
    assert ground.ids(query="追加") == ground.ids(query="出力を failed") == ["a"]
    assert ground.ids(query="書式") == ground.ids(query="を直し") == ["b"]
    assert "書式" in ground.list(query="書式").records[0].match.text

    ground.sessions.handle("a", messages.Update(title="Export"))
    ground.end("b")
    ground.sessions.handle("b", messages.Purge("b", "admission"))
    ground.open("b", "Reborn")
    assert ground.ids(query="追加") == ground.ids(query="書式") == []


@pytest.mark.parametrize("limit", [1, 2, 3, 50])
def test_hits_in_titles_come_before_newer_ones_in_messages(ground, limit):
    for id, title in enumerate(["Parser", "Other", "Parser again", "More"]):
        ground.open(str(id), title, "Mend the parser")
    pages = [ground.list(limit=limit, query="parser")]
    while cursor := pages[-1].next_cursor:
        pages.append(ground.list(cursor, limit, query="parser"))
    assert [record.ref.id for page in pages for record in page.records] == ["2", "0", "3", "1"]


def test_tuttis_own_prompts_match_no_search(ground):
    ground.open("a")
    ground.end("a")
    wake = messages.Submit(session_id="a", submit_id="w", text="A checkpoint", origin="tutti")
    ground.sessions.handle("a", wake)
    ground.open("b")
    ground.end("b")
    text = "Much to say. " * 6000 + "A checkpoint"
    long = messages.Submit(session_id="b", submit_id="w", text=text, origin="tutti")
    ground.sessions.handle("b", long)

    with ground.pages("a") as pages:
        assert pages.messages(None, 9, False).items[-1].message.text == "A checkpoint"
    assert ground.ids(query="checkpoint") == []
    ground.send("b", text)
    ground.end("b")
    assert ground.ids(query="checkpoint") == ["b"]


def test_a_fault_in_a_projection_stops_no_work_and_is_made_good(ground, monkeypatch, caplog):
    ground.open("a")
    ground.open("b")
    with monkeypatch.context() as patched:
        patched.setattr(SessionSource, "outline", lambda *_: 1 / 0)
        turn = ground.turn("a")
        ground.end("a", "failed")
        ground.index.catch_up()
    assert caplog.text.count("ZeroDivisionError") == 3
    with ground.db.read() as reader:
        assert TURNS.require(reader, turn.turn_id).outcome == "failed"
    assert ground.ids(statuses=["failed"]) == []
    ground.index.catch_up()
    assert ground.ids(statuses=["failed"]) == ["a"]


def test_no_request_does_more_work_in_a_longer_history(tmp_path):
    def instructions(ground, request):
        """Of SQLite's virtual machine, in tens."""
        ticks = []
        with ground.db.read() as reader:
            reader._connection.set_progress_handler(lambda: ticks.append(1), 10)
        request(ground)
        ticks.clear()
        request(ground)
        return len(ticks)

    with (
        closing(history(tmp_path / "short", 100, 1000)) as short,
        closing(history(tmp_path / "long", 3000, 10_000)) as long,
    ):
        for name, request in REQUESTS.items():
            assert 0 < instructions(long, request) < 2 * instructions(short, request), name
