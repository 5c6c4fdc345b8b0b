"""A trial's side of the step pipeline (`gateway/pipeline.py`): where calls go, and observing the worlds around them."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.data import parsed_object
from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.exchange import Call, Failure, Reply
from faultkeep.core.step import Injection, Step
from faultkeep.core.text import clipped
from faultkeep.faults.base import Fault
from faultkeep.faults.injection import FaultChain
from faultkeep.gateway.models.scripted import Script
from faultkeep.gateway.pipeline import Pipeline, UpstreamCall
from faultkeep.gateway.servers.base import call_detached
from faultkeep.gateway.servers.elicitation import call_answering
from faultkeep.gateway.state import Phase
from faultkeep.protocols.mcp import Mcp
from faultkeep.protocols.model import ModelProtocol
from faultkeep.trial.calls import TrialCall
from faultkeep.trial.clock import Overhead
from faultkeep.trial.context import TrialStepContext
from faultkeep.trial.state import EpochState

# Below this share of the time that an agent waited, Faultkeep's own delay did not make it give up.
_NOTICEABLE = 0.1
# An agent that drops a model call in fewer seconds than this was not waiting on a slow provider.
_LEAST_TIMEOUT = 0.25


class TrialPipeline(Pipeline):
    """One call of a trial.

    A `late` call was accepted earlier and deferred, so its session may have expired since. A tool that has not
    answered by the event loop's time `deadline` is given up.
    """

    pending: TrialCall

    def __init__(self, pending: TrialCall, epoch: EpochState, *, late: bool = False, deadline: float = 0) -> None:
        super().__init__(pending)
        self._epoch, self._late, self._deadline = epoch, late, deadline
        self._context, self._landed, self._provider_time = TrialStepContext(pending, epoch), list[TrialCall](), 0.0
        self._flaw = ""
        self._scripted = bool(pending.conversation) and isinstance(epoch.trial_env.models[pending.call.name], Script)
        self.upstream_name = f"the tool server '{pending.arrival.server}'" if pending.acts else "the model provider"
        if pending.arrival.server in epoch.trial_env.hosts.servers:
            self.upstream_name, self.relays_redirects = pending.arrival.server, True

    async def perform(self, faults: Mapping[int, Fault], store: Callable[[Step], object]) -> Step:
        """Run the pipeline with `faults`, by the index of their rules, and give the masked step to `store`."""
        chain = FaultChain(faults, self._context, self.pending.fault_seed, self._epoch.firings)
        step = await self.run(chain, store)
        self._epoch.doubts += filter(None, [self._epoch.masks.hide(chain.error)])
        return step

    async def before_faults(self) -> None:
        """Land the deferred calls that are due before this one."""
        pending, epoch = self.pending, self._epoch
        if pending.caller and (due := epoch.due_before(pending)):
            pending.state.carry_write()
            with pending.overhead.counted(), epoch.allowance.spend() as left:
                self._landed = await land(epoch, due, asyncio.get_running_loop().time() + left)
            for late in self._landed:
                pending.ambiguous |= late.ambiguous
                pending.observations += late.observations

    async def call_upstream(self, attempt: UpstreamCall) -> None:
        """Observe the worlds before a tool runs, and again before the agent can act on its result."""
        pending, epoch = self.pending, self._epoch
        if pending.acts:
            with pending.overhead.counted():
                await epoch.ledger.enter(pending)
        else:
            pending.state.forward(delivered=False)
        epoch.lease.require()
        relay, expired = asyncio.create_task(self.relay(attempt)), asyncio.create_task(epoch.expired.wait())
        try:
            timeout = self._deadline - asyncio.get_running_loop().time() if self._deadline else None
            await asyncio.wait([relay, expired], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if relay.done():
                relay.result()
            else:
                attempt.trouble = f"{pending.arrival.label} was still unsettled at the deadline"
            if pending.acts:
                with pending.overhead.counted():
                    await epoch.ledger.leave(pending, attempt.outcome)
                self.answer()
        finally:
            if attempt.call.boundary == "model" and not (self._scripted or pending.replayed):
                self._provider_time += time.monotonic() - attempt.began
            relay.cancel()
            expired.cancel()

    async def send(self, call: Call) -> Reply:
        pending, trial_env, transcript = self.pending, self._epoch.trial_env, self._epoch.transcript
        if pending.arrival.wrapped and pending.caller:
            return await self._epoch.callbacks.run(pending.caller)
        if recorded := await self._recorded_reply(call):
            return recorded
        if not isinstance(call.wire, ModelProtocol) or pending.conversation is None:
            server = trial_env.servers[pending.arrival.server]
            if self._late and isinstance(call.wire, Mcp):
                return await call_detached(server, call.request, partial(self._epoch.ask, pending))
            if (elicit := self._epoch.elicit) and isinstance(call.wire, Mcp):
                return self._session_error(call) or await call_answering(server, call.request, partial(elicit, pending))
            return self._session_error(call) or await server.send(call.request)
        if isinstance(model := trial_env.models[call.name], Script):
            altered = call.request is not pending.call.request
            transcript.edits.made |= altered
            conversation = call.wire.conversation(parsed_object(call.request.body)) if altered else pending.conversation
            return model.answer(
                call.wire, call.request, transcript.full_conversation(conversation), pending.script_seed
            )
        return await model.send(transcript.edits.outgoing(pending.call, call, transcript.told))

    def failure(self, error: Unavailable) -> Failure:
        # An SDK would retry a 502, and a script would have no better answer.
        return replace(super().failure(error), status=400) if self._scripted else super().failure(error)

    def answer(self) -> None:
        self._epoch.assign_order(self.pending)

    def before_delivery(self) -> None:
        self._epoch.transcript.begin_reply(self.pending)

    def after_delivery(self, saw: ParsedReply, faults: tuple[Injection, ...]) -> None:
        pending, transcript = self.pending, self._epoch.transcript
        if any(fault.missed for fault in faults) and not self.awaits_tool:
            self._epoch.outbox.note_miss(pending.number)
        if pending.caller:
            transcript.end_reply(pending, saw, self.real_reply() if faults and pending.conversation else saw)
            self._epoch.passthrough.mcp.delivered(pending, saw)
        elif pending.arrival.unrouted and pending.result and saw != pending.result:
            transcript.told[pending.slot] = saw

    def diagnose(self, attempt: UpstreamCall, outcome: ParsedReply, *, cut_off: bool) -> str:
        pending, epoch = self.pending, self._epoch
        if epoch.player and epoch.player.ended.is_set():
            return ""
        # At a limit some call is usually open. Whether the provider caused the stop is judged from the whole trial.
        slow = cut_off and time.monotonic() - attempt.began > _LEAST_TIMEOUT and not (epoch.stopped or attempt.events)
        if slow and not outcome.whole and pending.arrival.counts and pending.interruptions == epoch.interruptions:
            return f"{self.upstream_name} had not answered by the time the agent gave up"
        if outcome.task and pending.arrival.outside and pending.state.deliveries > 1:
            return f"{pending.call.name} began a second MCP task, and nothing shows what it wrote outside any world"
        return super().diagnose(attempt, outcome, cut_off=cut_off)

    def caused_refusal(self) -> bool:
        """A conversation that is invalid as the agent made it is the agent's doing, whatever was edited."""
        pending, transcript = self.pending, self._epoch.transcript
        self._flaw = transcript.flaw(pending.conversation) if pending.conversation else ""
        return transcript.edits.made and not (self._flaw or pending.replayed)

    def quote(self, text: str) -> str:
        return f": {clipped(self._epoch.masks.hide(text), 160)}"

    def complete(self, step: Step) -> Step:
        pending, epoch, delivery = self.pending, self._epoch, step.delivery
        if step.actual and step.actual.task:
            # The agent never got the handle, and the task runs all the same.
            epoch.passthrough.mcp.delivered(pending, step.actual)
        if epoch.player and step.happened and pending.arrival.routed:
            epoch.player.note_result(pending, step.happened)
        if isinstance(wire := pending.call.wire, ModelProtocol):
            delivery = wire.recorded(delivery, epoch.masks.spans)
        step = step.replace(
            delivery=delivery,
            effects=tuple(pending.effects),
            state_writes=tuple(write for one in pending.observations for write in one.attributed_state()),
            readings=tuple(reading for observation in pending.observations for reading in observation.readings),
            trouble=self.trouble or self._context.trouble or step.trouble,
            flaw=self._flaw,
            landed=tuple(late.number for late in self._landed),
            own_delay=pending.state.phase is Phase.ABANDONED and self._overhead_caused_timeout(),
            ambiguous=pending.ambiguous,
            causes=pending.causes,
            order=pending.state.order,
            at=round(pending.at, 3),
            took=round(epoch.clock.elapsed - pending.at, 3),
            provider_time=round(self._provider_time, 3),
            first_event=self._first_event(),
            replayed=pending.replayed,
            passthrough=epoch.passthrough.models.take(pending.number),
            host_calls=epoch.trial_env.hosts.take(),
            aftermath=tuple(self._context.aftermath),
            follow_up=self._context.follow_up,
            stopped_at=self._context.stopped_at,
            retry_in=self._context.retry_in,
        )
        return epoch.masks.hide(step)

    def _session_error(self, call: Call) -> Reply | None:
        return None if self._late else self._epoch.passthrough.expired(call.request)

    async def _recorded_reply(self, call: Call) -> Reply | None:
        """In a fork or a replay, the reply from the other trial's record. None if the real upstream is to answer."""
        pending, epoch, reply = self.pending, self._epoch, None
        if (player := epoch.player) is None:
            return None
        if pending.conversation:
            reply = player.model_reply(pending, call, epoch.transcript.as_told(pending.conversation))
            epoch.transcript.edits.made |= reply is not None
            if reply and player.playback.mode == "replay":
                epoch.transcript.edits.note_recorded(call)
        elif player.playback.tools and (played := player.tool_reply(pending, call)):
            for question in player.elicitations(pending) if epoch.elicit else ():
                await epoch.ask(pending, question)
            try:
                await epoch.ledger.play(played[1])
            except Diverged as error:
                raise Unavailable(str(error)) from error
            reply = self._session_error(call) or played[0]
        if player.ended.is_set():
            # The agent is being stopped, and must not act on an answer that is ours.
            await epoch.ended.wait()
            return Reply.silence()
        return reply

    def _first_event(self) -> float | None:
        caller = self.pending.caller
        if caller is None or caller.first_sent is None:
            return None
        return round(max(caller.first_sent - caller.arrived - self.pending.overhead.seconds, 0), 3)

    def _overhead_caused_timeout(self) -> bool:
        """Whether the reply would have come in time, had Faultkeep not kept the call waiting."""
        pending, epoch, caller = self.pending, self._epoch, self.pending.caller
        if (
            not (caller and caller.left_at)
            or caller.sent
            or epoch.stopped
            or pending.interruptions != epoch.interruptions
        ):
            return False
        sent, stalled = epoch.lease.stalls(caller.arrived, caller.left_at)
        waited, overhead = caller.left_at - sent, max(pending.overhead.seconds, stalled)
        needed = max(time.monotonic() - sent - overhead, self._context.delay)
        return needed < waited and overhead > _NOTICEABLE * waited


async def land(epoch: EpochState, calls: list[TrialCall], deadline: float = 0) -> list[TrialCall]:
    """Forward the deferred `calls` in turn, giving up on each at the event loop's time `deadline`.

    Returns a copy of each that holds only what was observed now, for the step or trial end that they land before.
    """
    copies = [
        replace(one, state=epoch.undefer(one), overhead=Overhead(epoch.clock), observations=[], ambiguous=False)
        for one in calls
    ]
    for late in copies:
        pipeline = TrialPipeline(late, epoch, late=True, deadline=deadline)
        await pipeline.forward_only()
        epoch.doubts += filter(None, [pipeline.trouble])
    return copies
