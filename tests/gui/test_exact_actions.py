"""An action applies to what was on the screen, and nothing typed is lost or sent twice."""

import re

from playwright.sync_api import expect

from tests.gui.browser import UNREACHABLE, assert_accessible, button, region, send
from tests.harness import plan, task, wait_for_file
from tests.solo.driver import report, submit
from tests.waiting import until

LOST = r"net::ERR_FAILED"


def lose_the_next_response(page, url):
    def lose(route):
        route.fetch()
        route.abort()

    page.route(url, lose, times=1)


def comment(page, text):
    button(page, "Comment on line 1").click(force=True)
    page.keyboard.type(text)


def test_two_plans_in_one_conversation(tutti, visitor):
    tutti.write("silent")
    first = tutti.propose(plan(task("a"), task("b"), title="First"))["workflow"]
    session = first["sourceSessionId"]
    tutti.write("second.md", plan(task("c"), title="Second"))
    tutti.write("revised.md", plan(task("a", "echo new"), task("b2"), title="First"))
    page = visitor.open(tutti, f"/conversations/{session}")
    shown = page.get_by_role("article", name="Plan").get_by_role("heading").first
    expect(shown).to_have_text("First")

    # Neither a plan that arrives nor a link from Home shows another than the one that was meant.
    send(page, '$ tutti plan propose --request-id 2 --file "$SCRIPT/second.md"')
    expect(button(page, "Another plan waits")).to_be_visible()
    expect(shown).to_have_text("First")
    for title in ("Second", "First"):
        page.get_by_role("link", name="Home").click()
        need = region(page, "Needs you").get_by_role("listitem").filter(has_text=title)
        need.get_by_role("link", name="Review").click()
        expect(shown).to_have_text(title)

    a, b = (page.get_by_role("listitem", name=f"Do {id}") for id in "ab")
    for each in (a, b):
        each.get_by_label("Permission mode").select_option("read-only")
    button(page, "Request changes").click()
    page.get_by_label("What should change?").fill("Rename b.")
    button(page, "Send feedback").click()
    expect(region(page, "Changed since revision 1")).to_be_visible()
    expect(a.get_by_label("Permission mode")).to_have_value("read-only")
    expect(page.get_by_text("You reassigned b, and this revision has no such")).to_be_visible()

    button(page, "Request changes").click()
    page.get_by_label("What should change?").fill("One more thing.")
    button(page, "Back").click()
    button(page, "Accept").dblclick()
    expect(page.get_by_role("dialog")).to_contain_text("One more thing.")
    button(page, "Accept anyway").dblclick()
    expect(region(page, "To do")).to_contain_text("Do b2")
    (issue,) = tutti.get("issues")["issues"]
    tasks = tutti.get(f"issues/{issue['issueId']}")["tasks"]
    assert [each["permissionModeId"] for each in tasks] == ["read-only", "full-access"]

    button(page, "Turn Tutti Mode off").click()
    asked = page.get_by_role("dialog", name="Turn Tutti Mode off?")
    expect(asked).to_contain_text("This cancels “Second”")
    expect(asked).to_contain_text("“First” stalls")
    button(asked, "Back").click()
    mode = tutti.get(f"agent-sessions/{session}")["session"]["tuttiModeActivation"]
    assert mode["status"] == "active"


def test_a_queued_message_is_withdrawn_and_stop_starts_none(tutti, visitor):
    session = tutti.open_session(f"$ {wait_for_file('never')}", mode=None)
    page = visitor.open(tutti, f"/conversations/{session}")
    until(tutti.turns)
    for count, text in enumerate(["One", "Two"], 1):
        send(page, text)
        expect(button(page, "Withdraw")).to_have_count(count)
    button(page, "Withdraw").first.click()
    expect(page.get_by_text("Withdrawn")).to_have_count(1)
    button(page, "Stop").click()
    expect(page.get_by_text("Withdrawn")).to_have_count(2)
    assert [turn["outcome"] for turn in tutti.idle(session)] == ["canceled"] * 3
    assert len(tutti.turns()) == 1

    visitor.expect_errors(UNREACHABLE)
    tutti.kill()
    send(page, "Anyone there?")
    expect(page.get_by_text("The daemon does not answer")).to_have_count(2)
    tutti.start()
    expect(page.get_by_text("The daemon does not answer")).to_have_count(0)
    expect(page.get_by_label("Message")).to_have_value("Anyone there?")


def test_two_tabs_answer_one_task(tutti, visitor):
    solo = submit(tutti, report("needs_input", "Which colour?"), close_policy="never")
    tabs = slow, quick = [visitor.open(tutti, f"/tasks/{solo.id}") for _ in "12"]
    late = f"$ echo blue > colour.txt; {report(summary='Painted.')}\n" + f"# {'log ' * 20}\n" * 150
    for tab in tabs:
        expect(region(tab, "Result")).to_contain_text("Which colour?")
    slow.get_by_label("Message").fill(late)
    expect(quick.get_by_label("Message")).to_have_value("")
    send(quick, f"$ {report('needs_input', 'Delete it all?')}")
    expect(region(slow, "Result")).to_contain_text("Delete it all?")
    quick.close()

    visitor.expect_errors(f"status of 409|{LOST}")
    slow.reload()
    expect(slow.get_by_label("Message")).to_have_value(late)
    expect(region(slow, "Reply")).to_contain_text("another turn since you began")
    button(slow, "Send").click()
    expect(slow.get_by_text("Your reply was not sent, and is kept.")).to_be_visible()
    assert solo.get()["turn_count"] == 2

    lose_the_next_response(slow, "**/say")
    button(slow, "Send").click()
    expect(region(slow, "Result")).to_contain_text("Painted.")
    button(slow, "It still fits").click()
    button(slow, "Send").click()
    expect(slow.get_by_label("Message")).to_have_value("")
    assert solo.get()["turn_count"] == 3
    assert tutti.turns()[-1]["prompt"].count("log") == 3000

    comment(slow, "Too dark")
    button(slow, "Accept").click()
    button(slow.get_by_role("dialog", name="Accept it with unsent comments?"), "Back").click()
    button(slow, "Accept").click()
    lose_the_next_response(slow, "**/accept")
    button(slow, "Accept anyway").click()
    expect(region(slow, "Result")).to_contain_text("Accepted")
    slow.reload()
    expect(slow.get_by_text("1 comment, not sent")).to_be_visible()
    expect(slow.get_by_label("Your comment on colour.txt:1")).to_have_value("Too dark")


