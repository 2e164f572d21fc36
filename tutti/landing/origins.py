"""What plans, Issues, solo tasks and attempts have in common once they have produced a branch."""

from dataclasses import dataclass, field
from typing import Literal

from tutti.agents.interface import Settings
from tutti.autopilot.model import Attempt
from tutti.autopilot.store import ATTEMPTS, PROJECTS
from tutti.checks.model import CheckResult
from tutti.config.settings import Config
from tutti.executions import store as issues
from tutti.executions.model import Destination, Issue
from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.lib.model import Model
from tutti.lib.templates import render
from tutti.sessions.composing import users_words
from tutti.sessions.model import Session, TicketLink
from tutti.sessions.store import SESSIONS
from tutti.solo.model import SoloTask
from tutti.solo.store import SOLO_TASKS
from tutti.storage.database import Reader
from tutti.worktrees.machines import LOCAL, MachineNeeds
from tutti.worktrees.model import Footing, Site

OriginKind = Literal["issue", "task", "attempt"]


class Verdict(Model):
    """The checks that Tutti ran on one commit."""

    commit: str
    checks: list[CheckResult]


@dataclass(frozen=True)
class Origin:
    """The work behind a result. Of several on one branch, it is the latest."""

    kind: OriginKind
    id: str
    short_id: str
    result_id: str
    title: str
    goal: str
    account: str
    """What was done, in Markdown."""
    site: Site
    """With the base of the first work on the branch."""
    head: str | None
    verdict: Verdict | None
    session: Session
    """The conversation to go on in, as it would be opened if there is none."""
    busy: str = ""
    """Why its branch must be left alone for now, and what to do."""
    unplaced: bool = False
    """Its head could not be put on the branch."""
    caveat: str = ""
    open_task: SoloTask | None = None
    """It still has a worktree."""
    ticket: TicketLink | None = None
    remote_branch: str = ""
    destination: Destination | None = None
    """Where it was published, if it did that itself."""
    machine: MachineNeeds = field(default_factory=MachineNeeds)
    """Where its checks can run."""
    halted: bool = False
    """The user has stopped it, so nothing may start by itself."""

    @property
    def branch(self) -> str:
        return self.site.footing.result_branch or ""


def load(reader: Reader, kind: OriginKind, id: str) -> Origin | None:
    if kind == "task":
        return _of_task(task) if (task := SOLO_TASKS.get(reader, id)) else None
    if kind == "issue":
        return _of_issue(reader, issue) if (issue := issues.ISSUES.get(reader, id)) else None
    return _of_attempt(reader, attempt) if (attempt := ATTEMPTS.get(reader, id)) else None


def find(reader: Reader, prefix: str) -> Origin:
    """By any unique start of an id. A plan's conversation stands for its latest execution."""
    prefix = prefix.removeprefix("tutti-execution:")
    starts = "{0} between ?1 and ?1 || char(0x10ffff)".format
    sql = f"""
        select 'issue', id, id = ?1 from issues where {starts("id")} or {starts("key")}
        union select 'issue', id, 0 from issues where rowid in (
            select max(rowid) from issues where {starts("session_id")}
            and json_extract(body, '$.planningSource') = 'tutti_mode_plan' group by session_id)
        union select 'task', id, id = ?1 from solo_tasks where {starts("id")}
        union select 'attempt', id, id = ?1 from attempts where {starts("id")}
        order by 3 desc limit 10"""
    rows = reader.rows(sql, prefix) if prefix.strip() else []
    rows = [row for row in rows if row[2]][:1] or rows
    found = [origin for kind, id, _ in rows if (origin := load(reader, kind, id))]
    if not found:
        raise Refusal(
            "not_found",
            f"No execution, task or attempt has an id that starts with {prefix!r}. Run `tutti "
            "execution list`, `tutti task list` or `tutti autopilot status`.",
        )
    if len({each.result_id for each in found}) > 1:
        choices = "".join(f"\n  {each.short_id}  {each.title}" for each in found)
        raise Refusal("ambiguous_id", f"{prefix!r} fits several. Type more of one:{choices}")
    return found[0]


def _of_task(task: SoloTask) -> Origin:
    head, checks, id = task.head_commit, task.verified_checks, task.short_id
    at_work = task.unended or (task.close_intent and not task.close_intent.error)
    return Origin(
        kind="task",
        id=task.task_id,
        short_id=id,
        result_id=task.key,
        title=task.title,
        goal=users_words(task.rounds[0].message),
        account=task.account.summary or task.account.last_words,
        site=task,
        head=head,
        verdict=Verdict(commit=head, checks=checks) if head and checks else None,
        session=_session(task.session_id, task, task.title, task.agent_target_id, task.settings),
        busy=f"Task {id} is at work. Run `tutti task wait {id}`." if at_work else "",
        unplaced=bool(task.note) and not task.finished,
        ticket=task.ticket,
        machine=MachineNeeds(worker=task.worker, label=task.label),
        open_task=None if task.finished else task,
    )


