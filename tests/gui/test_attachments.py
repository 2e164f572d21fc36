"""Pasting and dropping files, and naming a ticket, in the composer."""

import pytest
from playwright.sync_api import expect

from tests.forges.fixtures import forge  # noqa: F401
from tests.gui.browser import assert_accessible, button
from tests.images import png
from tests.waiting import until

GIVE = """(field, [how, name, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name));
    const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
    field.dispatchEvent(new (how === "paste" ? ClipboardEvent : DragEvent)(how, options));
}"""


@pytest.mark.parametrize("forge", ["gitlab"], indirect=True)
def test_files_and_a_ticket_go_with_what_is_sent(stopped, forge, visitor):  # noqa: F811
    forge.adopt(stopped.repo, "trunk")
    forge.add_ticket("Export CSV", "Use commas.")
    stopped.env |= forge.env
    stopped.configure(forges=[forge.hosting])
    tutti = stopped.start()
    page = visitor.open(tutti, "/tasks")
    field, files = page.get_by_label("Message"), page.get_by_role("list", name="Attached files")
    expect(page.get_by_label("Agent", exact=True)).to_have_value("one")
    field.evaluate(GIVE, ["paste", "screenshot.png", list(png())])
    field.evaluate(GIVE, ["drop", "server.log", list(b"Traceback")])
    page.get_by_label("Ticket").fill("1")
    expect(files.get_by_role("listitem")).to_have_text(["screenshot.png", "server.log"])
    page.reload()
    expect(files.get_by_role("listitem")).to_have_count(2)
    assert_accessible(page)

    visitor.expect_errors("status of 400")
    button(page, "Send").click()
    expect(page.get_by_text("takes no images, and screenshot.png is one")).to_be_visible()
    button(page, "Remove screenshot.png").click()
    button(page, "Send").click()
    expect(page.get_by_role("heading", name="Export CSV (#1)")).to_be_visible()
    prompt = until(tutti.turns)[0]["prompt"]
    assert all(each in prompt for each in ("/server.log", "Use commas."))

    page = visitor.open(tutti, "/")
    page.get_by_label("Message").fill("Read this")
    page.locator("input[type=file]").set_input_files(tutti.repo / "README.md")
    expect(page.get_by_role("button", name="Remove README.md")).to_be_visible()
    button(page, "Send").click()
    expect(page.get_by_text("Attached: README.md")).to_be_visible()
    page.get_by_label("Message").evaluate(GIVE, ["drop", "more.txt", []])
    page.get_by_label("Message").fill("And this")
    expect(page.get_by_role("button", name="Remove more.txt")).to_be_visible()
    page.get_by_label("Message").press("Enter")
    until(lambda: "/more.txt" in tutti.turns()[-1]["prompt"])
    expect(page.get_by_role("list", name="Attached files")).to_have_count(0)
