"""Starting, following, stopping and locking runs."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import psutil
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import WorkflowExecutionStatus, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from faultkeep.core.errors import BadInput
from faultkeep.evidence.files import try_lock
from faultkeep.evidence.history import HistoryChain, fetch, ignore_not_found
from faultkeep.evidence.home import Home
from faultkeep.evidence.records import RunRecord
from faultkeep.payloads.runs import Outline, RunInput, RunState, Submission
from faultkeep.runtime.connection import Connection
from faultkeep.workflows.policies import LEASE, search_attributes, summary
from faultkeep.workflows.run import RunWorkflow
from faultkeep.workflows.trial import TrialWorkflow

_TRANSIENT = {
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.UNKNOWN,
}


@dataclass(frozen=True)
class Runs:
    connection: Connection

    async def start(self, submission: Submission, outline: Outline, queue: str) -> None:
        """Start a run of the signed `submission` on the task `queue`. Raises BadInput if its id is taken."""
        outline = outline.replace(searchable=await self.connection.searchable())
        plans = ", ".join(scenario.name for scenario in outline.scenarios)
        text = f"{outline.name}: {plans}" + (" (scripted model)" if outline.scripted else "")
        # A search attribute that was only just added takes some seconds to be known to the whole cluster.
        for attempts_left in range(30, -1, -1):
            try:
                await self.start_workflow(RunInput(submission=submission, outline=outline), queue, text)
                break
            except WorkflowAlreadyStartedError:
                raise id_taken(submission.run) from None
            except RPCError as error:
                if "search attribute" not in error.message or not attempts_left:
                    raise
                await asyncio.sleep(0.5)
        await self.refresh(submission.run)

    async def start_workflow(self, input: RunInput, queue: str, text: str) -> None:
        """Start a run's workflow on `queue`, with `text` for the UI. Raises WorkflowAlreadyStartedError."""
        await self.connection.client.start_workflow(
            RunWorkflow.run,
            input,
            id=input.submission.run,
            task_queue=queue,
            task_timeout=LEASE,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            search_attributes=search_attributes(input.outline.name, input.outline.searchable),
            static_summary=summary(text),
        )

    async def history(self, workflow: str) -> HistoryChain | None:
        with ignore_not_found():
            return await fetch(self.connection.client, workflow)
        return None

    async def refresh(self, run: str) -> RunRecord | None:
        """Archive the run's own history as it stands. None if the server does not have it."""
        archive = self.connection.archive
        if (chain := await self.history(run)) is None:
            return None
        record = RunRecord.read(archive.reader(chain))
        if record.ended:
            await self._collect_trials(record)
        # A worker may have concluded the run since its history was fetched.
        if record.ended or not archive.has(run):
            await asyncio.to_thread(archive.put, run, chain)
        return record

    async def _collect_trials(self, record: RunRecord) -> None:
        """Archive what the workers did not: trials of a terminated run, or all, if their store is not ours."""
        archive, outline = self.connection.archive, record.input.outline
        stored = set(await asyncio.to_thread(archive.trial_ids, record.id))
        started = record.conclusion.progress.started if record.conclusion else outline.size
        for indices in (range(outline.control_count), *map(outline.indices, range(len(outline.scenarios)))):
            for index in range(indices.start, min(indices.stop, started)):
                if (trial := f"{record.id}/{outline.slot(index).label}") not in stored:
                    # The rest of this scenario was skipped, but later ones may have run.
                    if (chain := await self.history(trial)) is None:
                        break
                    await asyncio.to_thread(archive.put, trial, chain)

    async def queue_of(self, run: str) -> str | None:
        """The task queue of a run that is still open."""
        description = await self.connection.client.get_workflow_handle(run).describe()
        return description.task_queue if description.status == WorkflowExecutionStatus.RUNNING else None

    async def finished(self, run: str) -> None:
        """Wait until the run has closed, through any outage of the server."""
        while True:
            try:
                with suppress(WorkflowFailureError):
                    await self.connection.client.get_workflow_handle(run).result()
                await self.refresh(run)
            except RPCError as error:
                if error.status not in _TRANSIENT:
                    raise
                await asyncio.sleep(0.5)
            else:
                return

    async def watch(self, run: str, show: Callable[[RunState], None]) -> None:
        """Keep reporting progress. It is read from the run's memo, so it needs no worker."""
        while True:
            with suppress(RPCError):
                description = await self.connection.client.get_workflow_handle(run).describe()
                show(RunState.model_validate(await description.memo_value("progress", {})))
            await asyncio.sleep(0.25)

    async def halt(self, run: str, reason: str) -> None:
        client = self.connection.client
        await client.get_workflow_handle(run).signal(RunWorkflow.halt, reason)
        # The run passes it on, but a trial that lost its worker would start its agent again before it heard.
        for child in (await client.get_workflow_handle(run).describe()).raw_description.pending_children:
            with suppress(RPCError):
                await client.get_workflow_handle(child.workflow_id).signal(TrialWorkflow.halt, reason)

    async def delete(self, workflow: str) -> None:
        """Delete a workflow's histories from the server, which ends it if it is open."""
        client = self.connection.client
        for history in reversed(await self.history(workflow) or ()):
            run_id = history.events[0].workflow_execution_started_event_attributes.original_execution_run_id
            execution = WorkflowExecution(workflow_id=workflow, run_id=run_id)
            request = DeleteWorkflowExecutionRequest(namespace=client.namespace, workflow_execution=execution)
            await client.workflow_service.delete_workflow_execution(request)


def id_taken(run: str) -> BadInput:
    return BadInput(f"there is already a run '{run}'. See it with 'faultkeep show {run}', or choose another --id.")


@asynccontextmanager
async def run_lock(home: Home, queue: str, waiting: Callable[[str], None]) -> AsyncIterator[None]:
    """Let one command at a time serve a run's own `queue`, so that all its agents get one environment.

    It waits until the command that holds the lock has ended or is suspended, and gives `waiting` its process id.
    """
    path = home.path / "commands" / queue
    path.parent.mkdir(exist_ok=True)
    told = False
    while True:
        with path.open("a+b", buffering=0) as file:
            # Each holder removes the file, and a lock on a removed one keeps nobody out.
            if try_lock(file) and os.fstat(file.fileno()).st_nlink:
                file.truncate(0)
                file.write(str(os.getpid()).encode())
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return
            file.seek(0)
            holder = file.read().decode()
        if holder and _is_suspended(int(holder)):
            yield
            return
        if holder and not told:
            waiting(holder)
            told = True
        await asyncio.sleep(0.1)


def _is_suspended(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    except psutil.Error:
        return False
