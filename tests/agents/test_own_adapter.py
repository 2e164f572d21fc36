"""An agent behind an adapter of the user's, from the example in docs/sdk.md."""

import re
from pathlib import Path

from tests.operating import data, refused, said
from tests.solo.driver import Task, report
from tests.waiting import until

PAGE = (Path(__file__).parents[2] / "docs/sdk.md").read_text()

MORE = """
from tutti.sdk import Choice, ConversationOpened, ToolEnded, ToolStarted

class Listing(Piped):
    async def options(self, agent, cwd, host):
        models = [Choice(id=id, label=id) for id in ("a-mini", "big")]
        return AgentOptions(models=models, context_tokens_by_model={"big": 9000})

    async def run(self, request, host):
        host.emit(ConversationOpened(conversation_id="talk-1"))
        host.emit(Text(text=f"Skills: {request.skill_folders}"))
        host.emit(ToolStarted(call_id="1", name="shell", input="exit 4"))
        host.emit(ToolEnded(call_id="1", ok=True, output="", exit_code=4))
        return await super().run(request, host)

class Broken:
    async def options(self, agent, cwd, host):
        return 1 / 0
"""


def install(tutti, script, **settings):
    file = tutti.folder / "mine.py"
    file.write_text(re.search(r"```python\n(# mine.py.*?)```", PAGE, re.DOTALL)[1] + MORE)
    agents = {
        name.lower(): {
            "provider": "custom",
            "adapter": f"{file}:{name}",
            "command": ["sh", "-c", script],
        }
        for name in ("Listing", "Broken", "Absent")
    }
    tutti.configure(agents=agents, **settings)


def test_it_does_a_task_in_the_sandbox_and_leaves_evidence(tutti):
    tutti.commit({".tutti.yaml": "repairs: 0\nchecks: [{name: Red, command: sh -c 'exit 3'}]"})
    install(tutti, f"cat > heard.txt; touch {tutti.repo}/outside; {report()}")
    wishes = ["--acceptance", "Commas are quoted", "--acceptance", "It is quick"]

    id = data(tutti, "task", "submit", "--agent", "listing", "--prompt", "Do it", *wishes)[
        "task_id"
    ]

    task = Task(tutti, id)
    found = task.until(state="open", outcome="done")
    assert "1. Commas are quoted\n2. It is quick" in task.file("heard.txt")
    assert "2. It is quick" in said(tutti, "task", "result", id)
    assert not (tutti.repo / "outside").exists()
    assert [check["exit_code"] for check in found["verified_checks"]] == [3]

    record = f"/v1/evidence/records/task/{id}"
    (call,) = (item["call"] for item in tutti.get(f"{record}/tools")["items"])
    assert (call["exitCode"], call["status"]) == (4, "error")
    itself, log = tutti.get(record)["record"]["reason"]["evidenceRefs"]
    assert (itself["id"], log["label"]) == (id, "Red")
    assert tutti.get(f"/v1/evidence/artifacts/{log['artifactId']}")["contentJson"]["exitCode"] == 3


def test_its_models_are_rated_its_faults_are_named_and_its_turn_can_be_canceled(tutti):
    install(tutti, f"touch {tutti.script}/started; exec sleep 600", models={"big": {"tier": "C3"}})
    options = ("agent", "composer-options", "--agent-id")

    small, big = data(tutti, *options, "listing")["modelConfig"]["options"]

    assert (small["tier"], small["tierSource"], small["contextTokens"]) == ("C1", "name", None)
    assert (big["tier"], big["tierSource"], big["contextTokens"]) == ("C3", "user", 9000)
    assert re.search(r"mine.py, line \d+ failed. ZeroDivision", refused(tutti, *options, "broken"))
    assert "no function or class named 'Absent'" in refused(tutti, *options, "absent")

    id = data(tutti, "task", "submit", "--agent", "listing", "--prompt", "Wait")["task_id"]
    until((tutti.script / "started").exists)
    Task(tutti, id).post("cancel")
    Task(tutti, id).until(state="open", outcome="cancelled")
