"""The step pipeline, which takes every call from its arrival to a recorded `Step`.

`Pipeline.run` applies the faults (`faults/injection.py`), forwards the call as often as they ask, keeps what really
came back, delivers what the faults made of it, and builds the step. Trials, the proxy and sessions each have a
subclass, which says where a call goes. `state.py` has the states that a call passes through.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

from faultkeep.core.conversation import NOTHING, Conversation, ParsedReply
from faultkeep.core.errors import BadInput, Unavailable
from faultkeep.core.exchange import BrokenReply, Call, Failure, Reply
from faultkeep.core.step import Arrival, Delivery, Delta, Injection, Sending, Step
from faultkeep.faults.injection import FaultChain
from faultkeep.gateway.state import CallState, Phase
from faultkeep.protocols.function import Function
from faultkeep.protocols.mcp import Mcp, Rpc
from faultkeep.protocols.rest import Rest
from faultkeep.protocols.unrouted import Unrouted

T = TypeVar("T")
# Real statuses that say the provider or the set-up is at fault, where a 400 says the agent is.
_NOT_THE_AGENT = {401, 402, 403, 407, 408, 429}
# A REST service gives its own refusals and errors as statuses, so only these are not its answer to the call.
_REST_OUTAGES = {401, 407, 502, 503, 504}
# A server need not answer a cancelled call, nor stop it. For this many seconds, what it writes is still that call's.
_CANCEL_SECONDS = 10.0


class Caller(ABC):
    """Whoever waits for a call's reply. `sent` is what it has been given. Times are monotonic."""

    def __init__(self) -> None:
        self.arrived, self.left = time.monotonic(), asyncio.Event()
        self.left_at: float | None = None
        self.status: int | None = None
        self.sent: list[bytes] = []

    @abstractmethod
    async def send(self, reply: Reply, *, at_once: bool = False) -> Delivery:
        """Hand over `reply`, and say what got through. With `at_once`, it may be written in one piece."""

    async def push(self, event: bytes) -> None:
        """Send a server-sent `event` ahead of the reply, which must then go on with that stream."""
        return

    def leave(self) -> None:
        """Note that the caller has stopped waiting."""
        self.left_at = self.left_at or time.monotonic()
        self.left.set()

    async def while_waiting(self, work: Awaitable[T]) -> T | None:
        """The result of `work`; or None, with the work cancelled, if the caller leaves first."""
        task, left = asyncio.ensure_future(work), asyncio.ensure_future(self.left.wait())
        try:
            await asyncio.wait([task, left], return_when=asyncio.FIRST_COMPLETED)
            return task.result() if task.done() else None
        finally:
            task.cancel()
            left.cancel()


@dataclass(eq=False)
class PendingCall:
    """A call between its arrival and its record.

    A model call has a `conversation`, and the `delta` that its step keeps of it. An unrouted tool has run inside the
    agent already, so it has a `result` and no `caller`. It is `under_way` once it has been sent, or a fault delays it.
    """

    arrival: Arrival
    call: Call
    caller: Caller | None = None
    conversation: Conversation | None = None
    delta: Delta | None = None
    result: ParsedReply | None = None
    state: CallState = field(default_factory=CallState)
    under_way: asyncio.Event = field(default_factory=asyncio.Event)
    reply_timeouts: set[asyncio.Timeout] = field(default_factory=set)

    async def cancel(self) -> None:
        """The caller has cancelled the call. Returns once the server may be told: not before it has the call."""
        if self.caller:
            self.caller.leave()
        waits = [asyncio.ensure_future(event.wait()) for event in (self.under_way, self.state.closed)]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        for timeout in self.reply_timeouts:
            if timeout.when() is None:
                timeout.reschedule(asyncio.get_running_loop().time() + _CANCEL_SECONDS)

    @property
    def number(self) -> int:
        return self.arrival.number

    @property
    def acts(self) -> bool:
        """Whether forwarding it runs a tool or a memory, which may change a world."""
        return self.caller is not None and self.call.boundary in {"tool", "memory"}


