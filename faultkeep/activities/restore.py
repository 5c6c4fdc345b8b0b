"""Beginning an epoch on this worker."""

import asyncio
import os
from dataclasses import dataclass
from uuid import NAMESPACE_OID, uuid5

from temporalio import activity

from faultkeep.activities.base import Undecidable, conducted, own_workflow
from faultkeep.activities.records import Records
from faultkeep.activities.trial import Host
from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.step import Step
from faultkeep.evidence.signatures import Signer
from faultkeep.isolation.environment import Environment
from faultkeep.loader.submission import VerifiedSubmission
from faultkeep.payloads import runs
from faultkeep.payloads.runs import RestoreInput, RestoreResult
from faultkeep.trial.environment import WorkerResources
from faultkeep.trial.epoch import LiveTrial
from faultkeep.trial.replay.playback import Player
from faultkeep.trial.replay.resume import why_not_restart, why_not_resume

# The live trial holds `limits.time`. The workflow's backstop leaves room for time that is not the agent's.
_SPARE, _YEAR = 600, 365 * 86400


@dataclass(frozen=True)
class Restorer:
    """`queue` is this worker's own, where the rest of the epoch's activities find it. `first_queue` is for epoch 1."""

    host: Host
    site: WorkerResources
    records: Records
    signer: Signer
    queue: str
    first_queue: str
    worker: str

    @activity.defn(name=runs.RESTORE)
    async def restore(self, order: RestoreInput) -> RestoreResult:
        async with conducted():
            opened = VerifiedSubmission.of(order.submission, self.signer)
            if own_workflow() != f"{order.submission.run}/{order.slot.label}":
                raise Undecidable("the experiment was signed for another run, so nothing was started")
            await asyncio.to_thread(opened.require_same_files)
            credentials = opened.credentials()
        masks, experiment = opened.masks(credentials), opened.experiment
        async with conducted(masks):
            await self.host.evict(own_workflow())
            record = await self._record(opened, order)
            task = masks.reveal(experiment.all_tasks[order.slot.task].text)
            values = {**credentials, "task": task, "trial": own_workflow()}
            # The same in every epoch, since an agent may make its idempotency keys from it.
            values["session"] = str(uuid5(NAMESPACE_OID, f"{order.submission.submitted}/{own_workflow()}"))
            environment, player = Environment(opened.folder, masks, values), None
            if playback := order.submission.playback:
                player = Player(playback, await self.records.recording(order.submission, playback), environment)
            trial = LiveTrial(experiment, order.slot, order.epoch, self.site, player)
            try:
                await trial.start(environment, record, order.holes)
            except BaseException as error:
                await trial.close()
                if isinstance(error, Unavailable):
                    raise Undecidable(str(error)) from error
                raise
            self.host.admit(own_workflow(), order.epoch, trial, masks)
        digests = order.submission.digests
        seeds = {
            name: os.path.relpath(opened.folder / w.seed, opened.folder)
            for name, w in experiment.all_worlds.items()
            if w.seed
        }
        worlds = {name: digests.get(seed, "") for name, seed in seeds.items()}
        queue = self.first_queue if order.epoch == 1 else self.queue
        patience = min(experiment.limits.time, _YEAR) + _SPARE
        return RestoreResult(queue=queue, worker=self.worker, worlds=worlds, kept=len(record), patience=patience)

    async def _record(self, opened: VerifiedSubmission, order: RestoreInput) -> tuple[Step, ...]:
        """The steps to fast-forward through."""
        if order.mode == "start":
            return ()
        record = await self.records.own_trial()
        if order.mode == "restart":
            if objection := why_not_restart(opened.experiment, record.abandoned, order.lost):
                raise Undecidable(objection)
        elif order.submission.playback and order.submission.playback.mode == "replay":
            raise Diverged("a replay costs nothing to start again")
        elif objection := why_not_resume(opened.experiment, record.evidence.steps, order.lost):
            raise Diverged(objection)
        return record.evidence.steps
