"""The structured results that a turn can owe. A new shape needs a class and a line in `SHAPES`.

Agents are shown each shape's JSON schema, so its descriptions are written for them.
"""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from tutti.lib.model import Closed

Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]


class ReportedCheck(Closed):
    """A check that the agent says it ran."""

    name: Line
    command: str = Field(default="", max_length=2000)
    status: Literal["pass", "fail", "not_run", "error"]
    detail: str = Field(default="", max_length=4000)


class TaskReport(Closed):
    """An agent's result of a task."""

    outcome: Literal["done", "needs_input", "blocked"] = Field(
        description="needs_input if the user must answer first; blocked if you cannot go on."
    )
    summary: Prose = Field(description="What you did, or your question, or what stops you.")
    checks: list[ReportedCheck] = Field(
        default=[], max_length=32, description="The checks that you ran, with their true results."
    )


class WriterReport(Closed):
    """The texts for a commit and its draft."""

    title: Line = Field(description="The title of the pull or merge request.")
    body: Prose = Field(description="Its description, in Markdown.")
    commit_message: Prose


class ReviewFinding(Closed):
    """One remark on a change, perhaps on a line."""

    body: Prose
    path: str | None = Field(default=None, description="From the root of the repository.")
    line: int | None = Field(default=None, gt=0, description="In the new version of that file.")
    blocking: bool = Field(default=False, description="True if it must be mended before a merge.")


class ReviewerReport(Closed):
    """A reviewer's summary and findings."""

    summary: Prose
    findings: list[ReviewFinding] = Field(max_length=100)


Shape = Literal["task", "writer", "reviewer"]
AgentReport = TaskReport | WriterReport | ReviewerReport
"""An agent's own account, of which Tutti has verified nothing. Its keys tell the shapes apart."""

SHAPES: dict[Shape, type[AgentReport]] = {
    "task": TaskReport,
    "writer": WriterReport,
    "reviewer": ReviewerReport,
}
