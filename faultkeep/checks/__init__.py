"""What must hold of a trial: one check per file, in folders by layer."""

from faultkeep.checks.base import Check
from faultkeep.core.settings import kinds_in

_LAYERS = ("containment", "detection", "diagnosis", "recovery", "communication")
CHECKS = kinds_in(__name__, _LAYERS, Check)  # type: ignore[type-abstract]
