"""The trial workflow: restore the world and the agent, run a step for every call, judge, and release."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from temporalio import workflow
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError, FailureError, TimeoutError

from faultkeep.activities.records import Records
from faultkeep.activities.restore import Restorer
from faultkeep.activities.trial import LiveTrials
from faultkeep.core.errors import require_format
from faultkeep.core.step import Arrival
from faultkeep.core.text import clipped, seconds
from faultkeep.core.verdict import MOST_ROUNDS, CheckResult, Grade, Judgement, Question
from faultkeep.payloads import runs
from faultkeep.payloads.trials import (
    Batch,
    ConsultInput,
    EpochInput,
    Frontier,
    JudgeInput,
    Mode,
    Pending,
    RestoreInput,
    StepInput,
    TrialInput,
)
from faultkeep.verdicts.gate import Score
from faultkeep.workflows.policies import (
    BUGS,
    GRACE,
    VERDICT,
    In,
    close_unless_passed,
    history_is_long,
    start,
    summary,
    unless_stopped,
)

_MOST_RESTARTS = 3
# Epochs in a row that settle nothing new. A lost worker costs one, and an error more, as it is likelier to recur.
_MOST_FAILED_EPOCHS, _ERROR_COST = 12, 4
_QUESTIONS_AT_ONCE = 4
_LONGEST_REASON, _MOST_NAMED_STEPS = 300, 3
# Seconds to wait for a question that another trial is putting to the judge.
_SHARED_GRADE_TIMEOUT = 600


class RunSignals:
    """The signals that a trial sends to its run. `RunWorkflow` imports this module, and implements them."""

    @workflow.signal(name=runs.REQUEST)
    async def request(self, label: str) -> None:
        """The trial `label` asks to make one model call. The run replies with `grant`, or halts it."""

    @workflow.signal(name=runs.SPENT)
    def spent(self, tokens: int) -> None:
        """A trial has used so many `tokens`."""

    @workflow.signal(name=runs.ASKING)
    async def asking(self, request: list[str]) -> None:
        """A trial has a question for the judge: its label, and the question's key. The run replies with `shared`."""

    @workflow.signal(name=runs.GRADED)
    def graded(self, grade: Grade) -> None:
        """A trial has the judge's reply, for the run to share."""


