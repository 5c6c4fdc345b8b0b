"""The activities of a schedule's firing."""

import asyncio
import os
import socket
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from temporalio import activity
from temporalio.exceptions import WorkflowAlreadyStartedError

from faultkeep.activities.base import masked_errors
from faultkeep.core.errors import BadInput
from faultkeep.evidence.archive import Archive, require_id
from faultkeep.evidence.files import digest
from faultkeep.evidence.records import RunRecord
from faultkeep.evidence.redaction import Masks
from faultkeep.evidence.signatures import ActiveSchedules, Signer
from faultkeep.loader.load import load
from faultkeep.payloads import schedules
from faultkeep.payloads.runs import Outline, RunInput, RunState, ScenarioPlan, Submission
from faultkeep.payloads.schedules import LaunchInput, ScheduleInput, pin_of


class RunClient(Protocol):
    """The part of `runtime.runs.Runs` that a firing uses."""

    async def start(self, submission: Submission, outline: Outline, queue: str) -> None: ...

    async def start_workflow(self, input: RunInput, queue: str, text: str) -> None: ...

    async def refresh(self, run: str) -> RunRecord | None: ...

    async def finished(self, run: str) -> None: ...


@dataclass(frozen=True)
class Launcher:
    runs: RunClient
    archive: Archive
    signer: Signer

    @activity.defn(name=schedules.LAUNCH)
    async def launch(self, input: LaunchInput) -> None:
        """Start the firing's run. If it cannot start, the run is there all the same: `unknown`, with the reason."""
        masks, schedule = Masks(), input.standing
        masks.add_credentials("env", os.environ)
        with masked_errors(masks):
            require_id(input.run, trial=False)
            if not schedule.made(input.run):
                raise BadInput(f"{input.run} is not a run of the schedule {schedule.name}")
            # An earlier attempt may have started it.
            if await asyncio.to_thread(self.archive.has, input.run) or await self.runs.refresh(input.run):
                return
            try:
                submission, outline = await asyncio.to_thread(self._prepare, schedule, input.run)
            except Exception as error:
                cause = str(error) if isinstance(error, BadInput) else f"{type(error).__name__}: {error}"
                await self._record_refusal(input, masks.hide(cause)[:2000])
            else:
                await self.runs.start(submission, outline, schedule.queue)

    @activity.defn(name=schedules.AWAIT_RUN)
    async def await_run(self, input: LaunchInput) -> None:
        await self.runs.finished(input.run)

    def _prepare(self, schedule: ScheduleInput, run: str) -> tuple[Submission, Outline]:
        host = socket.gethostname()
        # Before the file is so much as read: loading it may import its plugins.
        if not self.signer.trusts_schedule(schedule):
            raise BadInput(
                f"it is not signed with the key that {host} holds. "
                "Give workers the FAULTKEEP_KEY or FAULTKEEP_HOME that it was created with."
            )
        if not ActiveSchedules(self.archive.store).has(schedule):
            raise BadInput(f"it was deleted, or {host} does not have the FAULTKEEP_STORE that it was created with.")
        for name, wanted in schedule.digests.items():
            if not os.path.isfile(name) or digest(Path(name)) != wanted:
                raise _unpinned(name)
        loaded = replace(load(Path(schedule.path), schedule.overrides), isolate=schedule.isolated)
        submission = loaded.submission(run)
        if schedule.pin and schedule.pin != pin_of(submission):
            raise _unpinned(f"a file that {schedule.path} names")
        return self.signer.sign(submission), loaded.outline()

    async def _record_refusal(self, input: LaunchInput, cause: str) -> None:
        """Start a run that is already stopped, to show the `cause`. It is unsigned and has no experiment."""
        scenario = ScenarioPlan(name="not started")
        outline = Outline(name=input.standing.experiment, tasks=(), scenarios=(scenario,), trials=0, controls=0)
        refused = RunInput(
            submission=Submission(run=input.run, experiment={}, folder=""),
            outline=outline,
            progress=RunState(stopped=f"the schedule {input.standing.name} could not start this run: {cause}"),
        )
        with suppress(WorkflowAlreadyStartedError):
            await self.runs.start_workflow(refused, activity.info().task_queue, f"{outline.name}: could not start")


def _unpinned(what: str) -> BadInput:
    return BadInput(
        f"it is pinned, and on {socket.gethostname()}, {what} has changed. "
        "Put that version back, or create the schedule again."
    )
