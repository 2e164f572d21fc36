"""A ticket goes the whole way with the real runtimes, in their default modes, on the fake model."""

import json
import shutil
from collections import Counter

import pytest

from tests import runtimes
from tests.autopilot.pilot import Pilot, shell
from tests.fake_model import FakeModel, Mcp, Shell, Text, ToolCall

pytestmark = pytest.mark.timeout(600)

WRITTEN = {"title": "Greet", "body": "Adds a greeting.", "commitMessage": "Add a greeting"}
FOUND = {"summary": "Fine.", "findings": [{"body": "Too curt.", "path": "hi.txt", "line": 1}]}


def model_for(edit):
    """The writer and the reviewer each try to change a file first."""
    stages = {
        "Implement the ticket below": [edit],
        "Write the publication": [
            Shell("touch w"),
            Mcp("report", {"result-json": json.dumps(WRITTEN)}),
        ],
        "Review the change below": [
            Shell("touch r"),
            Mcp("report", {"result-json": json.dumps(FOUND)}),
        ],
    }
    calls = Counter()

    def reply(request):
        if not request.tools:
            return Text("Untitled")
        (stage,) = filter(request.mentions, stages)
        calls[stage] += 1
        return [*stages[stage], Text("Done.")][min(calls[stage] - 1, len(stages[stage]))]

    return reply


@pytest.mark.parametrize(
    ("name", "forge", "edit", "profile"),
    [
        ("codex", "github", Shell("echo hi > hi.txt"), {}),
        (
            "copilot",
            "gitlab",
            ToolCall("create", {"path": "hi.txt", "file_text": "hi\n"}),
            {"context": {"backgroundCompactionThreshold": 0.7}},
        ),
    ],
    indirect=["forge"],
    ids=["codex", "copilot"],
)
def test_a_ticket_becomes_a_reviewed_draft(stopped, name, forge, edit, profile):
    with FakeModel(model_for(edit)) as model:
        stopped.configure(agents={name: runtimes.ALL[name](stopped.folder, model.url).model_dump()})
        pilot = Pilot(stopped, forge)
        stopped.start()
        pilot.run(agent={"provider": name, **profile}, validation=[shell("grep hi hi.txt")])
        try:
            attempt = pilot.ends(pilot.take("Greet the reader."), "completed")
        finally:
            stopped.close()
            # Copilot unpacks itself into its home.
            shutil.rmtree(stopped.folder / "copilot-home", ignore_errors=True)

    (request,) = forge.requests
    assert (request.draft, request.title[-5:]) == (True, "Greet")
    assert forge.git("ls-tree", "--name-only", request.branch).split() == ["README.md", "hi.txt"]
    assert [(each.path, each.commit) for each in request.findings] == [
        ("hi.txt", attempt["commit"])
    ]
    assert model.requests[0].mentions("Greet the reader.")
    assert all(each["usage"]["inputTokens"] for each in attempt["invocations"])
