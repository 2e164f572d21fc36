"""The reference names every command and option, and every command that Tutti names exists."""

import re
from pathlib import Path

import click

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


def test_the_reference_has_every_command_and_option():
    reference = (ROOT / "docs/cli.md").read_text()
    named = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", reference))
    for words, command in commands():
        assert command.help, words
        assert "--json" in options(command), words
        assert options(command) <= named, words
        if not isinstance(command, click.Group):
            assert re.search(f"^\\| `{words}[ `]", reference, re.MULTILINE), words


def test_every_command_that_the_source_or_the_docs_name_exists_with_its_options():
    known = dict(commands())
    files = [*ROOT.glob("tutti/**/*.py"), *ROOT.glob("tutti/**/*.md"), *ROOT.glob("docs/*.md")]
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
