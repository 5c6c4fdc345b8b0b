"""The live trials on one worker, and the activities that reach them there."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from temporalio import activity
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from faultkeep.activities.base import HEARTBEAT, conducted, if_open, own_workflow
from faultkeep.core.data import Record
from faultkeep.evidence.blobs import Blobs
from faultkeep.evidence.redaction import Masks
from faultkeep.evidence.store import Store
from faultkeep.payloads import runs
from faultkeep.payloads.runs import EpochInput, PayloadRef, StepInput, StepResult
from faultkeep.trial.clock import LeaseLost
from faultkeep.trial.epoch import LiveTrial

# An epoch that no workflow has asked after for so many sweeps was given up. Sweeps slow down with a busy worker.
_FORSAKEN = 15


@dataclass
class Guest:
    trial: LiveTrial
    masks: Masks
    attended: int = 0
    idle: int = 0


class Host:
    def __init__(self, client: Client, store: Store) -> None:
        self._client, self._store = client, store
        self._guests: dict[tuple[str, int], Guest] = {}
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def activities(self) -> list[Callable[..., object]]:
        return [self.attend, self.step, self.release]

    def admit(self, workflow: str, epoch: int, trial: LiveTrial, masks: Masks) -> None:
        self._guests[workflow, epoch] = Guest(trial, masks)
        trial.spawn(self._announce(workflow, trial))

    async def evict(self, workflow: str | None = None) -> None:
        """Close every epoch of one trial, or of all."""
        for key in [key for key in self._guests if workflow in (None, key[0])]:
            self._close(key)
        if self._closing:
            await asyncio.wait(self._closing)

    @activity.defn(name=runs.ATTEND)
    async def attend(self, order: EpochInput) -> PayloadRef:
        """Lasts as long as the agent. Its heartbeat is how the workflow knows that this worker lives."""
        async with conducted():
            guest = self._guest(order.epoch)
        guest.attended += 1
        try:
            async with conducted(guest.masks):
                return await self._packed(await guest.trial.closing())
        finally:
            guest.attended -= 1
            guest.idle = 0

    @activity.defn(name=runs.STEP)
    async def step(self, order: StepInput) -> StepResult:
        async with conducted():
            guest = self._guest(order.epoch)
        async with conducted(guest.masks):
            step = await guest.trial.perform(order.number, order.faults)
            parcel, following = await asyncio.gather(self._packed(step), guest.trial.outbox.linger())
            missed = tuple(fault.rule for fault in step.faults if fault.missed)
            return StepResult(step=parcel, missed=missed, causes=step.causes, tokens=step.tokens, next=following)

    @activity.defn(name=runs.RELEASE)
    async def release(self, order: EpochInput) -> None:
        async with conducted():
            if closing := self._close((own_workflow(), order.epoch)):
                await asyncio.shield(closing)

    async def _packed(self, record: Record) -> PayloadRef:
        # Done here, while the activity still heartbeats: a slow store must not pass for a dead worker.
        return await asyncio.to_thread(Blobs(self._store, own_workflow().partition("/")[0]).pack, record)

    def _guest(self, epoch: int) -> Guest:
        if (guest := self._guests.get((own_workflow(), epoch))) is None:
            raise LeaseLost("the worker was lost")
        return guest

    def _close(self, key: tuple[str, int]) -> asyncio.Task[None] | None:
        if (guest := self._guests.pop(key, None)) is None:
            return None
        task = asyncio.create_task(guest.trial.close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)
        return task

    async def _announce(self, workflow: str, trial: LiveTrial) -> None:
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
        """Keep closing the epochs that nobody attends."""
        while True:
            await asyncio.sleep(HEARTBEAT)
            for key, guest in list(self._guests.items()):
                guest.idle += not guest.attended
                if guest.attended or guest.idle < 2:
                    continue
                with suppress(RPCError):
                    found = await if_open(self._client, key[0])
                    # A workflow with a task in hand may only be slow to ask.
                    if not found or (guest.idle > _FORSAKEN and not found.HasField("pending_workflow_task")):
                        self._close(key)
