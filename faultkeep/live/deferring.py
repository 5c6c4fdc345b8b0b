"""Forwarding the calls that faults put off."""

from dataclasses import dataclass, field

from faultkeep.live.clock import Overhead
from faultkeep.live.forwarding import Forwarder
from faultkeep.live.parked import Parked, Sighting
from faultkeep.live.scene import Scene


@dataclass
class Landing:
    """What came of deferred calls. It goes into the record of the step, or the closing, that they landed before."""

    numbers: list[int] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)


def due(scene: Scene, before: Parked | None) -> list[Parked]:
    """The deferred calls whose time has come: with no step to land `before`, all of them."""
    if before is None:
        return list(scene.deferred)
    # A step that does not depend on the deferring one could survive a crash without it.
    known = [parked for parked in scene.deferred if parked.order and parked not in before.independent]
    return [parked for parked in known if (scene.deferred[parked].until or before.number + 1) <= before.number]


async def land(scene: Scene, calls: list[Parked]) -> Landing:
    landing = Landing()
    for parked in calls:
        del scene.deferred[parked]
    for parked in calls:
        again = Parked(
            parked.arrival, parked.call, Overhead(scene.clock), parked.at, parked.exchange, order=parked.order
        )
        forwarder = Forwarder(again, scene)
        try:
            await forwarder.forward(again.call)
            await forwarder.finish()
        finally:
            forwarder.cancel()
        landing.numbers.append(parked.number)
        landing.sightings += again.sightings
        scene.doubts += filter(None, [forwarder.trouble])
    return landing
