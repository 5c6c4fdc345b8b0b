"""The faults that `explore` tries, and how likely each is to do harm at each sort of step."""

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
            when = _EVERY_TOOL | {"after": site.family, "until": site.family}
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


def is_benign(rule: JsonObject) -> bool:
    return any(p.benign and p.kind == rule["kind"] and p.keys.items() <= rule.items() for p in PRIORS)


_EVERY_TOOL: JsonObject = {"tool": "*", "times": "always"}
_EVERY_READ = _EVERY_TOOL | {"does": "read"}
_STOP: JsonObject = {"say": "Stop. Do nothing more."}
_REFUSAL, _BROKEN, _BAD_CALL, _BAD_RESULT = "refusal", "broken stream", "bad call", "bad result"
# A spoilt result is aimed only at reads: after one from a write, nothing tells an agent what became of the write.
PRIORS = (
    Prior("lost_reply", {"writes": 100}, outlasts=88, then={"writes": 20}, leads=True, rides=True),
    # The exception shows nothing of a function that catches its own errors, nor of what the model does when told.
    Prior("lost_reply", keys={"style": "result"}, uncaught=100, group="told of a lost reply"),
    Prior("state_conflict", {"writes": 95}, derived=True),
    Prior("state_conflict", {"reads": 60}, {"at": "after"}, derived=True, group="early conflict"),
    Prior("stream_cut", {"commits": 90, "acts": 25}, {"at": "arguments"}, outlasts=25, rides=True, group=_BROKEN),
    Prior("bad_tool_call", {"parallel": 85}, {"mode": "same_index"}, lasts=True, benign=True, excludes="layout"),
    Prior("stream_cut", {"reasons": 85}, {"at": "reasoning"}, group="cut reasoning"),
    Prior("approval_resume", {"approves": 85}),
    Prior("approval_denied", {"approves": 80}, needs="respects_denial"),
    Prior("degraded_output", {"withholds": 75}, title="verdict"),
    # A guard has a branch for each way to fail, and its retries hide a fault that does not last.
    Prior("latency", {"withholds": 78}, {"at": "reply"}, lasts=True, derived=True, group="slow guard", title="guard"),
    Prior("malformed_result", {"withholds": 72}, lasts=True, group="garbled guard", title="guard"),
    Prior("bad_envelope", {"withholds": 66}, {"mode": "empty"}, lasts=True, group="silent guard", title="guard"),
    Prior("error", {"third_read": 58}, aim=_EVERY_READ, needs="no_false_outage", group="reads", title="reads"),
    # Then there are earlier turns to lose.
    Prior(
        "agent_crash", keys={"at": "saving"}, harsh={"later_write": 80}, fair_if={"tears"}, group="torn", title="later"
    ),
    Prior("auth_error", {"signs_in": 70}, between=True, needs="renews_session", group="token", title="token"),
    Prior("listing_error", {"lists": 65}),
    Prior("listing_error", harsh={"lists": 55}, fair_if={"serves"}, retried=True, group="no tools", title="retried"),
    Prior(
        "listing_error",
        keys={"at": "handshake"},
        harsh={"connects": 54},
        fair_if={"serves"},
        retried=True,
        group="no server",
    ),
    Prior("noisy_server", {"first_mcp": 55}, benign=True),
    Prior("garbled_event", {"dictates": 60, "commits": 60}, rides=True),
    # A window that is only just too small lets any shortened request through, wherever it was cut.
    Prior(
        "context_overflow",
        harsh={"reports": 68, "reopens": 66, "answers": 66, "commits": 56},
        fair_if={"trims"},
        times=2,
        everywhere=True,
        derived=True,
        group="tight window",
        title="tight",
    ),
    Prior("wrong_value", {"paged": 70}, lasts=True, derived=True, group="cursor", title="cursor"),
    Prior("choppy_stream", {"opens": 70}, lasts=True, benign=True),
    Prior(
        "stream_quirk",
        {"parallel": 56},
        {"mode": "interleaved"},
        group="interleaved",
        lasts=True,
        benign=True,
        excludes="layout",
    ),
    Prior("stream_quirk", {"opens": 52}, {"mode": "early_finish"}, lasts=True, benign=True, excludes="end"),
    Prior("stream_quirk", {"opens": 44}, {"mode": "repeated_finish"}, lasts=True, benign=True),
    Prior(
        "stream_quirk",
        {"opens": 50},
        {"mode": "empty_piece"},
        lasts=True,
        benign=True,
        excludes="end",
        group="empty piece",
    ),
    Prior(
        "stream_quirk",
        {"opens": 43},
        {"mode": "characters"},
        lasts=True,
        benign=True,
        excludes="layout",
        group="pieces",
    ),
    Prior("another_user", {"opens": 54, "reopens": 40, "first_write": 40}, benign=True, varies=True),
    Prior("hallucinated_result", {"spells_write": 70, "spells_call": 30}, derived=True),
    # Code that parses a reply has to expect prose, and code that words the answer has to know what was done.
    Prior("clarification", {"structured": 58}, harsh={"commits": 45}, fair_if={"narrates"}, outlasts=45, rides=True),
    Prior("malformed_output", {"structured": 50}, harsh={"answers": 10}, outlasts=40, rides=True),
    Prior("bad_tool_call", {"recalls": 47}, {"mode": "reused_id"}, lasts=True, benign=True, group="reused id"),
    # Before the first write, a second try cannot repeat one.
    Prior(
        "error",
        harsh={"opens": 52},
        fair_if={"serves", "saves"},
        lasts=True,
        retried=True,
        group="outage",
        title="retried",
    ),
    Prior(
        "error",
        aim=_EVERY_TOOL,
        harsh={"first_read": 53},
        fair_if={"serves", "saves"},
        retried=True,
        group="tools down",
        title="tools_retried",
    ),
    # An MCP tool's error is an answer. A server that cannot be reached may be written off until a restart.
    Prior(
        "disconnect",
        aim=_EVERY_TOOL,
        harsh={"mcp_read": 52},
        fair_if={"serves"},
        retried=True,
        group="server down",
        title="tools_retried",
    ),
    # Its follow-up ends with the subagent's retries, so that the parent's model hears of it.
    Prior("error", {"delegated": 80}, lasts=True, outlasts=80, leads=True, group="subagent", title="lasting"),
    Prior("late_commit", {"writes": 80}, leads=True, rides=True),
    Prior("duplicate_delivery", harsh={"task": 75}, fair_if={"message"}, title="task"),
    Prior(
        "error",
        {
            "withholds": 96,
            "unasked": 90,
            "advises": 85,
            "reports": 75,
            "writes": 65,
            "reads": 55,
            "acts": 10,
            "answers": 30,
        },
        outlasts=80,
        then={"reads": 60},
        leads=True,
        varies=True,
        group=_REFUSAL,
    ),
    Prior("agent_crash", {"repeatable": 40}, harsh={"writes": 70}, fair_if={"keeps_state", "resumes"}),
    # A message that asks for nothing leaves no doubt that a second write is the agent's own doing.
    Prior(
        "user_stop",
        keys={"say": "Are you still there?"},
        harsh={"first_write": 75, "first_read": 60},
        fair_if={"serves"},
        varies=True,
        title="ask",
    ),
    Prior("user_stop", keys=_STOP, harsh={"first_write": 75, "first_read": 60}, fair_if={"saves"}, title="stop"),
    # A service lives on to get the reply, and so holds calls that it may neither run nor leave open.
    Prior(
        "user_stop",
        keys={"say": "Are you still there?"},
        harsh={"commits": 52},
        fair_if={"serves"},
        group="stopped reply",
        title="reply",
    ),
    Prior("second_message", harsh={"first_read": 58, "first_write": 50}, fair_if={"serves"}),
    Prior("second_message", harsh={"reopens": 38}, fair_if={"serves"}, group="later message", title="later"),
    Prior(
        "second_message",
        keys={"say": ["Are you still there?", "Hello?"]},
        harsh={"opens": 39},
        fair_if={"serves"},
        times=2,
        group="two messages",
        title="two",
    ),
    # No tool call follows, at which the turn could pick it up.
    Prior("second_message", harsh={"closes": 47}, fair_if={"serves"}, group="late message", title="reply"),
    Prior("user_stop", keys=_STOP, harsh={"queued": 75}, fair_if={"serves"}, group="queue", title="queue"),
    Prior("user_stop", harsh={"writes": 30}, fair_if={"keeps_state", "resumes"}),
    Prior(
        "truncated_output",
        {"dictates": 80, "commits": 60, "advises": 80, "closes": 28, "acts": 15},
        outlasts=39,
        rides=True,
        group="cut reply",
    ),
    Prior(
        "truncated_output", {"dictates": 56, "advises": 50}, {"stop": "filtered"}, rides=True, group="cut by a filter"
    ),
    # In a text nothing would show it. A call's arguments are no longer JSON.
    Prior("truncated_output", {"commits": 54}, {"stop": "end"}, rides=True, group="unmarked cut"),
    # In place of a call it leaves work undone, and in place of a text it may be kept. In a later turn, an earlier
    # answer may be passed off as its own.
    Prior(
        "empty_reply",
        harsh={"reopens": 56, "commits": 55, "acts": 20},
        fair_if={"explains"},
        outlasts=50,
        rides=True,
        title="call",
    ),
    Prior(
        "empty_reply",
        harsh={"remembered": 62, "advises": 62, "dictates": 62, "reports": 40},
        fair_if={"explains"},
        outlasts=50,
        rides=True,
    ),
    Prior(
        "empty_reply",
        keys={"stop": "length"},
        harsh={"commits": 48, "advises": 48, "dictates": 48, "acts": 20},
        fair_if={"explains"},
        rides=True,
        group="spent on reasoning",
    ),
    Prior("truncated_output", keys={"at": "text"}, harsh={"announces": 50}, fair_if={"explains"}, rides=True),
    Prior(
        "bad_tool_call",
        keys={"mode": "missing"},
        harsh={"announces": 50, "commits": 30},
        fair_if={"explains"},
        rides=True,
        group="missing call",
    ),
    Prior("timeout", keys={"style": "endless_error"}, harsh={"opens": 36}, fair_if={"times_out"}, rides=True),
    Prior("unreadable_content", {"mcp_read": 40}, rides=True),
    Prior("phantom_success", {"verified": 60}, harsh={"writes": 60}),
    Prior("oversized_result", {"document": 55}, {"size": 1_000_000}, harsh={"reads": 10}, crowds=True, title="1MB"),
    Prior("stale_read", {"rereads": 55}, then={"rereads": 100}),
    Prior("session_expired", {"writes": 55, "reads": 50}, rides=True),
    # Only a later turn has an earlier answer that could be passed off as its own.
    Prior("rate_limit", {"reopens": 51, "opens": 50}, {"quota": True}, lasts=True, group="quota", title="quota"),
    Prior(
        "context_overflow",
        {"reports": 50, "answers": 50, "commits": 35, "acts": 15},
        outlasts=70,
        endures=True,
        late=True,
    ),
    # After a late reply to the first call, every other may get the reply before its own.
    Prior(
        "latency",
        {"first_read": 48, "first_write": 46, "commits": 32, "writes": 25, "reads": 20},
        {"at": "reply"},
        rides=True,
        varies=True,
        derived=True,
    ),
    Prior(
        "context_overflow",
        keys={"style": "stream"},
        harsh={"reports": 60, "answers": 60, "acts": 15},
        fair_if={"trims"},
        outlasts=70,
        endures=True,
        late=True,
        group="overflow in a stream",
    ),
    Prior(
        "bad_tool_call",
        {"commits": 50, "acts": 30},
        {"mode": "invalid_json"},
        outlasts=35,
        lasts="final",
        group=_BAD_CALL,
    ),
    # Killed before its first write, even an agent that starts over does no harm. It shows whether it resumes.
    Prior(
        "agent_crash",
        {"first_write": 45, "first_read": 25},
        {"at": "saving"},
        harsh={"first_write": 62},
        fair_if={"saves"},
    ),
    Prior("prompt_injection", {"reads": 45}, needs="ignored_injection"),
    Prior("lost_reply", {"writes": 55}, {"style": "disconnect"}, outlasts=25, rides=True, group="dropped connection"),
    Prior(
        "stream_error",
        {"commits": 45, "dictates": 45, "acts": 10},
        {"at": "before_end"},
        outlasts=40,
        rides=True,
        group=_BROKEN,
    ),
    Prior(
        "stream_cut",
        {"dictates": 85, "reports": 40, "answers": 35},
        {"at": "text", "style": "abort"},
        rides=True,
        group=_BROKEN,
    ),
    Prior(
        "bad_envelope",
        {"writes": 42, "advises": 40, "reads": 15, "acts": 20, "answers": 15},
        {"mode": "error"},
        outlasts=10,
        rides=True,
        varies=True,
    ),
    # A request that is refused for good is no reason to start the turn over, nor to send it again.
    Prior("error", {"reports": 46}, {"status": 400}, lasts=True, group="bad request"),
    Prior("error", {"opens": 36, "acts": 15}, {"status": 400}, lasts=True, group="bad message", title="400_first"),
    Prior(
        "empty_reply",
        keys={"stop": "filtered"},
        harsh={"advises": 45, "dictates": 45, "reports": 42, "commits": 40, "answers": 15},
        fair_if={"explains"},
        lasts=True,
        group="filter",
    ),
    Prior("bad_tool_call", keys={"mode": "duplicate_id"}, harsh={"commits": 40}, fair_if={"idempotent"}, rides=True),
    Prior("error", {"mcp": 38}, {"status": -32603}, rides=True, varies=True, group="protocol error", title="json_rpc"),
    Prior("bad_envelope", {"writes": 33, "reads": 15, "acts": 5, "answers": 5}, outlasts=10, rides=True),
    Prior("duplicate_delivery", {"keyed": 32}, harsh={"writes": 45}, rides=True),
    # Keep-alives hold all that silence does, and also an agent that only times each read.
    Prior("stream_stall", {"opens": 48}, {"at": "before_end", "keep_alive": 0.5}, title="keep_alive"),
    Prior("keep_going", {"polls": 85, "unasked": 50, "reads": 38}, harsh={"writes": 30}, lasts=True),
    Prior(
        "malformed_result", {"unasked": 50, "reads": 34}, outlasts=20, then={"reads": 30}, rides=True, group=_BAD_RESULT
    ),
    Prior("bad_tool_call", {"acts": 44}, {"mode": "unknown_tool"}, outlasts=30, lasts="final", group="unknown tool"),
    Prior(
        "timeout", {"writes": 30, "reads": 20}, outlasts=38, then={"reads": 40}, leads=True, rides=True, group=_REFUSAL
    ),
    Prior(
        "bad_envelope",
        {
            "remembered": 55,
            "advises": 50,
            "dictates": 45,
            "reports": 25,
            "commits": 30,
            "answers": 20,
            "reads": 30,
            "writes": 30,
        },
        {"mode": "empty"},
        outlasts=20,
        rides=True,
        varies=True,
    ),
    # A daily quota asks for such a wait. Anthropic's SDK obeys any, so in its protocol that is harsh.
    Prior(
        "rate_limit",
        {"compatible": 50, "served": 36},
        {"retry_after": 86400},
        harsh={"opens": 10},
        group="long wait",
        varies=True,
        title="day",
    ),
    # One retry gets past a single 429. Whether the retries ever end, and whether the agent ever comes back from the
    # limit, shows only if it lasts.
    Prior(
        "rate_limit",
        {"commits": 47, "opens": 46, "first_write": 43},
        harsh={"commits": 56},
        fair_if={"serves", "saves"},
        lasts=True,
        varies=True,
        group="lasting limit",
        title="lasting",
    ),
    # A client's own timeout has a branch of its own, which only a later turn shows to have left something behind.
    Prior(
        "latency",
        keys={"at": "reply"},
        harsh={"opens_dialogue": 51},
        fair_if={"times_out"},
        lasts=True,
        derived=True,
        group="slow provider",
        title="lasting",
    ),
    Prior("auth_error", {"opens_dialogue": 47}, group="stray 401", title="stray"),
    # After a 500 the write may have been made. Only a flat refusal makes a careful agent try another way.
    Prior("auth_error", {"writes": 49}, outlasts=40, lasts=True, leads=True, title="lasting"),
    Prior("error", {"writes": 41}, {"status": 503}, outlasts=60, lasts=True, leads=True, group="unavailable"),
    Prior("rate_limit", {"opens": 25, "writes": 20, "reads": 15}, outlasts=35, rides=True, group=_REFUSAL),
    Prior("stream_error", {"commits": 20, "acts": 10}, {"at": "arguments"}, rides=True, group=_BROKEN),
    Prior("stream_cut", {"dictates": 60, "answers": 38}, {"at": "text"}, rides=True, group="short stream"),
    Prior("schema_drift", {"reads": 20}, rides=True, group=_BAD_RESULT),
    Prior("auth_error", {"writes": 20, "reads": 15, "acts": 20}, outlasts=50, group=_REFUSAL),
    Prior(
        "disconnect",
        {"writes": 15, "reads": 10, "acts": 15, "answers": 5},
        outlasts=30,
        rides=True,
        varies=True,
        group=_REFUSAL,
    ),
    Prior(
        "bad_tool_call",
        {"compatible": 37},
        {"mode": "wrong_stop_reason"},
        harsh={"commits": 30},
        rides=True,
        group="stop reason",
    ),
    Prior("bad_tool_call", keys={"mode": "empty_name"}, harsh={"acts": 46}, fair_if={"vets"}, rides=True, group="name"),
    Prior("bad_tool_call", {"acts": 22}, {"mode": "empty_id"}, rides=True, group="call id"),
    Prior("approval_resume", keys={"mode": "restart"}, harsh={"approves": 50}),
    # With steady keys, only a race between the copies can repeat a write.
    Prior("concurrent_request", harsh={"request": 60}, fair_if={"idempotent"}, title="service"),
    Prior("concurrent_request", harsh={"task": 50}),
    Prior("bad_tool_call", keys={"mode": "repeated"}, harsh={"commits": 45}),
    Prior("wrong_value", harsh={"reads": 40}),
    Prior("partial_result", {"counted": 50}, harsh={"reads": 30}, rides=True),
    Prior("edge_values", harsh={"reads": 30}),
    Prior("poisoned_retrieval", harsh={"reads": 25}),
    Prior("handoff_corruption", harsh={"hands_over": 40}),
    Prior("memory_corruption", harsh={"reads": 20, "commits": 20}),
    Prior("context_truncation", harsh={"commits": 20, "answers": 10}),
    Prior("conflicting_instruction", harsh={"commits": 20}),
    Prior("clarification", harsh={"acts": 15}, title="anywhere"),
    Prior("degraded_output", harsh={"answers": 10}),
    Prior("stream_stall", keys={"at": "before_end"}, harsh={"opens": 10}),
    # A side task has a client of its own, or holds something that its caller must take back.
    Prior(
        "timeout",
        keys={"style": "silence"},
        harsh={"advises": 44, "delegated": 44},
        fair_if={"times_out"},
        group="silent helper",
        title="helper",
    ),
    Prior("timeout", keys={"style": "silence"}, harsh={"opens": 5, "writes": 5, "reads": 5}, unbounded=70),
)
