"""Trying a workspace's settings, with no agent."""

from contextlib import suppress
from pathlib import Path

from tutti.checks import dry_run
from tutti.checks.dry_run import DryRun
from tutti.config.project import load_project
from tutti.git import GitError, Repository
from tutti.lib.model import Model
from tutti.server.routing import WORKSPACE, Routes
from tutti.server.services import Services
from tutti.sessions.workspaces import Workspace
from tutti.worktrees.survey import neighbours_in

route = Routes(WORKSPACE)


class Checked(Model):
    """Whether work in a workspace has any checks."""

    has_checks: bool
    """Also if only another folder of the repository has some."""


@route("GET", "/checks")
def get_whether_checked(workspace: Workspace) -> Checked:
    """Whether anything would verify work that starts now."""
    project = load_project(folder := Path(workspace.path))
    # Whatever is wrong with the repository is reported by the work that needs it.
    with suppress(GitError):
        if not project.has_checks and (repository := Repository.find(folder)):
            project.neighbours = neighbours_in(repository)
    return Checked(has_checks=project.has_checks)


class NewDryRun(Model):
    """A request to try a workspace's settings."""

    environment: str | None = None
    """The variables for its commands, as `env -0 | base64` prints them."""


@route("POST", "/dry-runs", status=201)
def begin_dry_run(app: Services, workspace: Workspace, body: NewDryRun) -> DryRun:
    """Runs the setup and checks of `.tutti.yaml` on HEAD, from nothing. Poll it until `ended`."""
    with app.starting(workspace, body.environment) as workspace:
        return dry_run.begin(app.db, workspace)


@route("GET", "/dry-runs/{dryRunID}")
def get_dry_run(app: Services, workspace: Workspace, dry_run_id: str) -> DryRun:
    with app.db.read() as reader:
        return dry_run.require(reader, workspace.id, dry_run_id)


@route("POST", "/dry-runs/{dryRunID}/cancel")
def cancel_dry_run(app: Services, workspace: Workspace, dry_run_id: str) -> DryRun:
    dry_run.cancel(app.db, found := get_dry_run(app, workspace, dry_run_id))
    return found
