"""The schema. Migrations are only ever appended.

Most tables hold one JSON document a row. Their other columns are computed from it, for indexes.
"""

import sqlite_utils

from tutti.storage.migrations import evidence_schema, into_results, into_rounds, wider_search

migrations = sqlite_utils.Migrations("tutti")


def _documents(db: sqlite_utils.Database, name: str, **columns: str) -> None:
    computed = "".join(
        f", {column} as (json_extract(body, '$.{path}')) stored" for column, path in columns.items()
    )
    db.execute(f"create table {name} (id text primary key, body text not null{computed})")


def _run(db: sqlite_utils.Database, script: str) -> None:
    for statement in script.split(";"):
        db.execute(statement)


@migrations()
def outbox(db: sqlite_utils.Database) -> None:
    _run(
        db,
        """
        create table effects (
            id text primary key, kind text not null, subject text not null, queue text,
            payload text not null, status text not null, due_at integer not null,
            condition text, interrupted integer not null default 0,
            attempts integer not null default 0, last_error text,
            lease text, lease_expires_at integer, created_at integer not null
        );
        create index effects_open on effects (status, due_at)
            where status in ('pending', 'leased', 'held', 'failed');
        create index effects_due on effects (due_at) where status = 'pending';
        create index effects_held on effects (condition) where status = 'held';
        create index effects_queued on effects (queue) where status in ('pending', 'leased');
        create table requests (
            owner text not null, scope text not null, request_id text not null,
            digest text not null, receipt text not null, primary key (owner, scope, request_id)
        )
        """,
    )


@migrations()
def sessions(db: sqlite_utils.Database) -> None:
    _documents(db, "workspaces", path="path")
    _documents(
        db,
        "sessions",
        workspace_id="workspaceId",
        parent_id="parentSessionId",
        agent_id="agentTargetId",
        title="title",
        visible="visible",
    )
    _documents(db, "activation_revisions", activation_id="activationId")
    _documents(db, "turns", session_id="agentSessionId", phase="phase")
    _documents(db, "quotas")
    _run(
        db,
        """
        create unique index workspaces_path on workspaces (path);
        create index sessions_workspace on sessions (workspace_id, visible);
        create index sessions_parent on sessions (parent_id) where parent_id is not null;
        create index activation_revisions_activation on activation_revisions (activation_id);
        create index turns_session on turns (session_id);
        create index turns_open on turns (session_id) where phase != 'settled';
        create table messages (
            sequence integer primary key autoincrement, id text not null unique,
            session_id text not null, text text not null, detail text not null
        );
        create index messages_session on messages (session_id);
        create table holds (
            session_id text not null, holder text not null, primary key (session_id, holder)
        );
        create index holds_holder on holds (holder);
        create table deletions (
            admission_id text not null, session_id text not null, status text not null,
            primary key (admission_id, session_id)
        );
        create index deletions_admitted on deletions (session_id) where status = 'admitted'
        """,
    )


@migrations()
def plans_and_executions(db: sqlite_utils.Database) -> None:
    _documents(
        db,
        "workflows",
        workspace_id="workflow.workspaceId",
        session_id="workflow.sourceSessionId",
        open="open",
    )
    _documents(
        db,
        "issues",
        workspace_id="workspaceId",
        session_id="sourceSessionId",
        key="key",
        status="executionStatus",
    )
    _documents(db, "tasks", issue_id="issueId")
    _documents(db, "runs", issue_id="issueId", workspace_id="workspaceId", status="status")
    _documents(db, "checkpoints", issue_id="issueId")
    _run(
        db,
        """
        create index workflows_session on workflows (session_id);
        create index workflows_open on workflows (workspace_id) where open;
        create index issues_workspace on issues (workspace_id);
        create index issues_key on issues (key);
        create index issues_session on issues (session_id);
        create index issues_open on issues (status) where status not in ('completed', 'archived');
        create index tasks_issue on tasks (issue_id);
        create index runs_issue on runs (issue_id);
        create index runs_running on runs (workspace_id) where status = 'running';
        create index checkpoints_issue on checkpoints (issue_id)
        """,
    )


@migrations()
def slots(db: sqlite_utils.Database) -> None:
    _run(
        db,
        """
        create table slots (
            holder text primary key, workspace_id text not null, count integer not null
        );
        insert into slots select key, issues.workspace_id, count(*)
            from runs join issues on issues.id = issue_id
            where runs.status = 'running' group by key
        """,
    )


@migrations()
def evidence(db: sqlite_utils.Database) -> None:
    for statement in evidence_schema.STATEMENTS:
        db.execute(statement)


