"""Putting a wait to the person at the terminal, and hearing them while work goes on."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

import click

from tutti.cli.base import Failure, Json
from tutti.cli.client import Client, segment
from tutti.cli.follow import take
from tutti.cli.render import screen
from tutti.cli.review import ask


def put_question(client: Client, item: Json) -> None:
    question = item["question"]
    screen.heading(f"{item['title']}: {item['text']}")
    if question["detail"]:
        screen.indented(screen.text(question["detail"]))
    if question["kind"] == "permission":
        answer = "allow" if click.confirm("Allow it?", default=None, err=True) else "deny"
    else:
        screen.say(*(f"  - {option}\n" for option in question["options"]))
        answer = ask("Your answer")
    with _unless_too_late():
        answer_question(client, item, answer)


def answer_question(client: Client, item: Json, answer: str) -> None:
    session = f"/v1/workspaces/{item['workspaceId']}/agent-sessions/{segment(item['sessionId'])}"
    client.post(f"{session}/questions/{item['question']['questionId']}/answer", {"answer": answer})


def shortcuts(wait: Json) -> dict[str, Json]:
    """Those of its actions that a word can stand for, such as `/retry`."""
    sent = (each for each in wait["actions"] if each["how"] == "send" and not each["asks"])
    return {f"/{each['kind'].partition('_')[0]}": each for each in sent}


def take_shortcut(client: Client, wait: Json, typed: str) -> bool:
    if action := shortcuts(wait).get(typed.lower()):
        with _unless_too_late():
            take(client, wait, action)
    return bool(action)


@contextmanager
def hearing_keys() -> Iterator[None]:
    """Meanwhile keys are not echoed, and `keys_pressed` has them before any Enter."""
    if not screen.interactive():
        yield
        return
    before = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def keys_pressed() -> str:
    if not (screen.interactive() and select.select([sys.stdin], [], [], 0)[0]):
        return ""
    return os.fsdecode(os.read(sys.stdin.fileno(), 65536))


def finish_typing(prompt: str, begun: str) -> str:
    """The line that the user has begun, once they press Enter."""
    begun = "" if begun.startswith("\x1b") else begun
    if begun.strip() and begun.endswith("\n"):
        screen.say(prompt, begun.strip())
        return begun.strip()
    # Only now, since loading it may write to the terminal.
    import readline

    readline.set_startup_hook(lambda: readline.insert_text(" ".join(begun.splitlines())))
    try:
        return input(prompt).strip()
    except EOFError:
        return ""
    finally:
        readline.set_startup_hook()


@contextmanager
def _unless_too_late() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        if failure.reason not in ("not_found", "progress_conflict"):
            raise
        screen.say(failure.message, style="yellow")
