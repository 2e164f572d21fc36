"""DBOS on SQLite behind Tornado, with one workflow of one step for each request."""

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS

from tests.bench.baselines.serving import serve

url = f"sqlite:///{sys.argv[1]}/db"
DBOS(config={"name": "bench", "system_database_url": url, "log_level": "ERROR"})


@DBOS.step()
def step(body):
    return {"changed": True, **json.loads(body)}


@DBOS.workflow()
def workflow(body):
    return step(body)


DBOS.launch()
pool = ThreadPoolExecutor(32)
asyncio.run(serve(lambda session, body: asyncio.wrap_future(pool.submit(workflow, body))))
