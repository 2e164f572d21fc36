"""Follows a conversation from wherever it stands to its result. It keeps no state of its own."""

import shlex
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

import click
from rich.live import Live

from tutti.cli import launch
from tutti.cli.base import Failure, Json, working
from tutti.cli.client import Client, Unreachable, segment
from tutti.cli.commands.status import print_needs
from tutti.cli.listing import read_inbox
from tutti.cli.render import screen
from tutti.cli.render.progress import Progress, print_result
from tutti.cli.render.transcript import Transcript
from tutti.cli.review import Review, ask

POLL_SECONDS = 0.15
RESTARTS = 3


def text_content(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def start_conversation(client: Client, workspace: str, goal: str, **fields: object) -> str:
    session_id = str(uuid.uuid4())
    body = {
        "agentSessionId": session_id,
        "clientSubmitId": "goal",
        **({"initialContent": text_content(goal)} if goal else {}),
        "initialTuttiModeActivation": {"status": "active", "source": "slash_command"},
        **fields,
    }
    with working("Starting the planner"):
        client.post(f"{workspace}/agent-sessions", body)
    return session_id


@dataclass
class Follower:
    client: Client
    workspace: str
    session_id: str | None
    issue_id: str | None = None
    """Follow only this execution, and not the conversation."""
    approve_as: str | None = None
    """For the demo's own plan only."""
    check: Callable[[], None] = lambda: None
    """Called at every look. It ends the following by raising."""
    outcome: Json = field(default_factory=dict)
    _progress: Progress = field(default_factory=Progress)
    _overrides: dict[str, dict[str, Json]] = field(default_factory=dict)
    """The user's reassignments, by workflow."""

    @property
    def way_back(self) -> str:
        id = self.session_id or self.issue_id or ""
        return f"tutti attach {shlex.quote(id[:8] if len(id) == 36 else id)}"

    @property
    def _session_path(self) -> str:
        return f"{self.workspace}/agent-sessions/{segment(self.session_id or '')}"

    def follow(self) -> Json:
        self.outcome = {"sessionId": self.session_id}
        self._transcript = Transcript(self.client, self._session_path, brief=True)
        step: Callable[[], str | None] = self._watch if self.issue_id else self._converse
        restarts = 0
        while True:
            try:
                if status := step():
                    return self.outcome | {"status": status}
                time.sleep(POLL_SECONDS)
            except Unreachable as failure:
                self._transcript.end_line()
                self.check()
                # A daemon that was stopped on purpose removes its listener file.
                if not self.client.state.listener.exists() or restarts == RESTARTS:
                    raise Unreachable(
                        f"{failure.message} Nothing is lost: `{self.way_back}` goes on."
                    ) from None
                screen.say(
                    "The daemon is gone. Starting it again; agents are not affected.",
                    style="yellow",
                )
                launch.ensure_daemon(self.client.state)
                restarts += 1

    def _converse(self) -> str | None:
        session = self.client.get(self._session_path, limit=1)["session"]
        self.check()
        found = self.client.get(
            f"{self.workspace}/workflows", sourceSessionId=self.session_id, limit=1
        )
        plan, turn = next(iter(found["workflows"]), None), session["latestTurn"]
        status = plan["workflow"]["status"] if plan else None
        if plan:
            self.outcome["workflowId"] = plan["workflow"]["id"]
        user_spoke_since = (
            plan
            and turn["origin"] == "user"
            and turn["createdAtUnixMs"] > plan["workflow"]["updatedAtUnixMs"]
        )
        if plan and status == "accepted" and not (user_spoke_since and self._is_over(plan)):
            return self._start_watching(plan)
        self._transcript.only_turn = (session["activeTurn"] or turn)["turnId"]
        self._transcript.catch_up()
        if active := session["activeTurn"]:
            return self._attend(active)
        self._transcript.end_line()
        if plan and status == "pending_review":
            return self._review(plan)
        if status == "canceled" and not user_spoke_since:
            screen.say("The plan was canceled. Nothing ran.")
            return "canceled"
        if (
            plan
            and status == "in_progress"
            and turn["createdAtUnixMs"] < plan["checkpoints"][-1]["decidedAtUnixMs"]
        ):
            return None
        return self._reply(turn)

    def _is_over(self, plan: Json) -> bool:
        issue_id = plan["operations"][-1]["issueId"]
        return bool(issue_id) and _finished(
            self.client.get(f"{self.workspace}/tutti-executions/{issue_id}")
        )

    def _attend(self, turn: Json) -> str | None:
        if turn["phase"] != "waiting":
            return None
        self._transcript.end_line()
        return self._serve(lambda item: item["sessionId"] == self.session_id)

    def _review(self, plan: Json) -> str | None:
        review = Review(
            self.client,
            self.workspace,
            plan,
            self._overrides.setdefault(plan["workflow"]["id"], {}),
        )
        review.show()
        if self.approve_as:
            review.decide("accepted", by=self.approve_as)
        elif screen.interactive():
            review.ask()
        else:
            return self._stop(
                "The plan waits for review, which needs a terminal. Nothing has run.",
                "pending_review",
            )
        return None

    def _reply(self, turn: Json) -> str | None:
        if turn["outcome"] != "completed" and not screen.interactive():
            message = f"The planner's turn ended {turn['outcome']}. {turn['error'] or ''}".strip()
            raise Failure("turn_failed", f"{message} To go on, run `{self.way_back}`.")
        if not screen.interactive():
            return self._stop(
                "The planner waits for your reply, which needs a terminal.", "needs_input"
            )
        if turn["outcome"] != "completed":
            screen.say(
                f"The planner's turn ended {turn['outcome']}. Reply to go on, or press Ctrl-C.",
                style="red",
            )
        screen.say("")
        body = {"content": text_content(ask("Your reply")), "clientSubmitId": str(uuid.uuid4())}
        self.client.post(f"{self._session_path}/input", body)
        return None

    def _start_watching(self, plan: Json) -> str | None:
        operation = plan["operations"][-1]
        if operation["status"] == "failed":
            raise Failure(operation["errorCode"], operation["errorMessage"])
        self.issue_id = operation["issueId"] or None
        return self._watch() if self.issue_id else None

    def _watch(self) -> str | None:
        id = segment(self.issue_id or "")
        path = f"{self.workspace}/tutti-executions/{id}"
        self.outcome["issueId"] = self.issue_id
        screen.say("")
        while True:
            with Live(console=screen.console(), transient=True, auto_refresh=False) as live:
                snapshot = self._show_progress(path, f"{self.workspace}/issues/{id}", live)
            if _finished(snapshot):
                break
            if status := self._serve(
                lambda item: (
                    item["issueId"] == self.issue_id or item["sessionId"] == (self.session_id or "")
                )
            ):
                return status
        self._print_closing_words()
        result = self.client.get(f"{path}/result")
        print_result(snapshot, result)
        self.outcome |= result
        return str(snapshot["execution"]["status"])

    def _show_progress(self, path: str, issue_path: str, live: Live) -> Json:
        """Until it has finished, or until there is something to ask or tell the user."""
        while True:
            snapshot: Json = self.client.get(path)
            for line in self._progress.news(snapshot, self.client.get(issue_path)):
                screen.say(line)
            self.check()
            if screen.console().is_terminal:
                live.update(self._progress.board(snapshot), refresh=True)
            waits = snapshot["waitingFor"]
            asked = any((wait["command"] or "").startswith("tutti inbox") for wait in waits)
            stuck = waits and all(wait["on"] == "user" for wait in waits)
            if _finished(snapshot) or (asked if screen.interactive() else stuck):
                return snapshot
            time.sleep(POLL_SECONDS * 2)

    def _serve(self, concerns_us: Callable[[Json], bool]) -> str | None:
        """Put what waits for the user to them, or stop if they cannot be asked."""
        items = list(filter(concerns_us, read_inbox(self.client)))
        if items and not screen.interactive():
            print_needs(items)
            return self._stop("It waits for you.", "needs_input")
        if item := next((each for each in items if each["question"]), None):
            _answer(self.client, item)
        return None

    def _print_closing_words(self) -> None:
        while self.session_id and (
            session := self.client.get(self._session_path, limit=1)["session"]
        ):
            turn = session["latestTurn"]
            if turn["phase"] != "running":
                if turn["summary"] and turn["origin"] == "tutti":
                    screen.say("\n", turn["summary"].strip())
                return
            self.check()
            time.sleep(POLL_SECONDS)

    def _stop(self, why: str, status: str) -> str:
        screen.say(f"\n{why} To go on, run `{self.way_back}`.")
        return status


def _finished(snapshot: Json) -> bool:
    return snapshot["execution"]["status"] in ("completed", "archived")


def _answer(client: Client, item: Json) -> None:
    question = item["question"]
    screen.heading(f"{item['title']}: {item['what']}")
    if question["detail"]:
        screen.indented(screen.text(question["detail"]))
    if question["kind"] == "permission":
        answer = "allow" if click.confirm("Allow it?", default=None, err=True) else "deny"
    else:
        screen.say(*(f"  - {option}\n" for option in question["options"]))
        answer = ask("Your answer")
    try:
        answer_question(client, item, answer)
    except Failure as failure:
        if failure.reason != "not_found":
            raise
        screen.say(failure.message, style="yellow")


def answer_question(client: Client, item: Json, answer: str) -> None:
    session = f"/v1/workspaces/{item['workspaceId']}/agent-sessions/{segment(item['sessionId'])}"
    client.post(f"{session}/questions/{item['question']['questionId']}/answer", {"answer": answer})
