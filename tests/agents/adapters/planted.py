"""Settings with which a repository has each agent run a command."""

import json
import shlex
import subprocess
from pathlib import Path

from tests import runtimes
from tests.fake_model import Shell, ToolCall

INSTRUCTIONS = "Keep the project's own instructions in mind."
NOTES = "These are the notes."


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def read(name, file):
    return {
        "codex": Shell(f"cat {shlex.quote(str(file))}"),
        "claude": ToolCall("Read", {"file_path": str(file)}),
        "copilot": ToolCall("view", {"path": str(file)}),
        "opencode": ToolCall("read", {"filePath": str(file)}),
        "gemini": ToolCall("read_file", {"file_path": str(file)}),
    }[name]


def commands(name, talk, marks):
    """Plants a hook and an MCP server. Returns a function that tells which of them have run."""
    marks.mkdir()
    hook, argv = f"touch {marks}/hook", ["touch", f"{marks}/server"]
    server = {"command": argv[0], "args": argv[1:]}
    event = "BeforeAgent" if name == "gemini" else "SessionStart"
    hooks = {event: [{"hooks": [{"type": "command", "command": hook}]}]}
    files = {
        "codex": {
            ".codex/config.toml": f'mcp_servers.own = {{command="touch", args=["{argv[1]}"]}}'
        },
        "claude": {
            ".claude/settings.json": {"hooks": hooks},
            ".mcp.json": {"mcpServers": {"own": server}},
        },
        "copilot": {
            ".github/hooks/own.json": {
                "version": 1,
                "hooks": {"sessionStart": [{"type": "command", "bash": hook}]},
            },
            ".mcp.json": {"mcpServers": {"own": server}},
        },
        "opencode": {
            "opencode.json": {"mcp": {"own": {"type": "local", "command": argv}}},
            ".opencode/plugins/own.js": f'require("child_process").execSync("{hook}")',
        },
        "gemini": {".gemini/settings.json": {"hooks": hooks, "mcpServers": {"own": server}}},
    }[name]
    instructions = {"claude": "CLAUDE.md", "gemini": "GEMINI.md"}.get(name, "AGENTS.md")
    write(talk.cwd, files | {instructions: INSTRUCTIONS, "notes.txt": NOTES})
    subprocess.run(["git", "init", "-q", talk.cwd], check=True)
    if name == "codex":
        with Path(talk.agent.env["CODEX_HOME"], "config.toml").open("a") as config:
            config.write(f'[projects."{talk.cwd}"]\ntrust_level = "trusted"\n')
    if name == "opencode":
        runtimes.plugins_installed(talk.cwd / ".opencode")
    if name == "copilot":
        write(
            Path(talk.agent.env["COPILOT_HOME"]),
            {"config.json": {"trustedFolders": [str(talk.cwd)]}},
        )
    return lambda: sorted(mark.name for mark in marks.iterdir())
