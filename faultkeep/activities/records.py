"""The activities that need no live agent, and so run on any worker."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable

from temporalio import activity
from temporalio.client import Client, WorkflowFailureError
from temporalio.service import RPCError, RPCStatusCode

from faultkeep.activities.base import conducted, own_workflow
from faultkeep.checks.base import Check
from faultkeep.core.errors import BadInput
from faultkeep.core.grade import Grade
from faultkeep.core.playback import Playback, Recording
from faultkeep.core.verdict import Judgement
from faultkeep.evidence.archive import Archive
from faultkeep.evidence.blobs import Blobs
from faultkeep.evidence.history import HistoryChain, fetch
from faultkeep.evidence.records import TrialRecord
from faultkeep.evidence.redaction import Masks
from faultkeep.evidence.signatures import Signer
from faultkeep.experiment.judge_model import JudgeModel
from faultkeep.gateway.client import Pool
from faultkeep.gateway.models.judge import ask, default_judge
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.forks import run_check, stoppable
from faultkeep.loader.submission import VerifiedSubmission
from faultkeep.payloads import runs
from faultkeep.payloads.runs import ArchiveInput, ConsultInput, FollowInput, JudgeInput, Submission
from faultkeep.verdicts.gate import Score
from faultkeep.verdicts.questions import CONSULT, agent_model_of

_REMEMBERED = 64


class Records:
    def __init__(self, client: Client, archive: Archive, signer: Signer) -> None:
        self._client, self._archive, self._signer = client, archive, signer
        self._closed = OrderedDict[tuple[str, float], TrialRecord]()

    @property
    def activities(self) -> list[Callable[..., object]]:
        return [self.judge, self.consult, self.archive, self.follow]

    async def own_trial(self) -> TrialRecord:
        """The trial that this activity belongs to, as its history has it so far."""
        return await self._read(await fetch(self._client, own_workflow(), activity.info().workflow_run_id))

    @activity.defn(name=runs.JUDGE)
    async def judge(self, order: JudgeInput) -> Judgement:
        async with conducted():
            record = await self.own_trial()
            checks: tuple[Check, ...] = ()
            masks, judge, by_default = Masks(), None, False
            try:
                opened = VerifiedSubmission.of(record.input.submission, self._signer)
                checks, masks = opened.experiment.checks_of(record.input.slot.scenario), opened.masks({})
                playback = record.input.submission.playback
                if not (playback and playback.offline):
                    judge = opened.experiment.judge
                    by_default = opened.submission.default_judge and bool(opened.experiment.judging_model)
            except BadInput:
                # If some worker trusted the experiment enough to run it, that one can judge it.
                if record.evidence.steps or not order.cut_short:
                    raise
            controls = [await self.closed_trial(record.input.submission, label) for label in record.input.controls]
            judgement = await stoppable(record.judged, checks, controls, masks, run_check)
            if isinstance(judge, JudgeModel):
                return judgement.replace(metered=not judge.python)
            used = agent_model_of(one.evidence for one in (*controls, record)) if by_default else None
            return judgement.replace(metered=True, agent_model=used) if used else judgement.replace(questions=())

    @activity.defn(name=CONSULT)
    async def consult(self, order: ConsultInput) -> Grade:
        if order.known:
            return order.known.replace(tokens=0, reused=True)
        async with conducted(), Pool() as pool:
            opened = VerifiedSubmission.of(order.submission, self._signer)
            try:
                # In a file that has changed, the judge's credential might now be another service's.
                await asyncio.to_thread(opened.require_same_files)
                credentials = opened.credentials()
            except BadInput as error:
                return order.question.unanswered("", str(error))
            environment = Environment(opened.folder, opened.masks(credentials), credentials)
            judge, model = opened.experiment.judge, opened.experiment.judging_model
            if model and order.agent_model and order.submission.default_judge:
                judge = default_judge(model, order.agent_model, environment)
            if not isinstance(judge, JudgeModel):
                raise BadInput("the experiment has no judge")
            return await ask(judge, order.question, environment, pool)

    @activity.defn(name=runs.ARCHIVE)
    async def archive(self, order: ArchiveInput) -> None:
        async with conducted():
            for workflow in [f"{order.run}/{label}" for label in order.trials] + [order.run] * bool(order.conclusion):
                try:
                    chain = await fetch(self._client, workflow)
                except RPCError as error:
                    if error.status != RPCStatusCode.NOT_FOUND:
                        raise
                else:
                    await asyncio.to_thread(self._archive.put, workflow, chain)

    @activity.defn(name=runs.FOLLOW)
    async def follow(self, order: FollowInput) -> Score:
        async with conducted():
            try:
                score: Score = await self._client.get_workflow_handle(order.trial, result_type=Score).result()
            except WorkflowFailureError:
                return Score(verdict="unknown")
            return score

    async def recording(self, submission: Submission, playback: Playback) -> Recording:
        if playback.blob:
            return Recording.model_validate_json(
                await asyncio.to_thread(Blobs(self._archive.store).fetch, playback.blob)
            )
        source = await self.closed_trial(submission, playback.trial)
        return Recording(id=source.id, trial=source.evidence)

    async def closed_trial(self, submission: Submission, label: str) -> TrialRecord:
        """Another trial of the same run. The latest that were asked for are kept."""
        workflow = f"{submission.run}/{label}"
        key = (workflow, submission.submitted)
        if key not in self._closed:
            chain = await asyncio.to_thread(self._archive.get, workflow) or await fetch(self._client, workflow)
            self._closed[key] = await self._read(chain)
        self._closed.move_to_end(key)
        record = self._closed[key]
        while len(self._closed) > _REMEMBERED:
            self._closed.popitem(last=False)
        return record

    async def so_far(self, trial: str) -> TrialRecord | None:
        """A trial that may still be open. None if it has not started."""
        try:
            return await self._read(await fetch(self._client, trial))
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
        return None

    async def _read(self, chain: HistoryChain) -> TrialRecord:
        return await asyncio.to_thread(TrialRecord.read, self._archive.reader(chain))
