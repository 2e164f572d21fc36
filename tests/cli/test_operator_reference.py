"""The reference, the help texts and completion agree with the commands as they are."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click

from tutti.agents.commands import COMMANDS
from tutti.cli import tutti

ROOT = Path(__file__).parents[2]


def commands(group=tutti, words="tutti"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield f"{words} {name}", command
        if isinstance(command, click.Group):
            yield from commands(command, f"{words} {name}")


def options(command):
    return {
        name
        for each in command.params
        if isinstance(each, click.Option)
        for name in (*each.opts, *each.secondary_opts)
    }


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", re.sub(r"\]\(.*?\)", "", text)))


def runs_by_itself(command):
    return not isinstance(command, click.Group) or command.invoke_without_command


def test_the_reference_gives_each_command_its_options_and_no_others():
    reference, known = (ROOT / "docs/cli.md").read_text(), dict(commands())
    general = flags_in(reference.partition("\n## ")[0])
    shorthands = {
        "FENCE": re.search(r"FENCE stands for.*?\n\n", reference, re.DOTALL)[0],
        "the options below": re.search(r"\| Task option .*?\n\n", reference, re.DOTALL)[0],
    }
    rows = dict.fromkeys(known, "")
    for row, words in re.findall(r"^(\| `(tutti(?: [a-z][a-z-]*)+).*)", reference, re.MULTILINE):
        rows[words] += row + "".join(text for short, text in shorthands.items() if short in row)

    for words, command in known.items():
        assert "--json" in options(command), words
        if runs_by_itself(command):
            inherited = options(known.get(words.rpartition(" ")[0], command))
            assert rows[words], words
            assert options(command) - general <= flags_in(rows[words]), words
            assert flags_in(rows[words]) <= options(command) | inherited, words
    everything = options(tutti).union({"-h"}, *map(options, known.values()))
    assert flags_in(reference) == everything


def test_all_that_people_type_has_help_and_an_example_that_parses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("plan.md", "bug.md", "tutti-backup.zip", "mockup.png", "screenshot.png"):
        Path(name).touch()
    reached = []
    monkeypatch.setattr(click.Command, "invoke", lambda command, _: reached.append(command))
    for_agents = {f"tutti {each.words}" for each in COMMANDS if each.path[0] != "agent"}

    for words, command in [("tutti", tutti), *commands()]:
        assert command.help, words
        assert all(each.help for each in command.params if isinstance(each, click.Option)), words
        shown = command.get_help(click.Context(command))
        reached.clear()
        for example in command.examples:
            assert f"  {example}\n" in f"{shown}\n"
            line = re.search(r"tutti ([^|)]*)", example)[1].replace("~/", "")
            tutti.main(shlex.split(line, comments=True), standalone_mode=False)
            assert runs_by_itself(reached[-1]), example
        if runs_by_itself(command) and words not in for_agents:
            assert command in reached, words


def test_bash_completes_commands_options_and_choices():
    script = """
        eval "$(tutti completion bash)"
        for line in 'tutti exe' 'tutti task submit --pro' 'tutti task submit --close-on n'; do
            COMP_WORDS=($line) COMPREPLY=()
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            $(complete -p tutti | cut -d' ' -f5) tutti
            echo "${COMPREPLY[@]}"
        done
    """
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    found = subprocess.check_output(["bash", "-c", script], env={"PATH": path}, text=True)
    assert found.splitlines() == ["execution", "--prompt --prompt-file", "never"]


def test_every_command_that_the_source_or_the_docs_name_exists_with_its_options():
    known = dict(commands())
    files = [*ROOT.glob("tutti/**/*.py"), *ROOT.glob("tutti/**/*.md"), *ROOT.glob("docs/**/*.md")]
    mentions = {
        mention
        for file in files
        for mention in re.findall(r"(?:`|\"|^ *)(tutti [a-z][^`\n]*)", file.read_text(), re.M)
    }
    assert len(mentions) > 50
    for mention in mentions:
        words, *rest = re.findall(r"[^\s\",.:]+", mention)
        command = tutti
        while isinstance(command, click.Group) and rest and re.fullmatch("[a-z][a-z-]*", rest[0]):
            words += f" {rest.pop(0)}"
            assert words in known, mention
            command = known[words]
        if not isinstance(command, click.Group):
            flags = {each for each in rest if re.fullmatch("--?[a-z-]+", each)}
            assert flags <= options(command), mention
