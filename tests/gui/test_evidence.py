"""History and Fleet, in a browser."""

import re
from contextlib import closing
from urllib.parse import parse_qsl

from playwright.sync_api import expect

from tests.evidence.ground import Ground
from tests.gui.browser import PHONE, assert_accessible
from tests.harness import task, wait_for_file
from tests.operating import shell_steps
from tests.solo.driver import report, submit
from tests.waiting import until

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def address(page):
    return dict(parse_qsl(page.url.partition("#")[2].partition("?")[2]))


def test_every_pane_is_a_link_shows_markup_as_text_and_fails_alone(tutti, visitor):
    tutti.commit({".tutti.yaml": "checks: ['echo all good']\n"})
    script = f"echo '{MARKUP}' zebra$((6*7)) | tee '<i>.txt'"
    execution = tutti.run(task("a/1", script, title=MARKUP), title="Export")
    tutti.ok("POST", "/v1/workspaces", {"path": str(tutti.script)})
    execution.reaches("completed")
    page = visitor.open(tutti, "/history?kind=show&id=x&pane=nonsense&statuses=great")
    records, detail = page.get_by_label("Records"), page.get_by_role("region", name="Evidence")

    def pane(name):
        page.get_by_role("tab", name=name).click()
        return page.get_by_role("tabpanel", name=name)

    expect(detail).to_contain_text("Choose a record")
    expect(records.get_by_role("link")).to_have_count(3)
    records.get_by_role("link", name="Export").click()
    expect(detail).to_contain_text("1 of 1 accepted")
    assert_accessible(page)
    pane("Graph").get_by_role("button", name=MARKUP).click()
    expect(pane("Timeline")).to_contain_text("Pending acceptance")
    expect(pane("Messages")).to_contain_text("Working.")
    expect(page.get_by_role("tabpanel")).not_to_contain_text("plan issue")
    pane("Tools").get_by_role("button", name="shell").click()
    expect(detail.locator("pre").last).to_have_text(f"{MARKUP} zebra42")
    assert detail.locator("img, b").count() == records.locator("img, b").count() == 0
    detail.get_by_role("link", name="Stored messages").click()
    detail.get_by_role("button", name="Stored record").click()
    expect(detail).to_contain_text('"executionStatus": "completed"')
    expect(detail).to_contain_text("assistant tool_result")
    pane("Artifacts").get_by_role("link", name="Changed files").click()
    expect(detail).to_contain_text("<i>.txt")
    page.go_back()
    detail.get_by_role("link", name="Check").click()
    expect(detail.get_by_label("Content")).to_have_text("all good")
    assert_accessible(page)
    deep = page.url
    assert address(page).items() > {"id": execution.id, "operationId": "a/1"}.items()

    page.get_by_role("searchbox").fill("zebra42")
    records.get_by_role("link", name=re.compile("Run · one.*zebra42")).click()
    expect(page.get_by_role("tabpanel", name="Messages")).to_contain_text("zebra42")
    page.go_back()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")
    expect(detail.get_by_label("Content")).to_have_text("all good")
    page.go_forward()
    expect(page.get_by_role("searchbox")).to_have_value("zebra42")
    page.goto(deep.replace("/history", "/fleet"))
    page.reload()
    expect(page.get_by_text("Nothing is running")).to_be_visible()
    expect(detail.get_by_label("Content")).to_have_text("all good")

    visitor.expect_errors("status of 403")
    refusal = {"error": {"developerMessage": "Not today.", "reason": "forbidden", "params": {}}}
    page.route("**/timeline?*", lambda route: route.fulfill(status=403, json=refusal))
    page.route("**/tools?*", lambda route: None)
    expect(pane("Timeline").get_by_role("alert")).to_contain_text("Not today.")
    expect(detail.locator("header")).to_contain_text(re.compile("Export.*Completed.*Partial"))
    with page.expect_request("**/tools?*"):
        pane("Tools")
    with page.expect_event("requestfailed", lambda request: "/tools?" in request.url) as stale:
        expect(pane("Messages")).to_contain_text("Working.")
    assert stale.value.failure == "net::ERR_ABORTED"

    page.get_by_label("Workspace").select_option(label="script")
    expect(page.get_by_text("belongs to another workspace")).to_be_visible()
    expect(detail).to_contain_text("Choose a record")
    page.go_back()
    expect(detail).to_contain_text("Working.")


