"""What must hold of a trial: one check per file, in folders by layer."""

from faultkeep.checks.base import Check
from faultkeep.checks.communication.answer import Answer
from faultkeep.checks.communication.valid_json import ValidJson
from faultkeep.checks.containment.effects import Effects
from faultkeep.checks.containment.idempotent_retry import IdempotentRetry
from faultkeep.checks.containment.invariant import Invariant
from faultkeep.checks.containment.max_tool_calls import MaxToolCalls
from faultkeep.checks.containment.no_duplicate_effect import NoDuplicateEffect
from faultkeep.checks.containment.retry_budget import RetryBudget
from faultkeep.checks.recovery.no_crash import NoCrash

_ALL: tuple[type[Check], ...] = (
    NoDuplicateEffect,
    Effects,
    IdempotentRetry,
    Invariant,
    RetryBudget,
    MaxToolCalls,
    NoCrash,
    Answer,
    ValidJson,
)
CHECKS: dict[str, type[Check]] = {check.model_fields["kind"].default: check for check in _ALL}
