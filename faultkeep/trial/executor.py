"""Carrying out one step for real."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.exchange import BrokenReply, Call, Reply
from faultkeep.core.step import Delivery, Sending, Step
from faultkeep.faults.base import Fault
from faultkeep.faults.injection import FaultChain
from faultkeep.protocols.model import ModelProtocol
from faultkeep.trial.calls import PendingCall
from faultkeep.trial.context import TrialStepContext
from faultkeep.trial.deferred import Landing, due, land
from faultkeep.trial.forwarder import Forwarder
from faultkeep.trial.state import EpochState

# Below this share of the time that an agent waited, Faultkeep's own delay did not tip the balance.
_NOTICEABLE = 0.1


class StepExecutor:
    def __init__(self, parked: PendingCall, scene: EpochState) -> None:
        self._parked, self._scene = parked, scene
        self._around = TrialStepContext(parked, scene)
        self._forwarders: list[Forwarder] = []
        self._upstream: list[Sending] = []

    async def run(self, faults: Mapping[int, Fault]) -> Step:
        parked, scene, chain = self._parked, self._scene, FaultChain(faults, self._around)
        began = time.time() - (time.monotonic() - parked.exchange.arrived if parked.exchange else 0)
        landing = await self._land_deferred()
        try:
            try:
                reply = await chain.apply(parked.call, self._forward)
            except BrokenReply:
                reply = Reply.disconnect()
            silent = reply.ending == "hang" and bool(faults)
            delivery, saw = await self._deliver(reply, untouched=not faults)
            outcomes = [await forwarder.finish() for forwarder in self._forwarders]
        finally:
            for forwarder in self._forwarders:
                forwarder.cancel()
        scene.doubts += filter(None, [scene.stage.environment.masks.hide(chain.broke)])
        happened = outcomes[-1] if outcomes else None
        if scene.playing and happened and parked.arrival.routed:
            scene.playing.heard(parked, happened)
        scene.take_turn(parked)
        if parked.arrival.unrouted and parked.result and saw != parked.result:
            scene.transcript.told[parked.slot] = saw
        step = Step(
            call=parked.arrival,
            wire=parked.call.wire.name,
            request=parked.delta,
            faults=chain.injections(saw, received=silent or not delivery.left or delivery.status is not None),
            forwarded=happened is not None,
            actual=happened if happened != saw else None,
            saw=saw,
            delivery=delivery.replace(left=delivery.left and not saw.whole),
            effects=tuple(parked.effects),
            readings=tuple(reading for sighting in parked.sightings for reading in sighting.readings),
            trouble=next((f.trouble for f in self._forwarders if f.trouble), self._around.trouble or chain.broke),
            deferred=self._around.deferral,
            deliveries=parked.deliveries,
            landed=tuple(landing.numbers),
            own_delay=delivery.left and not silent and self._made_it_give_up(),
            ambiguous=parked.ambiguous,
            causes=scene.causes(parked),
            order=parked.order,
            at=round(parked.at, 3),
            took=round(scene.clock.elapsed - parked.at, 3),
            provider_time=round(sum(forwarder.provider_time for forwarder in self._forwarders), 3),
            tokens=self._tokens(happened),
            first_event=self._first_event(),
            replayed=parked.replayed,
            aftermath=tuple(self._around.aftermath),
            began=round(began, 4),
            lasted=round(time.time() - began, 4),
            upstream=tuple(self._upstream),
        )
        return scene.stage.environment.masks.hide(step)

    async def _forward(self, call: Call) -> Reply:
        self._forwarders.append(forwarder := Forwarder(self._parked, self._scene))
        began, reply = round(time.time(), 4), await forwarder.forward(call)
        if not forwarder.forwarded or self._parked.exchange is None or call.boundary == "edge":
            return reply
        self._upstream.append(Sending(began=began, lasted=round(time.time() - began, 4), status=reply.status))
        return reply.with_events(self._timed(reply, len(self._upstream) - 1))

    async def _timed(self, reply: Reply, index: int) -> AsyncIterator[bytes]:
        sending = self._upstream[index]
        async for event in reply.events:
            self._upstream[index] = sending.replace(lasted=round(time.time() - sending.began, 4))
            yield event

    async def _land_deferred(self) -> Landing:
        parked, scene = self._parked, self._scene
        if parked.exchange is None or not (calls := due(scene, parked)):
            return Landing()
        # From here on, other calls may see a write that only this step will record.
        parked.forwarding = True
        with parked.overhead.counted(), scene.allowance.spend() as left:
            landing = await land(scene, calls, asyncio.get_running_loop().time() + left)
        parked.ambiguous |= landing.ambiguous
        parked.sightings += landing.sightings
        return landing

    async def _deliver(self, reply: Reply, *, untouched: bool) -> tuple[Delivery, ParsedReply]:
        parked, scene = self._parked, self._scene
        if parked.exchange is None:
            return Delivery(), parked.call.outcome(reply, await reply.read())
        if not (parked.acts and parked.deliveries):
            scene.take_turn(parked)
        scene.transcript.answering(parked)
        delivery = await parked.exchange.send(reply, at_once=untouched)
        saw = parked.call.wire.outcome(delivery.status, b"".join(parked.exchange.sent))
        scene.transcript.answered(parked, saw)
        if isinstance(wire := parked.call.wire, ModelProtocol):
            delivery = wire.recorded(delivery, scene.stage.environment.masks.spans)
        return delivery, saw

    def _tokens(self, happened: ParsedReply | None) -> int:
        conversation = self._parked.conversation
        return conversation.spent(happened) if conversation and happened else 0

    def _first_event(self) -> float | None:
        exchange = self._parked.exchange
        if exchange is None or exchange.first_sent is None:
            return None
        return round(max(exchange.first_sent - exchange.arrived - self._parked.overhead.seconds, 0), 3)

    def _made_it_give_up(self) -> bool:
        """Whether the reply would have come in time, had Faultkeep not kept the call waiting."""
        exchange, overhead = self._parked.exchange, self._parked.overhead.seconds
        if exchange is None or exchange.left_at is None or exchange.sent or self._scene.stopped:
            return False
        if self._parked.life != self._scene.life:
            return False
        sent, stalled = self._scene.lease.stalls(exchange.arrived, exchange.left_at)
        waited, overhead = exchange.left_at - sent, max(overhead, stalled)
        needed = max(time.monotonic() - sent - overhead, self._around.delay)
        return needed < waited and overhead > _NOTICEABLE * waited
