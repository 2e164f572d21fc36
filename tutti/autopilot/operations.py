"""The durable operations of which a workflow is made."""

from collections.abc import Callable
from typing import Any, Literal, NoReturn

from tutti.autopilot import briefs
from tutti.autopilot.errors import Blocked, Failed
from tutti.autopilot.model import Attempt, AttemptReview, Ending, Invocation
from tutti.autopilot.rules.intake import NOT_ELIGIBLE
from tutti.autopilot.settings import ProjectSettings, Stage
from tutti.autopilot.stages import Stager
from tutti.autopilot.steps import RETRIES
from tutti.autopilot.validation import Validator
from tutti.autopilot.workspaces.shared import GitWorkspace, repository_at, snapshot_of
from tutti.checks.model import CheckResult
from tutti.forges import (
    ChangeRequest,
    Draft,
    Forge,
    Review,
    StaleHead,
    Transient,
    ensure_draft,
    inert_plain,
    watching,
)
from tutti.sessions.reports import ReviewerReport, Shape, WriterReport

SUCCESSES = ("completed", "no_change", "ineligible")


class Operations:
    """The steps that a workflow is written with.

    A method that has finished is not run again after a crash: it gives its recorded result.
    """

    def __init__(self, stager: Stager, validator: Validator, forge: Forge) -> None:
        self.project: ProjectSettings = stager.project
        """The settings as they were when the attempt started."""
        self.forge = forge
        """For use inside `step`."""
        self.ending: Ending | None = None
        self._stager, self._validator = stager, validator
        self._steps, self._workspace = stager.steps, stager.workspace

    @property
    def stopping(self) -> bool:
        """Whether the attempt was told to stop. A long custom step should then return."""
        return self._steps.work.interrupted

    def step(
        self, name: str, operation: Callable[[Attempt], object], *, writes: bool = False
    ) -> Any:
        """Custom work, whose result comes back as JSON data. One that `writes` may change files.

        A crash while it runs makes it run again, so it must be safe to repeat.
        """

        def run(attempt: Attempt) -> object:
            result = operation(attempt.model_copy(deep=True))
            if writes:
                self._steps.establish(snapshot=self._workspace.inspect(attempt))
            return result

        return self._steps.step(name, run, "custom")

    def invoke(
        self,
        name: str,
        stage: Stage,
        prompt: str,
        read_only: bool = False,
        *,
        report: Shape | None = None,
    ) -> Invocation:
        """A custom agent stage, in a fresh session that is also given the ticket."""
        return self._invoke(name, stage, lambda _: prompt, read_only, report)

    def eligible(self) -> bool:
        """Whether the ticket is still open and labelled."""

        def ask(attempt: Attempt) -> bool:
            ticket = self.forge.ticket(attempt.ticket.number)
            if not (ticket and ticket.is_eligible(self.project.labels)):
                self._steps.establish(ticket_left=True)
                return False
            if not (attempt.approved_at_unix_ms or attempt.invocations):
                self._steps.establish(ticket=ticket)
            return True

        return bool(self._steps.step("eligible", ask, "vital"))

    def prepare(self, *, try_rights: bool = False) -> None:
        """Fetch the base, and start the attempt's branch from it, or from the ticket's open draft.

        `try_rights` also makes sure that a branch could be pushed, and a draft opened.
        """
        own = self._workspace if isinstance(self._workspace, GitWorkspace) else None
        earlier_branches = self._steps.pushed_earlier()

        def find_draft(_: Attempt) -> None:
            for branch in earlier_branches:
                if (found := self.forge.find_request(branch)) and found.state == "open":
                    self._steps.establish(draft_branch=branch)
                    break

        def prepare(attempt: Attempt) -> None:
            if earlier := self.forge.find_request(attempt.branch):
                raise Blocked(f"The branch {attempt.branch} has a request already: {earlier.url}")
            if try_rights and (forge := watching(self.forge)):
                forge.try_rights(self.project.base_branch)
            snapshot = self._workspace.prepare(attempt)
            self._steps.establish(snapshot=snapshot)
            if snapshot.head == snapshot.base:  # a custom `prepare` may know nothing of drafts
                self._steps.establish(draft_branch="")
            if try_rights and own:
                own.try_push(self._steps.attempt)

        if own and earlier_branches and self._steps.attempt.edition > 1:
            self._steps.step("find-draft", find_draft, "vital")
        self._steps.step("prepare", prepare, "vital")
        setup = self._steps.attempt.setup
        assert setup
        if not self._workspace.isolated:
            if setup.commands.checks:
                self._steps.step("validate-base", self._validator.check_base)
        elif setup.commands.setup:
            error = self._steps.step("set-up", self._validator.set_up)
            if error:
                self._pause_project(f"The base branch cannot be set up. {error}")

    def implement(self) -> Invocation:
        return self._invoke("implement", self.project.stages.implementation, briefs.implementation)

    def validate(self) -> bool:
        """False if nothing changed. A failure goes back to its agent, up to `maxRepairs` times."""
        repairs = 0
        while found := self._steps.step("validate", self._validator.check_change):
            failed = [CheckResult.model_validate(each) for each in found]
            red_base = (each for each in failed if each.on_base not in (None, "pass"))
            if already := [each for each in red_base if not each.new_failures]:
                base, first = self.project.base_branch, already[0]
                how = f"fails on {base} too" if first.on_base == "fail" else f"cannot run on {base}"
                self._pause_project(f"Validation {how}: {_names(already)}\n{first.base_detail}")
            if repairs == self.project.max_repairs:
                raise Failed(
                    f"Validation failed (repairs: {repairs}): {_names(failed)}\n{failed[0].detail}"
                )
            repairs += 1
            self._repair(failed)
        return found is not None

    def write_publication(self) -> WriterReport:
        """Have a read-only agent write the commit message, and the request's title and body."""

        def write(_: Attempt) -> object:
            stage = self.project.stages.writing
            written = self._stager.run(stage, briefs.writing, read_only=True, owes="writer").report
            self._steps.establish(publication=written)
            return written

        return WriterReport.model_validate(self._steps.step("write-publication", write))

    def commit(self, message: str = "") -> str:
        """One commit, of exactly the files that passed validation."""

        def commit(attempt: Attempt) -> str:
            if snapshot_of(attempt).tree != attempt.validated_tree:
                raise Failed("These files have not passed validate(), so they are not committed.")
            snapshot, text = snapshot_of(attempt), message or _publication(attempt).commit_message
            if not _is_the_draft_as_it_was(attempt):
                text = f"{inert_plain(text)}\n\nTutti-Attempt: {attempt.id}"
                snapshot = self._workspace.commit(attempt, text)
            self._steps.establish(snapshot=snapshot, commit=snapshot.head)
            return snapshot.head

        return str(self._steps.step("commit", commit))

    def push(self) -> None:
        def push(attempt: Attempt) -> None:
            if not attempt.commit:
                raise _too_early("commit")
            if attempt.request or attempt.draft_branch:
                found = self.forge.find_request(attempt.remote_branch)
                if found and found.state != "open":
                    raise Blocked(f"{found.url} is already {found.state}, so nothing was pushed.")
            self._workspace.push(attempt)
            self._steps.establish(pushed=attempt.commit)

        self._steps.step("push", push, "vital")

    def publish(self) -> ChangeRequest:
        """Open a draft request, or bring the text of the branch's request up to date."""

        def publish(attempt: Attempt) -> ChangeRequest:
            if not attempt.pushed:
                raise _too_early("push")
            draft = Draft(
                branch=attempt.remote_branch,
                base=self.project.base_branch,
                title=_publication(attempt).title,
                body=briefs.description(attempt),
                closes=attempt.ticket.number,
            )
            self._steps.establish(request=(request := ensure_draft(self.forge, draft)))
            if (attempt.request or attempt.draft_branch) and (forge := watching(self.forge)):
                forge.update_draft(request, draft)
            return request

        return ChangeRequest.model_validate(self._steps.step("publish", publish, "vital"))

    def review(self) -> Review:
        """Have a read-only agent review the published head."""

        def brief(attempt: Attempt) -> str:
            if not (attempt.request and attempt.pushed):
                raise _too_early("publish")
            if (
                snapshot_of(attempt).tree != attempt.validated_tree
                or attempt.commit != attempt.pushed
            ):
                raise Failed("The files have changed since push(), so they are not reviewed.")
            if (head := self.forge.head(attempt.request)) != attempt.pushed:
                # A forge learns of a push to an open request some seconds later.
                parent = repository_at(attempt.repository_folder).resolve(f"{attempt.pushed}^")
                if head == parent and attempt.steps[-1].retries < RETRIES:
                    raise Transient(f"{attempt.request.url} does not show the last push yet.")
                raise StaleHead(attempt.pushed, head)
            return briefs.review(attempt)

        def review(attempt: Attempt) -> Review:
            stage = self.project.stages.review
            found = self._stager.run(stage, brief, read_only=True, owes="reviewer").report
            assert isinstance(found, ReviewerReport)
            review = AttemptReview.model_validate({"head": attempt.pushed, **found.model_dump()})
            self._steps.establish(review=review)
            return review

        return Review.model_validate(self._steps.step("review", review))

    def publish_review(self) -> None:
        """Publish the review, unless the request has moved to another commit."""

        def publish(attempt: Attempt) -> None:
            if not (attempt.request and attempt.review):
                raise _too_early("review")
            marker = f"{attempt.id}-{attempt.review.head[:12]}"
            published = self.forge.publish_review(attempt.request, attempt.review, marker)
            self._steps.establish(review_url=published.url)

        self._steps.step("publish-review", publish)

    def repair_findings(self, review: Review) -> Review:
        """Have blocking findings mended, published and reviewed, up to `maxRepairs` times."""
        for _ in range(self.project.max_repairs if self._steps.attempt.edition > 1 else 0):
            if not (review.blocking and self._mend(review) and self.validate()):
                break
            self.commit(f"Mend what the review found\n\n{briefs.listed(review.blocking)}")
            self.push()
            self.publish()
            review = self.review()
            self.publish_review()
        return review

    def complete(
        self, outcome: Literal["completed", "no_change", "ineligible"] = "completed"
    ) -> None:
        """Say how the attempt ends once the workflow returns. A blocking finding blocks it."""

        def conclude(attempt: Attempt) -> Ending:
            if outcome not in SUCCESSES:
                raise Failed(f"complete() takes one of {', '.join(SUCCESSES)}, not {outcome!r}.")
            review = attempt.review
            if (
                outcome == "completed"
                and review
                and review.head == attempt.pushed
                and review.blocking
            ):
                draft = attempt.request.url if attempt.request else "the change"
                reason = f"Its reviewer objects to {draft}.\n{briefs.listed(review.blocking)}"
                return Ending(outcome="blocked", reason=reason)
            said = attempt.invocations[-1].summary if attempt.invocations else ""
            reasons = {
                "completed": attempt.request.url if attempt.request else "",
                "no_change": f"Nothing was changed.\n{said}".strip(),
                "ineligible": NOT_ELIGIBLE if attempt.ticket_left else "",
            }
            return Ending(outcome=outcome, reason=reasons[outcome])

        self.ending = Ending.model_validate(self._steps.step("complete", conclude))

    def _invoke(
        self,
        name: str,
        stage: Stage,
        brief: Callable[[Attempt], str],
        read_only: bool = False,
        owes: Shape | None = None,
    ) -> Invocation:
        id = self._steps.step(
            name, lambda _: self._stager.run(stage, brief, read_only=read_only, owes=owes).id
        )
        return next(each for each in self._steps.attempt.invocations if each.id == id)

    def _repair(self, failed: list[CheckResult]) -> None:
        stage, brief = self.project.stages.implementation, briefs.repair(failed)
        self._steps.step(
            "repair", lambda _: self._stager.run(stage, lambda _: brief, repairs=True).id
        )

    def _mend(self, review: Review) -> bool:
        """Whether the agent changed anything."""

        def mend(attempt: Attempt) -> bool:
            stage, brief = self.project.stages.implementation, briefs.findings(review.blocking)
            self._stager.run(stage, lambda _: brief, repairs=True)
            return snapshot_of(self._steps.attempt).tree != snapshot_of(attempt).tree

        return bool(self._steps.step("repair", mend))

    def _pause_project(self, reason: str) -> NoReturn:
        """No agent can mend this, and every other ticket would meet it too."""
        self._steps.end_attempt(Ending(outcome="blocked", reason=reason, pauses_project=True))


def _publication(attempt: Attempt) -> WriterReport:
    if not attempt.publication:
        raise _too_early("write_publication")
    return attempt.publication


def _is_the_draft_as_it_was(attempt: Attempt) -> bool:
    if not attempt.draft_branch:
        return False
    snapshot = snapshot_of(attempt)
    return snapshot.tree == repository_at(attempt.repository_folder).tree_of(snapshot.head)


def _too_early(needed: str) -> Failed:
    return Failed(f"The workflow must call {needed}() before this step.")


def _names(checks: list[CheckResult]) -> str:
    return ", ".join(each.name for each in checks)
