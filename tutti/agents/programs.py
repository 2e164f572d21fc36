"""The two programs in which an adapter runs: a turn, and a look at the agent's options."""

import asyncio
import importlib
import os
from typing import cast

from tutti.agents import mcp_relay
from tutti.agents.interface import (
    Adapter,
    AgentEvent,
    Question,
    Text,
    ToolEnded,
    ToolStarted,
    TurnRequest,
)
from tutti.agents.journal import PREVIEW_BYTES, Asked, GuidanceTaken, Letter, Said
from tutti.agents.providers import adapter_module
from tutti.agents.transcript import Transcript
from tutti.config.settings import AgentConfig
from tutti.jobs.excerpt import excerpt
from tutti.jobs.job import Job
from tutti.jobs.model import Outcome
from tutti.lib.model import Json

_LOG_BYTES_READ = 1024**2


async def options(job: Job) -> Outcome:
    agent = AgentConfig.model_validate(job.payload)
    _drop_variables_that_are_not_text()
    found = await _adapter(agent).options(agent, os.getcwd(), _Host(job))
    return Outcome("completed", result=found.model_dump())


async def turn(job: Job) -> Outcome:
    request = TurnRequest.model_validate(job.payload)
    host = _Host(job)
    _drop_variables_that_are_not_text()
    try:
        with mcp_relay.serving() as request.mcp_url:
            end = await _adapter(request.agent).run(request, host)
    finally:
        host.transcript.end_stream()
    error = end.error
    if end.status == "failed":
        error = "\n".join(dict.fromkeys([error, *job.explain_denials(error), *host.denials]))
    return Outcome(end.status, error, end.model_dump(exclude={"error"}))


def _drop_variables_that_are_not_text() -> None:
    """Copilot crashes on one, and Codex then runs no command."""
    for name, value in list(os.environb.items()):
        try:
            (name + value).decode()
        except UnicodeDecodeError:
            del os.environb[name]


def _adapter(agent: AgentConfig) -> Adapter:
    return cast(Adapter, importlib.import_module(adapter_module(agent.provider)))


class _Host:
    def __init__(self, job: Job) -> None:
        self.canceled = job.canceled
        self.transcript = Transcript(job)
        self.denials: list[str] = []
        self._job = job
        self._guidance: asyncio.Queue[Letter] = asyncio.Queue()
        self._answers: dict[str, asyncio.Future[str]] = {}
        job.on_tick = self._tick
        job.on_message = self._receive

    def emit(self, event: AgentEvent) -> None:
        match event:
            case Text(type=kind, text=text):
                self.transcript.stream(kind, text)
            case ToolStarted(call_id=call_id, name=name, input=text):
                self.transcript.write(Said(kind="tool_call", call_id=call_id, name=name, text=text))
            case ToolEnded(call_id=call_id, ok=ok, output=text, exit_code=code):
                said = Said(kind="tool_result", call_id=call_id, ok=ok, text=text, exit_code=code)
                self.transcript.write(said)
                self._tell_of_denials(text)
            case _:
                self._job.emit(event.model_dump())

    def printed(self) -> str:
        with self._job.folder.log.open("rb") as log:
            log.seek(max(0, os.fstat(log.fileno()).st_size - _LOG_BYTES_READ))
            return excerpt(self._job.redact(log.read().decode(errors="replace")))

    async def next_guidance(self) -> str:
        return self._take(await self._guidance.get())

    def take_guidance(self) -> list[str]:
        return [self._take(self._guidance.get_nowait()) for _ in range(self._guidance.qsize())]

    async def ask(self, question: Question) -> str:
        self.transcript.end_stream()
        question_id = f"{self._job.folder.path.name}-{len(self._answers) + 1}"
        self._answers[question_id] = asyncio.get_running_loop().create_future()
        shown = question.model_copy(
            update={
                "title": self._job.redact(question.title)[:PREVIEW_BYTES],
                "detail": self._job.redact(question.detail)[:PREVIEW_BYTES],
            }
        )
        self._job.emit(Asked(question_id=question_id, question=shown).model_dump())
        with self._job.waiting():
            return await self._answers[question_id]

    def _tell_of_denials(self, output: str) -> None:
        """The agent may work around one, or give up in words that do not name it."""
        for denial in self._job.explain_denials(output):
            if denial not in self.denials:
                self.denials.append(denial)
                self.transcript.stream("thought", denial)
                self.transcript.end_stream()

    def _take(self, letter: Letter) -> str:
        self.transcript.end_stream()
        self._job.emit(GuidanceTaken(number=letter.number).model_dump())
        return letter.text

    def _receive(self, message: Json) -> None:
        letter = Letter.model_validate(message)
        if letter.question_id is None:
            self._guidance.put_nowait(letter)
        elif (answer := self._answers.get(letter.question_id)) and not answer.done():
            answer.set_result(letter.text)

    def _tick(self) -> None:
        self.transcript.flush()
        if self.canceled.is_set():
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_result("deny")
