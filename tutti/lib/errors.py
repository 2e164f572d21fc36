"""The one kind of error that users and agents are meant to read."""

from typing import Any, Literal

Reason = Literal[
    # Any request
    "malformed_request",
    "request_too_large",
    "unsupported_media_type",
    "unauthorized",
    "forbidden",
    "not_found",
    "service_unavailable",
    "workspace_operation_failed",
    "request_id_conflict",
    "progress_conflict",
    # Evidence
    "evidence_conflict",
    "artifact_integrity",
    # Workspaces, settings and agents
    "workspace_not_found",
    "invalid_config",
    "invalid_repository",
    "sandbox_unavailable",
    "agent_unavailable",
    "invalid_agent_settings",
    # Sessions
    "workspace_agent_session_not_found",
    "invalid_tutti_mode_activation",
    "tutti_mode_activation_revision_conflict",
    "tutti_mode_inactive",
    "tutti_execution_active",
    # Plans
    "invalid_plan",
    "preference_mismatch",
    "invalid_workspace_workflow_request",
    "workspace_workflow_not_found",
    "workspace_workflow_decision_conflict",
    # Executions
    "workspace_issue_not_found",
    "workspace_issue_exists",
    "stale_run",
    "tutti_issue_managed",
    "tutti_mode_archive_conflict",
    "tutti_mode_goal_review_conflict",
    "execution_not_found",
    "wrong_source_session",
    "stale_graph_revision",
    "inactive_execution",
    "inactive_checkpoint",
    "task_not_found",
    "duplicate_task",
    "task_superseded",
    "task_not_started",
    "missing_agent_target",
    "dependency_unsatisfied",
    "dispatch_paused",
    "budget_unavailable",
    "capacity_exhausted",
    "parallelism_rejected",
    "invalid_task_graph",
    "invalid_mutation_operation",
    "goal_review_required",
    "nothing_in_flight",
    "disagreement_reason_required",
    "nothing_to_publish",
    "unknown_forge",
    "forge_failed",
    # Results
    "ambiguous_id",
    "result_busy",
    "no_result",
    "no_draft",
    # Autopilot
    "autopilot_conflict",
    # Workers
    "worker_unavailable",
    "PROTOCOL_MISMATCH",
    # Solo tasks
    "TASK_NOT_FOUND",
    "TASK_REVISION_CONFLICT",
    "TASK_BUSY",
    "TASK_CLOSED",
    "FOLLOWUP_LIMIT",
]


class Refusal(Exception):
    """A request was turned down and changed nothing. The message says what to do next."""

    def __init__(self, reason: Reason, message: str, **params: Any) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.params = params
