"""The whole job in the browser, as one story, since every turn of an agent costs time."""

import re

import pytest
from playwright.sync_api import expect

from tests.gui.browser import PHONE, UNREACHABLE, assert_accessible, button, region, send
from tests.harness import plan, task, wait_for_file
from tests.waiting import until

MARKUP = "<img src=x onerror=alert(1)>"
FILE = "<b onclick=alert(1)>.txt"
PREFERENCES = {"effect": 100, "speed": 50}


@pytest.mark.timeout(600)
def test_a_goal_becomes_a_reviewed_plan_a_live_board_and_a_result(tutti, visitor):
    tutti.commit({".tutti.yaml": "checks: [{name: readme, command: test -f README.md}]\n"})
    (tutti.repo / "notes.txt").write_text("uncommitted")
    first = task("a", f"{wait_for_file('go')}; printf 'one\\n<i>two</i>\\n' > '{FILE}'")
    second = task("b/1e5", "echo b > b.txt", after=["a"], title=MARKUP)
    tutti.write("plan.md", plan(first, title=MARKUP, execution=PREFERENCES))
    tutti.write("revised.md", plan(first, second, title=MARKUP, execution=PREFERENCES))

    page = visitor.open(tutti)
    propose(page)
    revise(page, tutti)
    override_and_accept(page)
    outlast_the_daemon(page, tutti, visitor)
    decide_through_the_draft(page, tutti)
    read_the_result(page, tutti)
    comment_on_the_diff(page, tutti)
    follow_links(page, visitor)


def propose(page):
    message = page.get_by_label("Message")
    button(page, "Turn Tutti Mode off").click()
    message.fill("/tu")
    expect(button(page, "Plan first", exact=False)).to_be_visible()
    message.press("Enter")
    expect(message).to_have_value("")
    button(page, "Tutti Mode").click()
    page.get_by_label("Effect", exact=True).press("End")
    page.keyboard.press("Escape")
    send(page, '$ tutti plan propose --request-id 1 --file "$SCRIPT/plan.md"')

    review = page.get_by_role("article", name="Plan")
    expect(review.get_by_role("heading", name=MARKUP)).to_be_visible()
    for term in ("Effect 100", "trunk at", "test -f README.md", "1 uncommitted file: notes.txt"):
        expect(review).to_contain_text(term)
    expect(review).to_contain_text("Confined: agents, setup and checks run in a sandbox")


def revise(page, tutti):
    button(page, "Request changes").click()
    page.get_by_label("What should change?").fill("Add a second task.")
    page.reload()
    button(page, "Send feedback").click()
    changes = region(page, "Changed since revision 1")
    expect(changes.get_by_role("listitem")).to_have_text(
        ["You asked: Add a second task.", f"Added{MARKUP}"]
    )
    assert "> Add a second task." in tutti.turns()[-1]["prompt"]
    expect(page.get_by_role("figure").get_by_role("button")).to_have_count(2)


def override_and_accept(page):
    second = page.get_by_role("listitem", name=MARKUP)
    # The task keeps its mode even while the modes of its present agent are still being read.
    page.route("**/agents/one/options", lambda route: None, times=1)
    with page.expect_request("**/agents/one/options"):
        page.reload()
    second.get_by_label("Agent", exact=True).select_option("two")
    expect(page.get_by_text("1 task reassigned")).to_be_visible()
    page.reload()
    expect(second.get_by_label("Agent", exact=True)).to_have_value("two")
    expect(second.get_by_label("Permission mode")).to_have_value("full-access")
    assert_accessible(page)
    button(page, "Accept").click()


def outlast_the_daemon(page, tutti, visitor):
    expect(region(page, "Running")).to_contain_text("Do a")
    expect(region(page, "Running")).to_contain_text("Working")
    until(lambda: tutti.turns(task="a"))
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()

    visitor.expect_errors(UNREACHABLE)
    tutti.kill()
    expect(page.get_by_role("alert")).to_contain_text("The daemon does not answer")
    tutti.write("go")
    tutti.start()
    expect(region(page, "In review")).to_contain_text("1 check passed")
    expect(page.get_by_role("alert")).to_have_count(0)


def decide_through_the_draft(page, tutti):
    message, sheet = page.get_by_label("Message"), page.get_by_role("complementary", name="Task")
    message.fill("My own words.")
    region(page, "In review").get_by_role("button").click()
    button(sheet, "Accept").click()
    button(sheet, "Rework").click()
    expect(message).to_have_value(
        re.compile(r'^My own words\.\n\nAccept task "a".*\n\nRework task')
    )
    (issue,) = tutti.get("issues")["issues"]
    assert (issue["pendingAcceptanceCount"], issue["completedCount"]) == (1, 0)

    page.emulate_media(color_scheme="dark")
    assert_accessible(page)
    button(sheet, "Transcript").click()
    expect(region(sheet, "Transcript")).to_contain_text("Working.")
    button(sheet, "Close the task").click()
    button(page, "Resume").click()


def read_the_result(page, tutti):
    result = region(page, "Result")
    branch = tutti.git("branch", "--list", "tutti/img-*", "--format=%(refname:short)")
    expect(button(result, "Land")).to_be_visible()
    expect(result).to_contain_text(branch)
    expect(button(result, "Passed readme", exact=False)).to_be_visible()
    assert [turn["agent"] for turn in tutti.turns() if turn["task"]] == ["one", "two"]


def comment_on_the_diff(page, tutti):
    button(page, "Review the diff").click()
    patch = page.get_by_role("article", name=FILE)
    expect(patch).to_contain_text("<i>two</i>")
    button(patch, "Comment on line 1").press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type("No italics.")
    button(page.get_by_role("article", name="b.txt"), "Comment on line 1").click()
    page.keyboard.type("Why b?")
    page.reload()
    expect(page.get_by_text("2 comments")).to_be_visible()
    assert_accessible(page)

    button(page, "Send to the agent").click()
    button(page, "Send").last.click()
    prompt = until(lambda: [t["prompt"] for t in tutti.turns() if "review comments" in t["prompt"]])
    assert prompt[0].endswith(f"{FILE}:2\n> <i>two</i>\n\nNo italics.\n\nb.txt:1\n> b\n\nWhy b?")
    expect(page.get_by_text("2 comments")).to_have_count(0)


def follow_links(page, visitor):
    sheet = page.get_by_role("complementary", name="Task")
    page.get_by_role("link", name="Home").click()
    region(page, "Finished").get_by_role("link", name=MARKUP).click()
    page.get_by_role("tab", name="Graph").click()
    page.get_by_role("figure").get_by_role("button", name=MARKUP).click()
    expect(sheet).to_contain_text("b/1e5")
    deep_link = page.url

    page.go_back()
    expect(sheet).to_have_count(0)
    page.go_back()
    expect(page.get_by_role("tab", selected=True)).to_have_text("Board")
    page.go_forward()
    expect(page.get_by_role("tab", selected=True)).to_have_text("Graph")
    # The planner's last words repeat the comment, which was a question.
    expect(page).to_have_title(f"(1) {MARKUP} · Tutti")
    expect(page.locator("main img, main b, main i")).to_have_count(0)

    phone = visitor.visit(deep_link)
    phone.set_viewport_size(PHONE)
    button(phone, "Diff", exact=False).last.click()
    expect(phone.get_by_role("article", name="b.txt")).to_be_visible()
    expect(phone.get_by_role("article", name=FILE)).to_have_count(0)
    assert phone.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    button(phone, "Open the navigation").click()
    phone.get_by_role("link", name="Issues").click()
    expect(region(phone, "Issues")).to_contain_text("2 of 2 done")