def _of_issue(reader: Reader, issue: Issue) -> Origin:
    chain = [issue]
    if issue.managed and issue.footing.result_branch:
        same = "session_id = ? and json_extract(body, '$.footing.resultBranch') = ?"
        chain = issues.ISSUES.select(
            reader, same, issue.source_session_id, issue.footing.result_branch
        )
    first, last = chain[0], chain[-1]
    tasks = {
        each.key: [
            t for t in issues.TASKS.select(reader, "issue_id = ?", each.issue_id) if t.active
        ]
        for each in chain
    }
    writer = next((task for task in reversed(tasks[last.key]) if task.agent_target_id), None)
    footing = last.footing.model_copy(update={"base_commit": first.footing.base_commit})
    head, checks = last.head_commit, last.head_checks
    source = SESSIONS.get(reader, last.source_session_id or "")
    return Origin(
        kind="issue",
        id=last.issue_id,
        short_id=last.short_id,
        result_id=first.key,
        title=first.title,
        goal=users_words(first.goal),
        account=render(__package__, "plans.md", issues=chain, tasks=tasks),
        site=last.model_copy(update={"footing": footing}),
        head=head,
        verdict=Verdict(commit=head, checks=checks) if head and checks else None,
        session=_session(
            derived_id(first.key, "result"),
            last,
            first.title,
            writer.agent_target_id if writer else "",
            writer.settings if writer else Settings(),
        ).model_copy(update={"issue_id": last.issue_id}),
        ticket=source.ticket if source else None,
        busy=_why_busy(reader, last),
        unplaced=bool(last.branch_note) or last.published_commit != head,
        caveat="The plan is not finished." * (last.execution_status != "completed"),
    )


def _why_busy(reader: Reader, issue: Issue) -> str:
    """An Issue whose tasks are done may still wait for a word on its red checks."""
    at_work = issue.publishing or issue.execution_status == "archiving"
    if issue.open and not at_work:
        execution = issues.load(reader, issue, Config())
        undone = any(task.status != "completed" for task in execution.active_tasks)
        at_work = bool(issue.managed or undone or execution.live_runs or execution.being_checked)
    id = issue.short_id
    return at_work * (
        f"Execution {id} is not finished. Follow it with `tutti attach {id}`, or end it with "
        f"`tutti execution archive {id}`."
    )


def _of_attempt(reader: Reader, named: Attempt) -> Origin:
    siblings = ATTEMPTS.select(reader, "forge = ? and ticket = ?", named.forge, named.ticket.number)
    chain = [each for each in siblings if each.commit and each.remote_branch == named.remote_branch]
    first, last = (chain or [named])[0], (chain or [named])[-1]
    settings = last.setup.settings if last.setup else None
    site = Site(
        key=last.id,
        workspace_id=last.workspace_id,
        workspace_path=settings.checkout if settings else "",
        footing=Footing(),
    )
    if last.setup and settings and last.snapshot:
        site.footing = Footing(
            base_commit=last.snapshot.base,
            base_label=f"{settings.remote}/{settings.base_branch}",
            base_branch=settings.base_branch,
            result_branch=last.branch,
            project=last.setup.commands.model_copy(update={"repairs": settings.max_repairs}),
        )
    validated = (each for each in reversed(last.validations) if each.subject == "change")
    checks = next((each.checks for each in validated if each.tree == last.validated_tree), None)
    writer = next((each for each in reversed(last.invocations) if not each.read_only), None)
    running, project = [e for e in siblings if e.open], PROJECTS.get(reader, last.project_id)
    return Origin(
        kind="attempt",
        id=last.id,
        short_id=last.short_id,
        result_id=first.id,
        title=last.publication.title if last.publication else last.ticket.title,
        goal=last.ticket.title,
        account=last.publication.body if last.publication else "",
        site=site,
        head=last.commit,
        verdict=Verdict(commit=last.commit, checks=checks) if last.commit and checks else None,
        session=_session(
            writer.session_id if writer else derived_id(first.id, "result"),
            site,
            last.title,
            writer.effective.agent_target_id if writer else "",
            Settings.model_validate(dict(writer.effective)) if writer else Settings(),
        ),
        busy=f"Attempt {running[0].short_id} is at work on its ticket. Wait." if running else "",
        ticket=TicketLink(forge=last.forge, number=last.ticket.number, url=last.ticket.url),
        remote_branch=last.remote_branch,
        destination=Destination(
            hosting=settings.hosting, remote=settings.remote, base=settings.base_branch
        )
        if settings and settings.hosting and not settings.forge
        else None,
        machine=MachineNeeds(worker=LOCAL),
        halted=not (project and project.registered and not project.paused),
    )


def _session(id: str, site: Site, title: str, agent: str, settings: Settings) -> Session:
    return Session(
        id=id,
        workspace_id=site.workspace_id,
        role="solo",
        agent_target_id=agent,
        provider="",
        cwd=site.workspace_path,
        title=title,
        visible=False,
        settings=settings,
    )
