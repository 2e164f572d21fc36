"""What a task had to meet, and the way from its status to the output that explains it."""

from playwright.sync_api import expect

from tests.gui.browser import assert_accessible
from tests.solo.driver import report, submit


def test_a_status_leads_to_the_output_of_its_failing_check(tutti, visitor):
    tutti.commit({".tutti.yaml": "repairs: 0\nchecks: [{name: Red, command: cat absent.txt}]"})
    task = submit(tutti, f"touch a; {report()}", acceptance=["Commas are quoted"])
    task.until(state="open")

    page = visitor.open(tutti, f"/tasks/{task.id}")
    expect(page.get_by_role("region", name="What must hold")).to_contain_text("Commas are quoted")

    page = visitor.open(tutti, f"/history?kind=task&id={task.id}&pane=overview")
    link = page.get_by_role("link", name="Read the output of Red")
    expect(link).to_be_visible()
    assert_accessible(page)
    link.click()
    expect(page.get_by_text("cat: absent.txt").first).to_be_visible()
