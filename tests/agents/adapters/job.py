"""A stand-in for the job runner: one adapter call, in a process of its own.

Events, questions and the result go to standard output as JSON lines. Cancel, guidance
and answers come in the same way.
"""

import asyncio
import importlib
import json
import sys

from tutti.agents.interface import TurnRequest
from tutti.agents.providers import adapter_module


def send(kind, model):
    print(json.dumps({"type": kind, **model.model_dump(by_alias=False)}), flush=True)


class Host:
    def __init__(self):
        self.canceled = asyncio.Event()
        self.guidance = asyncio.Queue()
        self.answers = asyncio.Queue()

    def emit(self, event):
        send(event.type, event)

    async def next_guidance(self):
        return await self.guidance.get()

    def take_guidance(self):
        return [self.guidance.get_nowait() for _ in range(self.guidance.qsize())]

    async def ask(self, question):
        send("asked", question)
        return await self.answers.get()

    async def listen(self):
        lines = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(lines)
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
        async for line in lines:
            match json.loads(line):
                case {"guidance": text}:
                    self.guidance.put_nowait(text)
                    print(json.dumps({"type": "guided"}), flush=True)
                case {"answer": text}:
                    self.answers.put_nowait(text)
                case {"cancel": True}:
                    self.canceled.set()
                    self.answers.put_nowait("deny")


async def main(call, request):
    adapter = importlib.import_module(adapter_module(request.agent.provider))
    if call == "options":
        send("end", await adapter.options(request.agent, request.cwd))
        return
    host = Host()
    listening = asyncio.create_task(host.listen())
    send("end", await adapter.run(request, host))
    listening.cancel()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], TurnRequest.model_validate_json(sys.argv[2])))
