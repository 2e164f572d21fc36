from playwright.sync_api import expect

from tests import runtimes
from tests.fake_model import FakeModel, in_order
from tests.gui.browser import button, region
from tests.harness import AGENT, plan, task
from tests.waiting import until


def test_of_two_tabs_that_decide_at_once_one_wins_and_both_show_it(tutti, visitor):
    tutti.write("silent")
    session = tutti.propose(plan(task("a")))["workflow"]["sourceSessionId"]
    tabs = accepting, canceling = [visitor.open(tutti, f"/conversations/{session}") for _ in "12"]

    # Both requests are held until both have been made, so neither tab has heard of the other.
    held = []
    visitor.context.route("**/decision", lambda route: held.append(route))
    button(accepting, "Accept").click()
    until(lambda: accepting.evaluate("true") and held)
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


def test_a_task_is_reassigned_from_the_catalog_of_a_real_agent(tutti, visitor):
    with FakeModel(in_order()) as model:
        agents = {
            "one": {"provider": "acp", "command": AGENT},
            "codex": runtimes.codex(tutti.folder, model.url).model_dump(exclude_defaults=True),
        }
        tutti.configure(agents=agents, modelPlans={"deep": {"agent": "codex"}})
        tutti.write("silent")
        written = plan(task("a", permissionModeId="supervised"), task("b"))
        session = tutti.propose(written)["workflow"]["sourceSessionId"]
        page = visitor.open(tutti, f"/conversations/{session}")
        a, b = (page.get_by_role("listitem", name=f"Do {id}") for id in "ab")

        b.get_by_label("Model plan").select_option("deep")
        expect(b.get_by_label("Agent", exact=True)).to_have_value("codex")
        button(b, "Undo your change").click()
        a.get_by_label("Agent", exact=True).select_option("codex")
        offer = tutti.get("agents/codex/options")
        model_id, efforts = next(iter(offer["effortsByModel"].items()))
        a.get_by_label("Model", exact=True).select_option(model_id)
        expect(a.get_by_label("Effort").locator("option")).to_have_count(len(efforts) + 1)
        a.get_by_label("Effort").select_option(efforts[0])
        button(page, "Accept").click()

        expect(region(page, "To do")).to_contain_text("Codex")
        (issue,) = tutti.get("issues")["issues"]
        first, second = tutti.get(f"issues/{issue['issueId']}")["tasks"]
        asking = next(mode["id"] for mode in offer["permissionModes"] if mode["semantic"] == "ask")
        chosen = first["model"], first["reasoningEffort"], first["permissionModeId"]
        assert chosen == (model_id, efforts[0], asking)
        assert (second["agentTargetId"], second["modelPlanId"]) == ("one", "")
