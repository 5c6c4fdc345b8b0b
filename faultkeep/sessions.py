"""Faults inside a plain unit test: the step pipeline with no server, no HTTP and no world."""

import asyncio
import json
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from pydantic import TypeAdapter, ValidationError

from faultkeep.core.errors import BadInput
from faultkeep.core.evidence import Evidence
from faultkeep.core.exchange import Call, Reply, Request
from faultkeep.core.generated import idempotency_key
from faultkeep.core.settings import field_errors, listed
from faultkeep.core.step import IN_AGENT, Arrival, Delivery, Step
from faultkeep.faults.injection import FaultChain
from faultkeep.faults.plan import Rule, WrittenRule
from faultkeep.faults.selection import Cursor
from faultkeep.faults.unfired import why_unfired
from faultkeep.gateway.pipeline import BasicContext, Caller, PendingCall, Pipeline
from faultkeep.instrument import nodes, wrappers
from faultkeep.loader.plugins import Plugins
from faultkeep.protocols.function import BOUNDARIES, OFFERS, call_in


class Session:
    """The calls and faults of a `session` block so far. `rules` are its faults, and `seed` decides their draws."""

    def __init__(self, rules: Sequence[Rule], seed: int) -> None:
        self._rules, self._seed, self._plan = rules, seed, [rule.trigger for rule in rules]
        self._cursor, self._count = Cursor(), 0
        self._steps: list[Step] = []
        self._firings = Counter[int]()

    @property
    def steps(self) -> list[Step]:
        """The calls in order. Each has what was asked, what really `happened`, and what the caller `saw`."""
        return sorted(self._steps, key=lambda step: step.number)

    @property
    def fired(self) -> list[str]:
        """The kind of each fault that reached the caller, once for each time."""
        return [fault.kind for step in self.steps for fault in step.fired]

    @property
    def unfired(self) -> list[str]:
        """For each planned fault that never did, why not."""
        evidence = Evidence(steps=tuple(self.steps))
        return list(filter(None, (why_unfired(index, one, evidence) for index, one in enumerate(self._plan))))

    @property
    def edges(self) -> list[tuple[str, str]]:
        """Each (from, to) pair of nodes that a message went between, in the order of their first use."""
        return Evidence(steps=tuple(self.steps)).edges

    def runs(self, name: str) -> int:
        """How often the wrapped tool or memory called `name` really ran."""
        return sum(step.deliveries for step in self._steps if step.call.name == name and step.call.boundary != "edge")

    async def _perform(self, line: "_Line", boundary: str, description: bytes) -> Step:
        call, edges = call_in(BOUNDARIES[boundary], Request("POST", "", {}, description))
        self._count += 1
        arrival = Arrival(
            number=self._count,
            boundary=call.boundary,
            name=call.name,
            server=IN_AGENT,
            arguments=call.arguments,
            idempotency_key=idempotency_key(call.arguments),
            edges=edges,
        )
        hits = self._cursor.decide(self._plan, arrival, str(self._seed)).hits
        faults = {index: self._rules[index].fault for index in hits}
        chain = FaultChain(faults, BasicContext(line.left), f"{self._seed}/{arrival.number}", self._firings)
        return await _SessionPipeline(PendingCall(arrival, call, line), line).run(chain, self._store)

    def _store(self, step: Step) -> None:
        self._cursor.refund(fault.rule for fault in step.faults if fault.missed)
        self._firings.update(fault.rule for fault in step.fired)
        self._steps.append(step)


@contextmanager
def session(faults: Sequence[Any] | Mapping[str, Any] = (), *, seed: int = 0, strict: bool = True) -> Iterator[Session]:
    """Apply `faults`, written as in an experiment file, to the wrapped calls of this process during the block.

    `seed` decides the random draws. Yields the `Session`. Raises BadInput for a fault that is wrong or needs a trial.
    When `strict`, a fault that never fired raises AssertionError at the end, since the test has shown nothing.
    """
    current, loop = Session(_rules(faults), seed), asyncio.new_event_loop()
    thread, lines = threading.Thread(target=loop.run_forever, daemon=True), list[_Line]()

    def open_line(boundary: str, description: bytes) -> _Line:
        lines.append(line := _Line(current, loop, boundary, description))
        return line

    thread.start()
    wrappers.sessions.append(open_line)
    nodes.histories.append(history := nodes.NodeHistory())
    try:
        yield current
    finally:
        wrappers.sessions.remove(open_line)
        nodes.histories.remove(history)
        for line in lines:
            line.close()
            line.work.exception()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
    if strict and current.unfired:
        raise AssertionError("; ".join(current.unfired))


def _rules(faults: Sequence[Any] | Mapping[str, Any]) -> list[Rule]:
    try:
        rules = TypeAdapter(list[WrittenRule]).validate_python(listed(faults), context=Plugins(Path.cwd()))
    except ValidationError as error:
        found = (f"faults{json.dumps(list(place))}: {text}" for place, text in field_errors(error))
        raise BadInput("\n".join(found)) from None
    for rule in rules:
        boundary = rule.when.boundary
        if boundary not in BOUNDARIES or rule.when.does:
            raise BadInput(f"{rule.fault.kind}: a session sees only wrapped calls. Name a tool, a memory or an edge.")
        if lacking := rule.fault.needs(boundary) - OFFERS:
            raise BadInput(f"{rule.fault.kind} needs {' and '.join(sorted(lacking))}. Run it in an experiment.")
    return rules


class _SessionPipeline(Pipeline):
    """A session's side of the step pipeline: to forward a call is to have its caller run the function."""

    def __init__(self, pending: PendingCall, line: "_Line") -> None:
        super().__init__(pending)
        self._line = line

    async def send(self, call: Call) -> Reply:
        return Reply.silence() if (report := await self._line.run()) is None else Reply.of(200, report)


class _Line(Caller):
    """Carries one call between the caller's thread (`ask`, `close`) and the session's loop (the rest)."""

    def __init__(self, owner: Session, loop: asyncio.AbstractEventLoop, boundary: str, description: bytes) -> None:
        super().__init__()
        self._loop, self._reports = loop, asyncio.Queue[bytes | None]()
        self._instructions = SimpleQueue[tuple[int, bytes] | BaseException | None]()
        self.work = asyncio.run_coroutine_threadsafe(self._serve(owner, boundary, description), loop)

    def ask(self, report: bytes | None) -> tuple[int, bytes] | None:
        if report is not None:
            self._report(report)
        if isinstance(instruction := self._instructions.get(), BaseException):
            raise instruction
        return instruction

    def close(self) -> None:
        self._instructions.put(ConnectionError())
        self._report(None)

    async def run(self) -> bytes | None:
        self._instructions.put(None)
        return None if self.left.is_set() else await self._reports.get()

    async def send(self, reply: Reply, *, at_once: bool = False) -> Delivery:
        """Keep the reply. The caller gets it only after the step is stored, so that it can look at `steps` at once."""
        if self.left_at:
            return Delivery(ending=reply.ending, left=True)
        self.sent = await reply.read()
        return Delivery(status=reply.status, ending=reply.ending)

    def _report(self, report: bytes | None) -> None:
        def receive() -> None:
            self._reports.put_nowait(report)
            if report is None:
                self.leave()

        # A call may outlast its session.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(receive)

    async def _serve(self, owner: Session, boundary: str, description: bytes) -> None:
        try:
            delivery = (await owner._perform(self, boundary, description)).delivery
            if delivery.ending != "hang":
                self._instructions.put((delivery.status or 0, b"".join(self.sent) or b"{}"))
        except Exception as error:
            self._instructions.put(error)
