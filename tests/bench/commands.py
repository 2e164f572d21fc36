"""Durable commands a second, from 32 clients that each have a session of their own."""

import asyncio
import itertools
import json
import re
import time
import uuid
from functools import partial

from temporalio.client import Client

from tests.bench.measuring import Row, baseline, in_turns, stage
from tests.harness import OFF, ON
from tutti.config.listener import read_listener

CLIENTS, SECONDS, ROUNDS = 32, 3, 5


def durable_commands():
    with (
        stage() as tutti,
        baseline("bare") as bare,
        baseline("on_dbos") as dbos,
        baseline("on_temporal") as temporal,
    ):
        client = client_for(tutti.start(forked=False))
        ours, *theirs = in_turns(
            ROUNDS,
            partial(rate, partial(client, modes=(OFF, ON))),
            partial(rate, client),
            partial(rate, partial(http_client, bare, "", "/{}".format)),
            partial(rate, partial(temporal_client, temporal)),
            partial(rate, partial(http_client, dbos, "", "/{}".format)),
        )
    preferences, names = theirs.pop(0), ("Bare Tornado, Pykka and SQLite", "Temporal", "DBOS")
    for name, figure, target in zip(names, theirs, (0.6, 5, 5), strict=True):
        yield Row(
            "Changing the mode's preferences", preferences, "/s", name, figure, at_least=target
        )
    for name, figure, target in zip(names, theirs, (0.7, 6), strict=False):
        yield Row("Switching the mode on and off", ours, "/s", name, figure, at_least=target)


def client_for(tutti):
    sessions = [tutti.open_session("Hello") for _ in range(CLIENTS)]
    for session in sessions:
        tutti.idle(session)
    listener = read_listener(tutti.state)
    prefix = f"/v1/workspaces/{tutti.workspace_id}/agent-sessions"
    paths = [f"{prefix}/{session}/tutti-mode-activation" for session in sessions]
    return partial(http_client, listener.address, listener.token, paths.__getitem__)


def rate(connect):
    async def drive(send, deadline):
        sent = 0
        while time.perf_counter() < deadline:
            await send(sent := sent + 1)
        return sent

    async def measure():
        clients = await asyncio.gather(*map(connect, range(CLIENTS)))
        began = time.perf_counter()
        sent = await asyncio.gather(*(drive(send, began + SECONDS) for send in clients))
        return sum(sent) / (time.perf_counter() - began)

    return asyncio.run(measure())


_effects = [itertools.cycle(range(100)) for _ in range(CLIENTS)]


async def http_client(address, token, path_of, number, modes=(ON,)):
    """As little as will do, since the client shares the processors with the server."""
    reader, writer = await asyncio.open_connection(*address.split(":"))
    head = f"PUT {path_of(number)} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n"

    async def send(count):
        body = json.dumps(modes[count % len(modes)] | {"effect": next(_effects[number])})
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        size = re.search(rb"Content-Length: (\d+)", await reader.readuntil(b"\r\n\r\n"))[1]
        reply = json.loads(await reader.readexactly(int(size)))
        # The first of a round may repeat the value at which an earlier round left this server.
        assert reply["changed"] or count == 1, reply

    return send


async def temporal_client(address, number):
    client = await Client.connect(address)
    session = await client.start_workflow("Session", id=str(uuid.uuid4()), task_queue="bench")
    return partial(session.execute_update, "set_effect")
