"""However much there is, the daemon and the page hold only a little of it."""

import re
import sys
from contextlib import closing
from pathlib import Path

import psutil
from playwright.sync_api import expect

from tests.evidence.history import seed_messages, seed_sessions
from tests.waiting import until
from tutti.storage.database import Database

MB = 1_000_000
MOST_ROWS = 60


def heap(page):
    tools = page.context.new_cdp_session(page)
    tools.send("HeapProfiler.collectGarbage")
    return tools.send("Runtime.getHeapUsage")["usedSize"]


def test_a_hundred_thousand_sessions_and_a_long_transcript_make_few_rows(stopped, visitor):
    with closing(Database(stopped.state.database)) as db:
        seed_sessions(db, "here", 100_000)
        seed_messages(db, 50_000, 1)
    page = visitor.open(stopped.start(), "/history?kind=session&id=s1&pane=messages")
    records, messages = page.get_by_label("Records"), page.get_by_role("tabpanel")

    def assert_few_rows():
        for each in (records, messages):
            assert until(each.locator("li").count) < MOST_ROWS

    expect(page.get_by_text("100,000 records")).to_be_visible()
    expect(messages).to_contain_text("Part of 50,000 messages")
    expect(messages.get_by_text("number50000")).to_be_in_viewport()
    assert_few_rows()
    messages.get_by_role("button", name="Older").click()
    expect(messages.get_by_text("number49778")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(messages.get_by_text("number49556")).to_be_in_viewport()

    def scrolled_to_the_end():
        records.evaluate("list => list.scrollTo(0, list.scrollHeight)")
        return records.get_by_role("link", name="Older records").count()

    until(scrolled_to_the_end)
    assert_few_rows()
    records.get_by_role("link", name="Older records").click()
    expect(records.get_by_role("link").first).to_contain_text("Chore 99500")

    page.get_by_role("button", name="Status").click()
    page.get_by_role("checkbox", name="Failed 10").click()
    page.keyboard.press("Escape")
    expect(records.get_by_role("link")).to_have_count(10)
    page.get_by_role("searchbox").fill("number777")
    records.get_by_role("link", name="number777").click()
    expect(messages.get_by_text("number777")).to_be_in_viewport()
    assert_few_rows()


def test_200_megabytes_with_a_10_megabyte_line_show_their_tail_in_flat_memory(stopped, visitor):
    agent = [sys.executable, "-P", str(Path(__file__).with_name("flooding_agent.py"))]
    stopped.configure(agents={"one": {"provider": "acp", "command": agent}})
    tutti = stopped.start()
    page, daemon = visitor.open(tutti, "/history?pane=messages"), psutil.Process(tutti.daemon.pid)
    expect(page.get_by_text("Nothing has run yet")).to_be_visible()
    heap_before, memory = heap(page), [daemon.memory_info().rss]

    def measured(result):
        memory.append(daemon.memory_info().rss)
        return result

    session = tutti.open_session("Flood", mode=None)
    path = f"/v1/evidence/records/session/{session}"
    until(lambda: measured(tutti.get(path)["record"]["verdict"]["terminal"]), 200)
    page.get_by_label("Records").get_by_role("link", name="Completed").click()
    page.get_by_role("link", name="Read all of it").click()
    content, pane = page.get_by_label("Content"), page.get_by_role("tabpanel")
    expect(content).to_contain_text(re.compile("The last line\n$"))
    assert content.evaluate("it => it.scrollHeight - it.scrollTop - it.clientHeight") < 2
    expect(pane).to_contain_text("Digest matches")
    expect(pane).to_contain_text("of 160,000,030")
    pane.get_by_role("button", name="Start").click()
    expect(content).to_contain_text(re.compile("^The first line\nx+$"))
    pane.get_by_role("button", name="Later").click()
    expect(pane).to_contain_text("Bytes 65,537 to 131,072")
    assert content.text_content() == "x" * 65_536
    # This page begins, and the one before it ends, in the middle of a character.
    page.goto(page.url.replace("artifactOffset=65536", "artifactOffset=11000017"))
    expect(content).to_contain_text(re.compile("^ and some output"))
    pane.get_by_role("button", name="Earlier").click()
    expect(content).to_contain_text(re.compile("\n€$"))

    (item,) = tutti.get(f"{path}/artifacts")["items"]
    whole = tutti.get(f"/v1/evidence/artifacts/{item['artifact']['artifactId']}?mode=download")
    assert measured(len(whole)) == 160_000_030
    assert max(memory) - memory[0] < 60 * MB
    assert heap(page) - heap_before < 20 * MB
