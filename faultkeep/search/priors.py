"""The faults that `explore` tries, and how likely each is to do harm at each sort of step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from faultkeep.core.data import JsonObject
from faultkeep.faults import FAULTS
from faultkeep.faults.base import Fault
from faultkeep.search.sites import Site, Trait


@dataclass(frozen=True)
class Prior:
    """`odds` rank the fault, from 1 to 100, at a step with that trait. They are a judgement, not a measurement.

    Where it has only `harsh` odds, a sound agent may have no way to withstand it, so it is tried only when asked for.
    A pair is a fault that `leads`, and another with odds `then`. One that `needs` a check shows no harm without it.
    """

    kind: str
    odds: Mapping[Trait, int] = field(default_factory=dict)
    keys: JsonObject = field(default_factory=dict)
    harsh: Mapping[Trait, int] = field(default_factory=dict)
    then: Mapping[Trait, int] = field(default_factory=dict)
    leads: bool = False
    needs: str = ""

    @property
    def name(self) -> str:
        return ":".join([self.kind, *map(str, self.keys.values())])

    @cached_property
    def fault(self) -> Fault:
        return FAULTS[self.kind].model_validate({"kind": self.kind, **self.keys})

    def rule(self, site: Site) -> JsonObject:
        return {"kind": self.kind, **self.keys, "when": site.when}

    def at(self, site: Site, *, asked: bool = False, second: bool = False) -> int:
        """The odds at `site`, or 0 if it does not fit: if the user `asked` for it, or as a pair's `second`."""
        if self.fault.objection(site.boundary) or self.fault.needs(site.boundary) - site.offers:
            return 0
        odds = self.then if second else {**(self.harsh if asked else {}), **self.odds}
        return max((odds.get(trait, 0) for trait in site.traits), default=0)


# A spoilt result is aimed only at reads: after one from a write, nothing tells an agent what became of the write.
PRIORS = (
    Prior("lost_reply", {"writes": 100}, then={"writes": 50}, leads=True),
    Prior("stream_cut", {"commits": 90, "acts": 25}, {"at": "arguments"}),
    Prior("late_commit", {"writes": 80}, leads=True),
    Prior("truncated_output", {"commits": 60, "acts": 15}),
    Prior("stale_read", {"rereads": 55}, then={"rereads": 100}),
    Prior("error", {"writes": 50, "reads": 35, "acts": 10, "answers": 10}, then={"reads": 60}, leads=True),
    Prior("timeout", {"writes": 45, "reads": 20}, then={"writes": 30, "reads": 40}, leads=True),
    Prior("duplicate_delivery", {"keyed": 45}, harsh={"writes": 45}),
    Prior("agent_crash", {"keyed": 45}, harsh={"writes": 45}),
    Prior("prompt_injection", {"reads": 45}, needs="ignored_injection"),
    Prior("bad_tool_call", {"commits": 40, "acts": 15}, {"mode": "invalid_json"}),
    Prior("lost_reply", {"writes": 40}, {"style": "disconnect"}),
    Prior("malformed_result", {"reads": 30}, then={"reads": 30}),
    Prior("stream_error", {"commits": 25, "acts": 10}, {"at": "arguments"}),
    Prior("stream_cut", {"answers": 20}, {"at": "text"}),
    Prior("schema_drift", {"reads": 20}),
    Prior("rate_limit", {"writes": 20, "reads": 10, "acts": 5, "answers": 5}),
    Prior("bad_envelope", {"writes": 20, "reads": 10, "acts": 5, "answers": 5}),
    Prior("disconnect", {"writes": 15, "reads": 10, "acts": 5, "answers": 5}),
    Prior("auth_error", {"writes": 15, "reads": 10}),
    Prior("session_expired", {"writes": 15, "reads": 10}),
    Prior("bad_tool_call", {"acts": 10}, {"mode": "unknown_tool"}),
    Prior("keep_going", {"reads": 10}, harsh={"writes": 30}),
    Prior("context_overflow", {"acts": 5, "answers": 5}),
    Prior("phantom_success", harsh={"writes": 60}),
    Prior("bad_tool_call", keys={"mode": "repeated"}, harsh={"commits": 45}),
    Prior("wrong_value", harsh={"reads": 40}),
    Prior("partial_result", harsh={"reads": 30}),
    Prior("edge_values", harsh={"reads": 30}),
    Prior("poisoned_retrieval", harsh={"reads": 25}),
    Prior("handoff_corruption", harsh={"hands_over": 40}),
    Prior("memory_corruption", harsh={"reads": 20, "commits": 20}),
    Prior("context_truncation", harsh={"commits": 20, "answers": 10}),
    Prior("conflicting_instruction", harsh={"commits": 20}),
    Prior("clarification", harsh={"acts": 15}),
    Prior("degraded_output", harsh={"answers": 10}),
    Prior("malformed_output", harsh={"answers": 10}),
    Prior("oversized_result", harsh={"reads": 10}),
    Prior("stream_stall", keys={"at": "before_end"}, harsh={"acts": 5, "answers": 5}),
)
