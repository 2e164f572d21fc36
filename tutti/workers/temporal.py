"""Calls between machines, each one a workflow of one activity. Only this imports Temporal.

So no history grows with a turn, and Temporal holds nothing that the two ends cannot say again.
"""

import asyncio
import hashlib
import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from temporalio import activity, workflow
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client, TLSConfig
from temporalio.common import RetryPolicy, WorkflowIDConflictPolicy
from temporalio.exceptions import TemporalError
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.worker import Worker

from tutti.config.settings import Temporal
from tutti.lib.errors import Refusal
from tutti.lib.model import Json
from tutti.workers import protocol
from tutti.workers.protocol import Unanswered

log = logging.getLogger(__name__)

LONGEST_CALL_SECONDS = 3600
HEARTBEAT_SECONDS = 2
PATIENCE = timedelta(seconds=5)
MOST_CALLS = 1000


@workflow.defn(name="tutti.call", sandboxed=False)
class Call:
    """The Temporal workflow that carries one call."""

    @workflow.run
    async def run(self, request: bytes) -> bytes:
        reply: bytes = await workflow.execute_activity(
            "tutti.answer",
            request,
            result_type=bytes,
            start_to_close_timeout=timedelta(seconds=LONGEST_CALL_SECONDS),
            # When the heartbeats stop, Temporal keeps the call for whoever serves the queue next.
            heartbeat_timeout=timedelta(seconds=5 * HEARTBEAT_SECONDS),
            retry_policy=RetryPolicy(maximum_interval=PATIENCE),
        )
        return reply


class Line:
    """A connection with an event loop of its own, for use from any thread."""

    def __init__(self, settings: Temporal) -> None:
        self._settings, self._tls = settings, _tls(settings)
        # Its log would repeat each failed poll, while `trouble` says it once.
        self._runtime = Runtime(telemetry=TelemetryConfig(logging=None))
        self._connected: Client | None = None
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="temporal", daemon=True).start()

    def serve(self, queue: str, answer: Callable[[bytes], bytes]) -> None:
        self._serving = asyncio.run_coroutine_threadsafe(self._serve(queue, answer), self._loop)

    def call(
        self,
        queue: str,
        method: str,
        arguments: Json,
        id: str = "",
        seconds: float = LONGEST_CALL_SECONDS,
    ) -> Future[Any]:
        """Joins the call with the same id, or else the same content, if that is under way."""
        request = protocol.request(method, arguments)
        id = id or f"{method}-{hashlib.sha256(queue.encode() + request).hexdigest()[:32]}"
        return asyncio.run_coroutine_threadsafe(self._call(queue, request, id, seconds), self._loop)

    def trouble(self) -> str:
        """Why Temporal cannot be used from here, if it cannot."""
        return asyncio.run_coroutine_threadsafe(self._trouble(), self._loop).result()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(_end_other_tasks(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _client(self) -> Client:
        if not self._connected:
            connecting = Client.connect(
                self._settings.address,
                namespace=self._settings.namespace,
                api_key=os.environ.get(self._settings.api_key_env) or None,
                tls=self._tls,
                runtime=self._runtime,
            )
            try:
                self._connected = await asyncio.wait_for(connecting, PATIENCE.total_seconds())
            except (RuntimeError, ValueError, TimeoutError) as error:
                raise Unanswered(str(error) or "timed out") from error
        return self._connected

    async def _trouble(self) -> str:
        asked = DescribeNamespaceRequest(namespace=self._settings.namespace)
        try:
            service = (await self._client()).workflow_service
            await service.describe_namespace(asked, timeout=PATIENCE)
        except (TemporalError, Unanswered) as error:
            return (
                f"Temporal at {self._settings.address} cannot be used ({error}). Start it, or "
                "correct its address or workers.temporal in config.yaml."
            )
        return ""

    async def _call(self, queue: str, request: bytes, id: str, seconds: float) -> Any:
        client = await self._client()
        try:
            reply = await client.execute_workflow(
                Call.run,
                request,
                id=id,
                task_queue=queue,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                execution_timeout=timedelta(seconds=seconds),
            )
        except TemporalError as error:
            raise Unanswered(str(error)) from error
        except asyncio.CancelledError:
            # Or a worker that comes back would do what nobody wants any more.
            with suppress(TemporalError):
                await client.get_workflow_handle(id).terminate(rpc_timeout=timedelta(seconds=1))
            raise
        return protocol.result(reply)

    async def _serve(self, queue: str, answer: Callable[[bytes], bytes]) -> None:
        @activity.defn(name="tutti.answer")
        async def answering(request: bytes) -> bytes:
            # Not in a pool, whose threads would keep the process from ending.
            reply: Future[bytes] = Future()
            threading.Thread(target=lambda: reply.set_result(answer(request)), daemon=True).start()
            waited = [asyncio.wrap_future(reply)]
            while not (await asyncio.wait(waited, timeout=HEARTBEAT_SECONDS))[0]:
                activity.heartbeat()
            return reply.result()

        while True:
            try:
                await Worker(
                    await self._client(),
                    task_queue=queue,
                    workflows=[Call],
                    activities=[answering],
                    max_concurrent_activities=MOST_CALLS,
                    # A cached workflow would wait for the process that has it, even a dead one.
                    max_cached_workflows=0,
                ).run()
            except Exception as error:
                log.debug("Cannot serve %s: %s", queue, error)
            await asyncio.sleep(1)


async def _end_other_tasks() -> None:
    if others := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in others:
            task.cancel()
        await asyncio.wait(others, timeout=3)


def _tls(settings: Temporal) -> TLSConfig | bool:
    def read(name: str) -> bytes | None:
        try:
            return Path(name).expanduser().read_bytes() if name else None
        except OSError as error:
            message = f"Cannot read {name}: {error.strerror}. Correct workers.temporal."
            raise Refusal("invalid_config", message) from None

    config = TLSConfig(
        server_root_ca_cert=read(settings.ca_file),
        client_cert=read(settings.cert_file),
        client_private_key=read(settings.key_file),
        domain=settings.server_name or None,
    )
    wanted = settings.tls or config != TLSConfig() or os.environ.get(settings.api_key_env)
    return config if wanted else False
