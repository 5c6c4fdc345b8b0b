"""Resuming a trial after a crash, by fast-forwarding a new agent through the recorded steps.

The agent is an unmodified program, so its memory cannot be saved. But all that it learns comes through the gateway, and
is in the trial's history. A resume therefore starts the agent afresh in a fresh world, and gives it the replies that it
had before. If it makes the same calls, it ends up in the same state, and no model is paid twice.

**Which steps survive.** Calls overlap, so the record is no prefix of the trial. Each step names the steps that it may
depend on, and survives only if those are recorded too (`payloads/trials.py`). An unfinished call that later steps did
not wait for is a *hole*: it keeps its number and its faults, and is carried out once the record is used up.

**Whether to try.** `activities/restore.py` asks `why_not_resume`, which rules out records whose state cannot be brought
back, such as a write outside every world. The trial then starts again from step one, unless `why_not_restart` says that
this could repeat such a write. In that case its verdict is `unknown`.

**Matching** (`Resume.claim`). Parallel calls need not come in the same order twice, so a call is matched by its place
and a digest of its content, with generated ids and times left out. One with no match may be a call that the crash
overtook, so it is held until the record is used up.

**Serving** (`Resume.serve`). Replies go out in their recorded order, so the agent sees the same interleaving. The world
keeps pace: what a tool server wrote is put back from the ledger, without calling it. Unrouted tools and wrapped
functions are part of the agent, so they really run again, and their writes are compared with the record. What faults
left behind is set up again: a deferred call, an expired session, a restarted agent. A reply that the agent had given
up on is withheld until it gives up again. No fault is applied, and no step is recorded.

**Giving up** (`Resume.run`). A wrong resume could invent a violation or erase one, and a restart only costs time. So
any doubt raises `Diverged`, and the workflow restarts the trial: when the agent makes another call or none, when its
own writes differ, or when it would hold a generated id or key that the world does not.
"""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace

from faultkeep.core.conversation import Message
from faultkeep.core.data import canonical, shared_start
from faultkeep.core.errors import Diverged
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import ids_in, without_ids_and_times
from faultkeep.core.step import Arrival, Step
from faultkeep.core.text import clipped
from faultkeep.experiment.spec import Experiment
from faultkeep.protocols.mcp import SESSION
from faultkeep.trial.calls import Observation, TrialCall
from faultkeep.trial.ledger import comparable_effects
from faultkeep.trial.replay.playback import as_delivered
from faultkeep.trial.state import EpochState
from faultkeep.trial.step import TrialPipeline

# How much longer than last time an agent may take over its next call, once it has made an unmatched one.
_SLOWDOWN, _GRACE = 1.5, 2.0
_STILL_RUNNING = "the agent's service is not Faultkeep's to stop, and may still be at work on the task"


def why_not_resume(experiment: Experiment, record: Sequence[Step], lost: Sequence[Arrival]) -> str:
    """Why the state after `record` cannot be brought back; empty if it can. `lost` calls were open at the crash."""
    if experiment.setup and record:
        return "setup gives each start data of its own, which the recorded steps do not fit"
    landed = {number for step in record for number in step.landed}
    waiting = [step.call for step in record if step.deferred and step.number not in landed]
    if unsure := next((call for call in (*lost, *waiting) if call.outside), None):
        return f"{unsure.name} may have written outside any world before the crash"
    if not experiment.agent.ours:
        return _STILL_RUNNING
    for step in record:
        if step.call.boundary == "model" and step.call.arguments.get("conversation") and step.forwarded:
            return "the provider keeps the agent's conversation, and would not have the recorded turns in a new one"
        on_a_server = step.call.routed and not step.call.wrapped
        if step.call.outside and step.let_through and not on_a_server:
            return f"{step.call.name} would run again inside the agent, and it acts outside any world"
        host, server = experiment.hosts.get(step.call.server), experiment.servers.get(step.call.server)
        if host and host.command and step.let_through and not step.call.read_only:
            return f"the stand-in for {step.call.server} is gone, with all that it was sent"
        if host and any(
            other.call.name == step.call.inside and other.call.server in experiment.servers for other in record
        ):
            return f"step {step.number} was made by a tool server, which a resume does not call again"
        if server and step.let_through and server.stateful:
            return f"the tool server '{step.call.server}' is stateful, and its memory is gone"
        if on_a_server and step.delivery.set_cookies:
            return f"step {step.number} gave the agent a cookie, which the record does not keep"
        if step.happened and step.happened.task:
            return f"step {step.number} began an MCP task, which is gone with its server"
        if step.ambiguous and step.forwarded and (step.effects or not step.call.read_only):
            return f"what step {step.number} wrote cannot be told from what the agent wrote beside it"
    return ""


