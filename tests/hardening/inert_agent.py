"""An ACP agent that obeys no prompt, so that generated text can never become a command."""

from pathlib import Path

from tutti.demo.stdio_agent import StdioAgent

ASK = "Ask, and wait for the answer."


def respond(turn):
    turn.shell("echo A tool call")
    if turn.prompt.startswith(ASK):
        turn.may("Go on?")
    elif Path(".git").is_file():
        Path("note.txt").write_text("Written in a worktree\n")
    turn.say("Done.")


if __name__ == "__main__":
    StdioAgent(respond).serve()
