"""The tutorial's commands, typed into a shell, print what the page shows."""

import re
import sys
from pathlib import Path

import pexpect

from tutti.config.paths import StateDir

ROOT = Path(__file__).parents[2]
PROMPT, QUESTION = "[prompt]", "Your decision: "


def steps(page):
    """Each command, with the text that is shown after it."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", "".join(blocks))[1:]]


def lines(text):
    """Without blank lines, and without what differs between runs."""
    text = re.sub(r"\b[0-9a-f]{8,12}\b", "ID", re.sub(r" +\d+\.\d s\b", " TIME", text))
    return "".join(f"{line.rstrip()}\n" for line in text.splitlines() if line.strip())


def pattern(shown):
    """A line of three dots stands for any lines."""
    return r"(?:.*\n)*?".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", lines(shown))))


def type_in(shell, command, shown):
    shell.sendline(command)
    printed = ""
    while shell.expect_exact([PROMPT, QUESTION]):
        answer = re.search(f"{QUESTION}(.*)", shown)[1]
        printed += f"{shell.before}{QUESTION}{answer}\n"
        shell.sendline(answer)
    return printed + shell.before


def test_the_tutorial_and_the_readme_show_what_really_happens(stopped):
    # The fixture ends whatever belongs to its state folder, so the tutorial's is that one.
    stopped.state = StateDir(stopped.folder / "practice" / "state")
    env = {name: stopped.env[name] for name in ("HOME", "LANG", "GIT_CONFIG_NOSYSTEM")}
    env |= {"PATH": f"{Path(sys.executable).parent}:{stopped.env['PATH']}"}
    env |= {"PS1": PROMPT, "TERM": "dumb", "GIT_PAGER": "cat"}
    options = {"encoding": "utf-8", "echo": False, "timeout": 200, "dimensions": (50, 160)}
    arguments = ["--norc", "--noediting"]
    with pexpect.spawn("bash", arguments, cwd=stopped.folder, env=env, **options) as shell:
        shell.expect_exact(PROMPT)
        printed, work_id = {}, ""
        for command, shown in steps("docs/tutorial.md"):
            output = type_in(shell, re.sub(r"\b[0-9a-f]{8}\b", work_id, command), shown)
            assert re.fullmatch(pattern(shown), lines(output)), f"$ {command}\n{output}"
            assert type_in(shell, "echo $?", "").strip() == "0", command
            printed[command] = output
            if offered := re.search(r"tutti land (\w+)", output):
                work_id = offered[1]

    assert len(printed) > 10
    for command, shown in steps("README.md"):
        assert re.match(pattern(shown), lines(printed[command])), printed[command]
