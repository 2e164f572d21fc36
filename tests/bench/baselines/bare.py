"""Tornado, an actor for each session, and one SQLite writer that commits three rows a request."""

import asyncio
import json
import sqlite3
import sys
import threading
from concurrent.futures import Future
from functools import cache

import pykka

from tests.bench.baselines.serving import serve

db = sqlite3.connect(f"{sys.argv[1]}/db", isolation_level=None, check_same_thread=False)
db.executescript("""
    pragma journal_mode = wal; pragma synchronous = full;
    create table sessions (id text primary key, body text);
    create table revisions (session text, body text);
    create table effects (session text, body text);
""")
writing = threading.Lock()


class Session(pykka.ThreadingActor):
    def on_receive(self, message):
        session, body, reply = message
        with writing:
            db.execute("begin immediate")
            for table in ("sessions", "revisions", "effects"):
                db.execute(f"insert or replace into {table} values (?, ?)", (session, body))
            db.execute("commit")
        reply.set_result({"changed": True, **json.loads(body)})


@cache
def actor(session):
    return Session.start()


def command(session, body):
    actor(session).tell((session, body, reply := Future()))
    return asyncio.wrap_future(reply)


asyncio.run(serve(command))
