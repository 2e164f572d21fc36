"""Carries out the actions that progress offers."""

import uuid
from collections.abc import Callable
from typing import Any

from actors import Message
from tutti.autopilot import messages as autopilot
from tutti.executions import commands
from tutti.lib.errors import Refusal
from tutti.plans.messages import GiveUp
from tutti.progress.actions import Action
from tutti.runtime.aggregate import Aggregates, Provided
from tutti.server.routes import results
from tutti.server.services import Services
from tutti.sessions import messages as sessions
from tutti.sessions.store import TURNS
from tutti.solo import messages as solo
from tutti.storage.database import Database, Reader


def act(app: Services, action: Action, text: str, check: Callable[[Reader], object]) -> None:
    """`check` refuses unless the action is still offered, in the transaction that does it."""
    if action.how != "send":
        raise Refusal("malformed_request", f"The daemon cannot do that. Run `{action.command}`.")
    if action.asks and not text.strip():
        raise Refusal("malformed_request", f"“{action.label}” needs a text, which is blank.")
    id = action.subject.id
    if action.kind == "recover":
        app.recovery.retry_failures(dry_run=False)
    elif action.subject.kind == "result" and action.kind in ("cancel_command", "dismiss"):
        results.cancel_result_command(app, id, results.Stop(command=action.arguments["number"]))
    elif action.kind in ("fix", "hand_back"):
        begin = results.fix_result if action.kind == "fix" else results.check_result
        begin(app, id, results.ResultRequest())
    elif action.kind == "resume_project":
        app.autopilot.resume(id)
    elif action.kind == "retry_attempt":
        app.autopilot.retry(app.autopilot.attempt(id), id)
    elif action.kind == "cancel_attempt":
        project = app.autopilot.attempt(id).project_id
        app.projects.ask(project, Provided(check, autopilot.Stop(id)))
    else:
        message = message_for(app.db, action, text)
        actors: Aggregates[Any] = next(each for each in app.actors if type(message) in each.rules)
        actors.ask(id, Provided(check, message))


def message_for(db: Database, action: Action, text: str) -> Message[Any]:
    id, given = action.subject.id, action.arguments
    match action.kind:
        case "answer":
            return sessions.Answer(given["questionId"], text)
        case "reply":
            return sessions.Submit(session_id=id, submit_id=str(uuid.uuid4()), text=text)
        case "dismiss":
            return sessions.Dismiss()
        case "mode_on":
            return sessions.SetMode(sessions.ModeRequest(status="active", source="slash_command"))
        case "cancel_turn":
            return sessions.CancelTurn(given["turnId"])
        case "retry_provider":
            return sessions.GoOn()
        case "retry_turn":
            with db.read() as reader:
                return sessions.Repeat(TURNS.require(reader, given["turnId"]))
        case "cancel_plan":
            return GiveUp()
        case "pause":
            return commands.PauseDispatch()
        case "resume" | "wake":
            return commands.ResumeDispatch()
        case "cancel_runs":
            return commands.CancelRuns()
        case "archive":
            return commands.Archive("control", "The user archived it.")
        case "retry_task":
            return commands.ReworkTask(given["taskId"], "", given["runId"])
        case "self_review":
            fence = commands.Fence(
                session_id="",
                issue_id=id,
                checkpoint_id=given["checkpointId"],
                graph_revision=given["revision"],
                request_id=str(uuid.uuid4()),
            )
            return commands.SwitchToSelfReview(fence, text)
        case "cancel_task":
            return solo.Cancel(given["turnId"])
        case "retry_close":
            return solo.Close()
    raise NotImplementedError(action.kind)
