"""Pages of messages, tool calls and signals."""

from tests.evidence.history import seed_messages, seed_sessions
from tutti.evidence.pages import PAGE_CHARACTERS
from tutti.evidence.tool_calls import SHOWN_CHARACTERS


def calls(ground, id, limit=200):
    """All of them, oldest first, through as many pages as it takes."""
    found, cursor = [], None
    with ground.pages(id) as pages:
        while True:
            page = pages.tools(cursor, limit)
            found = [each.call for each in page.items] + found
            if not (cursor := page.next_cursor):
                return found


def test_calls_pair_by_id_alone_and_orphans_are_kept(ground):
    def request(id, text):
        ground.say("a", text, "tool_call", call_id=id, name="shell")

    def respond(id, text, ok=True):
        ground.say("a", text, "tool_result", call_id=id, ok=ok)

    ground.open("a")
    request("1", '{"command": "first"}')
    request("2", "second")
    respond("2", "error: only a word")
    ground.say("a", "Meanwhile")
    respond("1", "all fine", ok=False)
    respond("1", "twice")
    respond("9", "unasked")
    request("2", "[1]")
    assert calls(ground, "a")[-1].status == "pending"
    ground.end("a")
    ground.send("a", "Go on")
    respond("2", "x" * 5000)

    found = calls(ground, "a")
    assert [(each.arguments, each.output, each.status) for each in found] == [
        ({"command": "first"}, "all fine", "error"),
        ({"input": "second"}, "error: only a word", "ok"),
        ({}, "twice", "orphan-response"),
        ({}, "unasked", "orphan-response"),
        ({"input": "[1]"}, None, "orphan-request"),
        ({}, "x" * SHOWN_CHARACTERS, "orphan-response"),
    ]
    assert [each.truncated for each in found] == [False] * 5 + [True]
    assert calls(ground, "a", limit=1) == found
    with ground.pages("a") as pages:
        stored = [each.message for each in pages.messages(None, 200, False).items]
        kinds = [each.kind for each in pages.messages(None, 200, True).items]
    raw_ids = sorted(id for each in found for id in each.raw_message_ids)
    assert raw_ids == sorted(each.id for each in stored if each.call_id)
    assert (kinds.count("tool-call"), kinds.count("message")) == (6, 3)


def test_a_window_says_so_counts_everything_and_leads_both_ways(ground):
    seed_sessions(ground.db, "here", 2)
    seed_messages(ground.db, 450, 1)

    def span(page):
        return page.items[0].message.sequence, page.items[-1].message.sequence, page.completeness

    with ground.pages("s1") as pages:
        newest = pages.messages(None, 200, False)
        middle = pages.messages(newest.next_cursor, 200, False)
        oldest = pages.messages(middle.next_cursor, 200, False)
        assert [span(page) for page in (oldest, middle, newest)] == [
            (1, 50, "windowed"),
            (51, 250, "windowed"),
            (251, 450, "windowed"),
        ]
        assert (newest.total, newest.previous_cursor, oldest.next_cursor) == (450, None, None)
        assert pages.messages(oldest.previous_cursor, 200, False) == middle
        assert span(pages.messages(None, 450, False)) == (1, 450, "complete")
    with ground.pages("s2") as pages:
        empty = pages.messages(None, 200, False)
        assert (empty.items, empty.completeness) == ([], "complete")


def test_large_messages_make_short_pages_and_none_is_skipped(ground):
    ground.open("a")
    for n in range(40):
        ground.say("a", "x" * (60_000 - n * 500))
    with ground.pages("a") as pages:
        seen = [pages.messages(None, 1000, False)]
        while seen[-1].next_cursor:
            seen.append(pages.messages(seen[-1].next_cursor, 1000, False))
        back = seen[-1:]
        while back[-1].previous_cursor:
            back.append(pages.messages(back[-1].previous_cursor, 1000, False))
    for walk in (seen, back):
        assert len(walk) > 1
        assert {e.message.sequence for page in walk for e in page.items} == set(range(1, 42))
        assert all(sum(len(e.message.text) for e in p.items) <= PAGE_CHARACTERS for p in walk)


def test_the_timeline_records_each_change_once_and_pages_forwards(ground):
    ground.open("a")
    ground.say("a", "Streaming changes no state")
    ground.send("a", "Next")
    ground.end("a", "failed", "It broke")
    ground.end("a", "canceled")
    with ground.pages("a") as pages:
        first = pages.timeline(0, 4)
        second = pages.timeline(int(first.next_cursor), 4)
        assert pages.timeline(int(second.previous_cursor), 4).items == first.items
        assert pages.timeline(0, 500).completeness == "complete"
    signals = [e.signal if e.kind == "signal" else e.transition for e in first.items + second.items]
    assert [(each.kind, each.previous, each.state, each.detail) for each in signals] == [
        ("turn", None, "running", ""),
        ("status", None, "running", "one is at work."),
        ("turn", None, "submitted", ""),
        ("turn", "running", "failed", "It broke"),
        ("turn", "submitted", "running", ""),
        ("turn", "running", "canceled", ""),
        ("status", "running", "cancelled", ""),
    ]
    assert (first.completeness, second.next_cursor) == ("windowed", None)
