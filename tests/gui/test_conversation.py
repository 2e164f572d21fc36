import json

from playwright.sync_api import expect

from tests.gui.browser import assert_accessible, button, region, send
from tests.harness import wait_for_file

HOSTILE = """\
**Bold**, <script>alert(1)</script> and <img src=x onerror=alert(1)>.

![pixel](http://example.invalid/pixel.png) [script](javascript:alert(1)) [inside](/v1/status)
"""


def test_streaming_guiding_stopping_and_answering(tutti, visitor):
    tutti.write("hostile.md", HOSTILE)
    session = tutti.open_session('$ cat "$SCRIPT/hostile.md"', mode=None, title="<h1>Title</h1>")
    opened = tutti.cli("open", session[:8], "--no-browser", "--json")
    page = visitor.visit(json.loads(opened.stdout)["url"])
    transcript, message = region(page, "Transcript"), page.get_by_label("Message")

    expect(transcript.locator("strong")).to_have_text("Bold")
    expect(transcript).to_contain_text("<script>alert(1)</script>")
    button(transcript, "shell", exact=False).click()
    expect(transcript.locator("pre").last).to_have_text(HOSTILE)
    expect(transcript.locator("img, script")).to_have_count(0)
    expect(transcript.get_by_role("link")).to_have_text([" pixel"])
    expect(page.get_by_role("heading", level=1)).to_have_text("<h1>Title</h1>")

    # The mode is on before the message that follows `/tutti` arrives.
    send(page, f"/Tutti $ {wait_for_file('never')}")
    expect(transcript.get_by_role("img", name="Running")).to_be_visible()
    turn = tutti.get(f"agent-sessions/{session}")["session"]["activeTurn"]
    assert turn["snapshot"]["status"] == "active"

    message.fill("Use tabs.")
    page.reload()
    button(page, "Guide now").click()
    expect(transcript).to_contain_text("Use tabs.")
    assert len(tutti.get(f"agent-sessions/{session}")["turns"]) == 2
    button(page, "Stop").click()
    expect(transcript).to_contain_text("Stopped")
    expect(transcript.get_by_role("img", name="No result")).to_be_visible()

    tutti.idle(session)
    page.get_by_label("Permission mode").select_option("supervised")
    expect(page.get_by_label("Permission mode")).to_have_value("supervised")
    send(page, "ask <b>rm `ls`</b>")
    expect(page.get_by_text("one asks: <b>rm `ls`</b>")).to_be_visible()
    assert_accessible(page)

    page.keyboard.press("Control+k")
    page.get_by_role("combobox", name="Search").fill("hom")
    page.keyboard.press("Enter")
    expect(region(page, "Needs you")).to_contain_text("<b>rm `ls`</b>")
    button(region(page, "Needs you"), "Deny").click()
    expect(region(page, "Needs you")).to_contain_text("The planner waits for you")
    expect(region(page, "Needs you")).not_to_contain_text("<b>rm `ls`</b>")
    button(region(page, "Needs you"), "Dismiss").click()
    expect(region(page, "Needs you")).to_contain_text("Nothing waits for you")
    tutti.idle(session)
    assert (tutti.repo / "permission").read_text() == "denied"

    page.go_back()
    expect(transcript).to_be_visible()
    send(page, "$ exit 3")
    expect(transcript.get_by_role("alert")).to_contain_text("The turn failed.")
    expect(transcript.get_by_text("RuntimeError")).to_have_count(1)

    tutti.idle(session)
    visitor.expect_errors("status of 404")
    button(page, "More about the conversation").click()
    button(page, "Delete").click()
    button(page.get_by_role("dialog", name="Delete the conversation?"), "Delete").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Home")
    assert not tutti.get("agent-sessions")["sessions"]
