"""A draft that a release was opening is opened by its result."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.harness import task
from tests.landing.driver import Result, problems
from tests.operating import written_issue

AS_RELEASED = """
    drop table results;
    delete from _sqlite_migrations where name = 'results';
"""


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_publication_under_way_goes_on(stopped, forge):
    tutti = stopped
    tutti.env |= forge.env
    forge.adopt(tutti.repo, "trunk")
    execution = written_issue(tutti.start(), task("a", autoAccept=True))
    ended = execution.reaches("completed")["execution"]
    tutti.kill()
    publication = {
        "destination": {"hosting": forge.hosting, "remote": "origin"},
        "branch": ended["resultBranch"],
        "commit": ended["headCommit"],
        "number": 9,
        "status": "publishing",
    }
    with closing(sqlite3.connect(tutti.state.database)) as db:
        db.executescript(AS_RELEASED)
        sql = "update issues set body = json_set(body, '$.publication', json(?))"
        db.execute(sql, [json.dumps(publication)])
        db.execute(
            "insert into effects (id, kind, subject, payload, status, due_at, created_at) "
            "values ('open_draft:9', 'open_draft', ?, '{}', 'pending', 0, 0)",
            [execution.id],
        )
        db.commit()

    tutti.start()
    assert Result(tutti, execution.id).ended(9)["outcome"] == "done"
    (draft,) = forge.requests
    assert execution.snapshot()["execution"]["publication"]["request"]["number"] == draft.number
    assert (forge.tip(draft.branch), problems(tutti)) == (ended["headCommit"], [])