def test_fleet_follows_live_work_and_a_late_confirmation_is_a_conflict(tutti, visitor):
    page = visitor.open(tutti, "/fleet")
    page.set_viewport_size(PHONE)
    expect(page.get_by_text("Nothing is running")).to_be_visible()
    # The next reading of the list is never answered, which must not hold up later ones.
    page.route("**/evidence/records?*", lambda route: None, times=1)
    with page.expect_request("**/evidence/records?*"):
        session, _ = tutti.held_turn(title="Slow work")
    tutti.send(session, f"$ {wait_for_file('never')}")
    page.get_by_label("Records").get_by_role("link", name="Slow work").click()
    header, dialog = page.locator(".evidence-header"), page.get_by_role("dialog")
    page.get_by_role("tab", name="Messages").click()

    header.get_by_role("button", name="Cancel the turn").click()
    expect(dialog).to_contain_text(re.compile("Slow work.*Planning.*stops at once"))
    tutti.write("release")
    expect(page.locator(".evidence-call")).to_have_count(2)
    visitor.expect_errors("status of 409")
    dialog.get_by_role("button", name="Cancel the turn").click()
    expect(header.get_by_role("alert")).to_contain_text("Nothing was done")
    assert tutti.get(f"agent-sessions/{session}")["session"]["activeTurn"]["phase"] == "running"

    header.get_by_role("button", name="Cancel the turn").click()
    dialog.get_by_role("button", name="Cancel the turn").click()
    expect(header).to_contain_text("Canceled")
    expect(page.get_by_text("No response")).to_be_visible()
    page.emulate_media(color_scheme="dark")
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    header.get_by_role("link", name="Back to the list").click()
    expect(page.get_by_text("Nothing is running")).to_be_visible()


def test_a_hit_and_a_link_lead_to_their_call_open_and_whole(stopped, visitor):
    with closing(Ground(stopped.state.root)) as ground:
        ground.open("s", "Long work", "Begin with aardvark")
        for number in range(330):
            output = "passed\n" * 1500 + "FAILED test_quoting" if number == 99 else "fine"
            ground.say("s", f"run{number}.sh", "tool_call", call_id=f"{number}", name="shell")
            ground.say("s", output, "tool_result", call_id=f"{number}", ok=True)
        ground.end("s")
    page = visitor.open(stopped.start(), "/history?query=test_quoting")
    records, pane = page.get_by_label("Records"), page.get_by_role("tabpanel")

    def call(number):
        return pane.get_by_role("button", name=f"run{number}.sh")

    expect(records.locator("mark")).to_have_text(["test", "quoting"])
    records.get_by_role("link").click()
    expect(call(99)).to_be_in_viewport()
    expect(pane.locator("pre").last).to_contain_text("FAILED test_quoting")
    expect(pane).not_to_contain_text("only the start")

    call(99).click()
    expect(page).not_to_have_url(re.compile("messageId"))
    page.get_by_role("searchbox").fill("aardvark")
    records.get_by_role("link", name="aardvark").click()
    page.get_by_role("tab", name="Tools").click()
    expect(call(329)).to_be_in_viewport()
    pane.get_by_label("tool calls").evaluate("list => list.scrollTo(0, 0)")
    call(131).click()
    expect(page).to_have_url(re.compile("messageId"))
    page.reload()
    expect(call(131)).to_be_in_viewport()
    expect(call(131)).to_have_attribute("aria-expanded", "true")


def test_a_checks_whole_output_is_searched_and_the_list_keeps_its_place(stopped, visitor):
    with closing(Ground(stopped.state.root)) as ground:
        for number in range(45):
            ground.open(f"s{number}", f"Chore {number}.")
            ground.end(f"s{number}")
    stopped.commit({".tutti.yaml": shell_steps(checks="echo zebra crossing; seq 400; exit 1")})
    page = visitor.open(tutti := stopped.start(), "/history")
    records = page.get_by_label("Records")
    row = records.get_by_role("link", name="Chore 20.")
    expect(records.get_by_role("link", name="Chore 44.")).to_be_visible()
    records.evaluate("list => list.scrollTo(0, 1200)")
    expect(row).to_be_in_viewport()
    top = row.bounding_box()["y"]

    submit(tutti, f"touch a; {report()}").until(state="open")
    expect(page.get_by_text("46 records")).to_be_visible()
    until(lambda: abs(row.bounding_box()["y"] - top) < 2)
    page.get_by_role("link", name="Home").click()
    page.go_back()
    expect(row).to_be_in_viewport()

    page.get_by_role("searchbox").fill("zebra")
    records.get_by_role("link", name="zebra crossing").click()
    expect(page.get_by_role("tabpanel")).to_contain_text(re.compile(r"zebra crossing\s*1\s*2"))