def test_a_new_task_keeps_its_form_and_is_accepted_once(tutti, visitor):
    page = visitor.open(tutti, "/tasks")
    page.get_by_label("Start", exact=True).select_option("ref")
    page.get_by_label("Branch or commit").fill("trunk")
    page.reload()
    expect(page.get_by_label("Branch or commit")).to_have_value("trunk")
    send(page, f"$ {report()}")

    # Both clicks come before the page can disable the button.
    visitor.expect_errors("status of 409")
    button(page, "Accept").evaluate("button => { button.click(); button.click(); }")
    expect(region(page, "Result")).to_contain_text("Accepted")
    assert_accessible(page)
    assert page.get_by_text("It was not closed").count() == 0


def test_an_issue_is_written_reworked_and_accepted_in_the_page(tutti, visitor):
    page = visitor.open(tutti, "/issues")
    dialog, sheet = page.get_by_role("dialog"), page.get_by_role("complementary", name="Task")
    visitor.expect_errors(f"status of 409|{LOST}")
    button(page, "New Issue").click()
    dialog.get_by_label("Title").fill("By hand")
    lose_the_next_response(page, "**/workspaces/*/issues")
    button(dialog, "Create").click()
    expect(dialog.get_by_role("alert")).to_be_visible()
    button(dialog, "Create").click()
    scripts = {"Write": '$ test "$AGENT" = two && echo "$TUTTI_JOB_ID" > a.txt', "Spare": "$ true"}
    for title, script in scripts.items():
        button(page, "Add a task").click()
        dialog.get_by_label("Title").fill(title)
        dialog.get_by_label("What the agent is to do").fill(script)
        dialog.get_by_label("Permission mode").select_option("full-access")
        dialog.get_by_label("Start").select_option(index=int(title == "Spare"))
        button(dialog, "Add").click()
        expect(dialog).to_have_count(0)
    (issue,) = tutti.get("issues")["issues"]

    button(region(page, "To do"), "Spare", exact=False).click()
    sheet.get_by_label("Permission mode").select_option("read-only")
    expect(sheet.get_by_label("Permission mode")).to_have_value("read-only")
    visitor.expect_errors("status of 404.*/tasks/spare-")
    button(sheet, "Drop").click()
    button(dialog, "Drop the task").click()
    expect(sheet).to_have_count(0)
    page.get_by_role("link", name="Open the task").click()
    button(sheet, "Rework").click()
    dialog.get_by_label("Agent", exact=True).select_option("two")
    expect(dialog.get_by_label("Agent", exact=True)).to_have_value("two")
    assert_accessible(page)
    button(dialog, "Run it again").click()

    button(sheet, "Diff", exact=False).click()
    second = page.url
    comment(page, "Not this")
    button(page, "Rework with comments").click()
    expect(dialog).to_contain_text("Reject Run 2")
    dialog.get_by_label("Message").fill("My own words")
    page.mouse.click(5, 5)
    expect(dialog).to_be_visible()
    page.keyboard.press("Escape")
    button(page, "Rework with comments").click()
    expect(dialog.get_by_label("Message")).to_have_value("My own words")
    button(dialog, "Send").click()
    expect(button(sheet, "Diff", exact=False)).to_have_count(2)
    assert "My own words" in tutti.turns()[-1]["prompt"]

    # Run 2 takes no more comments. Those on Run 3 stay with it when another window reworks it.
    page.goto(second)
    expect(page.get_by_role("article", name="a.txt")).to_contain_text(tutti.turns()[1]["job"])
    expect(button(page, "Comment on line 1")).to_have_count(0)
    page.get_by_label("Run", exact=True).select_option(label="Run 3, the latest")
    comment(page, "Nor this")
    button(page, "Rework with comments").click()
    (written,) = tutti.get(f"issues/{issue['issueId']}/tasks")["tasks"]
    path = f"issues/{issue['issueId']}/tasks/{written['taskId']}"
    tutti.ok("POST", f"{path}/rework")
    until(lambda: (found := tutti.get(path))["runs"][3:] and found["task"]["status"] != "running")
    button(dialog, "Send").click()
    expect(dialog).to_contain_text("has a newer Run, so nothing was done")
    button(dialog, "Back").click()
    expect(page.get_by_text("1 comment, not sent")).to_be_visible()
    stale = tutti.http("POST", f"{path}/accept", {"runId": written["latestRunId"]})
    assert stale.refusal == (409, "stale_run")

    page.get_by_label("Run", exact=True).select_option(label="Run 4, the latest")
    expect(page.get_by_text(re.compile(r"\d comment"))).to_have_count(0)
    comment(page, "Nearly")
    page.get_by_role("tab", name="Board").click()
    page.get_by_role("link", name="Open the task").click()
    button(sheet, "Accept").click()
    button(dialog, "Accept anyway").click()
    expect(button(region(page, "Result"), "Land")).to_be_visible()
    assert [turn["agent"] for turn in tutti.turns()] == ["one", "two", "two", "two"]
