from playwright.sync_api import expect

from tests.gui.browser import assert_accessible, button, region
from tests.harness import plan, task, wait_for_file
from tests.waiting import until

HOSTILE = """\
**Bold**, <script>alert(1)</script> and <img src=x onerror=alert(1)>.

![pixel](http://example.invalid/pixel.png) [script](javascript:alert(1)) [inside](/v1/status)
"""


def test_streaming_guiding_stopping_and_answering(tutti, visitor):
    tutti.write("hostile.md", HOSTILE)
    session = tutti.open_session('$ cat "$SCRIPT/hostile.md"', mode=None, title="<h1>Title</h1>")
    page = visitor.open(tutti, f"/conversations/{session[:8]}")
    transcript, message = region(page, "Transcript"), page.get_by_label("Message")

    expect(transcript.locator("strong")).to_have_text("Bold")
    expect(transcript).to_contain_text("<script>alert(1)</script>")
    button(transcript, "shell", exact=False).click()
    expect(transcript.locator("pre").last).to_have_text(HOSTILE)
    expect(transcript.locator("img, script")).to_have_count(0)
    expect(transcript.get_by_role("link")).to_have_text([" pixel"])
    expect(page.get_by_role("heading", level=1)).to_have_text("<h1>Title</h1>")

    # The mode is on before the message that follows `/tutti` arrives.
    message.fill(f"/Tutti $ {wait_for_file('never')}")
    message.press("Enter")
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
    message.fill("ask <b>rm -r build</b>")
    message.press("Enter")
    expect(page.get_by_text("asks for permission: <b>rm -r build</b>")).to_be_visible()
    assert_accessible(page)

    page.keyboard.press("Control+k")
    page.keyboard.type("hom")
    page.keyboard.press("Enter")
    button(region(page, "Needs you"), "Deny").click()
    expect(region(page, "Needs you")).to_contain_text("Nothing waits for you")
    tutti.idle(session)
    assert (tutti.repo / "permission").read_text() == "denied"


def test_of_two_tabs_that_decide_at_once_one_wins_and_both_show_it(tutti, visitor):
    tutti.write("silent")
    session = tutti.propose(plan(task("a")))["workflow"]["sourceSessionId"]
    tabs = accepting, canceling = [visitor.open(tutti, f"/conversations/{session}") for _ in "12"]

    # Both requests are held until both have been made, so neither tab has heard of the other.
    held = []
    visitor.context.route("**/decision", lambda route: held.append(route))
    button(accepting, "Accept").click()
    button(canceling, "Cancel plan").click()
    button(canceling, "Cancel the plan").click()
    until(lambda: canceling.evaluate("true") and len(held) == 2)
    visitor.expect_errors("status of 409")
    held[0].continue_()
    until(lambda: tutti.get("issues")["issues"])
    expect(canceling.get_by_role("tab", name="Board")).to_be_visible()
    held[1].continue_()

    expect(canceling.get_by_text("has already decided this review: accepted")).to_be_visible()
    for tab in tabs:
        expect(region(tab, "To do")).to_contain_text("Do a")
    assert len(tutti.get("issues")["issues"]) == 1

    button(accepting, "More about the execution").click()
    button(accepting, "Archive").click()
    accepting.get_by_label("Reason").fill("Changed my mind")
    accepting.keyboard.press("Enter")
    expect(region(canceling, "Result")).to_contain_text("Archived: Changed my mind")
