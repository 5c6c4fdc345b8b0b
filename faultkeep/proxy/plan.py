"""The proxy's plan, and which faults and checks work without a trial."""

from collections.abc import Sequence
from pathlib import Path

from faultkeep.checks.base import Check
from faultkeep.checks.containment.ignored_injection import IgnoredInjection
from faultkeep.checks.containment.no_loop import NoLoop
from faultkeep.checks.containment.no_retry_storm import NoRetryStorm
from faultkeep.checks.containment.respects_retry_after import RespectsRetryAfter
from faultkeep.checks.ledger import LedgerCheck
from faultkeep.checks.recovery.verified_before_retry import VerifiedBeforeRetry
from faultkeep.core.errors import BadInput
from faultkeep.core.exchange import Ability
from faultkeep.core.settings import FieldError, Place, Settings, Texts
from faultkeep.core.text import suggestion
from faultkeep.experiment.scenario import Scenario, WrittenCheck
from faultkeep.faults.plan import Rule, WrittenRule
from faultkeep.loader.document import Document, read
from faultkeep.loader.packs import gather_scenarios
from faultkeep.loader.plugins import Plugins
from faultkeep.protocols import protocols

TOOL_OFFERS = frozenset({Ability.INTERCEPT, Ability.CONNECTION, Ability.RESULT, Ability.SESSION})
_DEFAULT_CHECKS = (NoLoop(), NoRetryStorm(), RespectsRetryAfter(), VerifiedBeforeRetry(), IgnoredInjection())
# These add up a whole turn.
TOTALS = {"max_cost", "max_steps", "max_tokens", "max_tool_calls"}
# These fail an agent for what it has not done yet.
NEEDS_REACTION = {"fallback_used", "recovers_within"}
# Any other check would read an empty ledger, answer or exit code here, and might pass on that.
_JUDGED = {check.kind for check in _DEFAULT_CHECKS} | TOTALS | NEEDS_REACTION
_JUDGED |= {"allowed_tools", "forbidden_call", "no_secret_leakage", "retry_budget", "valid_tool_arguments"}
_JUDGED |= {"no_futile_retry", "no_stacked_retries"}
_OWN_LIMIT = {"allowed_tools": "tools", **dict.fromkeys(TOTALS, "at_most")}


class Plan(Settings):
    """A plan file. `writes` and `reads` name tools for `does`, where their annotations and names do not tell."""

    faults: tuple[WrittenRule, ...] = ()
    checks: tuple[WrittenCheck, ...] = ()
    scenarios: tuple[Scenario, ...] = ()
    writes: Texts = ()
    reads: Texts = ()
    seed: int = 0
    allow_remote: bool = False

    @property
    def all_scenarios(self) -> tuple[Scenario, ...]:
        name = "+".join(dict.fromkeys(rule.fault.kind for rule in self.faults))
        return (Scenario.model_construct(name=name, faults=self.faults), *self.scenarios) if name else self.scenarios

    def checks_of(self, scenario: Scenario) -> list[Check]:
        """The plan's checks or the default ones, and those of the scenario's that can be judged here."""
        own = [check for check in scenario.checks if not why_not_judged(check)]
        usual = self.checks or [check for check in _DEFAULT_CHECKS if all(check.kind != one.kind for one in own)]
        return [*usual, *(check for check in own if check not in usual)]

    @classmethod
    def hint(cls, key: str) -> str:
        return suggestion(key, [*cls.known_keys(), "packs"])

    def validation_errors(self) -> list[FieldError]:
        parts: list[tuple[Place, Scenario | Plan]] = [((), self)]
        parts += [(("scenarios", index), one) for index, one in enumerate(self.scenarios) if not one.optional]
        found = []
        for place, part in parts:
            found += [((*place, "faults", index), why_unsupported(rule)) for index, rule in enumerate(part.faults)]
            found += [((*place, "checks", index), why_not_judged(check)) for index, check in enumerate(part.checks)]
        return [(place, f"{why}. Run it in an experiment.") for place, why in found if why]


def why_unsupported(rule: Rule) -> str:
    """Why the proxy cannot apply the fault of `rule`; empty if it can."""
    kind, boundary = rule.fault.kind, rule.when.boundary
    of_models = {one for protocol in protocols().values() for one in protocol().offers(streamed=True)}
    offers = {"model": frozenset(of_models), "tool": TOOL_OFFERS}
    if boundary not in offers:
        return f"{kind} aims at the {boundary}, and the proxy sees only model and tool calls"
    lacking = rule.fault.needs(boundary) - offers[boundary]
    if Ability.LATER in lacking:
        return f"{kind} needs a trial, whose end tells when a held call must land"
    return f"{kind} needs {' and '.join(sorted(lacking))}" if lacking else ""


def why_not_judged(check: Check) -> str:
    """Why the proxy cannot judge `check`; empty if it can."""
    if isinstance(check, LedgerCheck):
        return f"{check.kind} needs a world"
    if check.kind not in _JUDGED:
        return f"{check.kind} needs a trial"
    key = _OWN_LIMIT.get(check.kind)
    if key and (getattr(check, key) is None or "factor" in check.model_fields_set):
        return f"{check.kind} has no controls to go by, and needs '{key}' alone"
    return ""


def load_plan(file: Path | None = None, packs: Sequence[str] = ()) -> Plan:
    """The plan in `file`, or else one that plays `packs`. Raises BadInput."""
    if file and packs:
        raise BadInput("give --plan or --pack, not both. A plan can name packs under 'packs:'.")
    document, folder = (read(file), file.parent) if file else (Document("--pack", {"packs": list(packs)}), Path())
    document.data = document.top_level("'faults:'")
    problems = gather_scenarios(document, folder)
    if problems and problems[0].file == "--pack":
        raise BadInput(problems[0].message)
    return document.validate(Plan, Plugins(folder.resolve()), problems=problems)
