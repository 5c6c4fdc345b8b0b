"""Watching the worlds, and telling which call made which change."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import accumulate
from math import inf

from faultkeep.checks.base import Check, Probe
from faultkeep.core.bulk import MOST_EFFECTS, TooManyEffects, count, every_row
from faultkeep.core.conversation import ParsedReply
from faultkeep.core.data import Json, JsonObject, canonical, parsed_object
from faultkeep.core.errors import Diverged
from faultkeep.core.evidence import Gap
from faultkeep.core.generated import is_key_name, without_ids_and_times
from faultkeep.core.step import DECLARED, Effect, ProbeResult
from faultkeep.core.text import clipped, seconds
from faultkeep.experiment.spec import Experiment
from faultkeep.trial.calls import Observation, TrialCall
from faultkeep.trial.clock import TimeAllowance
from faultkeep.trial.environment import TrialEnvironment, WorldCopy
from faultkeep.trial.probes import ask

# A request that gets one of these is to be made again, at another URL.
_REDIRECTS = {301, 307, 308}
_ID_NAME = re.compile(r"(?:^|_)(?:id|uuid|sid)$|I[dD]$")


class DeclaredEffects:
    """The effects of tools that leave no state to observe, made from their calls as the experiment declares."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._keys: set[tuple[str, tuple[Json, ...]]] = set()
        self._unread: dict[str, Gap | None] = {}
        self._written_to: set[str] = set()
        self._made: dict[tuple[str, str], list[dict[str, Json]]] = {}
        self._doubtful: dict[str, Gap] = {}

    @property
    def gaps(self) -> list[Gap]:
        """The resources for which no reply had the fields that `succeeds` names, or that may ignore their keys."""
        return [*filter(None, self._unread.values()), *self._doubtful.values()]

    def resources(self, tools: Iterable[str]) -> dict[str, dict[str, tuple[str, ...]]]:
        """The declared resources of those `tools` that the agent has, so that a misspelt one does not pass checks."""
        found = [d.resource or tool for tool in tools if (d := self._experiment.declaration(tool))]
        names = [*found, *sorted(self._written_to)]
        return {DECLARED: dict.fromkeys(names, ())} if found or self._experiment.served_hosts else {}

    def effects(self, pending: TrialCall, outcome: ParsedReply) -> list[Effect]:
        """The effect of a call whose real `outcome` was a success, unless an earlier one had its idempotency key.

        That key was ignored if the reply is of an object with another `id`. A stand-in that ignores keys, as
        localstripe does, says nothing of the service that it stands in for.
        """
        call = pending.call
        declaration = self._experiment.declaration(call.name, pending.arrival.alias) or pending.declaration
        if pending.declaration and declaration:
            self._written_to.add(declaration.resource or call.name)
        if pending.declaration and outcome.status in _REDIRECTS:
            return []
        if declaration is None or call.boundary != "tool" or not outcome.ok or outcome.interim:
            return []
        resource, success = declaration.resource or call.name, declaration.is_success(outcome.text)
        if success is None:
            reason = f"no reply of {call.name} has a field that 'succeeds' names, as in {clipped(outcome.text, 100)}"
            self._unread.setdefault(resource, Gap(kind="unread", name=resource, reason=reason))
        else:
            self._unread[resource] = None
        if not success:
            return []
        key = str(call.arguments.get(declaration.key) or "") if declaration.key else pending.key
        effect = Effect(
            world=DECLARED,
            resource=resource,
            op="insert",
            after=call.arguments,
            row=(key,) if key else (),
            generated=(declaration.key,) if declaration.key else (),
            presumed=declaration.succeeds is None,
            unsure=pending.unsure,
        )
        keyed = key and (declaration.key or pending.arrival.idempotency_key)
        if keyed and not pending.to_stand_in and self._made_another(resource, key, outcome.text):
            return [effect.replace(row=())]
        if (effect.resource, effect.row) in self._keys:
            return []
        self.remember([effect])
        return [effect]

    def _made_another(self, resource: str, key: str, reply: str) -> bool:
        """Whether `reply` has an `id` that no earlier one for `key` had. Other new ids may be a trace's, or not."""
        earlier, ids = self._made.setdefault((resource, key), []), _ids_of(parsed_object(reply))
        known = {path: [one[path] for one in earlier if path in one] for path in ids}
        new = [path for path, value in ids.items() if known[path] and value not in known[path]]
        earlier.append(ids)
        own = min((path for path in ids if path.rpartition(".")[2] == "id"), key=lambda p: p.count("."), default="")
        if new and not own:
            reason = f"calls with one idempotency key got replies that differ in {new[0]}, so {resource} may ignore it"
            self._doubtful[resource] = Gap(kind="ambiguous", name=resource, reason=reason)
        return own in new

    def remember(self, effects: Sequence[Effect]) -> None:
        self._unread |= {effect.resource: None for effect in effects if effect.world == DECLARED}
        self._written_to |= {effect.resource for effect in effects if effect.world == DECLARED}
        self._keys |= {(effect.resource, effect.row) for effect in effects if effect.world == DECLARED and effect.row}


