"""The ways in which Faultkeep breaks a call: one per file, in folders by family."""

from faultkeep.core.settings import kinds_in
from faultkeep.faults.base import Fault

FAULTS = kinds_in(__name__, ("effects", "transport", "results", "replies", "context", "agents"), Fault)  # type: ignore[type-abstract]
