"""Where a runtime's own settings, sandbox or installation come into play."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests import runtimes
from tests.agents.adapters import planted
from tests.agents.adapters.driver import Conversation
from tests.agents.adapters.mcp_server import McpServer
from tests.fake_model import Mcp, Shell, Text, ToolCall
from tests.waiting import until
from tutti.agents.interface import TurnRequest
from tutti.config.listener import AGENT_PATIENCE_SECONDS


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.mark.parametrize(
    ("mode", "files"), [("read-only", []), ("supervised", ["new"]), ("", ["new"])]
)
def test_tutti_works_in_codexs_sandbox_under_any_environment_policy(
    home, tmp_path, model, mode, files
):
    policy = 'shell_environment_policy = {inherit="none", include_only=["HOME"], set={PATH="/"}}'
    model.play(Shell("tutti; touch new"), Text("Done."))

    with Conversation(runtimes.codex(home, model.url, policy), tmp_path) as talk:
        talk.install_tutti(model.url)
        turn = talk.turn(mode=mode)
        if mode == "supervised":
            turn.answer(1, "allow")
        turn.completes()

    assert model.requests[-1].mentions(turn.greeting)
    assert talk.files() == files


def claude_with_permissions(home, model, **permissions):
    agent = runtimes.claude(home, model.url)
    folder = Path(agent.env["CLAUDE_CONFIG_DIR"])
    folder.mkdir()
    (folder / "settings.json").write_text(json.dumps({"permissions": permissions}))
    return agent


def test_a_policy_against_bypassing_permissions_leaves_supervised_work(home, tmp_path, model):
    agent = claude_with_permissions(home, model, disableBypassPermissionsMode="disable")
    model.play(Shell("touch new"), Text("Done."))

    with Conversation(agent, tmp_path) as talk:
        refused = talk.turn(mode="full-access").end()
        turn = talk.turn(mode="supervised")
        turn.answer(1, "allow")
        turn.completes()

    assert "Choose one of: read-only, supervised, accept-edits." in refused.error
    assert talk.files() == ["new"]


def test_the_users_allow_rules_do_not_widen_a_read_only_claude(home, tmp_path, model):
    agent = claude_with_permissions(home, model, allow=["Bash", "Write"])
    model.play(ToolCall("Bash", {"command": "touch new"}), Text("Done."))

    with Conversation(agent, tmp_path) as talk:
        turn = talk.turn(read_only=True).completes()

    assert [ended["ok"] for ended in turn.all("tool_ended")] == [False]
    assert talk.files() == []


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("claude", lambda path: ToolCall("Write", {"file_path": str(path), "content": "x"})),
        ("copilot", lambda path: ToolCall("create", {"path": str(path), "file_text": "x"})),
    ],
)
def test_by_default_only_edits_in_the_working_folder_go_unasked(home, tmp_path, model, name, write):
    with Conversation(runtimes.ALL[name](home, model.url), tmp_path) as talk:
        model.play(write(talk.cwd / "inside"), write(tmp_path / "outside"), Text("Done."))
        turn = talk.turn()
        asked = turn.answer(1, "deny")
        turn.completes()

    assert "outside" in asked["title"] + asked["detail"]
    assert talk.files() == ["inside"]
    assert not (tmp_path / "outside").exists()


def test_copilot_compacts_at_the_thresholds_that_it_is_given(home, tmp_path, model):
    early = {"backgroundCompactionThreshold": 0.001, "bufferExhaustionThreshold": 0.002}
    model.play(*[ToolCall("view", {"path": str(tmp_path)})] * 3, then=Text("Done."))

    with Conversation(runtimes.copilot(home, model.url), tmp_path) as talk:
        talk.turn(compaction=early).completes()

    assert any(each.mentions("is being compacted") for each in model.requests)


def test_copilot_is_offered_the_skills_in_the_folders_that_it_is_given(home, tmp_path, model):
    for name in ("chosen", "other"):
        (skill := tmp_path / "skills" / name / "SKILL.md").parent.mkdir(parents=True)
        skill.write_text(f"---\nname: {name}\ndescription: The {name} way\n---\nDo so.\n")
    model.play(Text("Done."))

    with Conversation(runtimes.copilot(home, model.url), tmp_path) as talk:
        talk.turn(skill_folders=[str(tmp_path / "skills/chosen")]).completes()

    assert any(each.mentions("The chosen way") for each in model.requests)
    assert not any(each.mentions("The other way") for each in model.requests)


def test_claude_is_offered_nothing_that_outlasts_its_turn_or_leaves_its_folder(
    home, tmp_path, model
):
    calls = [
        ToolCall("Bash", {"command": "touch new", "run_in_background": True}),
        ToolCall("EnterWorktree", {"name": "elsewhere"}),
        ToolCall("Agent", {"description": "Go", "prompt": "Go", "isolation": "worktree"}),
    ]
    model.play(*calls, then=Text("Done."))

    with Conversation(runtimes.claude(home, model.url), tmp_path) as talk:
        git = ["git", "-C", talk.cwd, "-c", "user.name=T", "-c", "user.email=t@example.com"]
        subprocess.run([*git, "init", "-q"], check=True)
        subprocess.run([*git, "commit", "-qm", "First", "--allow-empty"], check=True)
        turn = talk.turn(mode="full-access").completes()

    assert [ended["ok"] for ended in turn.all("tool_ended")] == [False] * 3
    assert talk.files() == [".git"]
    offers = ("\nMonitor\n", "\nCronCreate\n", "\nEnterWorktree\n")
    first = model.requests[0]
    assert [text for text in offers if first.mentions(text)] == []
    assert "run_in_background" not in json.dumps(first.body["tools"])
    assert "ScheduleWakeup" not in first.tools


def test_a_read_only_claude_keeps_to_what_the_repository_forbids(home, tmp_path, model):
    with Conversation(runtimes.claude(home, model.url), tmp_path) as talk:
        rules = {"permissions": {"deny": ["Read(./private)"]}}
        planted.write(talk.cwd, {".claude/settings.json": rules, "private": "Not for agents."})
        model.play(planted.read("claude", talk.cwd / "private"), Text("Done."))
        turn = talk.turn(read_only=True).completes()

    assert [ended["ok"] for ended in turn.all("tool_ended")] == [False]


def test_claude_takes_a_models_full_id(home, tmp_path, model):
    model.play(then=Text("Done."))

    with Conversation(runtimes.claude(home, model.url), tmp_path) as talk:
        for id, effort in (("claude-sonnet-4-5-20250929", ""), ("claude-opus-5", "high")):
            talk.turn(model=id, effort=effort).completes()
            assert model.requests[-1].body["model"] == id


@pytest.mark.parametrize("name", ["claude", "copilot", "opencode", "gemini"])
def test_tutti_says_how_long_an_agent_waits_for_its_tools(home, tmp_path, model, name):
    """By themselves these give up sooner than a daemon may take to restart."""
    model.play(Mcp("plan_propose", {"content": "a plan"}), Text("Done."))

    with (
        Conversation(runtimes.ALL[name](home, model.url), tmp_path) as talk,
        McpServer(answers=False) as server,
    ):
        turn = talk.turn(mcp_url=server.url, mcp_seconds=2)
        until(lambda: server.calls)
        until(lambda: turn.all("tool_ended"), seconds=25)

    assert re.search("timed? ?out|fetch failed", turn.all("tool_ended")[0]["output"], re.IGNORECASE)
    assert TurnRequest.model_fields["mcp_seconds"].default > AGENT_PATIENCE_SECONDS
