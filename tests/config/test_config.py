import pytest

from tutti.config.settings import Config, load_config
from tutti.lib.errors import Refusal

CONFIG = """\
agents:
  codex: {provider: Codex, env: {CODEX_HOME: /some/földer, PORT: 080, DEBUG: yes}}
  opencode: {provider: acp, command: [opencode, acp]}
modelPlans:
  cheap: {agent: codex, model: 5.10}
limits: {runsPerWorkspace: 2}
timers:
  watchdogSeconds: 0.5
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.yaml"


def test_settings_are_read_as_typed(path):
    path.write_bytes(b"\xef\xbb\xbf" + CONFIG.replace("\n", "\r\n").rstrip().encode())
    config = load_config(path)
    assert config.agents["codex"].provider == "codex"
    assert config.agents["codex"].env == {
        "CODEX_HOME": "/some/földer",
        "PORT": "080",
        "DEBUG": "yes",
    }
    assert config.agents["opencode"].command == ["opencode", "acp"]
    assert config.model_plans["cheap"].model == "5.10"
    assert (config.limits.runs_per_workspace, config.timers.watchdog_seconds) == (2, 0.5)


@pytest.mark.parametrize("text", [None, "", "# nothing yet\n", "---\n", "agents:\nlimits:\n"])
def test_a_missing_or_empty_file_gives_the_defaults(path, text):
    if text is not None:
        path.write_text(text)
    assert load_config(path) == Config()
    assert load_config(path.parent / "absent" / path.name) == Config()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("agents:\n  x: {provider: acp}", "line 2: agents.x.command: An acp agent needs a command"),
        ("agents:\n  x:\n", "line 2: agents.x.provider: This key is required"),
        ("agents:\n  x: {provider: gpt}", "agents.x.provider: `gpt` is not allowed. Use 'codex'"),
        ("agents:\n  x: {provider: acp, command: a b}", "command: This must be a list"),
        ("limits:\n  runs_per_workspace: 2", "Did you mean `runsPerWorkspace`?"),
        ("limits: {runsPerWorkspace: 0}", "`0` is too small. Use more than 0"),
        ("timers: {leaseSeconds: 5m}", "`5m` is not a number"),
        ("timers: {leaseSeconds: inf}", "`inf` is not a finite number"),
        ("- agents", "line 1: This must be a block of `key: value` lines"),
        ("limits: {}\n---\nagents: {}", "line 2: This is not valid YAML"),
    ],
)
def test_a_refusal_names_file_line_key_and_fix(path, text, expected):
    path.write_text(text)
    with pytest.raises(Refusal) as refused:
        load_config(path)
    assert refused.value.reason == "invalid_config"
    assert refused.value.message.startswith(f"{path} has 1 problem:\n")
    assert expected in refused.value.message


def test_a_file_that_cannot_be_used_is_not_passed_over(path):
    path.with_suffix(".yml").touch()
    with pytest.raises(Refusal, match=r"config\.yml\. Rename it to config\.yaml"):
        load_config(path)
    path.mkdir()
    with pytest.raises(Refusal, match="Cannot read"):
        load_config(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sandbox: false", "Its keys are: enabled, write"),
        ("models: {sonnet: C3}", "Its keys are: tier, speed"),
        ("sandbox: {write: [~/.tool/*]}", "Patterns are not expanded"),
        ("sandbox: {read: [/home/$USER/.aws]}", "Variables are not expanded"),
        ("sandbox: {write: [~/.a ~/.b]}", "several paths"),
        ("sandbox: {write: [~]}", "whole home folder"),
        ("worktrees: ~", "whole home folder"),
        ("agents: {mine: {provider: custom}}", "needs an adapter"),
        ("agents: {mine: {provider: custom, adapter: a.py:A}}", "whole path"),
    ],
)
def test_what_would_be_misread_is_refused_with_its_cause(path, text, cause):
    path.write_text(text)
    with pytest.raises(Refusal, match=cause):
        load_config(path)


def test_a_huge_timer_fits_the_clock_and_a_path_may_hold_spaces(path):
    path.write_text("timers: {silenceSeconds: 1e30}\nsandbox: {write: [/opt/My Tool]}")
    config = load_config(path)
    assert (config.timers.silence_seconds, config.sandbox.write) == (1e9, ["/opt/My Tool"])
