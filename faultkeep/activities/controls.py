"""The activity that reads a run's controls before its trials start."""

import asyncio
from dataclasses import dataclass

from temporalio import activity

from faultkeep.activities.base import conducted
from faultkeep.activities.records import Records
from faultkeep.evidence.signatures import Signer
from faultkeep.loader.submission import VerifiedSubmission
from faultkeep.payloads.runs import RunInput
from faultkeep.verdicts.controls import LEARN, ControlSummary, learn


@dataclass(frozen=True)
class Learner:
    records: Records
    signer: Signer

    @activity.defn(name=LEARN)
    async def learn(self, order: RunInput) -> ControlSummary:
        async with conducted():
            experiment, outline = VerifiedSubmission.of(order.submission, self.signer).experiment, order.outline
            labels = [outline.slot(index).label for index in range(outline.control_count)]
            controls = [await self.records.closed_trial(order.submission, label) for label in labels]
            return await asyncio.to_thread(learn, experiment, [control.evidence for control in controls])
