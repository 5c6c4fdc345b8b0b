"""Forwarding the calls that faults put off."""

from dataclasses import dataclass, field, replace

from faultkeep.trial.calls import Observation, PendingCall
from faultkeep.trial.clock import Overhead
from faultkeep.trial.forwarder import Forwarder
from faultkeep.trial.state import EpochState


@dataclass
class Landing:
    """What came of deferred calls. It goes into the record of the step, or the closing, that they landed before."""

    numbers: list[int] = field(default_factory=list)
    sightings: list[Observation] = field(default_factory=list)
    ambiguous: bool = False


def due(scene: EpochState, before: PendingCall | None) -> list[PendingCall]:
    """The deferred calls whose time has come: with no step to land `before`, all of them."""
    if before is None:
        return list(scene.deferred)
    # A step that does not depend on the deferring one could survive a crash without it.
    known = [parked for parked in scene.deferred if parked.order and parked not in before.independent]
    return [parked for parked in known if (scene.deferred[parked].until or before.number + 1) <= before.number]


async def land(scene: EpochState, calls: list[PendingCall], until: float | None = None) -> Landing:
    """Forward `calls` in turn. A tool that has not answered by the event loop's time `until` is given up."""
    landing = Landing()
    for parked in calls:
        del scene.deferred[parked]
    for parked in calls:
        # It is the same call in every way. Only what is seen from now on belongs to another record.
        again = replace(parked, overhead=Overhead(scene.clock), sightings=[], deliveries=0, ambiguous=False)
        forwarder = Forwarder(again, scene, deferred=True, until=until)
        try:
            await forwarder.forward(again.call)
            await forwarder.finish()
        finally:
            forwarder.cancel()
        landing.numbers.append(parked.number)
        landing.sightings += again.sightings
        landing.ambiguous |= again.ambiguous
        scene.doubts += filter(None, [forwarder.trouble])
    return landing
