"""The activities of a firing. They are here because they start runs as `submit` does."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from temporalio import activity
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from faultkeep.activities.base import conducted
from faultkeep.core.errors import BadInput
from faultkeep.evidence.archive import require_id
from faultkeep.evidence.files import digest
from faultkeep.evidence.redaction import Masks
from faultkeep.evidence.signatures import ActiveSchedules, Signer
from faultkeep.loader.load import load
from faultkeep.payloads import runs as orders
from faultkeep.payloads import schedules
from faultkeep.payloads.runs import Outline, RunInput, RunState, ScenarioPlan, Submission
from faultkeep.payloads.schedules import LaunchInput, ScheduleInput, pin_of
from faultkeep.runtime.connection import Connection
from faultkeep.runtime.runs import Runs
from faultkeep.workflows.policies import LEASE, summary


@dataclass(frozen=True)
class Launcher:
    connection: Connection
    signer: Signer

    @property
    def activities(self) -> list[Callable[..., object]]:
        return [self.launch, self.await_run]

    @activity.defn(name=schedules.LAUNCH)
    async def launch(self, order: LaunchInput) -> None:
        """Start the firing's run. If it cannot start, the run is there all the same: `unknown`, with the reason."""
        masks, runs = Masks(), Runs(self.connection)
        masks.add_credentials("env", os.environ)
        async with conducted(masks):
            require_id(order.run, trial=False)
            if not order.standing.made(order.run):
                raise BadInput(f"{order.run} is not a run of the schedule {order.standing.name}")
            # An earlier attempt may have started it.
            if await asyncio.to_thread(self.connection.archive.has, order.run) or await runs.refresh(order.run):
                return
            try:
                submission, outline = await asyncio.to_thread(self._prepare, order.standing, order.run)
            except Exception as error:
                cause = str(error) if isinstance(error, BadInput) else f"{type(error).__name__}: {error}"
                await self._record_refusal(order, masks.hide(cause)[:2000])
            else:
                await runs.start(submission, outline, order.standing.queue)

    @activity.defn(name=schedules.AWAIT_RUN)
    async def await_run(self, order: LaunchInput) -> None:
        async with conducted():
            await Runs(self.connection).finished(order.run)

    def _prepare(self, order: ScheduleInput, run: str) -> tuple[Submission, Outline]:
        host = socket.gethostname()
        # Before the file is so much as read: loading it may import its plugins.
        if not self.signer.trusts_schedule(order):
            raise BadInput(
                f"it is not signed with the key that {host} holds. "
                "Give workers the FAULTKEEP_KEY or FAULTKEEP_HOME that it was created with."
            )
        if not ActiveSchedules(self.connection.archive.store).has(order):
            raise BadInput(f"it was deleted, or {host} does not have the FAULTKEEP_STORE that it was created with.")
        for name, wanted in order.digests.items():
            if not os.path.isfile(name) or digest(Path(name)) != wanted:
                raise _unpinned(name)
        loaded = load(Path(order.path), order.overrides)
        submission = loaded.submission(run)
        if order.pin and order.pin != pin_of(submission):
            raise _unpinned(f"a file that {order.path} names")
        return self.signer.sign(submission), loaded.outline()

    async def _record_refusal(self, order: LaunchInput, cause: str) -> None:
        """A run that is stopped from the start. It is unsigned and has no experiment, so nothing can come of it."""
        outline = Outline(
            name=order.standing.experiment,
            tasks=(),
            scenarios=(ScenarioPlan(name="not started"),),
            trials=0,
            controls=0,
        )
        refused = RunInput(
            submission=Submission(run=order.run, experiment={}, folder=""),
            outline=outline,
            progress=RunState(stopped=f"the schedule {order.standing.name} could not start this run: {cause}"),
        )
        with suppress(WorkflowAlreadyStartedError):
            await self.connection.client.start_workflow(
                orders.RUN,
                refused,
                id=order.run,
                task_queue=activity.info().task_queue,
                task_timeout=LEASE,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                static_summary=summary(f"{outline.name}: could not start"),
            )


def _unpinned(what: str) -> BadInput:
    return BadInput(
        f"it is pinned, and on {socket.gethostname()}, {what} has changed. "
        "Put that version back, or create the schedule again."
    )
