"""The terminal, the monitor and the page say the same of every status and wait."""

import io
import re
from itertools import cycle
from typing import get_args

import click
import pytest
from playwright.sync_api import expect
from rich.console import Console

from tests.autopilot.pilot import Pilot, shell, use_scripted_agents
from tests.forges.fake import OUTSIDER
from tests.forges.fake_gitlab import FakeGitLab
from tests.gui.browser import assert_accessible, button, region
from tests.harness import plan, task, wait_for_file
from tests.operating import shell_steps, written_issue
from tests.waiting import until
from tutti.cli.client import Client
from tutti.cli.monitor import panes
from tutti.cli.monitor.view import Selection, read
from tutti.cli.render import autopilot_screen, screen
from tutti.progress.actions import ActionKind, WorkRef
from tutti.progress.model import Heading
from tutti.progress.status import Status, StatusInput
from tutti.progress.waits import WaitReason, wait

COLOURS = {"neutral": "neutral", "active": "info", "error": "danger"}
ENDINGS = [
    StatusInput(raw_status=raw, effective_health=health, process_alive=alive)
    for raw, health, alive in [
        *((raw, None, None) for raw in ("queued", "completed", "failed", "timed_out", "canceled")),
        *((raw, None, None) for raw in ("interrupted", None)),
        ("completed", "no_result", None),
        ("running", None, False),
    ]
]


@pytest.fixture
def pilot(stopped, tmp_path):
    with FakeGitLab(tmp_path / "forge") as forge:
        pilot = Pilot(stopped, forge)
        use_scripted_agents(stopped)
        stopped.start()
        yield pilot


def in_the_terminals(view, monkeypatch):
    """What `autopilot inspect` prints, and what the monitor draws."""
    command, monitor = (Console(file=io.StringIO(), width=300, markup=False) for _ in range(2))
    monkeypatch.setattr(screen, "console", lambda: command)
    with click.Context(click.Command("inspect")):
        autopilot_screen.print_attempt(view.attempt)
    monitor.print(panes.summary(view), *panes.row(view.attempts[0]))
    return command.file.getvalue(), monitor.file.getvalue()


def assert_the_same_everywhere(progress, view, page, monkeypatch):
    actions = [*progress["actions"], *(a for each in progress["waits"] for a in each["actions"])]
    said = [text for each in progress["waits"] for text in (each["label"], each["text"])]
    for shown in in_the_terminals(view, monkeypatch):
        assert progress["label"] in shown
        assert all(text in shown for text in said)
        assert all(f"{each['label']}: {each['command']}" in shown for each in actions)
    badge = page.locator(".page-bar .badge")
    expect(badge).to_have_text(progress["label"])
    expect(badge).to_have_attribute("data-tone", COLOURS.get(progress["tone"], progress["tone"]))
    for text in said:
        expect(page.get_by_role("main")).to_contain_text(text.replace("`", ""))
    for action in actions:
        role = "link" if action["how"] == "open" else "button"
        control = page.get_by_role(role, name=action["label"], exact=True)
        if action["how"] == "terminal":
            control = page.get_by_text(action["command"], exact=True)
        expect(control.first).to_be_visible()


def is_about(reply, progress):
    return "/v1/progress/attempt/" in reply.url and reply.json() == progress


