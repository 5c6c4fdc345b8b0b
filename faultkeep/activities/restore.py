"""The activity that begins an epoch of a trial on this worker: a start, a resume or a restart."""

import asyncio
import os
from dataclasses import dataclass
from uuid import NAMESPACE_OID, uuid5

from temporalio import activity

from faultkeep.activities.base import Undecidable, masked_errors, own_workflow
from faultkeep.activities.records import Records
from faultkeep.activities.trial import LiveTrials
from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.step import HostCall, Step
from faultkeep.evidence.signatures import Signer
from faultkeep.isolation.environment import Environment
from faultkeep.loader.submission import VerifiedSubmission
from faultkeep.payloads import runs
from faultkeep.payloads.trials import RestoreInput, RestoreResult
from faultkeep.trial.environment import WorkerResources
from faultkeep.trial.epoch import LiveTrial
from faultkeep.trial.hosts.router import HostAccess
from faultkeep.trial.linger import lateness
from faultkeep.trial.replay.playback import Player
from faultkeep.trial.replay.resume import why_not_restart, why_not_resume

# The live trial holds `limits.time`. The workflow's backstop leaves room for time that is not the agent's.
_SPARE, _YEAR = 600, 365 * 86400


@dataclass(frozen=True)
class Restorer:
    """`queue` is this worker's own, where the rest of the epoch's activities find it. `first_queue` is for epoch 1."""

    trials: LiveTrials
    resources: WorkerResources
    records: Records
    signer: Signer
    queue: str
    first_queue: str
    worker: str

    @activity.defn(name=runs.RESTORE)
    async def restore(self, input: RestoreInput) -> RestoreResult:
        verified = VerifiedSubmission.of(input.submission, self.signer)
        if own_workflow() != f"{input.submission.run}/{input.slot.label}":
            raise Undecidable("the experiment was signed for another run, so nothing was started")
        await asyncio.to_thread(verified.require_same_files)
        credentials = verified.credentials()
        masks, experiment = verified.masks(credentials), verified.experiment
        with masked_errors(masks):
            await self.trials.close(own_workflow())
            record = await self._recorded_steps(verified, input)
            task = masks.reveal(experiment.all_tasks[input.slot.task].text)
            values = {**credentials, "task": task, "trial": own_workflow()}
            # The same in every epoch, since an agent may make its idempotency keys from it.
            values["session"] = str(uuid5(NAMESPACE_OID, f"{input.submission.submitted}/{own_workflow()}"))
            environment, player = Environment(verified.folder, masks, values), None
            if playback := input.submission.playback:
                player = Player(playback, await self.records.recording(input.submission, playback), environment)
            earlier = [(await self.records.closed_trial(input.submission, label)).evidence for label in input.controls]
            if player and player.playback.mode == "replay":
                earlier = [player.recording.trial, *player.recording.controls]
            access = HostAccess(await self._host_record(verified, input), first=input.epoch == 1)
            trial = LiveTrial(experiment, input.slot, input.epoch, self.resources, player, lateness(earlier), access)
            try:
                await trial.start(environment, record, input.holes)
            except BaseException as error:
                await trial.close()
                if isinstance(error, Unavailable):
                    raise Undecidable(str(error)) from error
                raise
            self.trials.add(own_workflow(), input.epoch, trial, masks)
        digests = input.submission.digests
        seeds = {name: verified.folder / world.seed for name, world in experiment.all_worlds.items() if world.seed}
        worlds = {name: digests.get(os.path.relpath(seed, verified.folder), "") for name, seed in seeds.items()}
        queue = self.first_queue if input.epoch == 1 else self.queue
        patience = min(experiment.limits.time, _YEAR) + _SPARE
        return RestoreResult(queue=queue, worker=self.worker, worlds=worlds, kept=len(record), patience=patience)

    async def _host_record(self, verified: VerifiedSubmission, input: RestoreInput) -> list[HostCall] | None:
        """What the first control of this trial's task got from the recorded hosts. None if this is that control."""
        experiment, playback = verified.experiment, input.submission.playback
        if not experiment.records or (playback and playback.mode == "replay"):
            return []
        run, label = input.submission.run, experiment.recording_control(input.slot.task)
        if input.submission.host_record:
            run, _, label = input.submission.host_record.rpartition("/")
        elif label == input.slot.label:
            return None
        return (await self.records.closed_trial(input.submission.replace(run=run), label)).evidence.host_calls

    async def _recorded_steps(self, verified: VerifiedSubmission, input: RestoreInput) -> tuple[Step, ...]:
        """The steps to fast-forward through."""
        if input.mode == "start":
            return ()
        record = await self.records.own_trial()
        if input.mode == "restart":
            if reason := why_not_restart(verified.experiment, record.abandoned, input.lost):
                raise Undecidable(reason)
        elif input.submission.playback and input.submission.playback.mode == "replay":
            raise Diverged("a replay costs nothing to start again")
        elif reason := why_not_resume(verified.experiment, record.evidence.steps, input.lost):
            raise Diverged(reason)
        return record.evidence.steps