def why_not_restart(experiment: Experiment, abandoned: Sequence[Evidence], lost: Sequence[Arrival]) -> str:
    """Why starting again could repeat a write of the `abandoned` attempts or `lost` calls; empty if it is safe."""
    if not experiment.agent.ours:
        return f"after a crash the trial could not go on, nor start again: {_STILL_RUNNING}"
    made = [step.call for attempt in abandoned for step in attempt.steps if step.let_through]
    writes = [call for call in (*made, *lost) if call.outside]
    if write := next((call for call in writes if call.server in experiment.hosts), None):
        return (
            f"after a crash the trial could not go on, and starting again would repeat {write.name} at {write.server}"
        )
    write = next(iter(writes), None)
    if write is None or experiment.setup:
        return ""
    where = f"to '{write.server}'" if write.routed and not write.wrapped else "somewhere"
    return (
        f"after a crash the trial could not go on, nor start again: {write.name} may have written {where}, "
        "which Faultkeep cannot restore. A setup command that gives each start fresh data would allow it"
    )


class Resume:
    """Fast-forwards the agent of `epoch` through the steps in `record`. In a first epoch there are none."""

    def __init__(self, record: Sequence[Step], holes: Sequence[Arrival], epoch: EpochState) -> None:
        # A call that is served from the record asks the user nothing.
        record = [step for step in record if not (step.user and step.user.during)]
        self._record, self._epoch = record, epoch
        self._queue = deque(sorted(record, key=lambda step: step.order))
        self._turns = {step.number: asyncio.Event() for step in record}
        self._unclaimed: dict[tuple[str, str], deque[Step | Arrival]] = {}
        entries: list[tuple[Arrival, Step | Arrival]] = [(step.call, step) for step in record]
        for call, entry in sorted([*entries, *((hole, hole) for hole in holes)], key=lambda pair: pair[0].number):
            self._unclaimed.setdefault((call.place, call.digest), deque()).append(entry)
        self._places = Counter(step.call.place for step in record)
        self._moved = asyncio.Event()
        self._unmatched: TrialCall | None = None
        self._writers = {
            number for step in record for e in step.effects if e.routed and e.actor == "agent" for number in e.steps
        }
        self._keyed_writes = {(s.call.place, s.call.idempotency_key) for s in record if s.number in self._writers}
        self._reached = 0.0
        self._open_turn()

    def claim(self, pending: TrialCall) -> Step | Arrival | None:
        """The recorded step that a call repeats, or the hole that it fills. None if it is new."""
        call = pending.arrival
        if waiting := self._unclaimed.get((call.place, call.digest)):
            entry = waiting.popleft()
            self._places[call.place] -= isinstance(entry, Step)
            return entry
        if self._queue:
            self._unmatched = self._unmatched or pending
            self._moved.set()
        return None

    def require_all_claimed(self) -> None:
        """Raises Diverged if the agent has not repeated every recorded call."""
        if missed := [
            entry.number for waiting in self._unclaimed.values() for entry in waiting if isinstance(entry, Step)
        ]:
            raise self._divergence(min(missed))

    async def run(self) -> None:
        """Return when the record is used up, with the agent's clock where it stood. Raises Diverged."""
        epoch = self._epoch
        epoch.clock.pause()
        # The recorded steps took no longer than this the first time.
        longest = epoch.experiment.limits.time + sum(step.retry_in or 0 for step in self._record)
        deadline = time.monotonic() + longest + epoch.allowance.left
        while self._queue:
            step, unmatched = self._queue[0], self._unmatched
            if unmatched and not unmatched.acts and self._places[unmatched.arrival.place]:
                raise self._divergence(step.number)
            patience = max(step.at - self._reached, 0) * _SLOWDOWN + _GRACE if unmatched else longest
            self._moved.clear()
            try:
                await asyncio.wait_for(self._moved.wait(), min(patience, deadline - time.monotonic()))
            except TimeoutError:
                raise self._divergence(step.number) from None
        epoch.clock.set(self._reached)
        epoch.clock.resume()

    async def serve(self, pending: TrialCall, recorded: Step) -> None:
        """Give `pending` the reply of `recorded` when its turn comes, and redo what that step did. Raises Diverged."""
        epoch, masks = self._epoch, self._epoch.masks
        pending.state.schedule()
        if pending.acts and pending.arrival.wrapped:
            # It may return any object, or change the agent's memory, so it runs again. It does so before its turn,
            # since the calls that it makes were answered first.
            pending.state.answer(recorded.order)
            for _ in range(recorded.deliveries):
                pending.result = await TrialPipeline(pending, epoch).forward_only()
        await self._turns[recorded.number].wait()
        self._compare(pending, recorded)
        if not recorded.call.wrapped and masks.unseen([recorded.delivery, recorded.effects]):
            raise Diverged(f"step {recorded.number} gave the agent a secret, which the record does not keep")
        step = masks.reveal(recorded)
        if writes := [effect for effect in step.effects if effect.routed]:
            await epoch.ledger.redo(writes)
        for sent in step.host_calls:
            epoch.trial_env.hosts.servers[sent.server].restore(sent)
        if epoch.player and step.replayed and pending.conversation:
            epoch.player.model_reply(pending, pending.call, epoch.transcript.as_told(pending.conversation))
        if epoch.player and step.replayed and step.user:
            epoch.player.user_turn(pending, step.user)
        pending.state.answer(step.order)
        for landed in [other for other in epoch.deferred if other.number in step.landed]:
            epoch.undefer(landed)
        if step.deferred:
            epoch.defer(pending, step.deferred)
        if "session_forgotten" in step.aftermath:
            epoch.passthrough.expired_sessions.add(pending.call.request.headers.get(SESSION, ""))
        if "agent_restarted" in step.aftermath:
            files = epoch.scratch_files if "state_torn" in step.aftermath else None
            await epoch.restart_agent(files.tear if files else None)
        if step.stopped:
            await epoch.stop_turn(pending, step.follow_up)
        if "interjected" in step.aftermath or step.visited:
            await epoch.interject(pending, step.follow_up or "", step.visited)
        if pending.caller:
            # Whatever the agent gave up on last time is withheld until it gives up again.
            ending = "hang" if step.delivery.left else "complete" if step.saw.whole else step.delivery.ending
            epoch.transcript.begin_reply(pending)
            reply = replace(as_delivered(step, pending.call), ending=ending)
            await pending.caller.send(reply, at_once=not step.faults)
            epoch.transcript.end_reply(pending, step.saw, step.happened)
            if pending.conversation:
                epoch.transcript.edits.note_recorded(pending.call)
        elif step.actual and step.call.unrouted:
            epoch.transcript.told[pending.slot] = step.saw
        epoch.close(pending, step)
        pending.state.record()
        self._reached = max(self._reached, step.at + step.took)
        self._queue.popleft()
        self._open_turn()

    def check_idempotency_keys(self, observations: Iterable[Observation]) -> None:
        """Raises Diverged for a new write that may be a duplicate only because its server lost its memory."""
        for observation in observations:
            wrote = any(effect.routed and not effect.ignored for effect in observation.effects)
            for call in (pending.arrival for pending in observation.candidates if wrote):
                forgets = call.server not in self._epoch.experiment.hosts
                if forgets and call.idempotency_key and (call.place, call.idempotency_key) in self._keyed_writes:
                    raise Diverged(f"{call.name} forgot an idempotency key in the crash, and may keep them in memory")

    def _open_turn(self) -> None:
        self._moved.set()
        if self._queue:
            self._turns[self._queue[0].number].set()

    def _compare(self, pending: TrialCall, step: Step) -> None:
        """Raises Diverged if the call matches `step`, but going on would leave agent and world at odds."""
        masks, call = self._epoch.masks, pending.arrival
        own = [effect for observation in pending.observations for effect in observation.effects]
        if comparable_effects(masks.hide(own)) != comparable_effects(
            effect for effect in step.effects if not effect.routed
        ):
            raise Diverged(f"at step {step.number} the agent's own writes differ from the recorded ones")
        # The world would hold the old key or id, and the agent believe in the new one.
        same = (call.arguments, call.idempotency_key) == (step.call.arguments, step.call.idempotency_key)
        hosts = self._epoch.trial_env.hosts
        if call.server in hosts.servers and call.arguments == step.call.arguments and step.call.idempotency_key:
            # SDKs draw a key for each call, and send it in a header. A retry is given the one that the host knows.
            hosts.keys[pending.key], same = masks.reveal(step.call.idempotency_key), bool(pending.key)
        if (
            call.routed
            and not call.wrapped
            and not same
            and step.let_through
            and (step.number in self._writers or call.outside)
        ):
            raise Diverged(f"at step {step.number} the agent wrote with other generated values than before")
        if pending.result and step.happened and (text := masks.hide(pending.result.text)) != step.happened.text:
            later = [[s.saw.text, *map(astuple, s.saw.calls)] for s in self._record if s.number > step.number]
            if (ids_in(step.happened.text) - ids_in(text)) & ids_in(canonical(later)):
                raise Diverged(f"at step {step.number} {call.name} gave a new id, and recorded replies use the old one")

    def _divergence(self, number: int) -> Diverged:
        step = next(step for step in self._record if step.number == number)
        if self._unmatched is None:
            return Diverged(f"the agent did not repeat step {number}, {step.call.label}")
        new = self._unmatched
        if new.arrival.place != step.call.place:
            size = f" with {len(new.conversation.messages)} messages" if new.conversation else ""
            return Diverged(f"step {number} was {step.call.label}, and this time it was {new.arrival.label}{size}")
        if new.delta and step.request:
            what, before, now = "the request", _text_of(step.request.messages), _text_of(new.delta.messages)
        elif new.result and step.happened and new.arrival.arguments == step.call.arguments:
            what, before, now = f"the result of {step.call.name}", step.happened.text, new.result.text
        else:
            what, before, now = step.call.name, canonical(step.call.arguments), canonical(new.arrival.arguments)
        before, now = map(without_ids_and_times, (before, self._epoch.masks.hide(now)))
        start = max(shared_start(before, now) - 20, 0)
        return Diverged(
            f"at step {number} {what} had '{clipped(before[start:], 60)}', and this time '{clipped(now[start:], 60)}'"
        )


def _text_of(messages: Iterable[Message]) -> str:
    return " ".join(message.text for message in messages)
