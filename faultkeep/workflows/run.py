"""One run: controls, then trials, a few at a time. A search has its trials planned round by round."""

import asyncio
from contextlib import suppress
from typing import Any

from temporalio import workflow
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ActivityError, CancelledError, FailureError

from faultkeep.core.errors import require_format
from faultkeep.core.grade import Grade
from faultkeep.core.text import seconds
from faultkeep.payloads import runs
from faultkeep.payloads.runs import (
    ArchiveInput,
    Conclusion,
    FollowInput,
    PlanInput,
    RecountInput,
    RunInput,
    SearchRound,
    TrialInput,
)
from faultkeep.payloads.search import Spent
from faultkeep.verdicts.controls import LEARN, ControlSummary
from faultkeep.verdicts.gate import Ruling, Score
from faultkeep.workflows.policies import (
    BUGS,
    GRACE,
    LEASE,
    VERDICT,
    history_is_long,
    search_attributes,
    start,
    summary,
    unless_stopped,
)

_TICKS = 100
# The replies of the judge that are kept for other trials. The one that was wanted longest ago makes room.
_MOST_GRADES = 200
_SHOWN = {"controls", "scenarios", "inapplicable"}


@workflow.defn(name=runs.RUN, failure_exception_types=BUGS, sandboxed=False)
class RunWorkflow:
    @workflow.init
    def __init__(self, order: RunInput) -> None:
        require_format("this run", order.format, runs.FORMAT)
        self._order, self._outline, self._run = order, order.outline, order.submission.run
        self._progress = order.progress.model_copy(deep=True)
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
                await self._tell(self._outline.slot(index).label, runs.HALT, reason)

    @workflow.signal(name=runs.REQUEST)
    async def request(self, label: str) -> None:
        """A trial asks to make one model call."""
        progress = self._progress
        if self._overspent() and not progress.stopped:
            await self._recount()
        if reason := self._overspent():
            await self.halt(reason)
        elif not progress.stopped:
            progress.model_calls += 1
            await self._tell(label, runs.GRANT)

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
        if opinion := progress.grades.pop(key, None):
            progress.grades[key] = opinion
        else:
            progress.asking[key] = label
        await self._tell(label, runs.SHARED, opinion or Grade(question=key))

    @workflow.signal(name=runs.GRADED)
    def graded(self, opinion: Grade) -> None:
        progress = self._progress
        progress.tokens += opinion.tokens
        progress.asking.pop(opinion.question, None)
        if not opinion.trouble:
            progress.grades = dict([*progress.grades.items(), (opinion.question, opinion)][-_MOST_GRADES:])

    @workflow.run
    async def run(self, order: RunInput) -> Conclusion:
        progress, outline = self._progress, self._outline
        self._tasks = [asyncio.create_task(self._follow(index)) for index in progress.running]
        self._tasks += [asyncio.create_task(self._keep_archiving()), asyncio.create_task(self._keep_time())]
        while progress.running or progress.unarchived or self._startable() is not None or self._must_plan():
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
        return conclusion

    async def _advance(self) -> None:
        progress, outline = self._progress, self._outline
        if progress.writers is None and outline.learns and (self._startable() or 0) >= outline.control_count:
            await self._learn()
        if self._must_plan():
            await self._plan()
        while (index := self._startable()) is not None:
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
            workflow.continue_as_new(self._order.replace(progress=progress))

    async def _learn(self) -> None:
        progress = self._progress
        try:
            lessons = await self._ask(LEARN, self._order, ControlSummary, "learn from the controls", grace=0)
        except ActivityError as error:
            await self.halt(f"the controls could not be read: {error.cause}")
            return
        progress.writers, progress.inapplicable = lessons.writers, lessons.inapplicable

    def _must_plan(self) -> bool:
        progress = self._progress
        return (
            bool(self._outline.search and not (progress.running or progress.round.ruling)) and self._startable() is None
        )

    async def _plan(self) -> None:
        progress = self._progress
        order = PlanInput(
            submission=self._order.submission, outline=self._outline, started=progress.started, stopped=progress.stopped
        )
        try:
            progress.round = await self._ask(runs.PLAN, order, SearchRound, "plan the next trials")
            if progress.round.ruling:
                # A halt that came meanwhile found nothing left to stop.
                progress.stopped = order.stopped
        except ActivityError as error:
            if isinstance(error.cause, CancelledError):
                if not (self._halted and workflow.patched("stop-in-every-state")):
                    raise asyncio.CancelledError from None
                progress.stopped = progress.stopped or self._halted
            progress.stopped = progress.stopped or f"the search could not go on: {error.cause}"
            progress.round = SearchRound(ruling=Ruling(verdict="unknown", reason=progress.stopped))
        self._replayed_this_round = Spent()

    def _overspent(self) -> str:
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
                order = RecountInput(trials=tuple(forks))
                found = await self._ask(runs.RECOUNT, order, Spent, "count replayed calls", grace=0)
                if current is self._progress.round and found.calls > self._replayed_this_round.calls:
                    self._replayed_this_round = found

    def _startable(self) -> int | None:
        """The index of a trial that may start now."""
        progress, outline = self._progress, self._outline
        # Trials are judged against the controls, so they wait for the last of them.
        waits = progress.started == outline.control_count and progress.running
        if progress.stopped or waits or len(progress.running) >= outline.concurrency:
            return None
        return progress.next_index(outline)

    async def _trial(self, index: int) -> None:
        outline, slot = self._outline, self._outline.slot(index)
        scenario = (
            None if slot.scenario is None else outline.scenarios[slot.scenario].with_writers(self._progress.writers)
        )
        submission = self._order.submission
        if planned := self._progress.round.trials.get(index):
            submission, slot, scenario = planned.submission, planned.slot, planned.scenario
        order = TrialInput(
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
        score = Score(verdict="unknown")
        with suppress(FailureError):
            child = await workflow.start_child_workflow(
                runs.TRIAL,
                order,
                id=f"{self._run}/{slot.label}",
                result_type=Score,
                task_timeout=LEASE,
                id_reuse_policy=WorkflowIDReusePolicy.ALLOW_DUPLICATE,
                # It must outlive this workflow's continue-as-new.
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                search_attributes=search_attributes(outline.name, outline.searchable),
                static_summary=summary(f"{scenario.name if scenario else 'control'}: {order.task}"),
            )
            self._starting.remove(index)
            if self._progress.stopped:
                await self._tell(slot.label, runs.HALT, self._progress.stopped)
            score = await child
        self._starting.discard(index)
        self._count(index, score)

    async def _follow(self, index: int) -> None:
        label = self._outline.slot(index).label
        order, score = FollowInput(trial=f"{self._run}/{label}"), Score(verdict="unknown")
        with suppress(ActivityError):
            score = await start(runs.FOLLOW, order, Score, f"wait for trial {label}")
        self._count(index, score)

    def _count(self, index: int, score: Score) -> None:
        progress, outline = self._progress, self._outline
        if outline.gate.stop_early and not workflow.patched("stop-early"):
            outline = outline.replace(gate=outline.gate.replace(stop_early=False))
        progress.count(outline, index, score)
        progress.running.remove(index)
        progress.unarchived.append(outline.slot(index).label)
        # With many scenarios, a memo after every trial would fill the history: it holds only what is not zero.
        shown = progress.model_dump(mode="json", include=_SHOWN, exclude_defaults=True)
        workflow.upsert_memo({"progress": shown})

    async def _keep_archiving(self) -> None:
        unarchived = self._progress.unarchived
        while True:
            await workflow.wait_condition(lambda: bool(unarchived))
            labels = tuple(unarchived)
            await self._archive(ArchiveInput(run=self._run, trials=labels), summary(f"archive {', '.join(labels)}"))
            del unarchived[: len(labels)]

    async def _keep_time(self) -> None:
        """Count the budget in short timers: while no worker is up, at most one of them runs out."""
        limit, progress = self._outline.budget.time, self._progress
        if limit is None:
            return
        while progress.seconds < limit:
            tick = min(max(limit / _TICKS, 1), limit - progress.seconds)
            await workflow.sleep(tick)
            progress.seconds = min(progress.seconds + max(tick, 1e-3), limit)
        await self.halt(f"the run was stopped after {seconds(limit)} (budget.time)")

    async def _archive(self, order: ArchiveInput, text: str) -> None:
        # What a worker cannot archive is still in Temporal, and `wait` fetches it from there.
        with suppress(ActivityError):
            await self._ask(runs.ARCHIVE, order, None, text)

    async def _ask(self, name: str, order: object, result: type | None, text: str, grace: int = GRACE) -> Any:
        return await unless_stopped(start(name, order, result, text), lambda: self._halted, grace)

    async def _tell(self, label: str, signal: str, *values: object) -> None:
        # The trial may have just ended.
        with suppress(FailureError):
            await workflow.get_external_workflow_handle(f"{self._run}/{label}").signal(signal, args=values)
