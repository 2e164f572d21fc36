"""What every adapter does, shown with the real runtime and a scripted model."""

import base64
import json
import time
import uuid
from pathlib import Path

import psutil
import pytest

from tests import runtimes
from tests.agents.adapters import mcp_server, planted
from tests.agents.adapters.driver import Conversation
from tests.fake_model import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Fail,
    Hang,
    Mcp,
    Shell,
    Text,
    ToolCall,
    expired_login,
    no_credit,
    outage,
    overflow,
    usage_limit,
)
from tests.images import png
from tests.waiting import until
from tutti.agents.adapters.common import FORGOTTEN

# A model and an effort to choose, and the name that the model's server then sees.
CHOICES = {
    "codex": ("gpt-6.1-sol", "high", "gpt-6.1-sol"),
    "claude": ("sonnet", "high", "claude-sonnet"),
    "copilot": ("fake-model", "", "fake-model"),
    "opencode": (f"fake/{runtimes.OTHER_MODEL}", "", runtimes.OTHER_MODEL),
    "gemini": ("auto", "", "gemini-"),
}
_QUESTION = {
    "header": "Colour",
    "question": "Which colour?",
    "options": [{"label": name, "description": name} for name in ("Red", "Blue")],
}
READERS = {
    "claude": ("Read", "file_path"),
    "copilot": ("view", "path"),
    "opencode": ("read", "filePath"),
    "gemini": ("read_file", "file_path"),
}
QUESTIONS = {
    "codex": ToolCall("request_user_input", {"questions": [_QUESTION | {"id": "colour"}]}),
    "claude": ToolCall("AskUserQuestion", {"questions": [_QUESTION | {"multiSelect": False}]}),
    "copilot": ToolCall("ask_user", {"question": "Which colour?", "choices": ["Red", "Blue"]}),
}


@pytest.fixture(scope="module", params=runtimes.ALL)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def home(name, tmp_path_factory):
    """Shared, since an agent's first start fills its caches."""
    return tmp_path_factory.mktemp(name)


@pytest.fixture
def talk(name, home, model, tmp_path):
    with Conversation(runtimes.ALL[name](home, model.url), tmp_path) as conversation:
        conversation.install_tutti(model.url)
        yield conversation


def tokens(turn):
    usage = turn.all("usage")
    return sum(u["input_tokens"] for u in usage), sum(u["output_tokens"] for u in usage)


def test_an_attached_image_reaches_the_model_and_a_file_is_read_unasked(
    name, talk, model, tmp_path
):
    image, notes = tmp_path / "a" / "shot.png", tmp_path / "b" / "notes.txt"
    for path, content in (image, png()), (notes, b"attached-words"):
        path.parent.mkdir()
        path.write_bytes(content)
    tool, key = READERS.get(name, (None, None))
    model.play(ToolCall(tool, {key: str(notes)}) if tool else Shell(f"cat {notes}"), Text("Seen"))
    attached = [{"path": str(image), "imageType": "image/png"}, {"path": str(notes)}]

    turn = talk.turn("Look.", read_only=True, attached=attached).completes()

    last = [each for each in model.requests if each.tools][-1]
    assert last.mentions(base64.b64encode(png()).decode())
    assert last.mentions("attached-words")
    assert not turn.all("asked")


def test_a_conversation_goes_on_in_a_new_process_with_a_new_context(name, talk, model):
    offered = talk.options()
    chosen, effort, wire_name = CHOICES[name]
    assert chosen in [choice.id for choice in offered.models]
    semantics = {mode.id: mode.semantic for mode in offered.permission_modes}
    assert {"read-only", "ask", "full-access"} <= set(semantics.values())
    assert offered.defaults.permission_mode_id in semantics
    assert offered.sees_images(chosen)

    model.play(Shell("tutti"), Text("Première réponse ✓"))
    first = talk.turn("/first-prompt", "full-access", host_context="first-context").completes()

    assert first.events[0]["type"] == "conversation"
    assert first.text == "Première réponse ✓"
    (started,), (ended,) = first.all("tool_started"), first.all("tool_ended")
    assert "tutti" in started["input"]
    assert (ended["call_id"], ended["ok"]) == (started["call_id"], True)
    assert first.greeting in ended["output"]
    assert model.requests[-1].mentions("/first-prompt")
    assert model.requests[-1].mentions("first-context")
    assert "first-context" not in json.dumps(first.events)
    calls = 1 if name == "opencode" else 2  # OpenCode reports its last call alone.
    assert tokens(first) == (calls * INPUT_TOKENS, calls * OUTPUT_TOKENS)
    assert any(usage["cost_usd"] for usage in first.all("usage")) == (name == "claude")

    model.play(Shell("tutti"), Text("The usage limit and 429 are only words here."))
    second = talk.turn("Again.", "full-access", chosen, effort, host_context="second-context")
    second.completes()

    assert second.all("conversation") == first.all("conversation")
    assert second.text == "The usage limit and 429 are only words here."
    (ended,) = second.all("tool_ended")
    assert second.greeting in ended["output"]
    assert tokens(second) == tokens(first)
    last = model.requests[-1]
    assert last.mentions("second-context")
    assert "Première réponse" in json.dumps(last.body, ensure_ascii=False)
    assert last.body["model"].startswith(wire_name)
    if effort:
        assert (last.body.get("reasoning") or last.body["output_config"])["effort"] == effort


