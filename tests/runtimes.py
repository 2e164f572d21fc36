"""The real agents, each set up in a folder of its own to use the fake model and nothing else.

`tools/install-runtimes` installs them, and `tools/loopback-only` keeps them off the network.
"""

import json
from importlib.util import find_spec
from pathlib import Path

from tests.fake_model import MODEL
from tutti.config.settings import AgentConfig

BIN = Path(__file__).parent.parent / ".tools" / "bin"
OTHER_MODEL = "other-model"
UNPACKED, ONE_PROCESS = "COPILOT_CLI_DIST_DIR", "GEMINI_CLI_NO_RELAUNCH"
"""Without these, Copilot unpacks 235 MB into each new home, and Gemini starts a second time as its
own child. That takes seconds, so only the tests in which it matters go `without` them."""


def _home(folder, name):
    """A throwaway home, which also overrides each setting that could lead back to the real one."""
    home = Path(folder) / f"{name}-home"
    home.mkdir(parents=True, exist_ok=True)
    return home, {
        "HOME": str(home),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "XDG_DATA_HOME": str(home / ".local" / "share"),
        "XDG_STATE_HOME": str(home / ".local" / "state"),
    }


def _agent(provider, name, env, *command):
    """With time to start on a machine that runs other tests."""
    return AgentConfig(provider=provider, name=name, command=command, env=env, start_seconds=150)


def without(agent, *variables):
    agent.env = {name: value for name, value in agent.env.items() if name not in variables}


def _program(name):
    assert (BIN / name).exists(), f"{name} is missing: run tools/install-runtimes"
    return str(BIN / name)


def bundled(name):
    """The program that comes with the SDK of Codex or Claude Code."""
    package, path = {
        "codex": ("codex_cli_bin", "bin/codex"),
        "claude": ("claude_agent_sdk", "_bundled/claude"),
    }[name]
    return str(Path(find_spec(package).origin).parent / path)


def codex(folder, url, extra_config=""):
    home, env = _home(folder, "codex")
    (home / "config.toml").write_text(f"""
model = "{MODEL}"
model_provider = "fake"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
{extra_config}

[model_providers.fake]
name = "fake"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "FAKE_KEY"
request_max_retries = 0
stream_max_retries = 0
""")
    env |= {"CODEX_HOME": str(home), "FAKE_KEY": "dummy"}
    return _agent("codex", "Codex", env)


def claude(folder, url):
    home, env = _home(folder, "claude")
    env |= {
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "ANTHROPIC_BASE_URL": url,
        "CLAUDE_CODE_OAUTH_TOKEN": "dummy",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }
    return _agent("claude", "Claude Code", env)


def copilot(folder, url):
    home, env = _home(folder, "copilot")
    env |= {
        "COPILOT_HOME": str(home / ".copilot"),
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": MODEL,
        UNPACKED: str(BIN.parent / "runtimes" / "copilot"),
        "NODE_COMPILE_CACHE": str(home / ".cache" / "node"),
    }
    return _agent("copilot", "Copilot", env, _program("copilot"))


def plugins_installed(folder):
    """Or OpenCode runs npm there at every start, and before a plugin waits a minute for it."""
    (folder / "node_modules").mkdir(parents=True, exist_ok=True)
    packages = {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}
    (folder / "package-lock.json").write_text(json.dumps({"packages": packages}))


def opencode(folder, url):
    home, env = _home(folder, "opencode")
    plugins_installed(home / ".config" / "opencode")
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "models": {
            MODEL: {"modalities": {"input": ["text", "image"], "output": ["text"]}},
            OTHER_MODEL: {},
        },
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
    }
    config = {
        "model": f"fake/{MODEL}",
        "enabled_providers": ["fake"],
        "provider": {"fake": provider},
    }
    for feature in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
        env[f"OPENCODE_DISABLE_{feature}"] = "1"
    # Its list of the world's models, and compiling code that runs once, are half of a short turn.
    (models := home / "models.json").write_text("{}")
    env |= {"OPENCODE_MODELS_PATH": str(models), "BUN_JSC_useDFGJIT": "0", "BUN_JSC_useOMGJIT": "0"}
    env |= {"npm_config_offline": "true", "OPENCODE_CONFIG_CONTENT": json.dumps(config)}
    return _agent("acp", "OpenCode", env, _program("opencode"), "acp")


def gemini(folder, url):
    home, env = _home(folder, "gemini")
    settings = {
        "general": {
            "enableAutoUpdate": False,
            "enableAutoUpdateNotification": False,
            "maxAttempts": 1,
        },
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
    }
    (home / ".gemini").mkdir(exist_ok=True)
    (home / ".gemini" / "settings.json").write_text(json.dumps(settings))
    env |= {
        "GEMINI_CLI_HOME": str(home),
        "GEMINI_API_KEY": "dummy",
        "GEMINI_MODEL": MODEL,
        ONE_PROCESS: "true",
        "GOOGLE_GEMINI_BASE_URL": url,
        "NODE_COMPILE_CACHE": str(home / ".cache" / "node"),
    }
    return _agent("acp", "Gemini CLI", env, _program("gemini"), "--acp")


ALL = {agent.__name__: agent for agent in (codex, claude, copilot, opencode, gemini)}