@migrations()
def autopilot(db: sqlite_utils.Database) -> None:
    _documents(db, "autopilot_projects", workspace_id="workspaceId", registered="registered")
    _documents(
        db,
        "attempts",
        project_id="projectId",
        workspace_id="workspaceId",
        forge="forge",
        ticket="ticket.number",
        number="number",
        status="status",
        ticket_left="ticketLeft",
        started_at="startedAtUnixMs",
    )
    _run(
        db,
        """
        create unique index attempts_ticket on attempts (ticket, forge, number);
        create index attempts_started on attempts (project_id, started_at);
        create index attempts_open on attempts (project_id)
            where status in ('awaiting_approval', 'queued', 'running');
        create table autopilot_events (
            sequence integer primary key autoincrement, body text not null
        )
        """,
    )


@migrations()
def solo_tasks(db: sqlite_utils.Database) -> None:
    _documents(db, "solo_tasks", workspace_id="workspaceId", session_id="sessionId", state="state")
    _run(
        db,
        """
        create index solo_tasks_workspace on solo_tasks (workspace_id);
        create index solo_tasks_session on solo_tasks (session_id);
        create index solo_tasks_unfinished on solo_tasks (workspace_id)
            where state in ('queued', 'active', 'open')
        """,
    )


@migrations()
def visible_sessions(db: sqlite_utils.Database) -> None:
    db.execute("create index sessions_visible on sessions (visible) where visible")


@migrations()
def sessions_in_order(db: sqlite_utils.Database) -> None:
    """With `visible` in the index, a list that includes hidden sessions had to sort them all."""
    db.execute("create index sessions_in_order on sessions (workspace_id)")


@migrations()
def workers(db: sqlite_utils.Database) -> None:
    _documents(db, "workers")
    _documents(
        db, "placements", key="key", unit="unit", worker="worker", ticket="ticket", state="state"
    )
    _run(
        db,
        """
        create unique index placements_unit on placements (key, unit);
        create index placements_ticket on placements (ticket);
        create index placements_untidy on placements (worker) where state in ('lost', 'unwanted')
        """,
    )


@migrations()
def checks(db: sqlite_utils.Database) -> None:
    for name in ("check_passes", "check_progress"):
        _documents(db, name, updated_at="updatedAtUnixMs")
        db.table(name).create_index(["updated_at"])


@migrations()
def rounds(db: sqlite_utils.Database) -> None:
    into_rounds.migrate(db)


@migrations()
def search(db: sqlite_utils.Database) -> None:
    for statement in wider_search.STATEMENTS:
        db.execute(statement)


@migrations()
def results(db: sqlite_utils.Database) -> None:
    _documents(db, "results", busy="busy", watched="watched")
    db.execute("create index results_busy on results (busy) where busy")
    db.execute("create index results_watched on results (watched) where watched")
    into_results.migrate(db)


@migrations()
def inbox(db: sqlite_utils.Database) -> None:
    """The daemon fills it from the unfinished work when it starts."""
    _documents(db, "inbox", owner="owner")
    db.table("inbox").create_index(["owner"])
    db.execute(
        "create index workflows_revising on workflows (session_id) "
        "where json_extract(body, '$.workflow.status') = 'in_progress'"
    )


@migrations()
def check_output(db: sqlite_utils.Database) -> None:
    """An output is indexed under its record's position, followed by its artifact's sequence."""
    db.execute("create virtual table evidence_outputs using fts5(text)")
    db.execute(
        "create trigger evidence_output_removed after delete on evidence_artifacts begin "
        "delete from evidence_outputs where rowid = (old.record << 32) + old.sequence; end"
    )


@migrations()
def stamps(db: sqlite_utils.Database) -> None:
    """A stamp stands for one version of a row. It is random, since a count may be rolled back."""
    for name in ("tasks", "runs", "checkpoints"):
        stamp = f"update {name} set stamp = random()"
        db.execute(f"alter table {name} add column stamp integer")
        db.execute(stamp)
        for verb, when in (("added", "insert"), ("changed", "update of body")):
            db.execute(
                f"create trigger {name}_{verb} after {when} on {name} "
                f"begin {stamp} where rowid = new.rowid; end"
            )


@migrations()
def long_messages(db: sqlite_utils.Database) -> None:
    """The end of one is indexed under the record that owns its session, which may outlive it."""
    db.execute(
        """
        create trigger evidence_long_message_removed after delete on messages
        when json_extract(old.detail, '$.artifact') is not null begin
            delete from evidence_outputs where rowid = (
                select (owner << 32) + sequence from evidence_artifacts
                join evidence_sessions on session_id = holder where id = 'message:' || old.id
            );
        end
        """
    )
