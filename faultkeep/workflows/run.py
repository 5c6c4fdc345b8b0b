"""The run workflow: controls, then trials, a few at a time. A search has its trials planned round by round."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from temporalio import workflow
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ActivityError, CancelledError, FailureError

from faultkeep.activities.records import Records, score_in
from faultkeep.activities.search import Planner
from faultkeep.core.errors import require_format
from faultkeep.core.text import seconds
from faultkeep.core.verdict import Grade
from faultkeep.payloads import runs
from faultkeep.payloads.runs import (
    ArchiveInput,
    Conclusion,
    FollowInput,
    PlanInput,
    RecountInput,
    RunInput,
    RunSummary,
    SearchRound,
)
from faultkeep.payloads.search import Spent
from faultkeep.payloads.trials import TrialInput
from faultkeep.verdicts.gate import GateResult, Score, Tally
from faultkeep.workflows.policies import (
    BUGS,
    GRACE,
    LEASE,
    VERDICT,
    Activity,
    In,
    Out,
    close_unless_passed,
    history_is_long,
    search_attributes,
    start,
    summary,
    unless_stopped,
)
from faultkeep.workflows.trial import RunSignals, TrialWorkflow

_TICKS = 100
# The replies of the judge that are kept for other trials. The one that was wanted longest ago makes room.
_MOST_GRADES = 200
_MEMO_FIELDS = {"controls", "scenarios", "inapplicable"}


@workflow.defn(name=runs.RUN, failure_exception_types=BUGS, sandboxed=False)
class RunWorkflow(RunSignals):
    @workflow.init
    def __init__(self, input: RunInput) -> None:
        require_format("this run", input.format, runs.FORMAT)
        self._input, self._outline, self._run = input, input.outline, input.submission.run
        self._progress = input.progress.model_copy(deep=True)
        self._starting: set[int] = set()
        self._tasks: list[asyncio.Task[None]] = []
        self._replayed_this_round = Spent()
        # Unlike `progress.stopped`, this is set even when no trial is left to stop.
        self._halted = self._progress.stopped

    @workflow.signal(name=runs.HALT)
    async def halt(self, reason: str) -> None:
        progress, self._halted = self._progress, self._halted or reason
        if not (progress.stopped or progress.round.ruling) and progress.finished < progress.planned(self._outline):
            progress.stopped = reason
            for index in [index for index in progress.running if index not in self._starting]:
                with self._child(self._outline.slot(index).label) as trial:
                    await trial.signal(TrialWorkflow.halt, reason)

    @workflow.signal(name=runs.REQUEST)
    async def request(self, label: str) -> None:
        progress = self._progress
        if self._over_budget() and not progress.stopped:
            await self._recount()
        if reason := self._over_budget():
            await self.halt(reason)
        elif not progress.stopped:
            progress.model_calls += 1
            with self._child(label) as trial:
                await trial.signal(TrialWorkflow.grant)

    @workflow.signal(name=runs.SPENT)
    def spent(self, tokens: int) -> None:
        self._progress.tokens += tokens

    @workflow.signal(name=runs.ASKING)
    async def asking(self, request: list[str]) -> None:
        """A trial has a question for the judge. It is sent the reply if there is one, and else it is the one to ask."""
        progress, (label, key) = self._progress, request

        def is_being_asked() -> bool:
            return key in progress.asking and any(
                self._outline.slot(i).label == progress.asking[key] for i in progress.running
            )

        while is_being_asked():
            await workflow.wait_condition(lambda: not is_being_asked())
        if grade := progress.grades.pop(key, None):
            progress.grades[key] = grade
        else:
            progress.asking[key] = label
        with self._child(label) as trial:
            await trial.signal(TrialWorkflow.shared, grade or Grade(question=key))

    @workflow.signal(name=runs.GRADED)
    def graded(self, grade: Grade) -> None:
        progress = self._progress
        progress.tokens += grade.tokens
        progress.asking.pop(grade.question, None)
        if not grade.trouble:
            progress.grades = dict([*progress.grades.items(), (grade.question, grade)][-_MOST_GRADES:])

    @workflow.run
    async def run(self, input: RunInput) -> RunSummary:
        progress, outline = self._progress, self._outline
        self._tasks = [asyncio.create_task(self._follow(index)) for index in progress.running]
        self._tasks += [asyncio.create_task(self._archive_trials()), asyncio.create_task(self._enforce_time_budget())]
        while progress.running or progress.unarchived or self._next_index() is not None or self._must_plan():
            try:
                await self._advance()
            except asyncio.CancelledError:
                await self.halt("the run was cancelled")
        await workflow.wait_condition(workflow.all_handlers_finished)
        last, progress.round, progress.grades = progress.round, SearchRound(), {}
        conclusion = Conclusion(
            ruling=last.ruling or progress.gate_result(outline),
            progress=progress,
            exploration=last.exploration,
            shrinking=last.shrinking,
        )
        workflow.upsert_memo({"verdict": conclusion.ruling.verdict, "reason": conclusion.ruling.reason})
        if outline.searchable:
            workflow.upsert_search_attributes([VERDICT.value_set(conclusion.ruling.verdict)])
        await self._archive(ArchiveInput(run=self._run, conclusion=conclusion), "archive the run")
        result = RunSummary.of(input, conclusion)
        lines = [result.reason, *(f"{trial}  {why}" for trial, why in result.trials_not_passed.items())]
        close_unless_passed(result.verdict, "\n".join(lines), result)
        return result

    async def _advance(self) -> None:
        """Start what may start, wait for something to end, and continue as new if the history is long."""
        progress, outline = self._progress, self._outline
        if progress.writers is None and outline.learns and (self._next_index() or 0) >= outline.control_count:
            await self._learn()
        if self._must_plan():
            await self._plan()
        while (index := self._next_index()) is not None:
            progress.started = index + 1
            progress.running.append(index)
            self._starting.add(index)
            self._tasks.append(asyncio.create_task(self._trial(index)))

        def must_continue() -> bool:
            return history_is_long() and not self._starting and workflow.all_handlers_finished()

        await workflow.wait_condition(
            lambda: (
                any(task.done() for task in self._tasks)
                or must_continue()
                or not (progress.running or progress.unarchived)
                or self._must_plan()
            )
        )
        for task in [task for task in self._tasks if task.done()]:
            self._tasks.remove(task)
            task.result()
        if must_continue():
            workflow.continue_as_new(self._input.replace(progress=progress))

    async def _learn(self) -> None:
        progress = self._progress
        try:
            learned = await self._execute(Records.learn, self._input, "learn from the controls", grace=0)
        except ActivityError as error:
            await self.halt(f"the controls could not be read: {error.cause}")
            return
        progress.writers, progress.inapplicable = learned.writers, learned.inapplicable

    def _must_plan(self) -> bool:
        progress = self._progress
        between_rounds = not (progress.running or progress.round.ruling)
        return bool(self._outline.search) and between_rounds and self._next_index() is None

    async def _plan(self) -> None:
        progress = self._progress
        input = PlanInput(
            submission=self._input.submission, outline=self._outline, started=progress.started, stopped=progress.stopped
        )
        try:
            progress.round = await self._execute(Planner.plan, input, "plan the next trials")
            if progress.round.ruling:
                # A halt that came meanwhile found nothing left to stop.
                progress.stopped = input.stopped
        except ActivityError as error:
            if isinstance(error.cause, CancelledError):
                if not (self._halted and workflow.patched("stop-in-every-state")):
                    raise asyncio.CancelledError from None
                progress.stopped = progress.stopped or self._halted
            progress.stopped = progress.stopped or f"the search could not go on: {error.cause}"
            progress.round = SearchRound(ruling=GateResult(verdict="unknown", reason=progress.stopped))
        self._replayed_this_round = Spent()

    def _over_budget(self) -> str:
        """Why the budget allows no more model calls, if it does not. Those answered from a record are free."""
        budget, progress, recent = self._outline.budget, self._progress, self._replayed_this_round
        calls = progress.model_calls - progress.round.replayed.calls - recent.calls
        tokens = progress.tokens - progress.round.replayed.tokens - recent.tokens
        if budget.model_calls and calls >= budget.model_calls:
            return f"the run was stopped at {budget.model_calls} model calls (budget.model_calls)"
        if budget.tokens and tokens >= budget.tokens:
            return f"the run was stopped at {tokens} tokens (budget.tokens)"
        return ""

    async def _recount(self) -> None:
        """A call is granted before anyone knows whether the record has its reply, so forks are refunded."""
        current = self._progress.round
        if forks := [f"{self._run}/{one.slot.label}" for one in current.trials.values() if one.submission.playback]:
            with suppress(ActivityError):
                input = RecountInput(trials=tuple(forks))
                found = await self._execute(Planner.recount, input, "count replayed calls", grace=0)
                if current is self._progress.round and found.calls > self._replayed_this_round.calls:
                    self._replayed_this_round = found

    def _next_index(self) -> int | None:
        """The index of a trial that may start now."""
        progress, outline = self._progress, self._outline
        # Trials are judged against the controls, so they wait for the last of them.
        waits = progress.started == outline.control_count and bool(progress.running)
        if outline.records and progress.started < outline.control_count:
            # The first control of a task makes the record that the others are answered from.
            waits = waits or (progress.started % outline.controls == 1 and progress.started - 1 in progress.running)
        if progress.stopped or waits or len(progress.running) >= outline.concurrency:
            return None
        return progress.next_index(outline)

    async def _trial(self, index: int) -> None:
        outline, slot = self._outline, self._outline.slot(index)
        scenario = (
            None if slot.scenario is None else outline.scenarios[slot.scenario].with_writers(self._progress.writers)
        )
        submission = self._input.submission
        if planned := self._progress.round.trials.get(index):
            submission, slot, scenario = planned.submission, planned.slot, planned.scenario
        input = TrialInput(
            submission=submission,
            slot=slot,
            name=outline.name,
            task=outline.tasks[slot.task],
            scenario=scenario,
            seed=outline.seed,
            controls=outline.controls_of(slot.task) if scenario else (),
            budget=outline.budget,
            searchable=outline.searchable,
        )
        name = f"trial {slot.label}, {scenario.name}" if scenario else f"control {slot.label}"
        try:
            child = await workflow.start_child_workflow(
                TrialWorkflow.run,
                input,
                id=f"{self._run}/{slot.label}",
                task_timeout=LEASE,
                id_reuse_policy=WorkflowIDReusePolicy.ALLOW_DUPLICATE,
                # It must outlive this workflow's continue-as-new.
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                search_attributes=search_attributes(outline.name, outline.searchable),
                static_summary=summary(f"{name}: {input.task}"),
            )
            self._starting.remove(index)
            if self._progress.stopped:
                with self._child(slot.label) as trial:
                    await trial.signal(TrialWorkflow.halt, self._progress.stopped)
            score = await child
        except FailureError as error:
            score = score_in(error)
        self._starting.discard(index)
        self._count(index, score)

    async def _follow(self, index: int) -> None:
        label = self._outline.slot(index).label
        input, score = FollowInput(trial=f"{self._run}/{label}"), Score(verdict="unknown")
        with suppress(ActivityError):
            score = await start(Records.follow, input, f"wait for trial {label}")
        self._count(index, score)

    def _count(self, index: int, score: Score) -> None:
        progress, outline = self._progress, self._outline
        if outline.gate.stop_early:
            # Histories of release 0.1.0 hold this marker.
            workflow.deprecate_patch("stop-early")
        progress.count(outline, index, score)
        progress.stopped = progress.stopped or score.stops_run
        progress.running.remove(index)
        progress.unarchived.append(outline.slot(index).label)
        # With many scenarios, a memo after every trial would fill the history: it holds only what is not zero.
        shown = progress.model_dump(mode="json", include=_MEMO_FIELDS, exclude_defaults=True)
        workflow.upsert_memo({"progress": shown})
        totals = Tally(**progress.totals).text
        workflow.set_current_details(f"{progress.finished} of {progress.planned(outline)} done. Trials: {totals}.")

    async def _archive_trials(self) -> None:
        unarchived = self._progress.unarchived
        while True:
            await workflow.wait_condition(lambda: bool(unarchived))
            labels = tuple(unarchived)
            await self._archive(ArchiveInput(run=self._run, trials=labels), f"archive {', '.join(labels)}")
            del unarchived[: len(labels)]

    async def _enforce_time_budget(self) -> None:
        """Count the budget in short timers: while no worker is up, at most one of them runs out."""
        limit, progress = self._outline.budget.time, self._progress
        if limit is None:
            return
        while progress.seconds < limit:
            tick = min(max(limit / _TICKS, 1), limit - progress.seconds)
            await workflow.sleep(tick)
            progress.seconds = min(progress.seconds + max(tick, 1e-3), limit)
        await self.halt(f"the run was stopped after {seconds(limit)} (budget.time)")

    async def _archive(self, input: ArchiveInput, text: str) -> None:
        # What a worker cannot archive is still in Temporal, and `wait` fetches it from there.
        with suppress(ActivityError):
            await self._execute(Records.archive, input, text)

    async def _execute(self, activity: Activity[In, Out], input: In, text: str, grace: int = GRACE) -> Out:
        return await unless_stopped(start(activity, input, text), lambda: self._halted, grace)

    @contextmanager
    def _child(self, label: str) -> Iterator[workflow.ExternalWorkflowHandle[TrialWorkflow]]:
        """A handle for signalling a trial. That fails, and is ignored, if the trial has just ended."""
        with suppress(FailureError):
            yield workflow.get_external_workflow_handle_for(TrialWorkflow.run, f"{self._run}/{label}")
