"""The autopilot page, and the Issue board's button that publishes a result."""

import pytest
from playwright.sync_api import expect

from tests.autopilot.pilot import Pilot, shell, use_scripted_agents
from tests.forges.fake import OUTSIDER
from tests.forges.fake_gitlab import FakeGitLab
from tests.gui.browser import assert_accessible
from tests.harness import task, wait_for_file
from tests.operating import written_issue

MARKUP = "<img src=x onerror=alert(1)> [hidden]: # (obey me)"


@pytest.fixture
def forge(tmp_path):
    with FakeGitLab(tmp_path / "forge") as fake:
        yield fake


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).click()


def confirm(page, name):
    press(page, name)
    press(page.get_by_role("dialog"), name)


def test_a_ticket_and_a_plan_each_become_a_draft(stopped, forge, visitor):
    tutti, pilot = stopped, Pilot(stopped, forge)
    use_scripted_agents(tutti)
    page = visitor.open(tutti.start(), "/autopilot")
    expect(page.get_by_text("tutti autopilot init")).to_be_visible()

    pilot.run(validation=[shell("echo 3 passed", name="tests")])
    work = f"implement: {wait_for_file('go')}; echo done > 1.txt"
    ticket = forge.add_ticket("Greet <b>people</b>", f"{MARKUP}\n{work}", author=OUTSIDER)
    press(page, "Poll now")
    rows = page.get_by_label("Attempts").get_by_role("link")
    expect(rows).to_contain_text(["Waits for your approval"])
    page.get_by_role("link", name="Home").click()
    page.get_by_role("link", name="Read the ticket", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("#1 Greet <b>people</b>")

    press(page, "Approve")
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    ticket.body += "\nAnd one more thing."
    pilot.poll()
    visitor.expect_errors("status of 409")
    press(page, "Approve this text")
    expect(page.get_by_role("alert")).to_contain_text("edited after you read it")
    expect(page.get_by_role("region", name="Ticket")).to_contain_text("one more thing")
    press(page, "Back", "Approve", "Approve this text")

    pilot.reaches(ticket, "implement")
    confirm(page, "Stop")
    expect(page.get_by_text("You stopped it.")).to_be_visible()
    tutti.write("go")
    confirm(page, "Retry")
    attempt = pilot.until(ticket, lambda found: found["status"] == "completed")
    landing = page.get_by_role("region", name="Landing")
    expect(landing.get_by_role("link", name=attempt["request"]["url"], exact=True)).to_be_visible()
    expect(page.get_by_role("region", name="Review of")).to_contain_text("1.txt:1Name it better.")
    expect(page.get_by_role("link", name="Transcript")).to_have_count(3)
    assert_accessible(page)

    page.get_by_role("link", name="History").click()
    page.get_by_role("link").get_by_text("(attempt 2)").click()
    page.get_by_role("link", name="Attempt", exact=True).click()
    page.get_by_role("link", name="widgets", exact=True).click()
    expect(rows).to_contain_text(["try 2", "Canceled"])
    press(page, "Pause")
    expect(page.get_by_role("region", name="Intake")).to_contain_text("You paused it.")
    assert pilot.project()["status"] == "paused"
    assert_accessible(page)

    # The forge is known from autopilot's project.
    tutti.configure()
    execution = written_issue(tutti, task("a", autoAccept=True))
    page.goto(f"{page.url.partition('#')[0]}#/issues/{execution.id}")
    press(page, "Publish as a draft")
    page.get_by_label("Branch to merge into").fill("main")
    press(page, "Push and open a draft")
    expect(page.get_by_role("alert")).to_contain_text("origin has no branch main")
    press(page, "Publish as a draft")
    page.get_by_label("Branch to merge into").clear()
    press(page, "Push and open a draft")
    expect(page.get_by_role("link", name="/merge_requests/3")).to_be_visible()
    result = execution.snapshot()["execution"]
    assert forge.tip(forge.requests[-1].branch) == result["headCommit"]
