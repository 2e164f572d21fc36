"""Autopilot's projects, attempts and events. An attempt's id may be cut to any unique start."""

from pathlib import Path

from pydantic import Field

from tutti.autopilot import messages, store, views
from tutti.autopilot.model import Attempt, AttemptStatus, AutopilotEvent, AutopilotProject
from tutti.forges import Ticket
from tutti.lib.model import Model
from tutti.server.routing import Paged, PageReply, Routes, Variable, more
from tutti.server.services import Services

route = Routes("/v1/autopilot")


class Registration(Model):
    """A request to run the projects of a config file."""

    config_path: str = Field(pattern=r"^/[^\x00]*$")
    projects: list[str] = []
    """By default, all in the file."""
    search_path: Variable = ""
    tokens: dict[str, Variable] = {}
    """Values for the variables that the file names as `tokenEnv`. They are never stored."""


class ProjectList(Model):
    """Autopilot's projects, with the cursor of its latest event."""

    projects: list[AutopilotProject]
    cursor: int
    """Events after this one are newer than the list."""


class Registered(ProjectList):
    """The reply to a registration, with its notices."""

    notices: list[str]


@route("POST", "/projects")
def register_projects(app: Services, body: Registration) -> Registered:
    """Reads a config file, and polls its projects from now on. Repeat it after editing the file."""
    app.config.require_valid()
    cursor = list_projects(app).cursor
    app.require_sandbox()
    ids, notices = app.autopilot.register(
        Path(body.config_path), body.projects, body.search_path, body.tokens
    )
    projects = [app.autopilot.project(id) for id in ids]
    return Registered(projects=projects, cursor=cursor, notices=notices)


@route("GET", "/projects")
def list_projects(app: Services) -> ProjectList:
    with app.db.read() as reader:
        projects = store.PROJECTS.select(reader)
        return ProjectList(projects=projects, cursor=store.last_sequence(reader))


@route("GET", "/projects/{projectID}")
def get_project(app: Services, project_id: str) -> AutopilotProject:
    return app.autopilot.project(project_id)


@route("POST", "/projects/{projectID}/poll")
def poll_project(app: Services, project_id: str) -> AutopilotProject:
    """Polls now, and answers when that is done, or after a minute."""
    app.autopilot.poll(project_id)
    return get_project(app, project_id)


@route("POST", "/projects/{projectID}/pause")
def pause_project(app: Services, project_id: str) -> AutopilotProject:
    """Takes and starts nothing new. Running attempts go on."""
    app.projects.ask(project_id, messages.Pause())
    return get_project(app, project_id)


@route("POST", "/projects/{projectID}/resume")
def resume_project(app: Services, project_id: str) -> AutopilotProject:
    """Refused while the checkout that blocked it is still unfit."""
    app.autopilot.resume(project_id)
    return get_project(app, project_id)


@route("POST", "/projects/{projectID}/withdraw")
def withdraw_project(app: Services, project_id: str) -> AutopilotProject:
    """Ends its polling and its running attempts, and waits up to a minute for those."""
    app.autopilot.withdraw(project_id)
    return get_project(app, project_id)


class AttemptQuery(Paged):
    """Which attempts to list."""

    project_id: str | None = None
    status: AttemptStatus | None = None


class AttemptPage(PageReply):
    """A page of attempts."""

    attempts: list[views.AttemptSummary]


@route("GET", "/attempts")
def list_attempts(app: Services, query: AttemptQuery) -> AttemptPage:
    """Newest first."""
    given = {name: value for name in ("project_id", "status") if (value := getattr(query, name))}
    where = " and ".join(f"{name} = ?" for name in given) or "1"
    with app.db.read() as reader:
        page = store.ATTEMPTS.page(reader, query.cursor, query.limit, where, *given.values())
        attempts = [views.summary(reader, each) for each in page.items]
    return AttemptPage(attempts=attempts, **more(page.next_cursor))


@route("GET", "/attempts/{attemptID}")
def get_attempt(app: Services, attempt_id: str) -> Attempt:
    """With its steps, invocations and validations."""
    return app.autopilot.attempt(attempt_id)


class AttemptLogs(Model):
    """What an attempt's agents and commands have said."""

    logs: list[views.AttemptLog]


@route("GET", "/attempts/{attemptID}/logs")
def get_attempt_logs(app: Services, attempt_id: str) -> AttemptLogs:
    """The last 64 KiB of each agent's transcript, and of each validation command's output."""
    with app.db.read() as reader:
        attempt = store.find_attempt(reader, attempt_id)
        return AttemptLogs(logs=views.logs(reader, app.jobs, attempt))


class Approval(Model):
    """The approval of a ticket's text, as the user saw it."""

    seen: Ticket | None = None
    """The ticket that the user read. If its text has changed since, nothing is approved."""


@route("POST", "/attempts/{attemptID}/approve")
def approve_attempt(app: Services, attempt_id: str, body: Approval) -> Attempt:
    """Lets an outsider's ticket be worked on, and freezes its text."""
    attempt = get_attempt(app, attempt_id)
    app.projects.ask(attempt.project_id, messages.Approve(attempt.id, body.seen))
    return get_attempt(app, attempt.id)


@route("POST", "/attempts/{attemptID}/stop")
def stop_attempt(app: Services, attempt_id: str) -> Attempt:
    """Answers once nothing of it works any more, or after a minute."""
    app.autopilot.stop(get_attempt(app, attempt_id))
    return get_attempt(app, attempt_id)


class RetryRequest(Model):
    """A request to try a ticket again."""

    request_id: str = Field(min_length=1, max_length=256)


@route("POST", "/attempts/{attemptID}/retry")
def retry_attempt(app: Services, attempt_id: str, body: RetryRequest) -> Attempt:
    """Answers with the new attempt. The same request id gives the same one."""
    retried = app.autopilot.retry(get_attempt(app, attempt_id), body.request_id)
    return get_attempt(app, retried.attempt_id)


class EventQuery(Model):
    """Which of autopilot's events to give, and how long to wait for one."""

    after: int = Field(default=0, ge=0, lt=2**62)
    limit: int = Field(default=1000, ge=1, le=1000)
    wait_seconds: float = Field(default=0, ge=0, le=5)
    """How long to wait, if there is no event yet."""


class AutopilotEvents(Model):
    """Some of autopilot's events, with the cursor after them."""

    events: list[AutopilotEvent]
    cursor: int


@route("GET", "/events")
def list_autopilot_events(app: Services, query: EventQuery) -> AutopilotEvents:
    """Oldest first. Give `cursor` as the next `after`; it holds across restarts."""
    app.db.wait_for(lambda reader: store.last_sequence(reader) > query.after, query.wait_seconds)
    with app.db.read() as reader:
        events = store.events(reader, query.after, query.limit)
    return AutopilotEvents(events=events, cursor=events[-1].sequence if events else query.after)
