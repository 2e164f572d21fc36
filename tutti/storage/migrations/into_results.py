"""An Issue's publication becomes that of its result."""

import json

import sqlite_utils


def migrate(db: sqlite_utils.Database) -> None:
    published = "select body from issues where json_extract(body, '$.publication') is not null"
    for (body,) in db.execute(published).fetchall():
        issue = json.loads(body)
        publication, holder = issue["publication"], f"result:{issue['key']}"
        number, since = publication["number"], issue["updatedAtUnixMs"]
        busy = publication["status"] == "publishing"
        errand = {"number": number, "verb": "publish", "stage": "pushing", "step": number}
        result = {
            "id": issue["key"],
            "kind": "issue",
            "workId": issue["issueId"],
            "workspaceId": issue["workspaceId"],
            "createdAtUnixMs": since,
            "updatedAtUnixMs": since,
            "variables": issue.get("variables", ""),
            "sequence": number,
            "publication": publication,
            "errands": [errand | {"sinceUnixMs": since}] * busy,
            "busy": busy,
            "watched": (publication.get("request") or {}).get("state") == "open",
        }
        db.execute(
            "insert into results (id, body) values (?, ?)", [issue["key"], json.dumps(result)]
        )
        db.execute(
            "update effects set id = ?, kind = 'push_result', subject = ?, payload = ? where "
            "kind = 'open_draft' and subject = ? and status in ('pending', 'leased', 'failed')",
            [
                f"push_result:{holder}:{number}",
                holder,
                json.dumps({"holder": holder, "number": number}),
                issue["issueId"],
            ],
        )
