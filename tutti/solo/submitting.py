"""What must be looked up before a solo task can exist: its agent and its base."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tutti.agents.catalog import Catalog
from tutti.agents.interface import Settings
from tutti.agents.menu import Assignment
from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.runtime import ledger
from tutti.runtime.change import Receipt
from tutti.sessions import workspaces
from tutti.sessions.composing import AttachmentIds, Composer, TicketName
from tutti.sessions.model import BaseChoice
from tutti.solo.actor import SoloTasks
from tutti.solo.messages import Create, submission
from tutti.solo.model import ClosePolicy, SoloTask, headline
from tutti.solo.views import SnakeInput
from tutti.storage.database import Database
from tutti.worktrees.machines import LOCAL, MachineNeeds, Machines
from tutti.worktrees.survey import Survey, learn_secrets_of

RequestId = Annotated[str, Field(min_length=1, max_length=256)]
Text = Annotated[str, Field(pattern=r"\S")]
Criterion = Annotated[Text, Field(max_length=1000)]
MOST_CRITERIA = 16


class NewTask(SnakeInput):
    """A request to start a solo task."""

    workspace_id: str
    request_id: RequestId
    """Sending the same request again gives the same task."""
    prompt: Text = ""
    """It may be left out with a `ticket`."""
    attachment_ids: AttachmentIds = []
    ticket: TicketName = ""
    acceptance: list[Criterion] = Field(default=[], max_length=MOST_CRITERIA)
    """What must hold for the work to be accepted. The agent reports on each."""
    agent: str = ""
    """Empty for the default agent."""
    model: str = ""
    effort: str = ""
    permission_mode: str = ""
    base: str = Field(default="", pattern=r"^[^\x00]*$")
    wip: bool = False
    worker: str = ""
    label: str = ""
    """Of the workers that may take it."""
    close_policy: ClosePolicy = "never"
    environment: workspaces.Environment = None


@dataclass(frozen=True)
class Submitter:
    """The maker of solo tasks."""

    db: Database
    tasks: SoloTasks
    catalog: Catalog
    machines: Machines
    composer: Composer

    def submit(self, workspace: workspaces.Workspace, new: NewTask) -> str:
        """Returns the task's id."""
        id = derived_id("solo-task", new.workspace_id, new.request_id)
        # The ledger holds digests of requests that had none of these.
        request = new.model_dump(
            exclude={n for n in ("attachment_ids", "ticket", "acceptance") if not dict(new)[n]}
        )
        with self.db.read() as reader:
            replayed = ledger.replay(reader, submission(id, request), Receipt)
        if not replayed:
            self.tasks.ask(id, Create(*self._task(id, workspace, new), request))
        return id

    def _task(self, id: str, workspace: workspaces.Workspace, new: NewTask) -> tuple[SoloTask, str]:
        """With its first message."""
        if not (new.prompt or new.ticket):
            raise Refusal(
                "malformed_request", "Say in prompt what you want done, or give a ticket."
            )
        if new.attachment_ids and (new.label or new.worker not in ("", LOCAL)):
            raise stays_here()
        worker = LOCAL if new.attachment_ids else new.worker
        if new.base and new.wip:
            raise Refusal("malformed_request", "Choose a base or the uncommitted work, not both.")
        learn_secrets_of(Path(workspace.path))
        place = workspace.place
        agent_id = new.agent or self.catalog.default_id(place)
        self.machines.require_possible(workspace, MachineNeeds(agent_id, "", worker, new.label))
        provider = self.catalog.provider(place, agent_id)
        wanted = Assignment(
            agent_target_id=agent_id,
            model=new.model,
            reasoning_effort=new.effort,
            permission_mode_id=new.permission_mode,
        )
        if wanted.settings != Settings():
            self.catalog.menu(place, [wanted]).require(wanted)
        said = self.composer.compose(workspace, wanted, new.prompt, new.attachment_ids, new.ticket)
        title = headline(said.subject)
        survey = Survey(Path(workspace.path), BaseChoice(ref=new.base, wip=new.wip))
        if not (footing := survey.freeze(id, title)).base_commit:
            raise Refusal(
                "invalid_repository",
                f"A task needs a branch of its own, and {workspace.path} is not in a Git "
                "repository. Run `git init` there, and make a commit.",
            )
        task = SoloTask(
            key=id,
            workspace_id=workspace.id,
            workspace_path=workspace.path,
            footing=footing,
            variables=workspace.variables,
            session_id=derived_id(id, "session"),
            title=title,
            agent_target_id=agent_id,
            provider=provider,
            worker=worker,
            ticket=said.ticket,
            acceptance=new.acceptance,
            label=new.label,
            settings=wanted.settings,
            close_policy=new.close_policy,
        )
        return task, said.text


def stays_here() -> Refusal:
    return Refusal("malformed_request", "Attached files do not go to workers. Commit them instead.")
