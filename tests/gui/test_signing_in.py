import json

from playwright.sync_api import expect

from tests.gui.browser import UNREACHABLE, address, assert_accessible
from tutti.core.listener import read_listener


def test_a_link_signs_in_once_and_a_bookmark_outlasts_the_daemon(tutti, visitor):
    page = visitor.visit(address(tutti))
    expect(page.get_by_text("Sign in from your terminal")).to_be_visible()

    link = json.loads(tutti.cli("open", "--no-browser", "--json").stdout)["url"]
    assert read_listener(tutti.state).token not in link
    page.goto(link)
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    assert page.url == f"{address(tutti)}/#/?workspace={tutti.workspace_id}"
    assert_accessible(page)

    code = link.partition("code=")[2].partition("#")[0]
    again = tutti.http("POST", "/v1/gui/sign-in", token=code)
    assert again.refusal == (401, "unauthorized")

    visitor.expect_errors(UNREACHABLE)
    tutti.kill()
    expect(page.get_by_role("alert")).to_contain_text("The daemon does not answer")
    tutti.start()
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    bookmark = visitor.visit(address(tutti))
    expect(bookmark.get_by_role("heading", name="Home")).to_be_visible()
