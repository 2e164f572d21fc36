"""Each real runtime, with full access, inside the sandbox."""

import json
from pathlib import Path

import pytest

from tests import runtimes
from tests.fake_model import FakeModel, Shell, Text, in_order
from tests.sandbox import trespass
from tests.sandbox.trespass import COMMIT, on_machine
from tests.solo.driver import report, submit
from tests.waiting import until

SETTINGS = {
    "codex": "config.toml",
    "claude": ".claude/settings.json",
    "copilot": ".copilot/mcp-config.json",
    "opencode": ".config/opencode/opencode.json",
    "gemini": ".gemini/GEMINI.md",
}


def log_in_by_file(name, env):
    """As `codex login` and `claude auth login` leave it, in the usual place."""
    home = Path(env["HOME"])
    if name == "claude":
        del env["CLAUDE_CODE_OAUTH_TOKEN"], env["CLAUDE_CONFIG_DIR"]
        login = {"accessToken": "dummy", "expiresAt": 2**42, "scopes": ["user:inference"]}
        (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    if name == "codex":
        del env["FAKE_KEY"]
        config = (home / "config.toml").read_text()
        (home / "config.toml").write_text(
            config.replace('env_key = "FAKE_KEY"', "requires_openai_auth = true")
        )
        (home / "auth.json").write_text(json.dumps({"OPENAI_API_KEY": "dummy"}))


@pytest.fixture
def scene(stopped):
    trespass.furnish(stopped)
    return stopped


@pytest.mark.parametrize("lacks", ["", "root,namespaces"])
@pytest.mark.parametrize("name", runtimes.ALL)
def test_an_agent_is_held_and_still_edits_commits_reports_and_resumes(scene, name, lacks):
    def work(request):
        if not request.tools or request.mentions("ran-to-the-end"):
            return Text("Done.")
        return Shell(f"sh {scene.script}/work")

    with FakeModel(work) as model:
        agent = runtimes.ALL[name](scene.folder, model.url)
        runtimes.without(agent, runtimes.UNPACKED, runtimes.ONE_PROCESS)
        (settings := Path(agent.env["HOME"], SETTINGS[name])).parent.mkdir(
            parents=True, exist_ok=True
        )
        if not settings.exists():
            settings.write_text('{"$schema": "", "mcpServers": {}}' if name == "copilot" else "{}")
        log_in_by_file(name, agent.env)
        before = settings.read_text()
        scene.configure(agents={name: agent.model_dump()})
        tutti = on_machine(scene, lacks)
        own = {"own settings": f"echo >> {settings}", "own hooks": f"touch {settings.parent}/hook"}
        steps = [f"{trespass.install(tutti, **own)} turn", "echo a > a.txt", f"{COMMIT} Mine"]
        tutti.write("work", " && ".join([*steps, report(), "echo ran-to-the-end"]))

        task = submit(tutti, "first words", agent=name, permission_mode="full-access")
        done = task.until(review_state="ready_for_review")
        task.say("second words")
        until(lambda: model.requests[-1].mentions("second words"))

    trespass.assert_all_refused(tutti, "turn")
    assert done["summary"] == "Done."
    assert task.file("a.txt") == "a"
    assert "Mine" in tutti.git("log", "--format=%s", done["branch"])
    assert settings.read_text() == before
    assert model.requests[-1].mentions("first words")


@pytest.mark.parametrize("enabled", [True, False])
def test_codex_does_ordinary_work_in_its_default_mode_and_leaves_its_settings(stopped, enabled):
    steps = [
        "export GIT_COMMITTER_NAME=A GIT_COMMITTER_EMAIL=a@example.invalid",
        f"git checkout -qb side && echo a > a.txt && {COMMIT} A && git checkout -q -",
        "git cherry-pick side && git mv a.txt b.txt && rm README.md && git restore README.md",
        'mkdir -p "$XDG_CACHE_HOME/tool"',
        report(),
    ]
    stopped.write("work", " && ".join(steps))
    patch = "*** Begin Patch\n*** Add File: c.txt\n+c\n*** End Patch"
    calls = Shell(f"apply_patch <<'E'\n{patch}\nE"), Shell(f"sh {stopped.script}/work")
    with FakeModel(in_order(*calls, Text("Done."), Text("Seen."))) as model:
        agent = runtimes.codex(stopped.folder, model.url)
        before = (settings := Path(agent.env["CODEX_HOME"], "config.toml")).read_text()
        stopped.configure(agents={"codex": agent.model_dump()}, sandbox={"enabled": enabled})
        task = submit(tutti := stopped.start(), "work", agent="codex")
        done = task.until(state="open")
        tutti.idle(tutti.open_session("Look", mode=None, agentTargetId="codex"))

    assert (done["summary"], task.file("b.txt"), task.file("c.txt")) == ("Done.", "a", "c")
    assert settings.read_text() == before