def _ids_of(reply: JsonObject, prefix: str = "") -> dict[str, Json]:
    """The ids in a JSON `reply`, by their dotted paths. Those of the request itself are left out."""
    found = dict[str, Json]()
    for name, value in reply.items():
        if isinstance(value, dict):
            found |= _ids_of(value, f"{prefix}{name}.")
        elif _ID_NAME.search(name) and not is_key_name(name) and "jsonrpc" not in reply:
            found[prefix + name] = value
    return found


# What a probe gets at the end of a trial whose allowance has run out.
_LAST_PROBE_SECONDS = 5.0


class Ledger:
    """Observes the worlds and attributes their changes.

    A change seen while a routed call is running belongs to that call. Any other is *unattributed*: the agent made it
    itself, and the next step takes it. Effects are numbered from `last_order`, and the probes are those of `checks`.
    `last_writing_call` has the time at which each tool server last answered a call that may write.
    """

    def __init__(
        self, trial_env: TrialEnvironment, checks: Sequence[Check], last_order: int, allowance: TimeAllowance
    ) -> None:
        self._trial_env, self._worlds, self._allowance = trial_env, trial_env.worlds, allowance
        self.last_order = last_order
        self._probes = list(dict.fromkeys(p for check in checks if (p := check.probe())))
        self.declared = DeclaredEffects(trial_env.experiment)
        self._lock = asyncio.Lock()
        self._running: list[TrialCall] = []
        self._unattributed: list[Observation] = []
        self._routed: list[Observation] = []
        self._latest_write: list[Effect] = []
        self._missed_observation = False
        self.writes_seen = 0
        self.probing = False
        self.last_writing_call: dict[str, float] = {}

    @property
    def has_unattributed(self) -> bool:
        return any(
            not effect.unobserved and effect.undeclared != "log" for one in self._unattributed for effect in one.effects
        )

    async def observe(self) -> None:
        async with self._lock:
            await self._observe()

    @property
    def functions_running(self) -> list[str]:
        return [pending.call.name for pending in self._running if pending.arrival.wrapped]

    @property
    def servers_running(self) -> list[str]:
        """The tools that the experiment's own servers are carrying out."""
        return [one.call.name for one in self._running if one.arrival.server in self._trial_env.experiment.servers]

    async def discard_unattributed(self) -> None:
        """Take all that has been written so far for the starting state."""
        await self.observe()
        self._unattributed, self._latest_write, self.writes_seen = [], [], 0

    def declare(self, pending: TrialCall, outcome: ParsedReply) -> None:
        """Note what a call did, if it is to a tool whose calls are declared to be effects."""
        if effects := self.declared.effects(pending, outcome):
            routed = pending.arrival.routed and not pending.arrival.wrapped
            numbered = [
                effect.replace(delivery=max(pending.state.deliveries, 1))
                for effect in self._numbered(effects, routed=routed)
            ]
            pending.observations.append(Observation(numbered, [], [pending]))

    def take_unattributed(self, candidates: Sequence[TrialCall]) -> list[Observation]:
        """Hand over the unattributed changes, as possibly made by `candidates`."""
        taken, self._unattributed = self._unattributed, []
        for observation in taken:
            observation.candidates = list(candidates)
        return taken

    def return_unattributed(self, observations: list[Observation]) -> None:
        """Take back what was given to a call that will not be recorded."""
        self._unattributed[:0] = observations

    async def enter(self, pending: TrialCall) -> None:
        """Observe the worlds, and mark a routed call as forwarded."""
        async with self._lock:
            await self._observe()
            self._running.append(pending)
            pending.state.forward(writes=True)

    async def leave(self, pending: TrialCall, outcome: Callable[[], ParsedReply]) -> None:
        """Observe the worlds after a tool's answer. The first call to answer takes all that was seen."""
        async with self._lock:
            await self._observe()
            self._running.remove(pending)
            if pending.arrival.server in self._trial_env.servers and not pending.arrival.read_only:
                self.last_writing_call[pending.arrival.server] = time.monotonic()
            pending.observations += self._routed
            pending.ambiguous |= self._missed_observation
            self._routed = []
            if self._trial_env.experiment.declares_effects:
                self.declare(pending, outcome())

    async def redo(self, effects: Sequence[Effect]) -> None:
        """Put recorded writes back, and see that the worlds then show just those."""

        def put_back() -> tuple[list[Effect], bool]:
            self._worlds.redo(effects)
            return self._worlds.observe()

        self.declared.remember(effects)
        async with self._lock:
            await self._observe()
            seen, whole = await asyncio.to_thread(put_back)
            self._track_latest_write(seen)
        if not whole or comparable_effects(seen, exactly=True) - comparable_effects(effects, exactly=True):
            raise Diverged("the world is not as the record has it, after a recorded write was put back")

    async def play(self, effects: Sequence[Effect]) -> None:
        """Make the writes of a recorded tool call, to be observed as any others are."""
        async with self._lock:
            await asyncio.to_thread(self._worlds.redo, effects)

    async def interfere(self, pending: TrialCall, change: Callable[[], Awaitable[None]]) -> bool:
        """Make a `change` on a fault's behalf, and say whether any world shows it. A resume puts it back.

        What a change did before it failed is the fault's too.
        """
        async with self._lock:
            await self._observe()
            try:
                await change()
            finally:
                seen, _ = await asyncio.to_thread(self._worlds.observe)
                self._track_latest_write(seen)
                effects = [effect.replace(actor="fault") for effect in self._numbered(seen, routed=True)]
                pending.observations.append(Observation(effects, [], []))
        return bool(effects)

    @asynccontextmanager
    async def copied(self, *, rewind: bool) -> AsyncIterator[WorldCopy | None]:
        """Copies of the worlds. With `rewind`, from before the latest write; None if there has been none."""
        async with AsyncExitStack() as stack:
            async with self._lock:
                await self._observe()
                undo = self._latest_write if rewind else []
                wanted = undo or not rewind
                copy = await stack.enter_async_context(self._trial_env.temporary_copy(undo)) if wanted else None
            yield copy

    async def close(self) -> tuple[list[ProbeResult], bool]:
        """Observe the worlds a last time, and ask every probe. Also says whether all worlds could be seen."""
        async with self._lock:
            await self._observe(thorough=True)
            most = inf if self._allowance.left else _LAST_PROBE_SECONDS
            return [await self._ask(probe, most) for probe in self._probes], not self._missed_observation

    async def _ask(self, probe: Probe, most: float) -> ProbeResult:
        """Ask a probe, giving it no longer than `most` seconds or its own timeout."""
        with suppress(TimeoutError):
            if most:
                self.probing = True
                try:
                    return await ask(probe, self._trial_env, min(probe.timeout, most))
                finally:
                    self.probing = False
        overdue = f"it was still running after {seconds(probe.timeout)}"
        cut = f"it was cut off, since {self._allowance.advice}"
        return ProbeResult(probe=probe.key, holds=None, detail=overdue if probe.timeout <= most else cut)

    async def _observe(self, *, thorough: bool = False) -> None:
        isolation = self._trial_env.environment.isolation
        if not (self._worlds.every or isolation.view):
            return
        (seen, whole), state = await asyncio.to_thread(
            lambda: (self._worlds.observe(thorough=thorough), isolation.state_writes())
        )
        # A stand-in's own files hold what its requests did, and those are effects already.
        if state and not any(pending.to_stand_in for pending in self._running):
            (self._routed if self._running else self._unattributed).append(
                Observation([], [], list(self._running), state)
            )
        self._missed_observation = not whole
        self._track_latest_write(seen)
        # What a wrapped function wrote is not put back by a resume: the function runs again.
        routed = any(not pending.arrival.wrapped for pending in self._running)
        # Ignored changes matter only where a resume has to put them back.
        kept = [
            e
            for e in seen
            if routed or e.incidental or e.traceless or e.unobserved or e.undeclared == "log" or not e.ignored
        ]
        if not kept:
            return
        delivery = self._running[0].state.deliveries if len(self._running) == 1 else 1
        effects = [effect.replace(delivery=delivery) for effect in self._numbered(kept, routed=routed)]
        probing = routed or not all(effect.ignored for effect in kept)
        readings = []
        for probe in (probe for probe in self._probes if probing and probe.each_step):
            with self._allowance.spend() as left:
                readings.append(await self._ask(probe, left))
        observation = Observation(effects, readings, list(self._running))
        (self._routed if self._running else self._unattributed).append(observation)

    def _numbered(self, effects: list[Effect], *, routed: bool) -> list[Effect]:
        orders = accumulate((effect.stands_for for effect in effects), initial=self.last_order + 1)
        self.last_order += count(effects)
        if self.last_order > MOST_EFFECTS:
            raise TooManyEffects(effects[-1].resource)
        return [effect.replace(order=order, routed=routed) for order, effect in zip(orders, effects, strict=False)]

    def _track_latest_write(self, seen: list[Effect]) -> None:
        if any(effect.is_write for effect in seen):
            self._latest_write = seen
            self.writes_seen += 1
        elif self._latest_write:
            self._latest_write = [*self._latest_write, *seen]


def comparable_effects(effects: Iterable[Effect], *, exactly: bool = False) -> Counter[str]:
    """Effects in a form that compares equal between epochs, with generated ids and times left out."""

    def form(effect: Effect) -> str:
        if exactly:
            return canonical([effect.world, effect.resource, effect.after])
        values = {name: value for name, value in effect.values.items() if name not in effect.generated}
        # Tools that run at once get their row ids in any order.
        row = () if effect.op == "insert" else effect.row
        return without_ids_and_times(canonical([effect.world, effect.resource, effect.op, row, values]))

    return Counter(form(effect) for effect in every_row(effects) if not effect.ignored)
