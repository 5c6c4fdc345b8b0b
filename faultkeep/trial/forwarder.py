"""Taking a call to where it was going, and keeping what really came back."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from faultkeep.core.conversation import NOTHING, ParsedReply
from faultkeep.core.data import parsed_object
from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.exchange import BrokenReply, Call, Failure, Reply
from faultkeep.core.text import clipped
from faultkeep.gateway.models.scripted import Script
from faultkeep.protocols.function import Function
from faultkeep.protocols.mcp import Rpc
from faultkeep.protocols.model import ModelProtocol
from faultkeep.protocols.rest import Rest
from faultkeep.protocols.unrouted import Unrouted
from faultkeep.trial.calls import PendingCall
from faultkeep.trial.state import EpochState

# Real answers that say the provider or the set-up is at fault, where a 400 says the agent is.
_NOT_THE_AGENT = {401, 402, 403, 407, 408, 429}
# A REST service gives its own refusals and errors as statuses, so only these are not its answer to the call.
_NO_ANSWER_OF_A_SERVICE = {401, 407, 502, 503, 504}
# An agent that drops a model call sooner than this was not waiting on a slow provider.
_HASTY = 0.25


class Forwarder:
    """One delivery of a call. A task of its own reads the reply, so a tool finishes whoever is still listening.

    A `deferred` call was accepted earlier, whatever has become of its session since. It is given up at the event
    loop's time `until`. `provider_time` is how long a real model took over it.
    """

    def __init__(
        self, parked: PendingCall, scene: EpochState, *, deferred: bool = False, until: float | None = None
    ) -> None:
        self._parked, self._scene, self._deferred, self._until = parked, scene, deferred, until
        self.provider_time = 0.0
        self._who = f"the tool server '{parked.arrival.server}'" if parked.acts else "the model provider"
        self._queue = asyncio.Queue[bytes | None]()
        self._reader: asyncio.Task[None] | None = None
        self._status: int | None = None
        self._reply: Reply | None = None
        self._events: list[bytes] = []
        self._broken = False
        self._began = 0.0
        self.forwarded = False
        self.trouble = ""

    async def forward(self, call: Call) -> Reply:
        parked = self._parked
        if isinstance(call.wire, Function) and not parked.acts:
            parked.deliveries += 1
            self.forwarded, reply = True, call.wire.echo(call)
            parked.result = call.outcome(reply, events := await reply.read())
            return reply.with_events(events)
        if parked.exchange is None:
            self.forwarded = True
            return Unrouted().reply(parked.result.text, error=parked.result.error) if parked.result else Reply.silence()
        # Nobody is left to listen to a model, or to run a wrapped function.
        if (call.boundary == "model" or parked.arrival.wrapped) and parked.exchange.left_at:
            return Reply.silence()
        self.forwarded, self._began = True, time.monotonic()
        head = asyncio.Future[Reply]()
        self._reader = asyncio.create_task(self._read(call, head))
        waits: list[asyncio.Future[Any]] = [head, self._reader]
        first = asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        await (parked.exchange.while_waiting(first) if call.boundary == "model" else first)
        if self._reader.done() and not self._reader.cancelled():
            self._reader.result()
        return head.result() if head.done() else Reply.silence()

    async def finish(self) -> ParsedReply | None:
        """What really came back, once the agent has had its reply. A model that nobody listens to is cut off."""
        call = self._parked.call
        if self._reader is None:
            return self._parked.result or NOTHING if self.forwarded else None
        abandoned = call.boundary == "model" and not self._reader.done()
        if abandoned:
            self._reader.cancel()
        await asyncio.wait([self._reader])
        if not self._reader.cancelled():
            self._reader.result()
        outcome = self._outcome()
        if self._scene.playing and self._scene.playing.ended.is_set():
            return outcome
        self.trouble = self.trouble or (self._too_slow(outcome) if abandoned else self._flaw(outcome))
        return outcome

    def cancel(self) -> None:
        if self._reader:
            self._reader.cancel()

    def _outcome(self) -> ParsedReply:
        outcome = self._parked.call.wire.outcome(self._status, b"".join(self._events))
        return outcome.replace(whole=False) if self._broken and isinstance(self._parked.call.wire, Rest) else outcome

    async def _read(self, call: Call, head: asyncio.Future[Reply]) -> None:
        parked, scene, routed = self._parked, self._scene, self._parked.acts
        if routed:
            with parked.overhead.counted():
                await scene.ledger.enter(parked)
            parked.forwarding = True
        scene.lease.require()
        relay, expired = asyncio.create_task(self._relay(call, head)), asyncio.create_task(scene.expired.wait())
        try:
            patience = self._until and self._until - asyncio.get_running_loop().time()
            await asyncio.wait([relay, expired], timeout=patience, return_when=asyncio.FIRST_COMPLETED)
            last = relay.result() if relay.done() else None
            if not relay.done():
                self.trouble = f"{parked.arrival.label} was still unsettled at the deadline"
            if routed:
                # The world is observed before the agent can act on the result.
                with parked.overhead.counted():
                    await scene.ledger.leave(parked, self._outcome)
                scene.take_turn(parked)
            if self._reply and not head.done():
                head.set_result(self._reply)
            if last is not None:
                self._queue.put_nowait(last)
        finally:
            if call.boundary == "model" and not (self._scripted or parked.replayed):
                self.provider_time = time.monotonic() - self._began
            relay.cancel()
            expired.cancel()
            self._queue.put_nowait(None)

    async def _relay(self, call: Call, head: asyncio.Future[Reply]) -> bytes | None:
        """Pass events on as they come, but for a tool's result, which is returned."""
        try:
            reply = await self._send(call)
        except Unavailable as error:
            self.trouble = str(error)
            reply = call.fail(Failure(f"Faultkeep: {error}.", 400 if self._scripted else 502))
        self._status = reply.status
        self._reply = reply.with_events(self._relayed())
        # A status is a result too, and some agents read no further.
        if reply.streamed or not self._parked.acts:
            head.set_result(self._reply)
        try:
            async for event in reply.events:
                self._events.append(event)
                if self._parked.acts and (not reply.streamed or Rpc.of(event).is_response):
                    return event
                self._queue.put_nowait(event)
        except BrokenReply:
            self._broken = True
        return None

    async def _relayed(self) -> AsyncIterator[bytes]:
        while (event := await self._queue.get()) is not None:
            yield event
        if self._broken:
            raise BrokenReply

    @property
    def _scripted(self) -> bool:
        call = self._parked.call
        return call.boundary == "model" and isinstance(self._scene.stage.models[call.name], Script)

    async def _send(self, call: Call) -> Reply:
        parked, stage, transcript = self._parked, self._scene.stage, self._scene.transcript
        if parked.arrival.wrapped and parked.exchange:
            return await self._scene.callbacks.run(parked.exchange)
        if recorded := await self._from_the_record(call):
            return recorded
        if not isinstance(call.wire, ModelProtocol) or parked.conversation is None:
            return self._refusal(call) or await stage.servers[parked.arrival.server].send(call.request)
        if isinstance(model := stage.models[call.name], Script):
            altered = call.request is not parked.call.request
            conversation = call.wire.conversation(parsed_object(call.request.body)) if altered else parked.conversation
            return model.answer(call.wire, call.request, transcript.whole(conversation), parked.seed)
        return await model.send(replace(call.request, body=transcript.rewritten(call.wire, call.request.body)))

    def _refusal(self, call: Call) -> Reply | None:
        return None if self._deferred else self._scene.bypass.expired(call.request)

    async def _from_the_record(self, call: Call) -> Reply | None:
        parked, scene, reply = self._parked, self._scene, None
        if (playing := scene.playing) is None:
            return None
        if parked.conversation:
            reply = playing.model_reply(parked, call, scene.transcript.as_told(parked.conversation))
        elif playing.playback.tools and (played := playing.tool_reply(parked, call)):
            try:
                await scene.ledger.play(played[1])
            except Diverged as error:
                raise Unavailable(str(error)) from error
            reply = self._refusal(call) or played[0]
        if playing.ended.is_set():
            # The agent is being stopped, and must not act on an answer that is ours.
            await scene.ended.wait()
            return Reply.silence()
        return reply

    def _flaw(self, outcome: ParsedReply) -> str:
        status, model = outcome.status or 0, self._parked.call.boundary == "model"
        if self._parked.arrival.wrapped:
            return ""
        unplanned = status >= 500 or status in _NOT_THE_AGENT or 300 <= status < 400 or (status == 404 and model)
        if status in _NO_ANSWER_OF_A_SERVICE if isinstance(self._parked.call.wire, Rest) else unplanned:
            return (
                f"{self._who} answered {status}: {clipped(self._scene.stage.environment.masks.hide(outcome.text), 160)}"
            )
        if status < 300 and (not outcome.whole or (model and outcome.error)):
            return f"the reply of {self._who} broke off, or could not be read"
        return ""

    def _too_slow(self, outcome: ParsedReply) -> str:
        scene = self._scene
        # At a limit some call is usually open. Whether the provider caused the stop is judged from the whole trial.
        slow = time.monotonic() - self._began > _HASTY and not (scene.stopped or self._events)
        blameless = slow and not outcome.whole and self._parked.arrival.counts and self._parked.life == scene.life
        return f"{self._who} had not answered by the time the agent gave up" if blameless else ""
