"""The monitor's screen and keys. It holds no state of autopilot's, only a selection."""

import threading
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.message import Message
from textual.widgets import DataTable, OptionList, Static

from tutti.cli.autopilot_follow import ROOT
from tutti.cli.base import Failure, Json
from tutti.cli.client import Client, segment
from tutti.cli.monitor import panes
from tutti.cli.monitor.view import PAGE, Selection, View, neighbour, read
from tutti.cli.render import screen

REFRESH_SECONDS = 1.0
_KEYS = {
    "left": "project(-1)",
    "right": "project(1)",
    "up": "attempt(-1)",
    "down": "attempt(1)",
    "left_square_bracket": "step(-1)",
    "right_square_bracket": "step(1)",
    "tab": "invocation(1)",
    "shift+tab": "invocation(-1)",
    "l": "agent_log",
    "v": "validation_log",
    "escape": "close_log",
    "pageup": "scroll_page(-1)",
    "pagedown": "scroll_page(1)",
    "p": "pause",
    "s": "stop",
    "r": "retry",
    "a": "approve",
    "q,ctrl+c": "quit",
}
_HELP = (
    "[b]←→[/] project  [b]↑↓[/] attempt  [b]\\[ ][/] step  [b]Tab[/] agent  "
    "[b]l[/] log  [b]v[/] validation\n"
    "[b]p[/] pause/resume  [b]s[/] stop  [b]r[/] retry  [b]a[/] approve  "
    "[b]PgUp PgDn[/] scroll  [b]q[/] close"
)


@dataclass
class Read(Message):
    """The message that brings a new view from the daemon."""

    selection: Selection
    found: View | Failure


@dataclass
class Answered(Message):
    """The message that brings the daemon's answer to a control."""

    text: Text


