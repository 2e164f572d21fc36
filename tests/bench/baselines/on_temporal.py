"""Temporal's dev server on a database file, and a worker whose workflows take updates."""

import asyncio
import os
import shutil
import sys

from temporalio import workflow
from temporalio.testing import WorkflowEnvironment
from temporalio.worker import UnsandboxedWorkflowRunner, Worker


@workflow.defn
class Session:
    @workflow.run
    async def run(self):
        await workflow.wait_condition(lambda: False)

    @workflow.update
    def set_effect(self, effect: int) -> bool:
        self.effect = effect
        return True


async def main():
    os.environ["TEMPORAL_VERSION_CHECK_DISABLED"] = "1"
    server = await WorkflowEnvironment.start_local(
        dev_server_existing_path=shutil.which("temporal"),
        dev_server_database_filename=f"{sys.argv[1]}/db",
        dev_server_log_level="never",
    )
    runner = UnsandboxedWorkflowRunner()
    async with Worker(
        server.client, task_queue="bench", workflows=[Session], workflow_runner=runner
    ):
        print(f"\naddress {server.client.service_client.config.target_host}", flush=True)
        await asyncio.Event().wait()


asyncio.run(main())
