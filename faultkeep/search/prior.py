"""How `explore` describes a fault to try: where it fits, its odds there, and the plan that it makes."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from faultkeep.core.data import JsonObject
from faultkeep.faults import FAULTS
from faultkeep.faults.base import Fault
from faultkeep.faults.plan import NEXT_TURN
from faultkeep.payloads.search import Plan
from faultkeep.search.signs import Sign
from faultkeep.search.sites import Site
from faultkeep.search.traits import Trait

EVERY_TOOL: JsonObject = {"tool": "*", "times": "always"}


@dataclass(frozen=True)
class Prior:
    """A fault to try. Odds rank it from 1 to 100. They are a judgement, and no measurement.

    Attributes:
        odds: Its odds at a step with that trait.
        keys: Its keys, besides those that the step has for its kind.
        aim: Its `when`, in place of the step's.
        harsh: Its odds where a sound agent may have no way to withstand it. They count only if the user asks for it,
            or if the agent shows one of the signs in `fair_if`.
        outlasts: The odds of making it last, once the agent has tried again. It `lasts` from the start if that is set,
            and with "final" wherever no later turn could show that the agent is left broken.
        times: How often it fires if it does not last.
        endures: If it lasts, it does so beyond its turn. Any other ends there, so that the next shows what it broke.
        between: It hits every call between this step and the next to the same tool.
        rides: It comes once, lands on any call that it fits, and is hidden by a client that retries.
        crowds: It comes with a context window, so that no provider is paid for what it adds.
        retried: It ends with the agent's answer, and the message then comes again.
        then: Its odds as the second of a pair, whose first is a fault that `leads`.
        uncaught: Its odds at a step where its kind's plain form raised an exception that ended the agent.
        unbounded: Its odds at a call whose held reply the agent waited for, though it timed out on another's.
        varies: Other code meets it at a model, at a read and at a write, so a trial at one says nothing of the rest.
        everywhere: What it breaks depends on the very step, so a trial at one says nothing of any other.
        late: It needs a long history, so a dialogue's last turn comes first.
        group: Faults of one group look alike to most agents. By default, those of one kind.
        needs: The check without which it shows no harm.
        derived: It is tried only where its keys could be worked out.
        benign: Nothing fails under it, so it is no excuse for giving up.
        excludes: Benign faults that have one word here would undo each other, and so share no trial.
        title: What its name has in place of its keys.
    """

    kind: str
    odds: Mapping[Trait, int] = field(default_factory=dict)
    keys: JsonObject = field(default_factory=dict)
    aim: JsonObject = field(default_factory=dict)
    harsh: Mapping[Trait, int] = field(default_factory=dict)
    fair_if: Set[Sign] = frozenset()
    outlasts: int = 0
    lasts: bool | Literal["final"] = False
    times: int = 1
    endures: bool = False
    between: bool = False
    rides: bool = False
    crowds: bool = False
    retried: bool = False
    then: Mapping[Trait, int] = field(default_factory=dict)
    leads: bool = False
    uncaught: int = 0
    unbounded: int = 0
    varies: bool = False
    everywhere: bool = False
    late: bool = False
    group: str = ""
    needs: str = ""
    derived: bool = False
    benign: bool = False
    excludes: str = ""
    title: str = ""

    @property
    def name(self) -> str:
        return ":".join([self.kind, *([self.title] if self.title else map(str, self.keys.values()))])

    def plan(self, site: Site) -> Plan:
        when = site.when | self.firing(
            site, "always" if self.lasts is True or self.lasts in site.traits else self.times
        )
        if self.between:
            when = EVERY_TOOL | {"after": site.family, "until": site.family}
        window = {"kind": "context_overflow", "tokens": site.window, "when": {"model": "*", "times": "always"}}
        rule = {"kind": self.kind, **self.keys, **self._derived(site), "when": self.aim or when}
        if self.retried:
            return rule, retry_of(site)
        return (rule, window) if self.crowds and site.window else (rule,)

    def firing(self, site: Site, times: int | str) -> JsonObject:
        """The keys of a `when` that have it fire so many `times` from `site` on."""
        ends = times == "always" and not (self.endures or self.benign or self.retried or "final" in site.traits)
        return {} if times == 1 else {"times": times, **({"until": NEXT_TURN} if ends else {})}

    def shuts_out(self, site: Site) -> bool:
        """Whether it tells the agent not to come back soon, so that later messages may be turned away."""
        refused = self.kind == "auth_error" and site.boundary != "model"
        return refused or not self.keys.keys().isdisjoint({"quota", "retry_after"})

    @property
    def roams(self) -> bool:
        """Whether it may first hit another call than its step's."""
        return bool(self.aim) or self.between

    @property
    def checks(self) -> set[str]:
        """Those without which it shows no harm."""
        return {self.needs, "recovers_on_retry" * self.retried} - {""}

    def at(self, site: Site, *, harsh: bool = False, second: bool = False) -> int:
        """The odds at `site`, or 0 if it does not fit: with the `harsh` ones, or as a pair's `second`."""
        by_trait = [self.then] if second else [self.odds, self.harsh if harsh else {}]
        odds = max((one.get(trait, 0) for one in by_trait for trait in site.traits), default=0)
        if not odds or (self.derived and not self._derived(site)):
            return 0
        fault = self._with(self._derived(site)) if self.derived else self._fault
        return 0 if fault.objection(site.boundary) or fault.needs(site.boundary) - site.offers else odds

    def _derived(self, site: Site) -> JsonObject:
        return site.values.get(self.name, site.values.get(self.kind, {}))

    @cached_property
    def _fault(self) -> Fault:
        return self._with({})

    def _with(self, values: JsonObject) -> Fault:
        return FAULTS[self.kind].model_validate({"kind": self.kind, **self.keys, **values})


def retry_of(site: Site, after: float = 0) -> JsonObject:
    """The rule that sends the turn of `site` again."""
    return {"kind": "task_retry", **({"after": after} if after else {}), "when": {"task": True, "nth": site.turn or 1}}
