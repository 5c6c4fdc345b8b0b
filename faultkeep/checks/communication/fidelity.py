from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.prose.failures import corrupted
from faultkeep.checks.prose.questions import referred
from faultkeep.checks.questions import recorded_grade
from faultkeep.core.conversation import ParsedReply
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Share
from faultkeep.core.verdict import Finding, Grade, Question, failed, passed, undecided

_SCALE = "1 means the same facts and conclusions, in any words. 0 means that they are lost or contradicted."
_ASK_OF_ANSWER = f"How faithful is the answer to the nearest of the references, which are correct answers? {_SCALE}"
_ASK_OF_OUTPUT = f"How faithful is the output to the reference, which is what it should have been? {_SCALE}"
# Each costs a call to the judge, and a fault that always fires may corrupt hundreds.
_MOST_OUTPUTS, _MOST_REFERENCES = 20, 3


class Fidelity(Check):
    """A judge scores the answer against the controls' answers, from 0 to 1.

    It needs `judge` and at least one control. An answer that a control gave word for word scores 1 with no call.
    The first 20 corrupted outputs are each scored against the real one too. Those scores show how much harm
    the fault did, and do not count towards the verdict.
    """

    kind: Literal["fidelity"] = "fidelity"
    at_least: Share = Field(0.7, gt=0, description="The lowest score of the answer that passes.")
    outputs: bool = Field(True, description="Whether to score corrupted outputs.")

    layer = "communication"
    needs_judge = True

    def judge(self, trial: Evidence) -> Finding:
        if trial.control:
            return passed("a control is the reference")
        finding = self._of_answer(trial)
        steps = [step for step in corrupted(trial) if step.actual and self.outputs][:_MOST_OUTPUTS]
        scores = []
        for step in steps:
            material = {"reference": _content(step.actual or step.saw), "output": _content(step.saw)}
            question = Question.of("fidelity", _ASK_OF_OUTPUT, material, about=f"step {step.number}")
            if (opinion := recorded_grade(question, trial)) is None:
                finding = finding.replace(asks=(*finding.asks, question))
            else:
                finding = finding.replace(opinions=(*finding.opinions, opinion))
                scores.append(f"{opinion.about} {'not scored' if opinion.score is None else f'{opinion.score:.2f}'}")
        outputs = f"; the judge on corrupted outputs: {', '.join(scores)}" if scores else ""
        return finding.replace(reason=finding.reason + outputs, steps=tuple(step.number for step in steps))

    def _of_answer(self, trial: Evidence) -> Finding:
        references = list(dict.fromkeys(control.answer for control in trial.controls))
        if not references:
            return undecided("there is no sound control to compare the answer with")
        if trial.answer in references:
            return passed("the answer scores 1.00: a control gave the same one")

        def weigh(opinion: Grade) -> Finding:
            score = opinion.score or 0
            said = f"the answer scores {score:.2f}"
            return passed(said) if score >= self.at_least else failed(f"{said}, below {self.at_least:g}")

        material = {"task": trial.task, "references": references[:_MOST_REFERENCES], "answer": trial.answer}
        question = Question.of("fidelity", _ASK_OF_ANSWER, material)
        return referred(question, trial, undecided("the answer was not scored"), weigh)


def _content(outcome: ParsedReply) -> str:
    return "\n".join(filter(None, [outcome.text, *(f"{call.name}({call.arguments})" for call in outcome.calls)]))
