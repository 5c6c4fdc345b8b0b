"""The effects of tools that leave no state to observe."""

from collections.abc import Iterable, Sequence

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.data import Json
from faultkeep.core.step import Effect
from faultkeep.experiment.spec import Experiment
from faultkeep.experiment.worlds import DECLARED
from faultkeep.trial.calls import PendingCall


class Declared:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._keys: set[tuple[str, tuple[Json, ...]]] = set()

    def resources(self, tools: Iterable[str]) -> dict[str, dict[str, tuple[str, ...]]]:
        """As far as the agent has such tools: a check on a misspelt one must not pass for want of effects."""
        found = {d.resource or tool: () for tool in tools if (d := self._experiment.declaration(tool))}
        return {DECLARED: dict(found)} if found else {}

    def effects(self, parked: PendingCall, outcome: ParsedReply) -> list[Effect]:
        """One for a call that really succeeded, unless an earlier one had its idempotency key."""
        call = parked.call
        declaration = self._experiment.declaration(call.name, parked.arrival.alias)
        if declaration is None or call.boundary != "tool" or not outcome.ok or outcome.interim:
            return []
        key = str(call.arguments.get(declaration.key) or "") if declaration.key else parked.key
        effect = Effect(
            world=DECLARED,
            resource=declaration.resource or call.name,
            op="insert",
            after=call.arguments,
            row=(key,) if key else (),
            generated=(declaration.key,) if declaration.key else (),
        )
        if (effect.resource, effect.row) in self._keys:
            return []
        self.remember([effect])
        return [effect]

    def remember(self, effects: Sequence[Effect]) -> None:
        self._keys |= {(effect.resource, effect.row) for effect in effects if effect.world == DECLARED and effect.row}
