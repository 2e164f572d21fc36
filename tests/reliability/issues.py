"""Issues that need no planner, and so cost only the turns of their Runs."""

import uuid

from tests.harness import Execution


def start_issue(tutti, **scripts):
    """An Issue whose tasks, by id, run these shell scripts side by side and accept themselves."""
    id = str(uuid.uuid4())
    launch = {"agentTargetId": "one", "permissionModeId": "full-access"}
    launch |= {"parallelizable": True, "autoAccept": True}
    tasks = [
        {"taskId": name, "title": name, "content": f"$ {script}", **launch}
        for name, script in scripts.items()
    ]
    reply = tutti.http("POST", "issues", {"issueId": id, "title": "By hand", "tasks": tasks})
    # The id is new, so only a repeat of this very request can find it taken.
    assert reply.status == 201 or reply.refusal == (409, "workspace_issue_exists"), reply.body
    return Execution(tutti, id)