class UpstreamCall:
    """One forwarding of a call, and what has come back so far. `trouble` is a failure that nobody planned."""

    def __init__(self, call: Call) -> None:
        self.call, self.began, self.trouble, self.broken = call, time.monotonic(), "", False
        self.sending = Sending(began=round(time.time(), 4))
        self.cancelled = False
        self.reply: Reply | None = None
        self.events: list[bytes] = []
        self.held: list[bytes] = []
        self.head, self.queue = asyncio.Future[Reply](), asyncio.Queue[bytes | None]()

    @property
    def status(self) -> int | None:
        return self.reply.status if self.reply else None

    def outcome(self) -> ParsedReply:
        outcome = self.call.wire.outcome(self.status, b"".join(self.events))
        return outcome.replace(whole=False) if self.broken and isinstance(self.call.wire, Rest) else outcome

    def release(self) -> None:
        """Let the faults have the reply's head, and the events that were held back."""
        if self.reply and not self.head.done():
            self.head.set_result(self.reply)
        while self.held:
            self.queue.put_nowait(self.held.pop(0))

    def stamp(self, status: int | None) -> None:
        self.sending = self.sending.replace(lasted=round(time.time() - self.sending.began, 4), status=status)

    async def relayed(self) -> AsyncIterator[bytes]:
        while (event := await self.queue.get()) is not None:
            self.stamp(self.status)
            yield event
        if self.broken:
            raise BrokenReply