def test_every_status_wait_and_action_reads_the_same_in_all_three(pilot, visitor, monkeypatch):
    """First as a real attempt gets there, and then each word that any kind of work can have."""
    tutti = pilot.tutti
    check = shell(f"test ! -e 1.txt || {wait_for_file('checked')}", name="tests")
    pilot.run(validation=[check], statusComments=True)
    ticket = pilot.take(f"implement: {wait_for_file('go')}; touch 1.txt", author=OUTSIDER)
    page = visitor.open(tutti, "/autopilot")

    def look(label):
        id = pilot.attempt(ticket)["id"]
        until(lambda: tutti.get(f"/v1/progress/attempt/{id}")["label"] == label)
        page.goto(f"{page.url.partition('#')[0]}#/autopilot/{id}")
        view = read(Client(tutti.state), None, Selection())
        assert_the_same_everywhere(view.attempt["progress"], view, page, monkeypatch)
        return view

    look("Waits for your approval")
    pilot.steer(pilot.attempt(ticket), "approve")
    session = pilot.reaches(ticket, "implement")["session"]
    look("Working")
    turn = tutti.get(f"agent-sessions/{session}")["session"]["activeTurnId"]
    tutti.ok("POST", f"agent-sessions/{session}/turns/{turn}/cancel")
    look("Canceled")
    until(lambda: any("was stopped" in each.body for each in ticket.comments))

    pilot.control("pause")
    pilot.steer(pilot.attempt(ticket), "retry")
    look("Paused")
    expect(page.get_by_role("heading", level=1)).to_contain_text("(attempt 2)")
    page.get_by_role("link", name="Attempt 1").click()
    page.get_by_role("link", name="Open the next attempt").click()
    tutti.write("go")
    button(page, "Resume the project").click()
    look("Checking")
    tutti.write("checked")
    view = look("Completed")

    subject = WorkRef(kind="attempt", id=view.attempt["id"])
    heading = Heading(subject=subject, workspace_id="w", title="T", updated_at_unix_ms=0)
    kinds, reasons = get_args(ActionKind), get_args(WaitReason)
    offers = [subject.action(kind, f"tutti do {kind}") for kind in kinds]
    every = [heading.standing(known) for known in ENDINGS]
    for index, reason in enumerate(reasons):
        on = "user" if index <= reasons.index("failure") else "tutti"
        actions = offers[index :: reasons.index("failure") + 1] if on == "user" else []
        waiting = wait(subject, on, reason, f"It waits for {reason}.", 0, *actions)
        every.append(heading.standing(StatusInput(raw_status="running"), [waiting]))
    assert {each.status for each in every} == set(get_args(Status))
    assert {action.kind for each in every for action in each.offered} == set(kinds)

    page.route(
        "**/v1/progress/attempt/*", lambda route: route.fulfill(json=view.attempt["progress"])
    )
    for progress, verb in zip(every, cycle(["pause", "resume"])):
        view.attempt["progress"] = view.attempts[0]["progress"] = progress.model_dump()
        # Any event has the page ask again.
        with page.expect_response(lambda reply: is_about(reply, view.attempt["progress"])):
            pilot.control(verb)
        assert_the_same_everywhere(view.attempt["progress"], view, page, monkeypatch)


def test_a_stuck_planner_is_on_home_and_is_answered_there(tutti, visitor):
    workflow = tutti.propose(plan(task("a")))
    session = workflow["workflow"]["sourceSessionId"]
    tutti.decide(workflow, "rejected", reason="Smaller")
    page = visitor.open(tutti, f"/conversations/{session}")
    article = page.get_by_role("article", name="Plan")
    expect(article).to_contain_text("The planner sent no new revision. Its turn failed.")
    expect(button(article, "Cancel the plan")).to_be_visible()
    assert_accessible(page)

    page.get_by_role("link", name="Home").click()
    needs = region(page, "Needs you")
    needs.get_by_label("Your reply").fill("Half a thought")
    tutti.write("revised.md", plan(task("b")))
    tutti.write("silent", "May I use the network?")
    button(needs, "Try again").click()
    expect(page.get_by_text(re.compile("was not sent: Half a thought"))).to_be_visible()
    button(page, "Discard").click()
    needs.get_by_role("link", name="Review").click()
    button(page, "Accept").click()
    expect(page.get_by_text("It said: May I use the network?")).to_be_visible()

    page.get_by_role("link", name="Home").click()
    needs.get_by_label("Your reply").fill("You may")
    button(needs, "Reply").click()
    expect(needs).to_contain_text("It said: Heard: You may")
    expect(page.get_by_text("was not sent")).to_have_count(0)


def test_the_graph_shows_stages_and_an_accepted_task_that_is_not_green(tutti, visitor):
    tutti.commit(
        {".tutti.yaml": shell_steps(setup=wait_for_file("set-up"), checks="test ! -e a.txt")}
    )
    execution = written_issue(tutti, task("a"), task("b", wait_for_file("never"), after=["a"]))
    page = visitor.open(tutti, f"/issues/{execution.id}")
    expect(region(page, "Running")).to_contain_text(re.compile(r"Setting up\d+ ?s"))
    tutti.write("set-up")
    expect(region(page, "In review")).to_contain_text("Ready for review")
    tutti.ok("POST", f"issues/{execution.id}/tasks/a/accept")
    page.get_by_role("tab", name="Graph").click()
    tick = page.get_by_role("img", name="Accepted, not green")
    expect(tick).to_have_attribute("data-tone", "warning")