def test_supervised_work_waits_for_the_person_but_tuttis_tools_do_not(name, talk, model):
    question = [QUESTIONS[name]] if name in QUESTIONS else []
    propose = Mcp("plan_propose", {"content": "a plan"})
    model.play(propose, Shell("touch allowed"), Shell("touch denied"), *question, Text("Done."))

    with mcp_server.McpServer() as server:
        turn = talk.turn(mode="supervised", mcp_url=server.url)
        asked = turn.wait_for("asked")
        assert (asked["kind"], "touch allowed" in asked["detail"]) == ("permission", True)
        assert len(server.calls) == 1
        assert talk.files() == []
        turn.answer(1, "allow")
        turn.answer(2, "deny")
        if question:
            asked = turn.answer(3, "Turquoise")
            assert (asked["title"], asked["options"]) == ("Which colour?", ["Red", "Blue"])
        turn.completes()

    assert talk.files() == ["allowed"]
    assert [ended["ok"] for ended in turn.all("tool_ended")][:3] == [True, True, False]
    allowed = turn.all("tool_ended")[1]
    assert allowed["exit_code"] == (None if name in ("claude", "gemini") else 0)
    assert turn.text == "Done."
    assert name != "opencode" or "task" not in model.requests[-1].tools
    assert model.requests[-1].mentions("Turquoise") == bool(question)


def test_a_read_only_turn_writes_nothing_and_can_call_tutti(name, talk, model):
    file = str(talk.cwd / "written")
    writes = {
        "codex": [],  # It edits through the shell, in the same sandbox.
        "claude": [
            ToolCall("Bash", {"command": "touch touched"}),
            ToolCall("Write", {"file_path": file, "content": "x"}),
        ],
        "copilot": [ToolCall("create", {"path": file, "file_text": "x"})],
        "opencode": [ToolCall("write", {"filePath": file, "content": "x"})],
        "gemini": [ToolCall("write_file", {"file_path": file, "content": "x"})],
    }[name]
    shell = [] if name == "claude" else [Shell("touch touched")]
    model.play(*shell, *writes, Mcp("plan_propose", {"content": "a plan"}), Text("Proposed."))

    with mcp_server.McpServer() as server:
        turn = talk.turn(
            mode="full-access", model=CHOICES[name][0], read_only=True, mcp_url=server.url
        ).completes()

    assert talk.files() == []
    assert turn.all("asked") == []
    assert server.calls == [(f"Bearer {turn.token}", {"content": "a plan"})]
    assert mcp_server.RESULT in turn.all("tool_ended")[-1]["output"]
    assert next(r for r in model.requests if r.tools).mentions(mcp_server.TOOL["description"])


def test_guidance_reaches_the_model_within_the_turn(talk, model):
    """Once during a command, and once during what would have been the last model call."""
    replies = [Shell("touch waiting; while [ ! -e go ]; do sleep 0.05; done")]

    def script(request):
        if not request.tools:
            return Text("Untitled")
        if replies:
            return replies.pop()
        if request.mentions("late-guidance"):
            return Text("Heard both.")
        if request.mentions("early-guidance") and len(turn.all("guided")) == 1:
            turn.guide("late-guidance")
        return Text("Working.")

    model.script = script
    turn = talk.turn(mode="full-access")
    until((talk.cwd / "waiting").exists)
    turn.guide("early-guidance")
    (talk.cwd / "go").touch()

    assert turn.completes().text.endswith("Heard both.")
    assert model.requests[-1].mentions("early-guidance")


