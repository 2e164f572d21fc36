"""What the job of a turn writes to its journal, and what it reads from its inbox."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from tutti.agents.interface import ConversationOpened, Question, Quota, Usage
from tutti.lib.model import Model

MESSAGE_LIMIT = 64 * 1024
PREVIEW_BYTES = 4 * 1024

MessageKind = Literal["text", "thought", "tool_call", "tool_result", "notice"]


class Artifact(Model):
    """The whole of a message that is too long to store in the database."""

    job_id: str
    name: str
    size: int
    sha256: str


class Said(Model):
    """The entry that begins message `number` of the job, or adds to it."""

    type: Literal["said"] = "said"
    number: int = 0
    kind: MessageKind
    text: str
    call_id: str | None = None
    name: str | None = None
    ok: bool | None = None
    exit_code: int | None = None
    artifact: Artifact | None = None


class Asked(Model):
    """The entry for a question that waits for a person."""

    type: Literal["asked"] = "asked"
    question_id: str
    question: Question


class GuidanceTaken(Model):
    """The entry for guidance that the adapter has taken."""

    type: Literal["guidance_taken"] = "guidance_taken"
    number: int


Entry = ConversationOpened | Said | Usage | Quota | Asked | GuidanceTaken
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="type")])


class Letter(Model):
    """Guidance, or the answer to a question."""

    number: int
    text: str
    question_id: str | None = None
