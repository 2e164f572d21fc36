"""From a result to merged code, in the browser."""

from playwright.sync_api import expect

from tests.gui.browser import assert_accessible, button, region
from tests.landing.driver import CALLS_RESOLVE, finished
from tests.operating import shell_steps


def test_a_landing_is_refused_synced_and_done(tutti, visitor):
    tutti.commit({".tutti.yaml": shell_steps(checks=CALLS_RESOLVE), "names": "old\n"})
    result = finished(tutti, "echo old > calls")
    tutti.commit({"names": "new\n"})
    tutti.write("repair", "echo new > calls")
    page = visitor.open(tutti, f"/tasks/{result.id}")
    landing = region(page, "Landing")
    expect(landing).to_contain_text("trunk has moved since")

    button(landing, "Land").click()
    button(page, "Check and land").click()
    expect(landing.get_by_role("alert")).to_contain_text("Nothing was landed")
    button(landing, "Failed checks", exact=False).click()
    with page.expect_download() as download:
        button(landing, "Whole output").click()
    assert "old is not defined" in download.value.path().read_text()
    assert_accessible(page)

    button(landing, "Sync").click()
    expect(landing).to_contain_text("has all of trunk")
    expect(page.get_by_role("article", name="calls")).to_contain_text("new")
    button(landing, "Land").click()
    page.get_by_label("As one commit").check()
    button(page, "Check and land").click()
    expect(landing).to_contain_text("Landed on trunk")
    assert tutti.git("show", "--format=", "--name-only", "trunk") == "calls"
    expect(button(landing, "Land")).to_have_count(0)
