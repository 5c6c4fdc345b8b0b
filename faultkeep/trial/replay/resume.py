"""Bringing a new agent to where the record ends, by serving it the recorded replies."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace

from faultkeep.core.conversation import Message
from faultkeep.core.data import canonical, shared_start
from faultkeep.core.errors import Diverged
from faultkeep.core.generated import ids_in, without_ids_and_times
from faultkeep.core.step import Arrival, Step
from faultkeep.core.text import clipped
from faultkeep.protocols.mcp import SESSION
from faultkeep.trial.calls import Observation, PendingCall
from faultkeep.trial.forwarder import Forwarder
from faultkeep.trial.ledger import alike
from faultkeep.trial.replay.playback import as_delivered
from faultkeep.trial.state import EpochState

# How much longer than last time an agent may take over its next call, once it has made a strange one.
_SLOWER, _GRACE = 1.5, 2.0


class FastForward:
    """A call is matched by its place and normalised content. One with no match is held until the record is used up."""

    def __init__(self, record: Sequence[Step], holes: Sequence[Arrival], scene: EpochState) -> None:
        self._record, self._scene = record, scene
        self._queue = deque(sorted(record, key=lambda step: step.order))
        self._turns = {step.number: asyncio.Event() for step in record}
        self._unclaimed: dict[tuple[str, str], deque[Step | Arrival]] = {}
        entries: list[tuple[Arrival, Step | Arrival]] = [(step.call, step) for step in record]
        for call, entry in sorted([*entries, *((hole, hole) for hole in holes)], key=lambda pair: pair[0].number):
            self._unclaimed.setdefault((call.place, call.digest), deque()).append(entry)
        self._places = Counter(step.call.place for step in record)
        self._moved = asyncio.Event()
        self._strange: PendingCall | None = None
        self._writers = {
            number for step in record for e in step.effects if e.routed and e.actor == "agent" for number in e.steps
        }
        self._keyed_writes = {(s.call.place, s.call.idempotency_key) for s in record if s.number in self._writers}
        self._reached = 0.0
        self._open_turn()

    @property
    def done(self) -> bool:
        return not self._queue

    def claim(self, parked: PendingCall) -> Step | Arrival | None:
        """The recorded step that a call repeats, or the hole that it fills."""
        call = parked.arrival
        if waiting := self._unclaimed.get((call.place, call.digest)):
            entry = waiting.popleft()
            self._places[call.place] -= isinstance(entry, Step)
            return entry
        if not self.done:
            self._strange = self._strange or parked
            self._moved.set()
        return None

    def require_all_claimed(self) -> None:
        if missed := [
            entry.number for waiting in self._unclaimed.values() for entry in waiting if isinstance(entry, Step)
        ]:
            raise self._divergence(min(missed))

    async def run(self) -> None:
        """Return when the record is used up, with the agent's clock where it stood. Raises Diverged."""
        scene = self._scene
        scene.clock.pause()
        # The recorded steps took no longer than this the first time.
        deadline = time.monotonic() + scene.stage.experiment.limits.time + scene.allowance.left
        while self._queue:
            step, strange = self._queue[0], self._strange
            if strange and not strange.acts and self._places[strange.arrival.place]:
                raise self._divergence(step.number)
            patience = (
                max(step.at - self._reached, 0) * _SLOWER + _GRACE if strange else scene.stage.experiment.limits.time
            )
            self._moved.clear()
            try:
                await asyncio.wait_for(self._moved.wait(), min(patience, deadline - time.monotonic()))
            except TimeoutError:
                raise self._divergence(step.number) from None
        scene.clock.set(self._reached)
        scene.clock.resume()

    async def serve(self, parked: PendingCall, recorded: Step) -> None:
        scene, masks = self._scene, self._scene.stage.environment.masks
        if parked.acts and parked.arrival.wrapped:
            # Before its turn, since the calls that it makes were answered first.
            await self._run_again(parked, recorded.deliveries)
        await self._turns[recorded.number].wait()
        self._compare(parked, recorded)
        if not recorded.call.wrapped and masks.unseen([recorded.delivery, recorded.effects]):
            raise Diverged(f"step {recorded.number} gave the agent a secret, which the record does not keep")
        step = masks.reveal(recorded)
        if writes := [effect for effect in step.effects if effect.routed]:
            await scene.ledger.redo(writes)
        if scene.playing and step.replayed and parked.conversation:
            scene.playing.model_reply(parked, parked.call, scene.transcript.as_told(parked.conversation))
        parked.order = step.order
        scene.deferred = {other: when for other, when in scene.deferred.items() if other.number not in step.landed}
        if step.deferred:
            scene.deferred[parked] = step.deferred
        if "session_forgotten" in step.aftermath:
            scene.bypass.forgotten.add(parked.call.request.headers.get(SESSION, ""))
        if "agent_restarted" in step.aftermath:
            await scene.crash()
        if parked.exchange:
            # Whatever the agent gave up on last time is withheld until it gives up again.
            ending = "hang" if step.delivery.left else "complete" if step.saw.whole else step.delivery.ending
            scene.transcript.answering(parked)
            reply = replace(as_delivered(step, parked.call), ending=ending)
            await parked.exchange.send(reply, at_once=not step.faults)
            scene.transcript.answered(parked, step.saw)
        elif step.actual and step.call.unrouted:
            scene.transcript.told[parked.slot] = step.saw
        scene.finish(parked, step)
        self._reached = max(self._reached, step.at + step.took)
        self._queue.popleft()
        self._open_turn()

    async def _run_again(self, parked: PendingCall, times: int) -> None:
        """What a wrapped function returns may be any object, and what it does may be to the agent's own memory."""
        # Having a turn already, it does not take a new one.
        parked.order = -1
        for _ in range(times):
            forwarder = Forwarder(parked, self._scene)
            try:
                await forwarder.forward(parked.call)
                parked.result = await forwarder.finish()
            finally:
                forwarder.cancel()

    def vouch_for(self, sightings: Iterable[Observation]) -> None:
        """Refuse a live write that may be a duplicate only because its server lost its memory in the crash."""
        for sighting in sightings:
            wrote = any(effect.routed and not effect.ignored for effect in sighting.effects)
            for call in (parked.arrival for parked in sighting.suspects if wrote):
                if call.idempotency_key and (call.place, call.idempotency_key) in self._keyed_writes:
                    raise Diverged(f"{call.name} forgot an idempotency key in the crash, and may keep them in memory")

    def _open_turn(self) -> None:
        self._moved.set()
        if self._queue:
            self._turns[self._queue[0].number].set()

    def _compare(self, parked: PendingCall, step: Step) -> None:
        masks, call = self._scene.stage.environment.masks, parked.arrival
        own = [effect for sighting in parked.sightings for effect in sighting.effects]
        if alike(masks.hide(own)) != alike(effect for effect in step.effects if not effect.routed):
            raise Diverged(f"at step {step.number} the agent's own writes differ from the recorded ones")
        # The world would hold the old key or id, and the agent believe in the new one.
        same = (call.arguments, call.idempotency_key) == (step.call.arguments, step.call.idempotency_key)
        if (
            call.routed
            and not call.wrapped
            and not same
            and step.let_through
            and (step.number in self._writers or call.outside)
        ):
            raise Diverged(f"at step {step.number} the agent wrote with other generated values than before")
        if parked.result and step.happened and (text := masks.hide(parked.result.text)) != step.happened.text:
            later = [[s.saw.text, *map(astuple, s.saw.calls)] for s in self._record if s.number > step.number]
            if (ids_in(step.happened.text) - ids_in(text)) & ids_in(canonical(later)):
                raise Diverged(f"at step {step.number} {call.name} gave a new id, and recorded replies use the old one")

    def _divergence(self, number: int) -> Diverged:
        step = next(step for step in self._record if step.number == number)
        if self._strange is None:
            return Diverged(f"the agent did not repeat step {number}, {step.call.label}")
        new = self._strange
        if new.arrival.place != step.call.place:
            size = f" with {len(new.conversation.messages)} messages" if new.conversation else ""
            return Diverged(f"step {number} was {step.call.label}, and this time it was {new.arrival.label}{size}")
        if new.delta and step.request:
            what, before, now = "the request", _spelt(step.request.messages), _spelt(new.delta.messages)
        elif new.result and step.happened and new.arrival.arguments == step.call.arguments:
            what, before, now = f"the result of {step.call.name}", step.happened.text, new.result.text
        else:
            what, before, now = step.call.name, canonical(step.call.arguments), canonical(new.arrival.arguments)
        before, now = map(without_ids_and_times, (before, self._scene.stage.environment.masks.hide(now)))
        start = max(shared_start(before, now) - 20, 0)
        return Diverged(
            f"at step {number} {what} had '{clipped(before[start:], 60)}', and this time '{clipped(now[start:], 60)}'"
        )


def _spelt(messages: Iterable[Message]) -> str:
    return " ".join(message.text for message in messages)
