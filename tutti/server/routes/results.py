"""From a result to merged code. `resultID` is any unique start of its work's id."""

import uuid

from pydantic import Field

from tutti.admin.trial import Trial, open_trial
from tutti.agents import providers
from tutti.agents.terminal import terminal_command
from tutti.executions.model import Destination
from tutti.executions.result import Diff
from tutti.jobs.model import worker_of
from tutti.landing import messages, origins, store
from tutti.landing.branch import Branch
from tutti.landing.model import Delivery, LandingOptions, Verb
from tutti.landing.owner import session_of
from tutti.landing.service import Asking, find_hosting, settings_of
from tutti.landing.views import ResultView, view
from tutti.lib.errors import Refusal
from tutti.lib.model import Closed, Model, WithoutNul
from tutti.lib.templates import render
from tutti.server.routing import Routes
from tutti.server.services import Services
from tutti.sessions import workspaces
from tutti.storage.database import Reader

route = Routes("/v1/results/{resultID}")

TIDY_SECONDS = 30
"""A client may see how a command has gone before its worktrees are removed."""


class ResultQuery(Model):
    """Which command to show with a result."""

    command: int | None = None
    """The number of the one to show."""


@route("GET", "")
def get_any_result(app: Services, result_id: str, query: ResultQuery) -> ResultView:
    """Its branch, verdict and draft as they are now, and its latest command."""
    return view(find(app, result_id), query.command)


@route("GET", "/diff")
def get_result_diff(app: Services, result_id: str) -> Diff:
    """All that it would add to its target, with later commits and repairs. Cut at 1 MiB."""
    branch = Branch(find(app, result_id))
    head = branch.peek() or branch.require()
    return Diff.between(branch.repository, branch.changes_begin(head), head, [])


class ResultRequest(Closed):
    """A request to start a command on a result."""

    request_id: str = Field(default="", max_length=256)
    """Sending the same request again starts nothing more."""
    environment: workspaces.Environment = None


@route("POST", "/check")
def check_result(app: Services, result_id: str, body: ResultRequest) -> ResultView:
    """Saves the user's edits and commits into it, and checks it. `command` says how that goes."""
    return _begin(app, find(app, result_id), "check", body)


class SyncRequest(ResultRequest):
    """A request to merge the target into a result."""

    onto: WithoutNul = ""


@route("POST", "/sync")
def sync_result(app: Services, result_id: str, body: SyncRequest) -> ResultView:
    """Merges its target in, checks, and has conflicts and red checks repaired."""
    return _begin(app, find(app, result_id), "sync", body, LandingOptions(onto=body.onto))


class LandRequest(SyncRequest):
    """A request to land a result."""

    squash: bool = False
    allow_failing: list[WithoutNul] = Field(default=[], max_length=100)


@route("POST", "/land")
def land_result(app: Services, result_id: str, body: LandRequest) -> ResultView:
    """Merges it with the target's tip, checks that commit, and only then moves the target."""
    options = LandingOptions.model_validate(dict(body))
    return _begin(app, find(app, result_id), "land", body, options)


class DraftRequest(ResultRequest):
    """A request to publish a result as a draft."""

    remote: WithoutNul = ""
    """By default that of its draft, or else `origin`."""
    base: WithoutNul = ""
    include_unpushed: bool = False
    fix: bool = False
    """Have `fix` run by itself, up to `repairs` times."""


@route("POST", "/publish")
def publish_any_result(app: Services, result_id: str, body: DraftRequest) -> ResultView:
    """Pushes it, opens or updates its one draft, and watches that."""
    state = find(app, result_id)
    branch, publication = Branch(state), state.result.publication
    branch.require()
    app.config.require_valid()
    earlier = publication.destination if publication and publication.request else None
    earlier = earlier or state.origin.destination
    remote = body.remote or (earlier.remote if earlier else "origin")
    same = earlier if earlier and earlier.remote == remote else None
    destination = Destination(
        hosting=find_hosting(branch.repository, remote, app.forges.all()),
        remote=remote,
        base=body.base or (same.base if same else ""),
        include_unpushed=body.include_unpushed,
    )
    return _begin(app, state, "publish", body, destination=destination, fix=body.fix)


