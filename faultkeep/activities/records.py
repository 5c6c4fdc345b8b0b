"""The activities that need no live agent, and so run on any worker."""

import asyncio
from collections import OrderedDict

from temporalio import activity
from temporalio.client import Client, WorkflowFailureError
from temporalio.exceptions import ApplicationError, FailureError

from faultkeep.activities.base import own_workflow
from faultkeep.checks.base import Check
from faultkeep.core.errors import BadInput
from faultkeep.core.evidence import Playback, Recording
from faultkeep.core.verdict import Grade, Judgement
from faultkeep.evidence.archive import Archive
from faultkeep.evidence.blobs import Blobs
from faultkeep.evidence.history import HistoryChain, fetch, ignore_not_found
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
from faultkeep.payloads.runs import ArchiveInput, FollowInput, RunInput, Submission
from faultkeep.payloads.trials import ConsultInput, JudgeInput
from faultkeep.verdicts.controls import ControlSummary, learn
from faultkeep.verdicts.gate import Score
from faultkeep.verdicts.questions import agent_model_of

_CACHED = 64


def score_in(error: FailureError | WorkflowFailureError) -> Score:
    """The score of a trial whose workflow failed. One that did not pass closes in that way, with its score."""
    if isinstance(cause := error.cause, ApplicationError) and cause.type in runs.VERDICT_FAILURES.values():
        return Score.model_validate(cause.details[0])
    return Score(verdict="unknown", reason=f"its workflow failed: {cause or error}")


class Records:
    def __init__(self, client: Client, archive: Archive, signer: Signer) -> None:
        self._client, self._archive, self._signer = client, archive, signer
        self._closed = OrderedDict[tuple[str, float], TrialRecord]()

    async def own_trial(self) -> TrialRecord:
        """The trial that this activity belongs to, as its history has it so far."""
        return await self._read(await fetch(self._client, own_workflow(), activity.info().workflow_run_id))

    @activity.defn(name=runs.LEARN)
    async def learn(self, input: RunInput) -> ControlSummary:
        """Find from a run's controls which tools write and which scenarios apply, before its trials start."""
        experiment, outline = VerifiedSubmission.of(input.submission, self._signer).experiment, input.outline
        labels = [outline.slot(index).label for index in range(outline.control_count)]
        controls = [await self.closed_trial(input.submission, label) for label in labels]
        return await asyncio.to_thread(learn, experiment, [control.evidence for control in controls])

    @activity.defn(name=runs.JUDGE)
    async def judge(self, input: JudgeInput) -> Judgement:
        """Run the checks on this trial's history."""
        record = await self.own_trial()
        checks: tuple[Check, ...] = ()
        masks, judge, by_default = Masks(), None, False
        try:
            verified = VerifiedSubmission.of(record.input.submission, self._signer)
            checks, masks = verified.experiment.checks_of(record.input.slot.scenario), verified.masks({})
            playback = record.input.submission.playback
            if not (playback and playback.offline):
                judge = verified.experiment.judge
                by_default = verified.submission.default_judge and bool(verified.experiment.judging_model)
        except BadInput:
            # If some worker trusted the experiment enough to run it, that one can judge it.
            if record.evidence.steps or not input.cut_short:
                raise
        controls = [await self.closed_trial(record.input.submission, label) for label in record.input.controls]
        judgement = await stoppable(record.judged, checks, controls, masks, run_check)
        if isinstance(judge, JudgeModel):
            return judgement.replace(metered=not judge.python)
        used = agent_model_of(one.evidence for one in (*controls, record)) if by_default else None
        return judgement.replace(metered=True, agent_model=used) if used else judgement.replace(questions=())

    @activity.defn(name=runs.CONSULT)
    async def consult(self, input: ConsultInput) -> Grade:
        if input.known:
            return input.known.replace(tokens=0, reused=True)
        async with Pool() as pool:
            verified = VerifiedSubmission.of(input.submission, self._signer)
            try:
                # In a file that has changed, the judge's credential might now be another service's.
                await asyncio.to_thread(verified.require_same_files)
                credentials = verified.credentials()
            except BadInput as error:
                return input.question.unanswered("", str(error))
            environment = Environment(verified.folder, verified.masks(credentials), credentials)
            judge, model = verified.experiment.judge, verified.experiment.judging_model
            if model and input.agent_model and input.submission.default_judge:
                judge = default_judge(model, input.agent_model, environment)
            if not isinstance(judge, JudgeModel):
                raise BadInput("the experiment has no judge")
            return await ask(judge, input.question, environment, pool)

    @activity.defn(name=runs.ARCHIVE)
    async def archive(self, input: ArchiveInput) -> None:
        for workflow in [f"{input.run}/{label}" for label in input.trials] + [input.run] * bool(input.conclusion):
            with ignore_not_found():
                chain = await fetch(self._client, workflow)
                await asyncio.to_thread(self._archive.put, workflow, chain)

    @activity.defn(name=runs.FOLLOW)
    async def follow(self, input: FollowInput) -> Score:
        try:
            score: Score = await self._client.get_workflow_handle(input.trial, result_type=Score).result()
        except WorkflowFailureError as error:
            return score_in(error)
        return score

    async def recording(self, submission: Submission, playback: Playback) -> Recording:
        """The recording that `playback` names: a blob, or another trial of the submission's run."""
        if playback.blob:
            data = await asyncio.to_thread(Blobs(self._archive.store).fetch, playback.blob)
            return Recording.model_validate_json(data)
        source = await self.closed_trial(submission, playback.trial)
        return Recording(id=source.id, trial=source.evidence)

    async def closed_trial(self, submission: Submission, label: str) -> TrialRecord:
        """The closed trial `label` of the submission's run, from a cache, the archive or the server."""
        workflow = f"{submission.run}/{label}"
        key = (workflow, submission.submitted)
        if key not in self._closed:
            chain = await asyncio.to_thread(self._archive.get, workflow) or await fetch(self._client, workflow)
            self._closed[key] = await self._read(chain)
        self._closed.move_to_end(key)
        record = self._closed[key]
        while len(self._closed) > _CACHED:
            self._closed.popitem(last=False)
        return record

    async def current_trial(self, trial: str) -> TrialRecord | None:
        """A trial that may still be open. None if it has not started."""
        with ignore_not_found():
            return await self._read(await fetch(self._client, trial))
        return None

    async def _read(self, chain: HistoryChain) -> TrialRecord:
        return await asyncio.to_thread(TrialRecord.read, self._archive.reader(chain))
