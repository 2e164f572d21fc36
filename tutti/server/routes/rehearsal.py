"""The part of `tutti doctor` that only a daemon can do."""

import os

from tutti.admin.findings import DoctorFinding
from tutti.admin.rehearsal import Rehearsal
from tutti.lib.errors import Refusal
from tutti.lib.model import Model
from tutti.server.routing import Routes, Variable
from tutti.server.services import Services
from tutti.sessions.workspaces import Workspace

route = Routes("/v1")


class NewRehearsal(Model):
    """A request to rehearse in a folder."""

    path: str
    """The folder in which agents start. It does not become a workspace."""
    search_path: Variable = ""
    """The `PATH` on which agents are found."""


class Rehearsed(Model):
    """What a rehearsal found."""

    findings: list[DoctorFinding]


@route("POST", "/rehearsals")
def rehearse(app: Services, body: NewRehearsal) -> Rehearsed:
    """Runs one scripted turn as a job, and starts each agent. It stores nothing."""
    if not (os.path.isabs(body.path) and os.path.isdir(body.path)):
        message = f"path must be the absolute path of a folder: {body.path!r}"
        raise Refusal("malformed_request", message)
    app.config.refresh()
    rehearsal = Rehearsal(app.config, app.jobs, app.environment, app.rehearsed_turns)
    return Rehearsed(findings=rehearsal.run(Workspace(id="rehearsal", name="", **dict(body))))
