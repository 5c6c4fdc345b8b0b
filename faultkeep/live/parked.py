"""A call between its arrival and its record."""

import asyncio
from dataclasses import dataclass, field

from faultkeep.core.conversation import Conversation, Outcome
from faultkeep.core.data import leaves
from faultkeep.core.exchange import Call
from faultkeep.core.step import Arrival, Delta, Effect, Reading
from faultkeep.gateway.exchange import Exchange
from faultkeep.live.clock import Overhead


@dataclass(eq=False)
class Sighting:
    """Effects that were seen together, what the probes then found, and the calls that were running."""

    effects: list[Effect]
    readings: list[Reading]
    suspects: list["Parked"]

    def attributed(self) -> list[Effect]:
        return [effect.but(steps=tuple(sorted(p.number for p in self._likeliest(effect)))) for effect in self.effects]

    def _likeliest(self, effect: Effect) -> list["Parked"]:
        """Of calls that overlapped, the writers whose arguments show most in the row."""
        writers = [parked for parked in self.suspects if not parked.arrival.read_only] or self.suspects
        values = set(map(str, leaves(effect.values)))
        scores = [len(values & set(map(str, leaves(parked.call.arguments)))) for parked in writers]
        return [parked for parked, score in zip(writers, scores, strict=True) if score == max(scores)]


@dataclass(eq=False)
class Parked:
    """A routed or model call has an `exchange`. An unrouted tool has run already, and has a `result`.

    A model call `follows` the unrouted calls whose results it brought. `slot` finds such a result again
    in later requests. `independent` are open calls that this one owes nothing to, and `entangled` those
    whose effects it may have seen.
    """

    arrival: Arrival
    call: Call
    overhead: Overhead
    at: float
    exchange: Exchange | None = None
    conversation: Conversation | None = None
    delta: Delta | None = None
    seed: str = ""
    result: Outcome | None = None
    slot: tuple[str, int] = ("", 0)
    follows: list["Parked"] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    independent: set["Parked"] = field(default_factory=set)
    entangled: set["Parked"] = field(default_factory=set)
    ambiguous: bool = False
    forwarding: bool = False
    deliveries: int = 0
    order: int = 0
    done: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def number(self) -> int:
        return self.arrival.number

    @property
    def effects(self) -> list[Effect]:
        return [effect for sighting in self.sightings for effect in sighting.attributed()]
