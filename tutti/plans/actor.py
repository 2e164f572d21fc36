"""The workflow actors, and their table."""

from typing import Any

from actors import Message
from tutti.executions.promises import IssueCreated
from tutti.lib.errors import Refusal
from tutti.plans import messages, rules
from tutti.plans.model import Plan
from tutti.plans.rules import UnderReview, no_workflow
from tutti.runtime.aggregate import Aggregates
from tutti.sessions.holds import set_holds
from tutti.sessions.store import SESSIONS
from tutti.storage.database import Reader, Transaction
from tutti.storage.table import Table

PLANS = Table("workflows", Plan, lambda plan: plan.workflow.id)


def require(reader: Reader, workspace_id: str, id: str) -> Plan:
    plan = PLANS.get(reader, id)
    if not plan or plan.workflow.workspace_id != workspace_id:
        raise Refusal("workspace_workflow_not_found", f"There is no workflow {id!r}.")
    return plan


class Workflows(Aggregates[UnderReview]):
    """The actors of plans under review."""

    rules = {
        messages.AddRevision: rules.add_revision,
        messages.Decide: rules.decide,
        messages.GiveUp: rules.give_up,
        messages.ModeSwitchedOff: rules.mode_switched_off,
        messages.RetryMaterialization: rules.retry_materialization,
        messages.MaterializationFailed: rules.materialization_failed,
        IssueCreated: rules.issue_created,
    }

    def load(self, tx: Transaction, id: str, message: Message[Any]) -> UnderReview | None:
        plan = PLANS.get(tx, id)
        if not plan and isinstance(message, messages.AddRevision):
            plan = message.new
        if not plan:
            return None
        source = SESSIONS.get(tx, plan.workflow.source_session_id)
        return UnderReview(plan, source.mode if source else None)

    def save(self, tx: Transaction, state: UnderReview) -> None:
        workflow = state.plan.workflow
        PLANS.put(tx, state.plan)
        if state.holds_source is not None:
            set_holds(tx, workflow.issue_id, [workflow.source_session_id] * state.holds_source)

    def missing(self, id: str) -> Refusal:
        return no_workflow(id)
