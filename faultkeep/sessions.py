"""Faults inside a plain unit test: the engine of a trial, with no server, no gateway and no world."""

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
from faultkeep.core.settings import listed, places
from faultkeep.core.step import IN_AGENT, Arrival, Delivery, Step
from faultkeep.faults.injection import FaultChain
from faultkeep.faults.plan import Rule, WrittenRule
from faultkeep.faults.selection import Cursor
from faultkeep.faults.unfired import why_unfired
from faultkeep.gateway.context import Bare
from faultkeep.instrument import nodes, switch
from faultkeep.loader.plugins import Plugins
from faultkeep.protocols.function import BOUNDARIES, OFFERS, Function, call_in


class Session:
    """What has happened so far. Each step keeps what was asked, what really `happened`, and what the caller `saw`."""

    def __init__(self, rules: Sequence[Rule], seed: int) -> None:
        self._rules, self._seed, self._plan = rules, seed, [rule.trigger for rule in rules]
        self._cursor, self._count = Cursor(), 0
        self._steps: list[Step] = []
        self._firings = Counter[int]()

    @property
    def steps(self) -> list[Step]:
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
        return Evidence(steps=tuple(self.steps)).edges

    def runs(self, name: str) -> int:
        """How often the function of this name really ran."""
        return sum(step.deliveries for step in self._steps if step.call.name == name)

    async def _perform(self, line: "_Line", boundary: str, description: bytes) -> tuple[int, bytes] | None:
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
        around = Bare(f"{self._seed}/{arrival.number}", self._firings, line.left)
        chain, reports = FaultChain({index: self._rules[index].fault for index in hits}, around), list[bytes]()

        async def forward(onward: Call) -> Reply:
            if call.boundary == "edge":
                return Function().echo(onward)
            if (report := await line.run()) is None:
                return Reply.silence()
            reports.append(report)
            return Reply.of(200, report)

        reply = await chain.apply(call, forward)
        body = b"".join(await reply.read())
        saw = call.outcome(reply, [body])
        happened = call.outcome(Reply(200), reports[-1:]) if reports else None
        faults = chain.injections(saw, received=not line.left.is_set() or reply.ending == "hang")
        self._cursor.refund(fault.rule for fault in faults if fault.missed)
        step = Step(
            call=arrival,
            wire=call.wire.name,
            faults=faults,
            forwarded=happened is not None or call.boundary == "edge",
            actual=happened if happened != saw else None,
            saw=saw,
            delivery=Delivery(status=reply.status, ending=reply.ending, left=line.left.is_set()),
            deliveries=len(reports),
        )
        self._firings.update(fault.rule for fault in step.fired)
        self._steps.append(step)
        return None if reply.ending == "hang" else (reply.status or 0, body or b"{}")


@contextmanager
def session(faults: Sequence[Any] | Mapping[str, Any] = (), *, seed: int = 0, strict: bool = True) -> Iterator[Session]:
    """Apply `faults`, written as in an experiment file, to the wrapped calls that this process makes meanwhile.

    When `strict`, a fault that never fired is an AssertionError at the end, since the test has then shown nothing.
    """
    own, loop = Session(_rules(faults), seed), asyncio.new_event_loop()
    thread, lines = threading.Thread(target=loop.run_forever, daemon=True), list[_Line]()

    def open_line(boundary: str, description: bytes) -> _Line:
        lines.append(line := _Line(own, loop, boundary, description))
        return line

    thread.start()
    switch.sessions.append(open_line)
    nodes.trails.append(trail := nodes.Trail())
    try:
        yield own
    finally:
        switch.sessions.remove(open_line)
        nodes.trails.remove(trail)
        for line in lines:
            line.close()
            line.work.exception()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
    if strict and own.unfired:
        raise AssertionError("; ".join(own.unfired))


def _rules(faults: Sequence[Any] | Mapping[str, Any]) -> list[Rule]:
    try:
        rules = TypeAdapter(list[WrittenRule]).validate_python(listed(faults), context=Plugins(Path.cwd()))
    except ValidationError as error:
        found = (f"faults{json.dumps(list(place))}: {text}" for place, text in places(error))
        raise BadInput("\n".join(found)) from None
    for rule in rules:
        boundary = rule.when.boundary
        if boundary not in BOUNDARIES or rule.when.does:
            raise BadInput(f"{rule.fault.kind}: a session sees only wrapped calls. Name a tool, a memory or an edge.")
        if lacking := rule.fault.needs(boundary) - OFFERS:
            raise BadInput(f"{rule.fault.kind} needs {' and '.join(sorted(lacking))}. Run it in an experiment.")
    return rules


class _Line:
    """Carries one call between the caller's thread and the session's loop."""

    def __init__(self, owner: Session, loop: asyncio.AbstractEventLoop, boundary: str, description: bytes) -> None:
        self._loop, self.left = loop, asyncio.Event()
        self._orders, self._reports = (
            SimpleQueue[tuple[int, bytes] | BaseException | None](),
            asyncio.Queue[bytes | None](),
        )
        self.work = asyncio.run_coroutine_threadsafe(self._serve(owner, boundary, description), loop)

    def ask(self, report: bytes | None) -> tuple[int, bytes] | None:
        if report is not None:
            self._tell(report)
        if isinstance(order := self._orders.get(), BaseException):
            raise order
        return order

    def close(self) -> None:
        self._orders.put(ConnectionError())
        self._tell(None)

    async def run(self) -> bytes | None:
        self._orders.put(None)
        return None if self.left.is_set() else await self._reports.get()

    def _tell(self, report: bytes | None) -> None:
        def hear() -> None:
            self._reports.put_nowait(report)
            if report is None:
                self.left.set()

        # A call may outlast its session.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(hear)

    async def _serve(self, owner: Session, boundary: str, description: bytes) -> None:
        try:
            if answer := await owner._perform(self, boundary, description):
                self._orders.put(answer)
        except Exception as error:
            self._orders.put(error)
