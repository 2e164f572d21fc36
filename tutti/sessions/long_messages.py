"""What a person or Tutti writes past the limit of a message goes to a file, as an agent's does."""

import hashlib
from pathlib import Path

from tutti.agents.journal import MESSAGE_LIMIT, Artifact
from tutti.jobs.folder import JobFolder
from tutti.lib.files import write_durably
from tutti.lib.ids import derived_id
from tutti.sessions.attachments import start_of
from tutti.sessions.model import ChatMessage

PREVIEW_CHARACTERS = 20_000
"""As much as a plan keeps of its goal."""


def folder_id(session_id: str) -> str:
    """Among the jobs' folders, so that backups and deletion treat all artifacts alike."""
    return f"input-{derived_id(session_id)}"


def shorten(message: ChatMessage, jobs: Path) -> None:
    data = message.text.encode()
    if len(data) <= MESSAGE_LIMIT or message.artifact:
        return
    digest, id = hashlib.sha256(data).hexdigest(), folder_id(message.agent_session_id)
    message.artifact = Artifact(job_id=id, name=f"{digest}.txt", size=len(data), sha256=digest)
    write_durably(JobFolder(jobs / id).artifacts / message.artifact.name, data)
    message.text = start_of(message.text, PREVIEW_CHARACTERS)
