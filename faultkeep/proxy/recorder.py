"""Recording a proxy session: numbering and masking its steps, collecting doubts, and giving the result."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from faultkeep.checks.retries import broke, told_to_wait
from faultkeep.core.conversation import Message, ParsedReply
from faultkeep.core.data import canonical
from faultkeep.core.exchange import Call
from faultkeep.core.secret_rules import is_credential
from faultkeep.core.step import Arrival, Causes, Step
from faultkeep.evidence.redaction import Masks
from faultkeep.faults.injection import FaultChain
from faultkeep.gateway.pipeline import BasicContext
from faultkeep.protocols.history import BoundedDict
from faultkeep.protocols.mcp import SESSION
from faultkeep.proxy.plan import Plan
from faultkeep.proxy.results import Journal, ProxyResult
from faultkeep.proxy.scheduler import Assignment, Scheduler
from faultkeep.proxy.tools import Tools
from faultkeep.proxy.window import is_answer

# An agent that has been silent for this long after a broken call, and any wait it was told, has given up.
PATIENCE = 5.0


class ProxyWatcher:
    """Callbacks for the events of a proxy session. Override those that you need."""

    def step(self, scenario: str, step: Step) -> None:
        """Called with each finished `step`, its keys masked, and the name of its `scenario`."""

    def notice(self, message: str) -> None:
        """Called once with each `message` about something that was refused or puts the verdict in doubt."""


@dataclass(frozen=True)
class OpenStep:
    arrival: Arrival
    assignment: Assignment
    chain: FaultChain
    at: float
    causes: Causes
    task: asyncio.Task[None] | None


class Recorder:
    """One session. `expired_sessions` are the MCP sessions that a fault has ended, and `stopping` ends delays."""

    def __init__(self, plan: Plan, journal: Journal, watcher: ProxyWatcher) -> None:
        self.tools, self.expired_sessions, self.stopping = Tools(plan), BoundedDict[str, None](), asyncio.Event()
        self.scheduler = Scheduler(plan, self.tools)
        self.requests = self.count = 0
        self._plan, self._journal, self._watcher = plan, journal, watcher
        self._began, self._finished = time.monotonic(), 0
        self._open: dict[int, OpenStep] = {}
        self._latest: Step | None = None
        self._doubts, self._refused = BoundedDict[str, None](20), BoundedDict[str, None](100)
        self._masks, self._urls, self._credentials = Masks(), list[str](), BoundedDict[tuple[str, str], None](64)

    def mask_url(self, url: str) -> None:
        self._urls.append(url)
        self._masks.add_url("upstream", url)

    def mask(self, headers: Mapping[str, str], path: str) -> None:
        """Keep the keys in a request out of all that is written or shown."""
        found = [(name, value) for name, value in headers.items() if is_credential(name)]
        found += [("url", f"http://proxy?{path.partition('?')[2]}")] if "?" in path else []
        has_new = any(one not in self._credentials for one in found)
        self._credentials.update(dict.fromkeys(found))
        if has_new:
            # Tokens may change with every request, and masks cannot forget.
            self._masks = Masks()
            for name, value in [*self._credentials, *(("upstream", url) for url in self._urls)]:
                self._masks.add_credentials("header", {name: value})

    def doubt(self, reason: str) -> None:
        """Make the session `unknown`, for this `reason`."""
        self._notify_once(self._doubts, hidden := self._masks.hide(reason), hidden)

    def refused(self, address: str) -> None:
        message = f"refused {address}, which is no upstream. To reach it directly, put it in NO_PROXY"
        self._notify_once(self._refused, address, message)

    def prompted(self) -> None:
        """Note a user's message. After an answer that no fault touched, it begins a new turn."""
        if not self._open and self._latest and is_answer(self._latest) and not self._latest.fired:
            self.scheduler.end_turn()

    def open(self, arrival: Arrival, call: Call) -> OpenStep:
        """Number a call and pick its faults. It stays open until `finish` gets its step."""
        self.count += 1
        read_only = self.tools.role(arrival) == "read"
        arrival, at = arrival.replace(number=self.count, read_only=read_only), self._now()
        assignment = self.scheduler.assign(arrival, call, at)
        run = assignment.run
        context = BasicContext(self.stopping, run.tokens, self._session_expirer(call))
        chain = FaultChain(assignment.faults, context, f"{self._plan.seed}/{self.count}", run.firings)
        causes = Causes(not_earlier=tuple(self._open))
        self._open[self.count] = OpenStep(arrival, assignment, chain, at, causes, asyncio.current_task())
        return self._open[self.count]

    def finish(self, step: Step) -> None:
        """Time and mask the step of an open call, and hand it to its scenario, the journal and the watcher."""
        self._finished += 1
        open_step = self._open.pop(step.number)
        took = round(self._now() - open_step.at, 4)
        timed = step.replace(at=open_step.at, took=took, order=self._finished, causes=open_step.causes)
        step, scenario = self._masked(timed), open_step.assignment.run.scenario.name
        if step.call.counts:
            self._latest = step
        self.scheduler.note(open_step.assignment, step)
        self._journal.step(scenario, step)
        self._watcher.step(scenario, step)

    def abandon(self, error: Exception) -> None:
        """Finish the open steps of the current task, which has failed with `error`."""
        self.doubt(f"Faultkeep itself, or a plugin, failed on a request: {type(error).__name__}")
        for open_step in [one for one in self._open.values() if one.task is asyncio.current_task()]:
            self.finish(Step(call=open_step.arrival, trouble="Faultkeep itself, or a plugin, failed"))

    def close(self) -> ProxyResult:
        """Judge what is left, and write the result to the journal."""
        for open_step in self._open.values():
            if open_step.assignment.faults or open_step.arrival.boundary == "tool":
                self.doubt(f"step {open_step.arrival.number} was still unsettled when the proxy was stopped")
        last = self._latest
        early = bool(self._open)
        broken = last is not None and last.fired and broke(last)
        if last and broken and self._now() < last.at + last.took + (told_to_wait(last) or 0) + PATIENCE:
            early = True
            self.doubt(f"the proxy was stopped right after step {last.number}, before the agent had time to react")
        self.scheduler.end_turn(early=early)
        scenarios, not_applicable = self.scheduler.results()
        if not self.count:
            self.doubt("no model call or MCP tool call came through the proxy")
        elif any(one.faults for one in self._plan.all_scenarios) and not any(one.firings for one in scenarios):
            self.doubt("no fault reached the agent")
        if self._journal.trouble:
            self._watcher.notice(self._journal.trouble)
        result = ProxyResult(
            requests=self.requests,
            step_count=self.count,
            scenarios=tuple(scenarios),
            not_applicable=not_applicable,
            doubts=tuple(self._doubts),
            refused=tuple(self._refused),
            journal=str(self._journal.path),
        )
        self._journal.result(result)
        return result

    def _masked(self, step: Step) -> Step:
        """`step` with its keys masked. Copying it is costly, so that is done only if it holds one."""
        messages = step.request.messages if step.request else ()
        parts: list[ParsedReply | Message] = [step.saw, step.actual or step.saw, *messages]
        texts = [text for one in parts for text in (one.text, *(call.arguments for call in one.calls))]
        content = "\n".join([canonical(step.call.arguments), step.trouble, *texts])
        return step if self._masks.hide(content) == content else self._masks.hide(step)

    def _session_expirer(self, call: Call) -> Callable[[], None]:
        return lambda: self.expired_sessions.update({call.request.headers[SESSION]: None})

    def _notify_once(self, told: BoundedDict[str, None], key: str, message: str) -> None:
        if key not in told:
            told[key] = None
            self._watcher.notice(message)

    def _now(self) -> float:
        return round(time.monotonic() - self._began, 4)
