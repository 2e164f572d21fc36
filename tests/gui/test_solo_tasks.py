"""A solo task in the browser."""

import re

import yaml
from playwright.sync_api import expect

from tests.gui.browser import UNREACHABLE, assert_accessible
from tests.solo.driver import Task, report

CHECK = {"name": "tests", "command": "grep fixed app.txt"}
# The request blocks the page, which so cannot learn of it before the click.
CLICK_AFTER_ANOTHER_FOLLOW_UP = """(button, [id, message]) => {
    const request = new XMLHttpRequest();
    request.open("POST", `/api/v1/tasks/${id}/say`, false);
    request.setRequestHeader("Authorization", `Bearer ${JSON.parse(localStorage["tutti:token"])}`);
    request.send(JSON.stringify({request_id: "other", message}));
    button.click();
}"""


def test_from_submit_through_follow_ups_to_accepted(tutti, visitor):
    tutti.commit({".tutti.yaml": yaml.safe_dump({"checks": [CHECK]}), "app.txt": "broken\n"})
    page = visitor.open(tutti, "/tasks")
    expect(page.get_by_label("Agent", exact=True)).to_have_value("one")
    claim = report(summary="All <b>good</b>.", tests="pass")
    page.get_by_label("Message").fill(f"$ echo almost > app.txt\n{claim}")
    page.get_by_role("button", name="Send").click()

    card = page.get_by_role("region", name="Result")
    claimed = card.get_by_role("region", name="Checks that the agent claims")
    verified = card.get_by_role("region", name="Checks that Tutti ran")
    expect(card.get_by_role("alert")).to_contain_text("claims passing checks, but “tests” did not")
    expect(card).to_contain_text("All <b>good</b>.")
    expect(claimed).to_contain_text("Passed")
    expect(verified.get_by_role("img", name="Failed")).to_be_visible()
    task = Task(tutti, re.search("#/tasks/([0-9a-f-]+)$", page.url)[1])
    assert task.get()["close_policy"] == "never"
    expect(page.get_by_role("article", name="app.txt")).to_contain_text("almost")
    assert_accessible(page)

    visitor.expect_errors("status of 409")
    reply, typed = page.get_by_role("region", name="Reply"), f"$ {report(summary='Heard.')}"
    reply.get_by_label("Message").fill(typed)
    other = f"$ echo nearly > app.txt; {report('needs_input', 'Which word?')}"
    send = reply.get_by_role("button", name="Send")
    expect(send).to_be_enabled()
    send.evaluate(CLICK_AFTER_ANOTHER_FOLLOW_UP, [task.id, other])
    expect(page.get_by_text("Your reply was not sent, and is kept.")).to_be_visible()
    expect(card).to_contain_text("Which word?")
    expect(claimed).to_contain_text("Not reported")
    expect(reply.get_by_label("Message")).to_have_value(typed)
    send.click()
    expect(card).to_contain_text("Heard.")
    expect(reply.get_by_label("Message")).to_have_value("")

    tutti.write("reminded", f"echo fixed > app.txt; {report(summary='Mended.')}")
    page.get_by_role("button", name="Comment on line 1").click(force=True)
    page.get_by_label("Your comment on app.txt:1").fill("Say fixed")
    page.get_by_role("button", name="Reply with comments").click()
    page.get_by_role("dialog").get_by_role("button", name="Send").click()
    expect(card).to_contain_text("Mended.")
    expect(verified.get_by_role("img", name="Passed")).to_be_visible()
    assert "app.txt:1\n> nearly\n\nSay fixed" in tutti.turns()[3]["prompt"]

    page.get_by_role("button", name="Accept").click()
    expect(card).to_contain_text("Accepted")
    found = task.get()
    assert (found["review_state"], found["turn_count"]) == ("accepted", 4)
    assert (task.file("app.txt"), (tutti.repo / "app.txt").read_text()) == ("fixed", "broken\n")

    page.go_back()
    expect(page.get_by_role("region", name="All tasks")).to_contain_text("Accepted")
    page.go_forward()
    expect(card).to_contain_text("Mended.")
    page.reload()
    expect(card.get_by_role("button", name="Land")).to_be_visible()

    visitor.expect_errors(UNREACHABLE)
    tutti.kill()
    expect(page.get_by_text(re.compile(r"Stale: \d+.* old"))).to_be_visible()
    expect(card).to_contain_text("Mended.")


def test_untracked_files_are_named_before_a_task_takes_them(tutti, visitor):
    (tutti.repo / "service-account.json").write_text("{}")
    page = visitor.open(tutti, "/tasks")
    page.get_by_label("Start", exact=True).select_option("wip")
    expect(page.get_by_text("1 untracked file will be committed")).to_contain_text(
        "service-account.json"
    )
