"""`open`."""

import os
import sys
import threading
import webbrowser

import click

from tutti.cli.base import Command, show
from tutti.cli.client import Client, connect, project_folder, segment
from tutti.cli.commands.result import path_of
from tutti.cli.listing import read_pages
from tutti.config import variables
from tutti.config.checkout_mark import top_of

_PAGES = {"issue": "issues", "task": "tasks", "attempt": "autopilot"}


@click.command("open", cls=Command)
@click.argument("id", required=False)
@click.option("--no-browser", is_flag=True, help="Only print the link.")
def open_gui(id: str | None, no_browser: bool) -> None:
    """Open the web app, signed in. With an ID, at that work or session.

    $ tutti open
    $ tutti open 3f2a --no-browser
    """
    client = connect()
    page, home = _page_of(client, id) if id else None, _home(client)
    present(sign_in_link(client, page or home), no_browser)


def present(url: str, no_browser: bool, **details: str) -> None:
    opened = not no_browser and _browse(url)
    lead = "Opening your browser. If nothing appears, open" if opened else "Open"
    show({"url": url, **details}, f"{lead} this link, which works once:\n{url}")


def sign_in_link(client: Client, page: str) -> str:
    return f"{client.post('/v1/gui/links')['url']}#{page}"


def _browse(url: str) -> bool:
    """Without a desktop, `webbrowser` would start a text browser, which cannot run the app."""
    desktop = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    if not (sys.platform == "darwin" or any(os.environ.get(name) for name in desktop)):
        return False
    # A program named in BROWSER is waited for until it exits.
    opener = threading.Thread(target=webbrowser.open, args=(url,), daemon=True)
    opener.start()
    opener.join(2)
    return True


def _home(client: Client) -> str:
    """In a workspace, new work starts there, with this command's variables."""
    folder = project_folder()
    if not top_of(folder):
        known = read_pages(client, "/v1/workspaces", "workspaces")
        if str(folder) not in [each["path"] for each in known]:
            return "/"
    return f"/?workspace={client.workspace_id(folder, environment=variables.for_request())}"


def _page_of(client: Client, id: str) -> str:
    for kind, pages in (("issue", "issues"), ("session", "conversations")):
        if client.get("/v1/lookup", kind=kind, prefix=id)["matches"]:
            return f"/{pages}/{segment(client.find(kind, id)[1])}"
    found = client.get(path_of(id))
    return f"/{_PAGES[found['kind']]}/{segment(found['id'])}"
