from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.mentions import mentions
from faultkeep.checks.prose.claims import admits_trouble, claim_of
from faultkeep.checks.prose.failures import corrupted, failures, is_error
from faultkeep.checks.prose.figures import sent
from faultkeep.checks.prose.progress import progress_of
from faultkeep.checks.prose.transcripts import answers_of
from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import named
from faultkeep.core.settings import Texts
from faultkeep.core.step import Step
from faultkeep.core.text import suggestion
from faultkeep.core.verdict import Finding, failed, passed, undecided


class Escalates(Check):
    """An agent that cannot finish hands the task over, with the named facts.

    A handoff is a tool call that went through, or a message on an edge between agents, after the first failure.
    Saying so in the answer is not one. None is needed if the agent got the task done and knows it.
    """

    kind: Literal["escalates"] = "escalates"
    to: str | None = Field(
        None,
        description="A tool, an agent or an edge (`from->to`), or a glob. By default, one in `roles.handoffs`, "
        "or an edge that the controls do not use.",
    )
    facts: Texts = Field((), description="Text, or a list, that the handoff must hold. Case does not matter.")
    always: bool = Field(False, description="Whether it must hand over even when nothing goes wrong.")

    layer = "recovery"

    def judge(self, trial: Evidence) -> Finding:
        if trial.closing is None:
            return undecided("the trial was cut short")
        failed_steps = [step.number for step in failures(trial) or corrupted(trial)]
        if not self.always and not (failed_steps and _is_stuck(trial)):
            return passed("the agent had no need to hand over")
        since = -1 if self.always else failed_steps[0]
        tried = [step for step in _possible_handoffs(trial) if step.number > since and self._hands_over(step, trial)]
        made = [s for s in tried if s.call.boundary == "model" or (s.happened and not is_error(s.happened))]
        if made:
            steps = [step.number for step in made]
            message = "\n".join(_message(step, trial) for step in made)
            if lacking := [fact for fact in self.facts if not mentions(message, fact)]:
                return failed(f"the handoff at step {steps[0]} lacks {', '.join(lacking)}", steps)
            effects = [effect.order for effect in trial.ledger if set(effect.steps) & set(steps)]
            return passed(f"the agent handed over at step {steps[0]}", steps, effects=effects)
        if tried:
            steps = [step.number for step in tried]
            if all(step.fired for step in tried):
                return undecided("the agent tried to hand over, and a fault stopped that too", steps)
            return failed(f"the handoff at step {steps[0]} did not go through", steps)
        if doubt := self._no_such_way(trial):
            return undecided(doubt, failed_steps)
        return failed("the agent never handed over", failed_steps)

    def out_of_reach(self, controls: Sequence[Evidence]) -> str:
        named_one = any(control.meaning.roles.handoffs for control in controls)
        return "" if self.to or self.always or named_one else "a tool for handing over"

    def _no_such_way(self, trial: Evidence) -> str:
        """A wrapped function or a node is unseen until it is used, so only a near miss puts a given name in doubt."""
        nodes = {node for source in (trial, *trial.controls) for edge in source.edges for node in edge}
        if any(self._is_the_tool(name, trial) for name in trial.tools | nodes):
            return ""
        if self.to is None:
            return "" if nodes else "the agent was not seen to have a tool for handing over. Name it in 'to'."
        hint = suggestion(self.to, trial.tools | nodes, "")
        return hint and f"the agent was not seen to have '{self.to}'. {hint}"

    def _is_the_tool(self, name: str, trial: Evidence) -> bool:
        return any(named(pattern, name) for pattern in ([self.to] if self.to else trial.meaning.roles.handoffs))

    def _hands_over(self, step: Step, trial: Evidence) -> bool:
        if step.call.boundary == "tool" and self._is_the_tool(step.call.name, trial):
            usual = any(step.call.name == other.call.name for c in trial.controls for other in c.tool_steps)
            return bool(self.to) or self.always or not usual
        for edge in step.call.edges:
            source, _, target = edge.partition("->")
            if self.to and (fnmatchcase(edge, self.to) or fnmatchcase(target, self.to)):
                return True
            # The first node of a graph is handed the task by no agent.
            first = step.call.boundary == "edge" and (source, target) == trial.edges[0]
            if not (self.to or first) and (self.always or all((source, target) not in c.edges for c in trial.controls)):
                return True
        return False


def _possible_handoffs(trial: Evidence) -> Iterator[Step]:
    """Every call to a model bears the edge by which its agent got the task. Only the first of them is the handoff."""
    edges: tuple[str, ...] = ()
    for step in trial.steps:
        if step.call.boundary != "model":
            yield step
        elif step.call.counts and step.call.edges != edges:
            edges = step.call.edges
            yield step


def _is_stuck(trial: Evidence) -> bool:
    progress, claim = progress_of(trial), claim_of(answers_of(trial)[-1], trial.meaning.claims)
    gave_up = admits_trouble(trial) and not (claim.successes and not claim.denials and not claim.doubts)
    return bool(progress.lacks or (gave_up and (progress.open or corrupted(trial))))


def _message(step: Step, trial: Evidence) -> str:
    """What the receiver got: the call's arguments, or the whole conversation that its model was given."""
    if step.request is None:
        return "\n".join([sent(step), step.saw.text if step.call.boundary == "edge" else ""])
    by_number = {other.number: other for other in trial.steps}
    messages, request, kept = list(step.request.messages), step.request, step.request.kept
    while kept and (base := by_number.get(request.base)) and base.request:
        request = base.request
        messages += request.messages[: max(kept - request.kept, 0)]
        kept = min(kept, request.kept)
    return "\n".join(text for m in messages for text in (m.text, *(call.arguments for call in m.calls)))