class Pipeline(ABC):
    """One call's way to its step. A subclass must `send`, and may override the hooks that follow it."""

    upstream_name = "the upstream"
    # Whether a tool server's redirect leads the caller back to the gateway, and so does no harm.
    relays_redirects = False

    def __init__(self, pending: PendingCall) -> None:
        self.pending = pending
        self._attempts: dict[UpstreamCall, asyncio.Task[None]] = {}
        self._local: ParsedReply | None = None
        self._delivering = False

    async def run(self, chain: FaultChain, store: Callable[[Step], object]) -> Step:
        """Carry out the step.

        Args:
            chain: The faults that were picked for the call. It may have none.
            store: Takes the finished step. If it raises, the call is not recorded.
        """
        pending, state = self.pending, self.pending.state
        state.schedule()
        began = time.time() - (time.monotonic() - pending.caller.arrived if pending.caller else 0)
        await self.before_faults()
        try:
            try:
                reply = await chain.apply(pending.call, self.forward)
            except BrokenReply:
                reply = Reply.disconnect()
            delivery, saw = await self._deliver(reply, at_once=not chain)
            # When a fault withholds the reply, giving up is how the caller receives that fault.
            withheld = reply.ending == "hang" and bool(chain)
            if delivery.left and not withheld:
                state.abandon()
            # What an MCP server sent ahead of its response is no part of the reply.
            reached = saw.whole if isinstance(pending.call.wire, Mcp) else delivery.status is not None
            faults = chain.injections(saw, received=state.phase is not Phase.ABANDONED or reached)
            self.after_delivery(saw, faults)
            happened = await self._finish((delivery.status, saw))
        finally:
            self._cancel()
        self.answer()
        step = Step(
            call=pending.arrival,
            wire=pending.call.wire.name,
            request=pending.delta,
            faults=faults,
            forwarded=happened is not None,
            actual=happened if happened != saw else None,
            actual_response=self._real_response() if happened != saw else "",
            saw=saw,
            delivery=delivery.replace(left=delivery.left and not saw.whole),
            trouble=self.trouble or chain.error,
            deferred=state.deferral,
            deliveries=state.deliveries,
            tokens=pending.conversation.spent(happened) if pending.conversation and happened else 0,
            began=round(began, 4),
            lasted=round(time.time() - began, 4),
            upstream=tuple(attempt.sending for attempt in self._attempts),
        )
        store(step := self.complete(step))
        state.record()
        return step

    async def forward_only(self) -> ParsedReply | None:
        """Forward the call once, with no faults, delivery or step. Returns what came back; None if it was not sent."""
        try:
            await self.forward(self.pending.call)
            return await self._finish()
        finally:
            self._cancel()

    async def forward(self, call: Call) -> Reply:
        """Send `call` on, as the faults have left it. A task of its own reads the reply, whoever still listens."""
        pending, caller = self.pending, self.pending.caller
        if isinstance(call.wire, Function) and not pending.acts:
            pending.state.forward()
            reply = call.wire.echo(call)
            self._local = call.outcome(reply, events := await reply.read())
            return reply.with_events(events)
        if caller is None:
            pending.state.forward(delivered=False)
            self._local = result = pending.result or NOTHING
            return Unrouted().reply(result.text, error=result.error) if pending.result else Reply.silence()
        # Nobody is left to listen to a model, or to run a wrapped function.
        if (call.boundary == "model" or pending.arrival.wrapped) and caller.left_at:
            return Reply.silence()
        attempt = UpstreamCall(call)
        self._attempts[attempt] = reader = asyncio.create_task(self._read(attempt))
        waits: list[asyncio.Future[Any]] = [attempt.head, reader]
        first = asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        await (caller.while_waiting(first) if call.boundary == "model" else first)
        if reader.done() and not reader.cancelled():
            reader.result()
        reply = attempt.head.result() if attempt.head.done() else Reply.silence()
        attempt.stamp(reply.status)
        if isinstance(call.wire, Mcp) and reply.streamed:
            return reply.with_events(self._past_the_faults(reply, caller))
        return reply

    @property
    def trouble(self) -> str:
        """The first failure of the model or tool that nobody planned; empty if there was none."""
        return next((attempt.trouble for attempt in self._attempts if attempt.trouble), "")

    @property
    def awaits_tool(self) -> bool:
        """Whether the step must still wait for a tool, though its caller may have been answered."""
        return any(one.call.boundary != "model" and not reader.done() for one, reader in self._attempts.items())

    def real_reply(self) -> ParsedReply | None:
        """As much of the latest real reply as has come. None if the call was not sent."""
        return next((attempt.outcome() for attempt in reversed(self._attempts)), None)

    @abstractmethod
    async def send(self, call: Call) -> Reply:
        """Send `call` to its model, server or function. Raises Unavailable if that cannot be reached."""

    async def before_faults(self) -> None:
        """Runs first."""
        return

    async def call_upstream(self, attempt: UpstreamCall) -> None:
        """Send the call and read its reply. A tool's result is held back until this returns."""
        self.pending.state.forward(delivered=self.pending.acts, writes=self.pending.acts)
        await self.relay(attempt)

    def answer(self) -> None:
        """Move the call to the state ANSWERED, which fixes the order of its reply among the others. Sends nothing."""
        self.pending.state.answer()

    def before_delivery(self) -> None:
        """Runs just before the caller gets the start of its reply."""
        return

    def after_delivery(self, saw: ParsedReply, faults: tuple[Injection, ...]) -> None:
        """Runs once the caller has what it `saw`. Its next call may arrive before this step is finished."""
        return

    def diagnose(self, attempt: UpstreamCall, outcome: ParsedReply, *, cut_off: bool) -> str:
        """How the upstream failed in `attempt`; empty if it did not. A model is `cut_off` when nobody listens."""
        status, model = outcome.status or 0, attempt.call.boundary == "model"
        if attempt.cancelled:
            unseen = f"{attempt.call.name} was cancelled, and nothing shows whether it had written outside any world"
            return unseen if self.pending.arrival.outside else ""
        if self.pending.arrival.wrapped or (cut_off and not (outcome.error and attempt.events)):
            return ""
        redirected = 300 <= status < 400 and (model or not self.relays_redirects)
        # A provider's 404 is a wrong URL or model name. An MCP server's asks for a new session.
        unplanned = status >= 500 or status in _NOT_THE_AGENT or redirected or (status == 404 and model)
        if status in _REST_OUTAGES if isinstance(attempt.call.wire, Rest) else unplanned:
            return f"{self.upstream_name} answered {status}{self.quote(outcome.text)}"
        if status < 300 and (not outcome.whole or (model and outcome.error)):
            return f"the reply of {self.upstream_name} broke off, or could not be read"
        if model and 400 <= status < 500 and self.caused_refusal():
            refused = f"{self.upstream_name} refused a conversation that Faultkeep had edited or replayed"
            return f"{refused}, with {status}{self.quote(outcome.text)}"
        return ""

    def caused_refusal(self) -> bool:
        """Whether it may be Faultkeep's doing that the provider refused this model call."""
        return False

    def quote(self, text: str) -> str:
        """As much of an upstream's error `text` as may follow its status in the step's `trouble`."""
        return ""

    def complete(self, step: Step) -> Step:
        """`step`, with what only the subclass knows."""
        return step

    async def relay(self, attempt: UpstreamCall) -> None:
        """Pass the reply's events on as they come, except for a tool's result."""
        try:
            async with asyncio.timeout(None) as timeout:
                self.pending.reply_timeouts.add(timeout)
                self.pending.under_way.set()
                await self._relay(attempt)
        except TimeoutError:
            if not timeout.expired():
                raise
        finally:
            self.pending.reply_timeouts.discard(timeout)
        # A server may also end a cancelled call's stream with no response.
        attempt.cancelled = timeout.when() is not None and not attempt.outcome().whole

    async def _relay(self, attempt: UpstreamCall) -> None:
        try:
            reply = await self.send(attempt.call)
        except Unavailable as error:
            attempt.trouble, reply = str(error), attempt.call.fail(self.failure(error))
        attempt.reply = reply.with_events(attempt.relayed())
        # A status is a result too, and some agents read no further.
        if reply.streamed or not self.pending.acts:
            attempt.release()
        caller, reading = self.pending.caller, self._take_events(attempt, reply)
        # A feed may never end, and a read that nobody waits for changes nothing.
        feed = reply.streamed and self.pending.arrival.read_only and isinstance(attempt.call.wire, Rest)
        await (caller.while_waiting(reading) if caller and feed else reading)

    async def _take_events(self, attempt: UpstreamCall, reply: Reply) -> None:
        acts, mcp = self.pending.acts, isinstance(attempt.call.wire, Mcp)
        try:
            async for event in reply.events:
                attempt.events.append(event)
                # An MCP server need not close the stream after its result.
                if acts and (not reply.streamed or (mcp and Rpc.of(event).is_response)):
                    attempt.held.append(event)
                    return
                attempt.queue.put_nowait(event)
        except BrokenReply:
            attempt.broken = True

    def failure(self, error: Unavailable) -> Failure:
        """What the caller is told when `send` raises `error`."""
        return Failure(f"Faultkeep: {error}.", 502)

    async def _past_the_faults(self, reply: Reply, caller: Caller) -> AsyncIterator[bytes]:
        """While a fault reads an MCP reply, the server's own requests and notifications go straight to the caller."""
        async for event in reply.events:
            if not self._delivering and (message := Rpc.of(event)).method:
                # With the event's id, a client could resume the stream at the server, and get the real result.
                await caller.push(message.event())
            else:
                yield event

    def _real_response(self) -> str:
        events = [event for attempt in self._attempts for event in attempt.events[-1:]]
        response = Rpc.of(events[-1]) if events and isinstance(self.pending.call.wire, Mcp) else Rpc({})
        return response.encode().decode() if response.is_response else ""

    async def _read(self, attempt: UpstreamCall) -> None:
        try:
            await self.call_upstream(attempt)
            attempt.release()
        finally:
            attempt.queue.put_nowait(None)

    async def _deliver(self, reply: Reply, *, at_once: bool) -> tuple[Delivery, ParsedReply]:
        pending = self.pending
        if pending.caller is None:
            return Delivery(), pending.call.outcome(reply, await reply.read())
        # A tool call that was forwarded is marked as answered when the tool returns, and not here.
        if not (pending.acts and pending.state.deliveries):
            self.answer()
        self.before_delivery()
        self._delivering = True
        if pending.caller.status and isinstance(pending.call.wire, Mcp):
            reply = pending.call.wire.continued(reply)
        delivery = await pending.caller.send(reply, at_once=at_once)
        return delivery, pending.call.wire.outcome(delivery.status, b"".join(pending.caller.sent))

    async def _finish(self, delivered: tuple[int | None, ParsedReply] | None = None) -> ParsedReply | None:
        """Wait for tools and cut off models. Returns the last real reply, or None if nothing was forwarded."""
        outcome, caller = self._local, self.pending.caller
        for attempt, reader in self._attempts.items():
            if cut_off := attempt.call.boundary == "model" and not reader.done():
                reader.cancel()
            await asyncio.wait([reader])
            if not reader.cancelled():
                reader.result()
            # Most replies are delivered as they came, and need not be parsed twice.
            same = caller and attempt.events == caller.sent and not attempt.broken
            outcome = delivered[1] if same and delivered and delivered[0] == attempt.status else attempt.outcome()
            attempt.trouble = attempt.trouble or self.diagnose(attempt, outcome, cut_off=cut_off)
        return outcome

    def _cancel(self) -> None:
        for reader in self._attempts.values():
            reader.cancel()


