import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.gui.browser import ALIAS, UNREACHABLE, address, assert_accessible, button
from tutti.config.listener import read_listener

CALLS = """async ([daemon, token]) => {
  const headers = { Authorization: `Bearer ${token}` };
  const events = `${daemon.replace("http", "ws")}/v1/events/ws`;
  const socket = new WebSocket(`${events}?access_token=${token}`);
  const opened = new Promise((resolve) => {
    socket.onopen = () => resolve(true);
    socket.onerror = () => resolve(false);
  });
  const reply = await fetch(`${daemon}/v1/status`, { headers }).catch(() => null);
  return { read: !!reply?.ok, opened: await opened };
}"""


def test_a_first_visit_leads_from_a_link_to_a_workspace_and_says_what_is_missing(stopped, visitor):
    tutti = stopped
    tutti.configure(agents={"gone": {"provider": "acp", "command": ["no-such-agent"]}})
    link = json.loads(tutti.cli("open", "--no-browser", "--json", cwd=tutti.folder).stdout)["url"]
    assert read_listener(tutti.state).token not in link

    page = visitor.visit(address(tutti))
    expect(page.get_by_text("Sign in from your terminal")).to_be_visible()
    page.goto(link)
    expect(page.get_by_text("Start with a workspace")).to_be_visible()
    assert page.url == f"{address(tutti)}/#/"
    code = link.partition("code=")[2].partition("#")[0]
    assert tutti.http("POST", "/v1/gui/sign-in", token=code).refusal == (401, "unauthorized")

    visitor.expect_errors("status of 400")
    button(page, "Add a workspace").click()
    page.get_by_label("Folder").fill("nowhere")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("absolute path of a folder")
    page.get_by_label("Folder").fill(f" {tutti.repo} ")
    page.keyboard.press("Enter")
    expect(page.get_by_text("is unavailable")).to_contain_text("no-such-agent")
    page.get_by_label("Message").fill("A goal")
    expect(button(page, "Send")).to_be_disabled()
    assert_accessible(page)

    visitor.expect_errors(UNREACHABLE)
    tutti.cli("down")
    tutti.cli("up")
    page.goto(f"{address(tutti)}/#/issues/unknown")
    page.reload()
    expect(page.get_by_text("There is nothing at this address")).to_be_visible()
    assert "with 'unknown'. Run `tutti execution list`" in tutti.cli("open", "unknown").stderr


@pytest.fixture
def other_origin(tmp_path):
    (tmp_path / "index.html").write_text("<title>Another site</title>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_other_origins_and_foreign_names_get_nothing_even_with_the_token(
    tutti, other_origin, visitor
):
    daemon, token = address(tutti), read_listener(tutti.state).token
    own = visitor.open(tutti)
    assert own.evaluate(CALLS, [daemon, token]) == {"read": True, "opened": True}

    visitor.expect_errors(f"CORS|ERR_FAILED|WebSocket|status of 40[34]|Content Security|{ALIAS}")
    other = visitor.visit(other_origin)
    assert other.evaluate(CALLS, [daemon, token]) == {"read": False, "opened": False}
    with other.expect_console_message(lambda message: "frame-ancestors" in message.text):
        other.set_content(f'<iframe src="{daemon}/"></iframe>')
    assert other.goto(daemon.replace("127.0.0.1", ALIAS)).status == 403

    # Nor can the app's own page call out, or run a script that was written into it.
    assert (
        own.evaluate("to => fetch(to, {mode: 'no-cors'}).catch(() => 'no')", other_origin) == "no"
    )
    with own.expect_console_message(lambda message: "script-src" in message.text):
        own.evaluate(
            "document.body.append(Object.assign(document.createElement('script'), {text: 'ran=1'}))"
        )
    assert own.evaluate("window.ran") is None
