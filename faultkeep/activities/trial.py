"""The live trials on one worker, and the activities that reach them there."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from temporalio import activity
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from faultkeep.activities.base import HEARTBEAT, describe_if_open, masked_errors, own_workflow
from faultkeep.core.data import Record
from faultkeep.evidence.blobs import Blobs
from faultkeep.evidence.redaction import Masks
from faultkeep.evidence.store import Store
from faultkeep.payloads import runs
from faultkeep.payloads.trials import EpochInput, PayloadRef, StepInput, StepResult
from faultkeep.trial.clock import LeaseLost
from faultkeep.trial.epoch import LiveTrial

# An epoch that no workflow has asked after for so many sweeps was given up. Sweeps slow down with a busy worker.
_ABANDONED_AFTER = 15


@dataclass
class _HeldEpoch:
    trial: LiveTrial
    masks: Masks
    attended: int = 0
    idle: int = 0


class LiveTrials:
    def __init__(self, client: Client, store: Store) -> None:
        self._client, self._store = client, store
        self._epochs: dict[tuple[str, int], _HeldEpoch] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def add(self, workflow: str, epoch: int, trial: LiveTrial, masks: Masks) -> None:
        """Hold a started `trial`, and signal its calls to its `workflow` as they arrive."""
        self._epochs[workflow, epoch] = _HeldEpoch(trial, masks)
        trial.spawn(self._signal_arrivals(workflow, trial))

    async def close(self, workflow: str | None = None) -> None:
        """Close every epoch of one trial, or of all."""
        for key in [key for key in self._epochs if workflow in (None, key[0])]:
            self._close(key)
        if self._closing:
            await asyncio.wait(self._closing)

    @activity.defn(name=runs.ATTEND)
    async def attend(self, input: EpochInput) -> PayloadRef:
        """Lasts as long as the agent. Its heartbeat is how the workflow knows that this worker lives."""
        held = self._find(input.epoch)
        held.attended += 1
        try:
            with masked_errors(held.masks):
                return await self._packed(await held.trial.closing())
        finally:
            held.attended -= 1
            held.idle = 0

    @activity.defn(name=runs.STEP)
    async def step(self, input: StepInput) -> StepResult:
        held = self._find(input.epoch)
        with masked_errors(held.masks):
            step = await held.trial.perform(input.number, input.faults)
            packed, following = await asyncio.gather(self._packed(step), held.trial.outbox.linger())
            missed = tuple(fault.rule for fault in step.faults if fault.missed)
            return StepResult(step=packed, missed=missed, causes=step.causes, tokens=step.paid_tokens, next=following)

    @activity.defn(name=runs.RELEASE)
    async def release(self, input: EpochInput) -> None:
        if task := self._close((own_workflow(), input.epoch)):
            await asyncio.shield(task)

    async def _packed(self, record: Record) -> PayloadRef:
        # Done here, while the activity still heartbeats: a slow store must not pass for a dead worker.
        return await asyncio.to_thread(Blobs(self._store, own_workflow().partition("/")[0]).pack, record)

    def _find(self, epoch: int) -> _HeldEpoch:
        if (held := self._epochs.get((own_workflow(), epoch))) is None:
            raise LeaseLost("the worker was lost")
        return held

    def _close(self, key: tuple[str, int]) -> asyncio.Task[None] | None:
        if (held := self._epochs.pop(key, None)) is None:
            return None
        task = asyncio.create_task(held.trial.close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)
        return task

    async def _signal_arrivals(self, workflow: str, trial: LiveTrial) -> None:
        while True:
            batch = await trial.outbox.next()
            while True:
                try:
                    await self._client.get_workflow_handle(workflow).signal(runs.ARRIVED, batch)
                    break
                except RPCError as error:
                    if error.status == RPCStatusCode.NOT_FOUND:
                        raise
                    await asyncio.sleep(HEARTBEAT)

    async def sweep(self) -> None:
        """Until cancelled, close the epochs that no workflow waits for."""
        while True:
            await asyncio.sleep(HEARTBEAT)
            for key, held in list(self._epochs.items()):
                held.idle += not held.attended
                if held.attended or held.idle < 2:
                    continue
                with suppress(RPCError):
                    found = await describe_if_open(self._client, key[0])
                    # A workflow with a task in hand may only be slow to ask.
                    if not found or (held.idle > _ABANDONED_AFTER and not found.HasField("pending_workflow_task")):
                        self._close(key)