async def sleep_unless(ended: asyncio.Event, seconds: float) -> bool:
    """Sleep for `seconds`. Returns False, at once, when `ended` is set."""
    with suppress(TimeoutError):
        await asyncio.wait_for(ended.wait(), seconds)
    return not ended.is_set()


def _needs_a_trial(*_: object, **__: object) -> NoReturn:
    raise BadInput("this fault needs more than there is outside a trial. Run it in an experiment.")


class BasicContext:
    """A fault context for the proxy and for sessions, which have no world. A sleep is over once `ended` is set."""

    def __init__(
        self, ended: asyncio.Event, tokens: int = 0, forget_session: Callable[[], None] = _needs_a_trial
    ) -> None:
        self._ended, self.tokens, self.forget_session = ended, tokens, forget_session

    async def sleep(self, seconds: float) -> bool:
        return await sleep_unless(self._ended, seconds)

    async def hold(self, seconds: float) -> None:
        await self.sleep(seconds)

    def wrote(self) -> bool:
        return False

    interfere = deliver_in_turn = write_to_a_copy = defer = staticmethod(_needs_a_trial)
    stop_turn = interject = retry_turn = restart_before_turn = staticmethod(_needs_a_trial)
    before_latest_write = restart_agent = refuse_listing = paraphrase = staticmethod(_needs_a_trial)
