"""What a history says happened. Judging, resuming and every report read it through here."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from faultkeep.checks.base import Check
from faultkeep.core.data import Record
from faultkeep.core.evidence import Epoch, Evidence, Recording, TrialEnd
from faultkeep.core.meaning import Meaning
from faultkeep.core.step import Step
from faultkeep.core.verdict import CheckResult, Grade, Judgement, worst
from faultkeep.evidence.history import Reader
from faultkeep.evidence.redaction import FieldMasks, Masks
from faultkeep.faults.injection import with_lost_faults_missed
from faultkeep.payloads import runs
from faultkeep.payloads.runs import ArchiveInput, Conclusion, RunInput
from faultkeep.payloads.trials import JudgeInput, RestoreInput, TrialInput
from faultkeep.verdicts.replay import judge_replay, without_new_columns
from faultkeep.verdicts.trial import CheckRunner, judge


class TrialRecord(Record):
    """A trial as its history has it. `evidence` is the last attempt, and `abandoned` are those before a restart.

    `cut_short` says why the trial did not reach its end, if it did not. A replay has the recording that it `replayed`.
    A placeholder for a trial whose evidence cannot be read says what is `missing`.
    """

    input: TrialInput
    evidence: Evidence
    abandoned: tuple[Evidence, ...] = ()
    epochs: tuple[Epoch, ...] = ()
    worlds: dict[str, str] = {}
    judgement: Judgement
    cut_short: str = ""
    replayed: Recording | None = None
    missing: str = ""

    @property
    def id(self) -> str:
        return f"{self.input.submission.run}/{self.input.slot.label}"

    @property
    def is_baseline(self) -> bool:
        """Whether this control shows what the agent does when all is well."""
        end, judgement = self.evidence.closing, self.judgement
        ended_well = end is not None and not end.limit and not end.exit.code
        return ended_well and not judgement.critical and all(one.kind != "infrastructure" for one in judgement.checks)

    def masked(self, masks: FieldMasks) -> "TrialRecord":
        """Fit to be shown: without the values of fields such as `password`, which `masks` learn."""
        # Step by step, since learning makes a copy.
        for part in (*self.evidence.steps, self.evidence.replace(steps=(), controls=()), self.abandoned):
            masks.learn(part)
        return masks.hide(self)

    def with_missing_evidence(self, what: str) -> "TrialRecord":
        """With a finding that some evidence is missing, so that it cannot pass."""
        doubt = CheckResult(kind="evidence", verdict="unknown", reason=what)
        verdict = worst([self.judgement.verdict, "unknown"])
        return self.replace(judgement=self.judgement.replace(verdict=verdict, checks=(doubt, *self.judgement.checks)))

    def judged(
        self, checks: Sequence[Check], controls: Iterable["TrialRecord"], masks: Masks, run_check: CheckRunner
    ) -> Judgement:
        """Judge the trial by `checks`. They see the secrets that `masks` know, and the result holds none."""
        recording, playback, end = self.replayed, self.input.submission.playback, self.evidence.closing
        if (fields := FieldMasks(recording)).tags:
            fields.learn(self.evidence)
            recording = fields.reveal(recording)
        baselines = recording.controls if recording else tuple(one.evidence for one in controls if one.is_baseline)
        grades = (*self.evidence.opinions, *(recording.trial.opinions if recording else ()))

        masks.learn([self.input.task, *map(dict, checks)])

        def revealed(evidence: Evidence) -> Evidence:
            return masks.reveal(evidence.replace(controls=baselines)).replace(secrets=masks.known)

        def judge_with(chosen: Sequence[Check], cut_short: str) -> Judgement:
            attempts = [revealed(attempt) for attempt in self.abandoned]
            own = without_new_columns(self.evidence, recording) if recording else self.evidence
            trial = revealed(own.replace(opinions=grades))
            return masks.hide(judge(trial, chosen, self.input.plan, attempts, self.cut_short or cut_short, run_check))

        if recording and playback and end:
            return judge_replay(judge_with, checks, self.evidence, playback, recording)
        return judge_with(checks, "")

    @classmethod
    def read(cls, history: Reader) -> "TrialRecord":
        input = TrialInput.model_validate(history.input("this trial"))
        prices = input.submission.experiment.get("prices", {})
        task = Masks().hide(input.task)
        blank = Evidence(task=task, control=input.scenario is None, started=history.started, prices=prices)
        run, meaning = input.submission.run, Meaning.among(input.submission.experiment)
        blank = blank.replace(id=f"{run}/{input.slot.label}", meaning=meaning)
        blob = input.submission.playback and input.submission.playback.blob
        steps: dict[int, Step] = {}
        abandoned: list[Evidence] = []
        epochs: list[Epoch] = []
        worlds: dict[str, str] = {}
        end = judgement = None
        grades: list[Grade] = []
        judging, cut_short = False, ""

        def attempt() -> Evidence:
            return blank.replace(
                steps=with_lost_faults_missed([steps[number] for number in sorted(steps)]), closing=end
            )

        for event in history.entries():
            judging |= event.name == runs.JUDGE
            if event.name == runs.JUDGE and event.completed:
                judgement = Judgement.model_validate(event.result)
            elif event.name == runs.JUDGE:
                cut_short = JudgeInput.model_validate(event.input).cut_short
            elif event.name == runs.CONSULT and event.completed:
                grades.append(Grade.model_validate(event.result))
            elif event.name == runs.RESTORE and not event.completed:
                restore, end = RestoreInput.model_validate(event.input), None
                epochs.append(Epoch(number=restore.epoch, mode=restore.mode, reason=restore.reason))
                lost = set(steps) if restore.mode == "restart" else {call.number for call in restore.lost} & set(steps)
                if lost:
                    abandoned.append(attempt())
                steps = {number: step for number, step in steps.items() if number not in lost}
            # A result that comes in after its epoch was given up belongs to a world that is gone.
            elif judging or not event.completed or event.input["epoch"] != epochs[-1].number:
                continue
            elif event.name == runs.RESTORE:
                epochs[-1] = epochs[-1].replace(worker=event.result["worker"], kept=event.result["kept"])
                worlds = event.result["worlds"]
            elif event.name == runs.STEP:
                step = Step.model_validate(history.blobs.unpack(event.result["step"]))
                steps[event.input["number"]] = step.compacted()
            elif event.name == runs.ATTEND:
                end = TrialEnd.model_validate(history.blobs.unpack(event.result))
        if judgement is None:
            unjudged = (history.reason or "it could not be judged") if judging else "it has not finished"
            reason = history.abort_reason or unjudged
            doubt = CheckResult(kind="infrastructure", verdict="unknown", reason=reason)
            judgement = Judgement(verdict="unknown", checks=(doubt,))
            cut_short = cut_short if judging else reason
        return cls(
            input=input,
            evidence=attempt().replace(opinions=tuple(grades)),
            abandoned=tuple(abandoned),
            epochs=tuple(epochs),
            worlds=worlds,
            judgement=judgement,
            cut_short=cut_short,
            replayed=Recording.model_validate_json(history.blobs.fetch(blob)) if blob else None,
        )


class RunRecord(Record):
    """A run as its history has it. With no `conclusion` it is still open, or has an `abort_reason`."""

    input: RunInput
    started: float
    ended: float | None = None
    conclusion: Conclusion | None = None
    abort_reason: str = ""

    @property
    def id(self) -> str:
        return self.input.submission.run

    @cached_property
    def finished(self) -> frozenset[str]:
        """The labels of the trials that it counted. Controls, and each scenario's trials, start in order."""
        outline, progress = self.input.outline, (self.conclusion or self.input).progress
        labels = [f"c{index + 1}" for index in range(progress.controls.finished)]
        for scenario, tally in progress.scenarios.items():
            labels += [str(scenario * outline.per_scenario + index + 1) for index in range(tally.finished)]
        return frozenset(labels)

    def placeholder(self, label: str, missing: str) -> TrialRecord:
        """An `unknown` trial in the place of one whose evidence cannot be read."""
        outline = self.input.outline
        index = int(label.lstrip("c")) - 1 + (0 if label.startswith("c") else outline.control_count)
        slot = outline.slot(min(index, outline.size - 1)).replace(label=label)
        scenario = None if slot.scenario is None else outline.scenarios[slot.scenario]
        # A search chooses each trial's task, and only the trial recorded which.
        slot = slot.replace(task=0) if outline.search and scenario else slot
        task = outline.tasks[slot.task]
        input = TrialInput(submission=self.input.submission, slot=slot, name=outline.name, task=task, scenario=scenario)
        evidence, judgement = Evidence(task=Masks().hide(task)), Judgement(verdict="unknown", checks=())
        record = TrialRecord(input=input, evidence=evidence, judgement=judgement, cut_short=missing, missing=missing)
        return record.with_missing_evidence(missing)

    @classmethod
    def read(cls, history: Reader) -> "RunRecord":
        input = RunInput.model_validate(history.input("this run"))
        archives = [ArchiveInput.model_validate(e.input) for e in history.entries() if e.name == runs.ARCHIVE]
        conclusion = archives[-1].conclusion if archives else None
        ended = history.last_event if conclusion or history.abort_reason else None
        return cls(
            input=input, started=history.started, ended=ended, conclusion=conclusion, abort_reason=history.abort_reason
        )