def test_a_turn_can_be_canceled_or_lose_its_agent_whatever_it_waits_for(talk, model):
    runtimes.without(talk.agent, runtimes.ONE_PROCESS)
    model.play(Shell("sh -c 'echo $$ > new; mv new pid; exec sleep 600'"))
    turn = talk.turn(mode="full-access")
    until((talk.cwd / "pid").exists)
    command = psutil.Process(int((talk.cwd / "pid").read_text()))
    turn.send(cancel=True)
    assert turn.end().status == "canceled"
    until(lambda: not command.is_running() or command.status() == psutil.STATUS_ZOMBIE)

    model.play(Hang())
    turn = talk.turn()
    until(lambda: any(request.tools for request in model.requests))
    turn.send(cancel=True)
    assert turn.end().status == "canceled"

    model.play(Shell("touch unasked"), Hang())
    turn = talk.turn(mode="supervised")
    turn.wait_for("asked")
    turn.send(cancel=True)
    assert turn.end().status == "canceled"

    model.play(Shell("touch unasked"))
    turn = talk.turn(mode="supervised")
    turn.wait_for("asked")
    turn.kill_agent()
    end = turn.end()
    assert (end.status, end.trouble) == ("failed", "died")
    assert talk.files() == ["pid"]


def test_provider_troubles_are_told_apart_and_the_conversation_survives_them(name, talk, model):
    def trouble(kind):
        return "model_error" if name == "opencode" else kind  # It passes on no status.

    model.play(Shell("touch edited"), then=expired_login())
    end = talk.turn("first-prompt", "full-access").end()
    assert (end.status, end.trouble) == ("failed", trouble("login"))
    assert name == "opencode" or "` in a terminal to log in" in end.error
    assert talk.files() == ["edited"]

    resets_at = int(time.time()) + 3600
    model.play(then=usage_limit(resets_at))
    turn = talk.turn()
    end = turn.end()
    assert (end.status, end.trouble) == ("failed", trouble("usage_limit"))
    assert (turn.text, tokens(turn)) == ("", (0, 0))
    if name in ("codex", "claude"):
        assert end.resets_at_unix_ms == resets_at * 1000
        assert turn.all("quota")[-1]["remaining_percent"] == 0

    model.play(then=Fail(400, "a quota of nonsense"))
    end = talk.turn().end()
    assert (end.status, end.trouble) == ("failed", "model_error")
    assert "a quota of nonsense" in end.error
    assert model.requests[-1].mentions("first-prompt")


def test_an_outage_empty_credit_and_an_overflow_are_each_named(talk, model):
    model.play(then=outage(529))
    assert talk.turn().end().trouble == "outage"

    model.script = lambda request: no_credit(request.dialect)
    end = talk.turn().end()
    assert (end.trouble, "Add credit" in end.error) == ("credit", True), end

    model.script = lambda request: overflow(request.dialect)
    end = talk.turn().end()
    assert (end.trouble, "starts a new conversation" in end.error) == ("context", True), end


def test_an_agent_starts_behind_a_noisy_launcher_and_without_its_conversation(name, talk, model):
    program, *arguments = talk.agent.command or [runtimes.bundled(name)]
    launcher = talk.bin / Path(program).name
    noise = r"Welcome {user}\n\033]0;title\007"
    launcher.write_text(f"#!/bin/sh\nprintf '{noise}'\nexec '{program}' \"$@\"")
    launcher.chmod(0o755)
    talk.agent.command = [str(launcher), *arguments]
    lost = str(uuid.uuid4())
    model.play(Text("Done."))

    turn = talk.turn(conversation_id=lost).completes()

    assert turn.all("conversation")[-1]["conversation_id"] != lost
    assert FORGOTTEN in [thought["text"] for thought in turn.all("thought")]
    assert model.requests[-1].mentions(FORGOTTEN)


def test_what_a_repository_names_runs_only_in_a_turn_that_may_write(name, talk, model, tmp_path):
    ran = planted.commands(name, talk, tmp_path / "ran")
    model.play(planted.read(name, talk.cwd / "notes.txt"), then=Text("Done."))

    with mcp_server.McpServer() as server:
        talk.options()
        talk.turn(read_only=True, mcp_url=server.url).completes()
        assert ran() == []
        instructions = "the project's AGENTS.md" if name == "codex" else planted.INSTRUCTIONS
        assert model.requests[-1].mentions(instructions)
        assert model.requests[-1].mentions(planted.NOTES)
        assert model.requests[-1].mentions(mcp_server.TOOL["description"])

        model.play(Shell("touch here"), Text("Done."))
        talk.turn(mode="full-access").completes()
    assert "here" in talk.files()
    until(lambda: ran() == (["server"] if name == "codex" else ["hook", "server"]), seconds=20)


def test_an_unsupported_model_is_refused_before_any_is_called(talk, model):
    end = talk.turn(model="no-such").end()

    assert (end.status, end.trouble) == ("failed", None)
    assert f"{talk.agent.name} does not support the model 'no-such'. Choose one of:" in end.error
    assert model.requests == []
