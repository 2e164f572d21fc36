"""The one place where an error becomes HTTP."""

import errno
import logging
import sqlite3
import uuid

from actors import MailboxFull, Stopped
from tutti.git import GitError, UnfitArgument
from tutti.lib.errors import Reason, Refusal
from tutti.lib.model import Json, Model
from tutti.lib.secrets import redact

log = logging.getLogger(__name__)

_STATUS_AND_CODE: dict[Reason, tuple[int, str]] = {
    "unauthorized": (401, "unauthorized"),
    "forbidden": (403, "forbidden"),
    "not_found": (404, "not_found"),
    "workspace_not_found": (404, "workspace_not_found"),
    "workspace_workflow_not_found": (404, "workspace_not_found"),
    "workspace_agent_session_not_found": (404, "workspace_not_found"),
    "workspace_issue_not_found": (404, "workspace_issue_resource_not_found"),
    "workspace_workflow_decision_conflict": (409, "invalid_request"),
    "tutti_mode_activation_revision_conflict": (409, "invalid_request"),
    "tutti_issue_managed": (409, "workspace_issue_resource_exists"),
    "workspace_issue_exists": (409, "workspace_issue_resource_exists"),
    "tutti_execution_active": (409, "tutti_execution_active"),
    "tutti_mode_archive_conflict": (409, "tutti_mode_archive_conflict"),
    "tutti_mode_goal_review_conflict": (409, "tutti_mode_goal_review_conflict"),
    "result_busy": (409, "result_busy"),
    "stale_run": (409, "invalid_request"),
    "progress_conflict": (409, "invalid_request"),
    "evidence_conflict": (409, "evidence_conflict"),
    "artifact_integrity": (409, "artifact_integrity"),
    "autopilot_conflict": (409, "autopilot_conflict"),
    "PROTOCOL_MISMATCH": (409, "PROTOCOL_MISMATCH"),
    "TASK_NOT_FOUND": (404, "TASK_NOT_FOUND"),
    "TASK_REVISION_CONFLICT": (409, "TASK_REVISION_CONFLICT"),
    "TASK_BUSY": (409, "TASK_BUSY"),
    "TASK_CLOSED": (409, "TASK_CLOSED"),
    "FOLLOWUP_LIMIT": (409, "FOLLOWUP_LIMIT"),
    "unsupported_media_type": (415, "invalid_request"),
    "request_too_large": (413, "invalid_request"),
    "workspace_operation_failed": (502, "workspace_operation_failed"),
    "service_unavailable": (503, "service_unavailable"),
}


class ErrorDetail(Model):
    """An error's code, reason and message."""

    code: str
    reason: str
    params: Json = {}
    retryable: bool = False
    developer_message: str
    correlation_id: str = ""


class ErrorReply(Model):
    """The body of every error."""

    error: ErrorDetail


def to_http(error: BaseException) -> tuple[int, ErrorReply]:
    if not (refusal := _as_refusal(error)):
        id = uuid.uuid4().hex[:12]
        log.error("Internal error %s", id, exc_info=error)
        message = f"Tutti met an internal error. Its log has the details, under {id}."
        detail = ErrorDetail(
            code="internal_error",
            reason="internal_error",
            developer_message=message,
            correlation_id=id,
        )
        return 500, ErrorReply(error=detail)
    status, code = _STATUS_AND_CODE.get(refusal.reason, (400, "invalid_request"))
    detail = ErrorDetail(
        code=code,
        reason=refusal.reason,
        params=refusal.params,
        retryable=status == 503,
        developer_message=redact(refusal.message),
    )
    return status, ErrorReply(error=detail)


def _as_refusal(error: BaseException) -> Refusal | None:
    match error:
        case Refusal():
            return error
        case MailboxFull():
            return Refusal(
                "service_unavailable", f"{error}, which is the limit. Try again shortly."
            )
        case Stopped():
            return Refusal(
                "service_unavailable", "The daemon is stopping. Try again once it is up."
            )
        case UnfitArgument():
            return Refusal("malformed_request", str(error))
        case GitError():
            return Refusal("workspace_operation_failed", str(error))
        case sqlite3.OperationalError() | OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return Refusal(
                "service_unavailable",
                f"Tutti cannot write to its state folder ({error}), so nothing was changed. "
                "Free some disk space and try again.",
            )
    return None
