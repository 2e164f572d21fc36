import socket
from urllib.parse import urlsplit

import pytest

from tutti.agents import mcp_relay
from tutti.lib.loopback import LoopbackServer


def test_a_relay_serves_without_looking_up_a_name(monkeypatch):
    monkeypatch.setattr(socket, "gethostbyaddr", lambda _: pytest.fail("It looked up a name."))
    with (
        mcp_relay.serving() as url,
        socket.create_connection(("127.0.0.1", urlsplit(url).port)) as client,
    ):
        client.sendall(b"GET /mcp HTTP/1.0\r\n\r\n")
        assert b" 405 " in client.recv(100)


@pytest.mark.parametrize(("error", "is_shown"), [(ConnectionResetError, False), (KeyError, True)])
def test_a_client_that_leaves_is_no_error(error, is_shown, capsys):
    def handler(*_):
        raise error

    with LoopbackServer(handler) as server, socket.socket() as request:
        server.process_request_thread(request, None)

    assert ("Traceback" in capsys.readouterr().err) == is_shown
