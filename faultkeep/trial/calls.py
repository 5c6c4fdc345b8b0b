"""A call between its arrival and its record."""

import asyncio
from dataclasses import dataclass, field

from faultkeep.core.conversation import Conversation, ParsedReply
from faultkeep.core.data import leaves
from faultkeep.core.exchange import Call
from faultkeep.core.step import Arrival, Delta, Effect, ProbeResult, Step
from faultkeep.gateway.exchange import Exchange
from faultkeep.trial.clock import Overhead


@dataclass(eq=False)
class Observation:
    """Effects that were seen together, what the probes then found, and the calls that were running."""

    effects: list[Effect]
    readings: list[ProbeResult]
    suspects: list["PendingCall"]

    def attributed(self) -> list[Effect]:
        return [
            effect.replace(steps=tuple(sorted(p.number for p in self._likeliest(effect)))) for effect in self.effects
        ]

    def _likeliest(self, effect: Effect) -> list["PendingCall"]:
        """Of calls that overlapped, the writers whose arguments show most in the row."""
        writers = [parked for parked in self.suspects if not parked.arrival.read_only] or self.suspects
        values = set(map(str, leaves(effect.values)))
        # A wrapped function that calls a server holds the same values, and it was the server that wrote.
        scores = [(len(values & set(map(str, leaves(p.call.arguments)))), not p.arrival.wrapped) for p in writers]
        return [parked for parked, score in zip(writers, scores, strict=True) if score == max(scores)]


@dataclass(eq=False)
class PendingCall:
    """A routed or model call has an `exchange`. An unrouted tool has run already, and has a `result`.

    A model call `follows` the unrouted calls whose results it brought. `slot` finds such a result again
    in later requests. `independent` are open calls that this one owes nothing to, and `entangled` those
    whose effects it may have seen. `seed` is for a script, and `draws` for faults.
    `key` is its idempotency key, unmasked, and `life` the agent's when it came.
    """

    arrival: Arrival
    call: Call
    overhead: Overhead
    at: float
    exchange: Exchange | None = None
    conversation: Conversation | None = None
    delta: Delta | None = None
    seed: str = ""
    draws: str = ""
    key: str = ""
    life: int = 0
    replayed: bool = False
    record: Step | None = None
    result: ParsedReply | None = None
    slot: tuple[str, int] = ("", 0)
    follows: list["PendingCall"] = field(default_factory=list)
    sightings: list[Observation] = field(default_factory=list)
    independent: set["PendingCall"] = field(default_factory=set)
    entangled: set["PendingCall"] = field(default_factory=set)
    ambiguous: bool = False
    forwarding: bool = False
    deliveries: int = 0
    order: int = 0
    done: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def number(self) -> int:
        return self.arrival.number

    @property
    def acts(self) -> bool:
        """Whether forwarding it runs a tool or a memory, which may change a world."""
        return self.exchange is not None and self.call.boundary in {"tool", "memory"}

    @property
    def effects(self) -> list[Effect]:
        return [effect for sighting in self.sightings for effect in sighting.attributed()]