class Monitor(App[None]):
    """The terminal app that shows autopilot live."""

    TITLE = "Tutti autopilot"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    BINDINGS = [Binding(key, action, priority=True) for key, action in _KEYS.items()]
    CSS = """
    #projects, #notice, #help { height: auto; padding: 0 1; }
    #help { background: $panel; }
    #attempts { height: auto; max-height: 25%; overflow-x: hidden; }
    #detail, #log { height: 1fr; }
    #steps { width: 44; height: 100%; max-height: 100%; background: $background; padding: 0; }
    #steps > .option-list--option-highlighted { background: $background; color: $foreground; }
    #steps, #summary, #log { border: round $primary; scrollbar-size-vertical: 1; }
    #summary, #log { padding: 0 1; }
    """

    def __init__(self, client: Client, config: Path | None = None) -> None:
        super().__init__()
        self._client, self._config = client, config
        self.selection, self.view = Selection(), View()
        self._rows: list[Json] = []
        self._wanted, self._closed_down = threading.Event(), False
        self._unreachable = False

    def compose(self) -> ComposeResult:
        yield Static(id="projects")
        yield DataTable[Text](id="attempts", cursor_type="row")
        with Horizontal(id="detail"):
            yield OptionList(id="steps")
            yield VerticalScroll(Static(), id="summary")
        yield VerticalScroll(Static(), id="log")
        yield Static(id="notice")
        yield Static(_HELP, id="help")

    def on_mount(self) -> None:
        for name, width in panes.COLUMNS.items():
            self.query_one(DataTable).add_column(name, width=width)
        self.query_one("#steps").border_title = "Steps"
        self.query_one("#log").display = False
        # Not Textual's workers: closing would wait for a request that they have under way.
        threading.Thread(target=self._keep_reading, daemon=True).start()

    def on_unmount(self) -> None:
        self._closed_down = True
        self._wanted.set()

    def on_read(self, message: Read) -> None:
        if isinstance(message.found, Failure):
            self._unreachable = True
            self._say(screen.text(f"Out of date. {message.found.message}", "red"))
        elif message.selection == self.selection:
            if self._unreachable:
                self._unreachable = False
                self._say(Text())
            view = self.view = message.found
            # So that a new attempt does not slip under a key that was meant for this one.
            project, attempt = ((each or {}).get("id") for each in (view.project, view.attempt))
            self.selection = replace(self.selection, project=project, attempt=attempt)
            self._show()

    def on_answered(self, message: Answered) -> None:
        self._say(message.text)
        self._wanted.set()

    def action_project(self, by: int) -> None:
        ids = [each["id"] for each in self.view.projects]
        if (id := neighbour(ids, self.selection.project, by, wrap=True)) != self.selection.project:
            self._move_to(Selection(id))

    def action_attempt(self, by: int) -> None:
        ids, now = [each["id"] for each in self.view.attempts], self.selection
        if now.attempt and (id := neighbour(ids, now.attempt, by, wrap=False)) != now.attempt:
            listed = now.listed + PAGE * (len(ids) >= now.listed and id == ids[-1])
            self._move_to(Selection(now.project, id, log=now.log, listed=listed))

    def action_step(self, by: int) -> None:
        if attempt := self._attempt:
            step = neighbour(attempt["steps"], self.view.step(self.selection), by, wrap=False)
            self._select(step=step and step["number"], log=None)

    def action_invocation(self, by: int) -> None:
        every = self._attempt["invocations"] if self._attempt else []
        if found := neighbour(every, self.view.invocation(self.selection), by, wrap=True):
            log = None if self.selection.log is None else "invocation"
            self._select(invocation=found["id"], step=found["step"], log=log)

    def action_agent_log(self) -> None:
        self._select(log=None if self.selection.log == "invocation" else "invocation")

    def action_validation_log(self) -> None:
        self._select(log=log + 1 if isinstance(log := self.selection.log, int) else 0)

    def action_close_log(self) -> None:
        self._select(log=None)

    def action_scroll_page(self, by: int) -> None:
        pane = self.query_one("#summary" if self.selection.log is None else "#log")
        (pane.scroll_page_up if by < 0 else pane.scroll_page_down)(animate=False)

    def action_pause(self) -> None:
        if (project := self.view.project) and project["id"] == self.selection.project:
            verb = "resume" if project["paused"] or project["blocked"] else "pause"
            self._post(f"projects/{segment(project['id'])}", verb, {})

    def action_stop(self) -> None:
        self._steer("stop", {})

    def action_retry(self) -> None:
        self._steer("retry", {"requestId": str(uuid.uuid4())})

    def action_approve(self) -> None:
        if self.selection.log is not None:
            self.action_close_log()  # the ticket must be in view
        elif self._attempt:
            self._steer("approve", {"seen": self._attempt["ticket"]})

    @property
    def _attempt(self) -> Json | None:
        """The selected attempt, once it is the one on the screen."""
        attempt = self.view.attempt
        return attempt if attempt and attempt["id"] == self.selection.attempt else None

    def _move_to(self, selection: Selection) -> None:
        self.selection = selection
        self._wanted.set()
        self.query_one("#summary").scroll_home(animate=False)

    def _select(self, **changes: Any) -> None:
        self.selection = replace(self.selection, **changes)
        self._wanted.set()
        self._show()
        self.query_one("#log").anchor()

    def _steer(self, verb: str, body: Json) -> None:
        if self.selection.attempt:
            self._post(f"attempts/{self.selection.attempt}", verb, body)

    def _post(self, path: str, verb: str, body: Json) -> None:
        def ask() -> None:
            try:
                text = panes.outcome(self._client.post(f"{ROOT}/{path}/{verb}", body))
            except Failure as failure:
                text = screen.text(f"Could not {verb}. {failure.message}", "red")
            self.post_message(Answered(text))

        self._say(Text(f"Asking to {verb}…"))
        threading.Thread(target=ask, daemon=True).start()

    def _keep_reading(self) -> None:
        while not self._closed_down:
            self._wanted.clear()
            selection = self.selection
            try:
                self.post_message(Read(selection, read(self._client, self._config, selection)))
            except Failure as failure:
                self.post_message(Read(selection, failure))
            self._wanted.wait(REFRESH_SECONDS)

    def _say(self, text: Text) -> None:
        self.query_one("#notice", Static).update(text)

    def _show(self) -> None:
        view, selection = self.view, self.selection
        self.query_one("#projects", Static).update(panes.projects(view))
        self._show_attempts()
        self.query_one("#detail").display = selection.log is None
        self.query_one("#log").display = selection.log is not None
        if selection.log is not None:
            self.query_one("#log").border_title, text = panes.log(view, selection)
            self.query_one("#log Static", Static).update(text)
            return
        self.query_one("#summary Static", Static).update(panes.summary(view))
        entries, index = panes.steps(view, selection)
        steps = self.query_one(OptionList)
        steps.display = bool(entries)
        steps.set_options(entries).highlighted = index

    def _show_attempts(self) -> None:
        table, attempts = self.query_one(DataTable), self.view.attempts
        if attempts != self._rows:
            self._rows = attempts
            table.clear().add_rows(map(panes.row, attempts))
        ids = [each["id"] for each in attempts]
        table.show_cursor = self.selection.attempt in ids
        if table.show_cursor:
            table.move_cursor(row=ids.index(self.selection.attempt))
