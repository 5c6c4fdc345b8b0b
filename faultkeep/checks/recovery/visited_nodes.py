from difflib import get_close_matches
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.ledger import NO_CONTROLS
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import FieldError, Texts
from faultkeep.core.verdict import Finding, failed, passed, undecided


class VisitedNodes(Check):
    """Every expected node of a multi-agent run ran: it was handed a message, or handed one on.

    With no `nodes`, those are expected that ran in every control. That cannot fail a control. It is `unknown` if no
    message between agents was seen at all.
    """

    kind: Literal["visited_nodes"] = "visited_nodes"
    nodes: Texts | None = Field(None, min_length=1, description="The names of the agents or graph nodes.")
    in_order: bool = Field(False, description="They must run in the listed order, with any others in between.")

    layer = "recovery"

    def validation_errors(self) -> list[FieldError]:
        return [(("in_order",), "list the nodes in their order.")] if self.in_order and not self.nodes else []

    def judge(self, trial: Evidence) -> Finding:
        visits, usual = _visits(trial), [[node for node, _ in _visits(control)] for control in trial.controls]
        ran = [node for node, _ in visits]
        seen = set(ran).union(*usual)
        if not seen:
            advice = "Hand off through a tool, or wrap with faultkeep.node."
            return undecided(f"no message between agents was seen. {advice}")
        if self.nodes is None and not usual:
            if trial.control:
                return passed("a control sets the expected nodes")
            return undecided(f"{NO_CONTROLS} Or list the nodes.")
        expected = self.nodes or [node for node in dict.fromkeys(usual[0]) if all(node in own for own in usual)]
        steps, path = [number for _, number in visits], " -> ".join(dict.fromkeys(ran)) or "none"
        if missing := [node for node in expected if node not in ran]:
            close = [get_close_matches(node, seen - set(expected), 1, 0.8) for node in missing if node not in seen]
            if len(close) == len(missing) and all(close):
                return undecided(f"no node '{missing[0]}' was seen. Did you mean '{close[0][0]}'?")
            return failed(f"{', '.join(missing)} never ran; those that did: {path}", steps)
        rest = iter(ran)
        if self.in_order and not all(node in rest for node in expected):
            return failed(f"the nodes ran as {path}, expected {' -> '.join(expected)}", steps)
        return passed(path)


def _visits(trial: Evidence) -> list[tuple[str, int]]:
    """Each node with the step that shows it, in order. A message that never arrived ran no node."""
    found: list[tuple[str, int]] = []
    for step in trial.steps:
        for source, _, target in (edge.partition("->") for edge in step.call.edges):
            if all(node != source for node, _ in found):
                found.append((source, step.number))
            if step.call.boundary != "edge" or step.saw.ok:
                found.append((target, step.number))
    return found
