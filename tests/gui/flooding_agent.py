"""An ACP agent that says 200 MB: 40 in messages just short of the limit, then 160 in one."""

from tutti.demo.stdio_agent import StdioAgent

LINE = "€ and some output " + "." * 79 + "\n"


def flood(turn):
    for n in range(667):
        turn._update(
            "agent_thought_chunk" if n % 2 == 0 else "agent_message_chunk",
            content={"type": "text", "text": LINE * 600},
        )
    turn.say("The first line\n")
    turn.say("x" * 10_000_000 + "\n")
    for _ in range(150):
        turn.say(LINE * 10_000)
    turn.say("The last line\n")


if __name__ == "__main__":
    StdioAgent(flood).serve()
