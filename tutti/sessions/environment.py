"""What a job can know of Tutti: its environment, and the token of its turn."""

import hmac
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import replace

from tutti.agents import providers
from tutti.config.paths import StateDir
from tutti.config.settings import AgentConfig
from tutti.config.variables import (
    BASICS,
    UNATTENDED,
    are_shared,
    from_request,
    inheritable,
    only,
    without,
)
from tutti.jobs.model import JobSpec, worker_of
from tutti.jobs.relocation import Relocation
from tutti.lib.files import write_durably
from tutti.sessions import reach
from tutti.sessions.frozen import FrozenVariables
from tutti.sessions.model import Session
from tutti.sessions.workspaces import Workspace, note_variables
from tutti.storage.database import Database

_PREFIX = "turn"
_NOT_FROZEN = "PATH|TUTTI_STATE_DIR"


class JobEnvironment:
    """The maker of each job's variables, and of each turn's token."""

    def __init__(
        self,
        state: StateDir,
        operator_token: str,
        address: str,
        withheld: Callable[[], Set[str]] = frozenset,
    ) -> None:
        self.state, self.operator_token, self.address = state, operator_token, address
        self.frozen = FrozenVariables(state.variables, operator_token)
        self._withheld = withheld

    def install_command(self) -> None:
        """Put `tutti` where jobs find it, without this virtualenv, and deaf to their PYTHONPATH."""
        script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -E -P -m tutti "$@"\n'
        write_durably(self.state.bin / "tutti", script.encode(), mode=0o755)

    @contextmanager
    def starting(
        self, db: Database, workspace: Workspace, given: str | None
    ) -> Iterator[Workspace]:
        """The workspace with the variables of a request, which become its latest on success."""
        if given is None:
            yield workspace
            return
        variables = without(_NOT_FROZEN, inheritable(from_request(given), self._withheld()))
        with self.frozen.freezing(variables) as name:
            yield workspace.model_copy(update={"variables": name})
            if name != workspace.variables:
                note_variables(db, workspace.id, name)

    def seen_by(self, workspace: Workspace, variables: str) -> Workspace:
        """With the variables of some work, or with its latest if those are gone."""
        is_gone = variables and not self.frozen.has(variables)
        return workspace if is_gone else workspace.model_copy(update={"variables": variables})

    def variables_file(self, variables: str, agent: AgentConfig | None = None) -> str:
        """Work that has none gets the basics of the daemon's, and an agent its own as well."""
        if not self.frozen.has(variables):
            if are_shared():
                return ""
            own = providers.own_variables(agent, os.environ) if agent else {}
            basics = inheritable(only(BASICS, os.environ) | own, self._withheld())
            variables = self.frozen.freeze(without(_NOT_FROZEN, basics))
        return str(self.frozen.file(variables))

    def here(self, env: dict[str, str], search_path: str) -> dict[str, str]:
        """With what only the machine that runs the job can know."""
        path = os.pathsep.join([str(self.state.bin), env.get("PATH", search_path)])
        return env | {"PATH": path, "TUTTI_STATE_DIR": str(self.state.root)}

    def for_command(
        self, spec: JobSpec, workspace: Workspace, variables: str, folder: str
    ) -> JobSpec:
        """For setup or a check. `folder` is the workspace's folder in the job's worktree."""
        spec = replace(spec, env=self._common(workspace, folder, UNATTENDED | spec.env))
        return self._inheriting(spec, self.seen_by(workspace, variables), folder)

    def for_turn(
        self, workspace: Workspace, session: Session, turn_id: str, extra: dict[str, str]
    ) -> dict[str, str]:
        own = {"TUTTI_AGENT_SESSION_ID": session.id, "TUTTI_TOKEN": self.turn_token(turn_id)}
        task = {"TUTTI_TASK_ID": session.task_id} if session.task_id else {}
        return self._common(workspace, _folder(workspace, session), extra) | own | task

    def in_session(
        self, spec: JobSpec, workspace: Workspace, session: Session, agent: AgentConfig
    ) -> JobSpec:
        """A turn's job, with the variables of the session's work."""
        its_own = self.seen_by(workspace, session.variables)
        turn = {"purpose": "turn", "agent": providers.known_program(agent)}
        spec = replace(spec, reach=spec.reach | turn)
        return self._inheriting(spec, its_own, _folder(workspace, session), agent)

    def _common(self, workspace: Workspace, folder: str, extra: dict[str, str]) -> dict[str, str]:
        env, search_path = extra | {"TUTTI_WORKSPACE_ID": workspace.id}, workspace.place.search_path
        if worker_of(folder):
            return env
        move = Relocation.between(workspace.path, folder)
        return self.here(env, move.of("PATH", search_path) if move else search_path)

    def _inheriting(
        self, spec: JobSpec, workspace: Workspace, folder: str, agent: AgentConfig | None = None
    ) -> JobSpec:
        spec = replace(spec, reach=spec.reach | {"workspace": workspace.path})
        if worker_of(folder):
            return spec
        # A turn in place may have a folder of its own.
        spec = reach.placed(spec, self.state, spec.cwd if agent else folder)
        if move := Relocation.between(workspace.path, folder):
            spec = replace(spec, checkout=str(move.checkout), worktree=str(move.worktree))
        return replace(spec, variables_file=self.variables_file(workspace.variables, agent))

    def turn_token(self, turn_id: str) -> str:
        """Signed rather than stored, so it holds across restarts and is in no backup."""
        signature = hmac.new(self.operator_token.encode(), turn_id.encode(), "sha256").hexdigest()
        return f"{_PREFIX}.{turn_id}.{signature}"

    def turn_of(self, token: str) -> str | None:
        turn_id = token.removeprefix(f"{_PREFIX}.").partition(".")[0]
        genuine = hmac.compare_digest(token.encode(), self.turn_token(turn_id).encode())
        return turn_id if genuine else None


def _folder(workspace: Workspace, session: Session) -> str:
    """The workspace's folder in the session's worktree, or its own if the session has none."""
    return workspace.path if session.in_place or session.role == "source" else session.cwd