@workflow.defn(name=runs.TRIAL, failure_exception_types=BUGS, sandboxed=False)
class TrialWorkflow:
    @workflow.init
    def __init__(self, input: TrialInput) -> None:
        require_format("this trial", input.format, runs.FORMAT)
        self._input, self._state = input, input.state.model_copy(deep=True)
        self._allowed_calls = 0
        self._shared: dict[str, Grade] = {}

    @workflow.signal(name=runs.ARRIVED)
    def arrived(self, batch: Batch) -> None:
        state = self._state
        if batch.epoch == state.epoch:
            state.inbox |= {place: call for place, call in enumerate(batch.calls, batch.first) if place >= state.taken}
            state.frontier.expect_refunds(batch.missed)

    @workflow.signal(name=runs.HALT)
    def halt(self, reason: str) -> None:
        self._state.stopped = self._state.stopped or reason

    @workflow.signal(name=runs.GRANT)
    def grant(self) -> None:
        self._allowed_calls += 1

    @workflow.signal(name=runs.SHARED)
    def shared(self, grade: Grade) -> None:
        """The run's reply to `asking`. One with no judge means that this trial is to ask."""
        self._shared[grade.question] = grade

    @workflow.run
    async def run(self, input: TrialInput) -> Score:
        try:
            cut_short = await self._run_epochs()
        except asyncio.CancelledError:
            cut_short = "the trial was cancelled"
        released = asyncio.create_task(self._release(self._state.epoch, self._state.queue))
        judgement = await self._judge(cut_short)
        asked: set[str] = set()
        for _ in range(MOST_ROUNDS):
            questions = [question for question in judgement.questions if question.key not in asked]
            if not questions or (asked and not workflow.patched("judge-rounds")):
                break
            asked |= {question.key for question in questions}
            await self._consult(questions, judgement)
            judgement = await self._judge(cut_short, judgement)
        await released
        workflow.upsert_memo({"verdict": judgement.verdict, "reason": judgement.reason[:500]})
        if input.searchable:
            workflow.upsert_search_attributes([VERDICT.value_set(judgement.verdict)])
        steps = "".join(f" (step {text})" for text in self._state.faulted.values())
        reason = judgement.reason and clipped(judgement.reason, _LONGEST_REASON) + steps
        workflow.set_current_details(summary(f"{judgement.verdict.upper()} {reason}"))
        score = Score(
            verdict=judgement.verdict,
            critical=judgement.critical,
            exposed=judgement.exposed,
            reason=reason,
            stops_run=judgement.stops_run,
        )
        if score.exposed:
            close_unless_passed(score.verdict, reason, score)
        return score

    def _stopped(self) -> str:
        return self._state.stopped

    async def _judge(self, cut_short: str, earlier: Judgement | None = None) -> Judgement:
        text = "judge the evidence" + (", with the judge's opinions" if earlier else "")
        workflow.set_current_details("The agent has ended, and the evidence is being judged.")
        judging = start(Records.judge, JudgeInput(cut_short=cut_short), text)
        try:
            return await unless_stopped(judging, self._stopped)
        except ActivityError as error:
            why = _cause(error)[1]
            if isinstance(error.cause, CancelledError):
                why = f"{self._stopped()}, and judging had {GRACE}s more" if self._stopped() else "it was cancelled"
            doubt = CheckResult(kind="infrastructure", verdict="unknown", reason=f"it could not be judged: {why}")
            return earlier or Judgement(verdict="unknown", checks=(doubt,))

    async def _consult(self, questions: Sequence[Question], judgement: Judgement) -> None:
        """The replies stay in the history, where the next judging reads them. A lost one leaves its check unknown."""
        slots, budget = asyncio.Semaphore(_QUESTIONS_AT_ONCE), self._input.budget
        through_run = workflow.patched("judge-rounds")
        metered = through_run and judgement.metered and bool(budget.model_calls or budget.tokens)

        async def ask(question: Question) -> None:
            async with slots:
                known = await self._shared_grade(question) if through_run else None
                if metered and not known and not await self._request_call():
                    return
                input = ConsultInput(
                    question=question, submission=self._input.submission, agent_model=judgement.agent_model, known=known
                )
                what = "as the judge told another trial" if known else "ask the judge"
                grade = await start(Records.consult, input, f"{what}: {question.topic}, {question.about}")
                if through_run and not known:
                    await self._signal_run(RunSignals.graded, grade)

        with suppress(asyncio.CancelledError):
            await unless_stopped(asyncio.gather(*map(ask, questions), return_exceptions=True), self._stopped)

    async def _shared_grade(self, question: Question) -> Grade | None:
        """The reply that another trial of the run got, or is about to get."""
        await self._signal_run(RunSignals.asking, [self._input.slot.label, question.key])
        with suppress(asyncio.TimeoutError):
            await workflow.wait_condition(
                lambda: question.key in self._shared or bool(self._stopped()), timeout=_SHARED_GRADE_TIMEOUT
            )
        return known if (known := self._shared.get(question.key)) and known.judge else None

    async def _request_call(self) -> bool:
        """Whether the budget allows the judge one more call."""
        await self._signal_run(RunSignals.request, self._input.slot.label)
        while not (self._allowed_calls or self._stopped()):
            await workflow.wait_condition(lambda: self._allowed_calls > 0 or bool(self._stopped()))
        if granted := self._allowed_calls > 0:
            self._allowed_calls -= 1
        return granted

    async def _run_epochs(self) -> str:
        """Go through epochs until one ends well. Returns why the trial was cut short, if it was."""
        state, reason, lost = self._state, "", list[Arrival]()
        mode: Mode = "start"
        while not state.stopped:
            try:
                if not state.queue:
                    await self._restore(mode, reason, lost)
                return "" if await self._run_steps() else state.stopped
            except ActivityError as error:
                kind, reason = _cause(error)
                if isinstance(error.cause, CancelledError) and workflow.patched("stop-in-every-state"):
                    return state.stopped or "the trial was cancelled"
            if kind == runs.UNDECIDABLE:
                return reason
            state.fruitless += {runs.WORKER_LOST: 1, runs.DIVERGED: 0}.get(kind, _ERROR_COST)
            if state.fruitless >= _MOST_FAILED_EPOCHS:
                return reason
            if kind == runs.DIVERGED and state.restarts >= _MOST_RESTARTS:
                return f"the trial was started again {_MOST_RESTARTS} times, and then: {reason}"
            # Calls lost with an epoch stay lost until a restore has dealt with them.
            lost = [*([] if state.queue else lost), *state.frontier.crash()]
            if kind != runs.WORKER_LOST:
                await self._release(state.epoch, state.queue)
            if kind == runs.DIVERGED:
                state.frontier, state.restarts, mode = Frontier(), state.restarts + 1, "restart"
            elif state.queue:
                mode = "resume"
            state.queue = ""
        return state.stopped

    async def _restore(self, mode: Mode, reason: str, lost: list[Arrival]) -> None:
        input, state = self._input, self._state
        state.epoch, state.inbox, state.taken = state.epoch + 1, {}, 0
        holes = tuple(hole.call for hole in state.frontier.holes.values())
        restore = RestoreInput(submission=input.submission, slot=input.slot, epoch=state.epoch, mode=mode)
        restore = restore.replace(reason=reason, lost=tuple(lost), holes=holes, controls=input.controls)
        text = "fresh world, start the agent" if mode == "start" else f"{mode}: {reason}"
        workflow.set_current_details(summary(text.capitalize()))
        state.faulted = {} if mode == "restart" else state.faulted
        restored = await unless_stopped(start(Restorer.restore, restore, text), self._stopped, grace=0)
        state.queue, state.patience = restored.queue, restored.patience

    async def _watch_progress(self) -> None:
        """Halt a trial whose worker lives and does not end it. It takes two timers, as an outage can use up one."""
        state, idle = self._state, 0
        while state.patience and idle < 2:
            taken = state.taken
            await workflow.sleep(state.patience)
            idle = idle + 1 if state.taken == taken else 0
        if idle:
            self.halt(f"the trial made no call for {seconds(2 * state.patience)}, and its worker did not end it")

    async def _run_steps(self) -> bool:
        """Run a step for each call until the agent has ended. False if the trial was halted first."""
        state = self._state
        agent = start(LiveTrials.attend, EpochInput(epoch=state.epoch), "the agent, until it ends", state.queue)
        steps: list[asyncio.Task[None]] = []
        continuing, backstop = False, asyncio.create_task(self._watch_progress())

        def can_take() -> bool:
            # Steps that always overlap would leave no quiet moment to continue as new, so one is made.
            return state.taken in state.inbox and state.frontier.can_decide() and not (steps and history_is_long(8))

        def must_wake() -> bool:
            agent_ended = agent.done() and (not steps or agent.exception() is not None)
            return bool(state.stopped) or agent_ended or can_take() or any(step.done() for step in steps)

        try:
            while True:
                await workflow.wait_condition(must_wake)
                for step in [step for step in steps if step.done()]:
                    steps.remove(step)
                    step.result()
                if agent.done() and agent.result() and not steps:
                    return True
                if state.stopped:
                    return False
                if not steps and not agent.done() and history_is_long():
                    continuing = True
                    workflow.continue_as_new(self._input.replace(state=state))
                while can_take():
                    steps.append(asyncio.create_task(self._step(self._take())))
        finally:
            for task in (*steps, backstop, *([] if continuing else [agent])):
                task.add_done_callback(_ignore)
                task.cancel()

    def _take(self) -> Pending:
        input, state = self._input, self._state
        call = state.inbox.pop(state.taken)
        state.taken += 1
        hole = state.frontier.holes.pop(call.number, None)
        seed = f"{input.seed}/{input.slot.seed_label}"
        decision = hole.decision if hole else state.frontier.cursor.decide(input.plan, call, seed)
        state.frontier.pending[call.number] = pending = Pending(call=call, decision=decision)
        return pending

    async def _step(self, pending: Pending) -> None:
        call, state, budget = pending.call, self._state, self._input.budget
        if call.paid and (budget.model_calls or budget.tokens):
            await self._signal_run(RunSignals.request, self._input.slot.label)
            while not self._allowed_calls:
                await workflow.wait_condition(lambda: self._allowed_calls > 0)
            self._allowed_calls -= 1
        faults = {rule: self._input.plan[rule].kind for rule in pending.decision.hits}
        text = f"{call.number}. " + (f"{' + '.join(faults.values())} on " if faults else "") + call.label
        input = StepInput(epoch=state.epoch, number=call.number, faults=faults)
        workflow.set_current_details(summary(f"At step {text}"))
        result = await start(LiveTrials.step, input, text, state.queue)
        if faults.keys() - set(result.missed) and len(state.faulted) < _MOST_NAMED_STEPS:
            state.faulted[call.number] = clipped(text, 100)
        settled = state.frontier.highest_settled
        state.frontier.record(call.number, result.causes, result.missed)
        if state.frontier.highest_settled > settled:
            state.fruitless = 0
        if result.next:
            self.arrived(result.next)
        if budget.tokens and result.tokens:
            await self._signal_run(RunSignals.spent, result.tokens)

    async def _signal_run(self, signal: Callable[[RunSignals, In], Awaitable[None] | None], value: In) -> None:
        try:
            await workflow.get_external_workflow_handle(self._input.submission.run).signal(signal, value)
        except FailureError:
            self.halt("the run that holds the budget has ended")

    async def _release(self, epoch: int, queue: str) -> None:
        if queue:
            # A dead worker has released everything already.
            with suppress(ActivityError):
                input, text = EpochInput(epoch=epoch), "stop processes, remove the world"
                await unless_stopped(start(LiveTrials.release, input, text, queue), self._stopped)


def _cause(error: ActivityError) -> tuple[str, str]:
    """The type and message of an activity's failure."""
    cause = error.cause
    if isinstance(cause, ApplicationError):
        return cause.type or "", cause.message
    return runs.WORKER_LOST, "the worker was lost" if isinstance(cause, TimeoutError) else "the worker was stopped"


def _ignore(task: "asyncio.Future[Any]") -> None:
    """Retrieve the error of a task that ended with its epoch, so that it is not logged."""
    if not task.cancelled():
        task.exception()
