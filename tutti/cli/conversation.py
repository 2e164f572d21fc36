"""Follows a conversation from wherever it stands to its result. It keeps no state of its own."""

import shlex
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from rich.live import Live

from tutti.cli import asking
from tutti.cli.base import Failure, Json, working
from tutti.cli.client import Client, segment
from tutti.cli.follow import follow
from tutti.cli.listing import read_inbox
from tutti.cli.render import screen
from tutti.cli.render.progress import Board, print_result
from tutti.cli.render.transcript import Transcript
from tutti.cli.render.waits import Telling
from tutti.cli.review import Review, ask
from tutti.lib.ids import short_id

KEY_SECONDS = 0.4
"""Between looks at the keyboard and the clocks, while nothing changes."""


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
    """The follower of a conversation, its plan and its execution, which asks what they need."""

    client: Client
    workspace: str
    session_id: str | None
    issue_id: str | None = None
    """Follow only this execution, and not the conversation."""
    approve_as: str | None = None
    """For the demo's own plan only."""
    check: Callable[[], None] = lambda: None
    """Called at every look, and when the daemon is gone. It ends the following by raising."""
    outcome: Json = field(default_factory=dict)
    _telling: Telling = field(default_factory=Telling)
    _sent: list[str] = field(default_factory=list)
    """The turns that have what the user typed, until their answers are printed."""
    _overrides: dict[str, dict[str, Json]] = field(default_factory=dict)
    """The user's reassignments, by workflow."""

    @property
    def way_back(self) -> str:
        return f"tutti attach {shlex.quote(short_id(self.session_id or self.issue_id or ''))}"

    @property
    def _session_path(self) -> str:
        return f"{self.workspace}/agent-sessions/{segment(self.session_id or '')}"

    def follow(self) -> Json:
        self.outcome = {"sessionId": self.session_id}
        self._transcript = Transcript(self.client, self._session_path, brief=True)
        status = "accepted"
        if not self.issue_id:
            status = self._follow("session", self.session_id or "", self._converse)
        status = self._watch() if self.issue_id else status
        return self.outcome | {"status": status}

    def _follow(self, kind: str, id: str, look: Callable[[Json], str | None]) -> str:
        patience = KEY_SECONDS if screen.interactive() else 2
        return follow(self.client, kind, id, look, patience, self.way_back, self.check)

    def _converse(self, progress: Json) -> str | None:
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
        if session["activeTurn"]:
            return self._attend(progress)
        self._transcript.end_line()
        if plan and status == "pending_review":
            return self._review(plan)
        if status == "canceled" and not user_spoke_since:
            screen.say("The plan was canceled. Nothing ran.")
            return "canceled"
        if any(wait["on"] != "user" for wait in progress["waits"]):
            return None
        return self._reply(turn, next(iter(progress["waits"]), None))

    def _is_over(self, plan: Json) -> bool:
        issue_id = plan["operations"][-1]["issueId"]
        return bool(issue_id) and _finished(
            self.client.get(f"{self.workspace}/tutti-executions/{issue_id}")
        )

    def _attend(self, progress: Json) -> str | None:
        if any(wait["idle"] and wait["subject"]["kind"] == "session" for wait in progress["waits"]):
            self._transcript.end_line()
            self._telling.tell([each for each in progress["waits"] if each["on"] == "provider"])
            return self._serve(progress)
        # The terminal echoes the line, and has it ready after Enter.
        if typed := asking.keys_pressed().strip():
            self._send(typed)
        return None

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

    def _reply(self, turn: Json, wait: Json | None) -> str | None:
        if turn["outcome"] != "completed" and not screen.interactive():
            message = f"The planner's turn ended {turn['outcome']}. {turn['error'] or ''}".strip()
            raise Failure("turn_failed", f"{message} To go on, run `{self.way_back}`.")
        if not screen.interactive():
            why = "The planner waits for your reply, which needs a terminal."
            return self._stop(why, "needs_input")
        if turn["outcome"] != "completed":
            screen.say(f"The planner's turn ended {turn['outcome']}.", style="red")
        screen.say("")
        self._offer_shortcuts(wait)
        typed = ask("Your reply")
        if not (wait and asking.take_shortcut(self.client, wait, typed)):
            self._send(typed)
        return "canceled" if typed.lower() == "/dismiss" else None

    def _offer_shortcuts(self, wait: Json | None) -> None:
        for word, action in asking.shortcuts(wait).items() if wait else ():
            screen.say(f"{word}  {action['label']}", style="dim")

    def _send(self, text: str) -> None:
        """A running turn gets it as guidance."""
        body = {"content": text_content(text), "clientSubmitId": str(uuid.uuid4())}
        reply = self.client.post(f"{self._session_path}/input", body | {"guidance": True})
        self._sent.append(reply["turnId"])

    def _start_watching(self, plan: Json) -> str | None:
        operation = plan["operations"][-1]
        if operation["status"] == "failed":
            raise Failure(operation["errorCode"], operation["errorMessage"])
        self.issue_id = operation["issueId"] or None
        return "accepted" if self.issue_id else None

    def _watch(self) -> str:
        id = self.issue_id or ""
        path = f"{self.workspace}/tutti-executions/{segment(id)}"
        board = Board(self.client, f"{self.workspace}/issues/{segment(id)}", bool(self.session_id))
        self.outcome["issueId"], self._sent = id, []
        screen.say("")
        while True:
            live = Live(console=screen.console(), transient=True, auto_refresh=False)
            with asking.hearing_keys(), live:
                keys = self._follow("execution", id, partial(self._show, board, live))
            if board.progress["terminal"]:
                break
            if keys and self.session_id:
                self._hear(keys)
            elif status := self._serve(board.progress):
                return status
        if self.session_id:
            self._follow("session", self.session_id, self._print_closing_words)
        snapshot, result = self.client.get(path), self.client.get(f"{path}/result")
        print_result(snapshot, result)
        self.outcome |= result
        return str(snapshot["execution"]["status"])

    def _show(self, board: Board, live: Live, progress: Json) -> str | None:
        """Ends with the keys that were pressed, or with none if there is something to ask."""
        if progress["revision"] != board.progress.get("revision"):
            for line in board.news(progress):
                screen.say(line)
            self._print_answers()
            self._telling.tell([each for each in self._needs() if not each["question"]])
        self.check()
        if screen.console().is_terminal:
            live.update(board.drawn(), refresh=True)
        asked = any(wait["question"] for wait in progress["waits"])
        if progress["terminal"] or (asked if screen.interactive() else _is_stuck(progress)):
            return ""
        return asking.keys_pressed() or None

    def _hear(self, keys: str) -> None:
        waits = [each for each in self._needs() if asking.shortcuts(each)]
        self._offer_shortcuts(next(iter(waits), None))
        typed = asking.finish_typing("To the planner: ", keys)
        if typed and not (waits and asking.take_shortcut(self.client, waits[0], typed)):
            self._send(typed)

    def _print_answers(self) -> None:
        turns = self.client.get(self._session_path, limit=10)["turns"] if self._sent else []
        for turn in turns:
            if turn["turnId"] in self._sent and turn["phase"] == "settled":
                self._sent = [id for id in self._sent if id != turn["turnId"]]
                words = turn["error"] or turn["summary"].strip()
                screen.say(screen.text("Planner: ", "bold"), words or "(nothing)")

    def _needs(self) -> list[Json]:
        ours = {self.issue_id, self.session_id} - {None}
        return [i for i in read_inbox(self.client) if ours & {i["issueId"], i["sessionId"]}]

    def _serve(self, progress: Json) -> str | None:
        """Put what waits for the user to them, or stop if they cannot be asked."""
        items = self._needs()
        if _is_stuck(progress) and not screen.interactive():
            self._telling.tell(items)
            return self._stop("It waits for you.", "needs_input")
        self._telling.tell([each for each in items if not each["question"]])
        if (item := next((i for i in items if i["question"]), None)) and screen.interactive():
            asking.put_question(self.client, item)
        return None

    def _print_closing_words(self, progress: Json) -> str | None:
        turn = self.client.get(self._session_path, limit=1)["session"]["latestTurn"]
        if turn["phase"] == "running":
            self.check()
            return None
        if turn["summary"] and turn["origin"] == "tutti":
            screen.say("\n", turn["summary"].strip())
        return "printed"

    def _stop(self, why: str, status: str) -> str:
        screen.say(f"\n{why} To go on, run `{self.way_back}`.")
        return status


def _finished(snapshot: Json) -> bool:
    return snapshot["execution"]["status"] in ("completed", "archived")


def _is_stuck(progress: Json) -> bool:
    return bool(progress["waits"]) and all(wait["on"] == "user" for wait in progress["waits"])
