"""Writes a long history straight into a database that no daemon has open."""

from tutti.evidence.index import Entry
from tutti.progress.status import StatusInput
from tutti.sessions.model import Session

_NUMBERS = "with recursive numbers(n) as (select 1 union all select n + 1 from numbers limit ?1)"


def seed_sessions(db, project, count):
    """`s1`, `s2` and so on, titled `Chore N`. The first ten failed."""
    session = Session(id="", workspace_id=project, agent_target_id="one", provider="acp", cwd="/")
    entry = Entry(
        title="",
        source="agent",
        project=project,
        listed=True,
        status="completed",
        known=StatusInput(raw_status="completed"),
        agent="one",
        started_at=db.clock.now(),
    )
    with db.write() as tx:
        tx.execute(
            f"{_NUMBERS} insert into evidence_records (ref, updated_at, body) "
            "select 'session:s' || n, 0, json_set(iif(n <= 10, replace(?2, 'completed', 'failed'), "
            "?2), '$.title', 'Chore ' || n) from numbers",
            count,
            entry.model_dump_json(),
        )
        tx.execute(
            f"{_NUMBERS} insert into sessions (id, body) "
            "select 's' || n, json_set(?2, '$.id', 's' || n, '$.title', 'Chore ' || n) "
            "from numbers",
            count,
            session.model_dump_json(),
        )


def seed_messages(db, count, sessions, first=1):
    """Dealt evenly, in order, to that many sessions. Of every ten, two are one tool call."""
    with db.write() as tx:
        tx.execute(
            f"""
            {_NUMBERS}, dealt as (
                select n, 's' || (?3 + (n - 1) * ?2 / ?1) as session, n % 10 in (1, 2) as tool
                from numbers
            )
            insert into messages (id, session_id, text, detail)
            select session || ':' || ?3 || ':' || n, session, 'Common remark number' || n,
                json_object(
                    'id', session || ':' || ?3 || ':' || n, 'agentSessionId', session,
                    'turnId', 'old', 'role', 'assistant', 'createdAtUnixMs', ?4,
                    'kind', iif(tool, iif(n % 10 = 1, 'tool_call', 'tool_result'), 'text'),
                    'callId', iif(tool, 'call' || (n / 10), null), 'name', 'shell', 'ok', true
                )
            from dealt
            """,
            count,
            sessions,
            first,
            tx.now,
        )
