"""The monitor and the evidence of attempts, on one real daemon."""

import asyncio

import pexpect

from tests.autopilot.pilot import Pilot, shell
from tests.forges.fake import OUTSIDER
from tests.harness import CLI, wait_for_file
from tests.operating import refused
from tutti.cli.client import Client
from tutti.cli.monitor.app import Monitor

RECORDS = "/v1/evidence/records"


class Viewer:
    def __init__(self, keyboard):
        self.keyboard, self.app = keyboard, keyboard.app

    def screen(self):
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(" ".join(strip.text.split()) for strip in strips)

    async def sees(self, *texts, after=()):
        await self.keyboard.press(*after)
        try:
            async with asyncio.timeout(120):
                while not all(text in self.screen() for text in texts):
                    await asyncio.sleep(0.25)
        except TimeoutError:
            raise AssertionError(f"{texts} is not in:\n{self.screen()}") from None


def test_attempts_are_watched_and_steered_in_the_monitor_and_kept_as_evidence(pilot, forge):
    tutti = pilot.tutti
    checks = [shell("echo '[b]all\x1b[2J good'", name="tests"), shell("echo tidy", name="lint")]
    pilot.run(validation=checks)
    done = pilot.take("implement: echo done > 1.txt; echo Wrote the greeting")
    first = pilot.ends(done, "completed")
    endless = f"Do [red]this[/red].\nimplement: {wait_for_file('never')}"
    foreign = pilot.take(endless, author=OUTSIDER)

    def listed(query=""):
        found = tutti.get(f"{RECORDS}?{query}")["records"]
        return [(each["ref"]["kind"], each["status"]) for each in found]

    assert listed() == [("attempt", "waiting"), ("attempt", "completed")]

    tutti.git("clone", "--quiet", ".", other := tutti.folder / "other", "--origin=source")
    Pilot(tutti, forge, "gadgets", other).run(labels=["gadget"])

    async def watch():
        async with Monitor(Client(tutti.state)).run_test(size=(100, 36)) as keyboard:
            viewer = Viewer(keyboard)
            sees, (implement, _, review) = viewer.sees, first["invocations"]
            await sees("[widgets] watching", "#3 1 Waits for your approval", "Do [red]this[/red].")

            await sees("> complete completed", "Looks sound.", "passed lint", after=["down"])
            assert all(each["id"] in viewer.screen() for each in first["invocations"])
            await sees("> review completed", after=["[", "[", "[", "]"])
            await sees(f"Step {review['step']}: review", after=["l"])
            await sees(f"Step {implement['step']}: implement", "Wrote the greeting", after=["tab"])
            await sees("lint (2 of 2)", "tidy", after=["v"])
            await sees("tests (1 of 2)", "[b]all\ufffd[2J good", after=["v"])
            await sees("> implement", "Could not retry.", "is completed", after=["escape", "r"])

            await sees("[widgets] paused", "Project widgets is paused.", after=["p"])
            await sees("[gadgets] watching", "Label one gadget.", after=["right"])
            await sees("outsider is not a member", after=["left"])
            await sees("#3 1 Paused", after=["a"])
            assert listed("liveOnly=true") == [("attempt", "waiting")]
            await sees("#3 1 Working", "* one running", after=["p"])
            await asyncio.to_thread(pilot.reaches, foreign, "implement")
            assert listed("liveOnly=true") == [("attempt", "running")]
            await sees("#3 1 Canceled", "You stopped it.", "is canceled.", after=["s"])
            await sees("#3 2 Working implement", after=["r"])

            tutti.kill()
            await sees("Out of date.", "#3 2 Working")
            await asyncio.to_thread(tutti.start)
            await sees("Retry of", after=["up"])
            assert "Out of date." not in viewer.screen()

    asyncio.run(watch())

    assert "needs a terminal" in refused(tutti, "monitor")
    environment = tutti.env | {"TERM": "xterm-256color"}
    arguments = [*CLI[1:], "autopilot", "--config", str(pilot.config), "monitor"]
    with pexpect.spawn(CLI[0], arguments, env=environment, timeout=120) as terminal:
        terminal.expect("widgets")
        terminal.send("q")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0
    second = pilot.attempt(foreign)
    assert second["status"] == "running"

    path = f"{RECORDS}/attempt/{first['id']}"
    detail = tutti.get(path)
    assert [each["title"] for each in detail["operations"]] == [s["name"] for s in first["steps"]]
    assert {"label": "Draft", "value": first["request"]["url"]} in detail["facts"]
    assert (len(detail["branches"]), detail["controls"], detail["warnings"]) == (3, [], [])
    step = first["validations"][0]["step"]
    logs = tutti.get(f"{path}/artifacts?operationId={step}")["items"]
    assert [each["artifact"]["name"] for each in logs] == ["tests", "lint"]
    assert listed("query=greeting") == [("attempt", "completed")]

    def use(attempt, name):
        path = f"{RECORDS}/attempt/{attempt['id']}"
        (control,) = tutti.get(path)["controls"]
        return tutti.ok("POST", f"{path}/controls/{name}", {"token": control["token"]})

    use(second, "cancel")
    pilot.ends(foreign, "canceled")
    pilot.control("pause")
    retried = use(second, "retry")
    assert retried["record"]["lineage"]["parent"]["id"] == second["retryOf"]
    assert not retried["record"]["capabilities"]["canRetry"]
    assert "widgets #3: Add a file (attempt 3)" in [each["title"] for each in retried["children"]]
