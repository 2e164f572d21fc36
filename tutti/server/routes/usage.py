"""Tokens and cost."""

from datetime import date, datetime, time, timedelta

from pydantic import Field

from tutti.admin.usage import UsageReport, usage_report
from tutti.lib.model import Model
from tutti.server.routing import Routes
from tutti.server.services import Services

route = Routes("/v1/usage")


class UsageQuery(Model):
    """Which days and workspace to sum."""

    days: int = Field(default=30, ge=1, le=3650)
    """Today is the first."""
    workspace_id: str = ""


@route("GET", "")
def get_usage(app: Services, query: UsageQuery) -> UsageReport:
    """Of one workspace or of all. The turns of deleted sessions are not in it."""
    first = date.fromtimestamp(app.db.clock.now() / 1000) - timedelta(days=query.days - 1)
    since = int(datetime.combine(first, time()).timestamp() * 1000)
    with app.db.read() as reader:
        return usage_report(reader, since, query.workspace_id)