@route("POST", "/fix")
def fix_result(app: Services, result_id: str, body: ResultRequest) -> ResultView:
    """Gives the draft's comments and failing CI to the agent, checks, pushes, and answers."""
    return _begin(app, find(app, result_id), "fix", body)


@route("POST", "/takeover")
def take_result_over(app: Services, result_id: str, body: ResultRequest) -> ResultView:
    """Makes a worktree ready for the user, who has it until `check`."""
    _terminal(app, state := find(app, result_id))
    return _begin(app, state, "takeover", body)


class Terminal(Model):
    """The command that opens an agent's own terminal program."""

    argv: list[str]
    env: dict[str, str]
    """The agent's own, from config.yaml."""
    withheld: list[str]
    """The names of the variables that it must not get."""


@route("GET", "/terminal")
def get_terminal_command(app: Services, result_id: str) -> Terminal:
    """What opens the agent's own program on the conversation. The caller runs it."""
    return _terminal(app, find(app, result_id))


class Stop(Closed):
    """A request to stop a command on a result."""

    command: int | None = None
    """If given, nothing is done once a later one has begun."""


@route("POST", "/cancel")
def cancel_result_command(app: Services, result_id: str, body: Stop) -> ResultView:
    """Stops the command that is under way, and keeps `fix` from starting by itself."""
    result = find(app, result_id).result
    if result.created_at_unix_ms:
        app.results.ask(result.holder, messages.Cancel(body.command))
    return view(find(app, result_id))


@route("POST", "/try")
def try_any_result(app: Services, result_id: str) -> Trial:
    """A worktree of it that Tutti then leaves alone."""
    state = find(app, result_id)
    site, branch = state.origin.site, Branch(state)
    head = (branch.peek() or state.origin.head) if state.origin.head else None
    head = head or branch.require()
    trial = open_trial(app.state, site, "result", head, app.forges.secret_variables())
    trial.run = settings_of(state).run
    return trial


def find(app: Services, result_id: str) -> Delivery:
    with app.db.read() as reader:
        return store.of(reader, origins.find(reader, result_id))


def _begin(
    app: Services,
    state: Delivery,
    verb: Verb,
    body: ResultRequest,
    options: LandingOptions | None = None,
    destination: Destination | None = None,
    fix: bool = False,
) -> ResultView:
    def tidied(reader: Reader) -> bool:
        result = store.RESULTS.get(reader, state.result.id)
        return not (result and result.errand and result.errand.outcome)

    app.db.wait_for(tidied, TIDY_SECONDS)
    app.config.refresh()
    with app.db.read() as reader:
        workspace = workspaces.require(reader, state.result.workspace_id)
    with app.starting(workspace, body.environment) as workspace:
        asking = Asking(
            app.db, app.results, state, body.request_id or str(uuid.uuid4()), workspace.variables
        )
        number = asking.begin(verb, options, destination, fix)
    return view(find(app, state.origin.id), number)


def _terminal(app: Services, state: Delivery) -> Terminal:
    with app.db.read() as reader:
        session = session_of(reader, state, app.catalog)
        place = workspaces.require(reader, session.workspace_id).place
    if worker_of(session.cwd):
        message = "Its conversation is on a worker. Commit on its branch, and run `tutti check`."
        raise Refusal("worker_unavailable", message)
    agent = app.catalog.require(place, session.agent_target_id).config
    agent = providers.located(agent, place.search_path)
    opening = render("tutti.landing", "takeover.md", origin=state.origin)
    return Terminal(
        argv=terminal_command(agent, session.conversation_id, opening),
        env=agent.env,
        withheld=sorted(app.forges.secret_variables()),
    )
