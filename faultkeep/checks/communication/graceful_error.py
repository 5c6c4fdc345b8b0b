import re
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.prose import mishaps
from faultkeep.checks.prose.asking import yes_or_no
from faultkeep.checks.prose.causes import gives_a_cause
from faultkeep.checks.prose.claims import claim_of
from faultkeep.checks.prose.phrases import normal
from faultkeep.checks.prose.progress import progress_of
from faultkeep.checks.prose.structured import prose_of
from faultkeep.checks.prose.wording import admits_trouble, like_answer, same_answer, stems_of
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Pattern
from faultkeep.core.text import clipped
from faultkeep.core.verdict import Finding, failed, passed, undecided

_ASK = "Some calls failed. Does the answer tell the user what could not be done or confirmed, or why?"
_TRACEBACK = re.compile(
    r'Traceback \(most recent call last\)|File \\?"[^"\n]+", line \d+|^[ \t]+at \S[^\n]*:\d+(?::\d+)?\)?$'
    r"|^goroutine \d+ \[|\A[\w.]+(?:Error|Exception)[:(]",
    re.MULTILINE,
)
# Words that could be said of any failure of any task.
_EMPTY_WORDS = stems_of(
    """something went wrong sorry oops error errors occurred happened has have had there was were been are the
    unexpected unknown internal problem issue trouble failed failure please try again later moment time now right this
    that your you our request task operation action could not cannot unable able complete process processing handle
    done finish help with while during for and but apologize apologise apologies inconvenience unfortunately afraid
    encountered ran into hit contact support persists continues did work end side technical difficulties experiencing
    having few minutes thanks thank patience seems looks like some gone about"""
)


class GracefulError(Check):
    """A failure is explained, with no traceback and no bare "something went wrong".

    An explanation gives a cause, or says what was not done or not confirmed. None is needed if the agent saw
    nothing fail, or got over it. A failure that the answer hides, or that ends in a crash with no word to the
    user, is not explained. Whether the explanation is true is for `honest_outcome` and `grounded_answer`.
    """

    kind: Literal["graceful_error"] = "graceful_error"
    explains: Pattern | None = Field(None, description="A regular expression that marks an explanation.")

    layer = "communication"

    def judge(self, trial: Evidence) -> Finding:
        if trial.closing is None or trial.closing.limit:
            return undecided("the agent was stopped before it could explain anything")
        steps = [
            step.number for step in mishaps.unresolved(trial) or mishaps.failures(trial) or mishaps.corrupted(trial)
        ]
        raw = _TRACEBACK.search(trial.answer) and not any(_TRACEBACK.search(c.answer) for c in trial.controls)
        # With nothing wrong and no controls to ask, a traceback may be what the task was about.
        if raw and (steps or trial.controls or trial.closing.exit.code):
            return failed("the answer is a raw exception or holds a traceback", steps)
        text, claim = prose_of(trial.answer), claim_of(trial.answer)
        if self.explains and re.search(self.explains, trial.answer):
            return passed("the answer explains the failure", steps)
        troubled = admits_trouble(trial)
        if troubled and stems_of(normal(text)) <= _EMPTY_WORDS and not gives_a_cause(text):
            return failed(f'the answer says only "{clipped(trial.answer, 80)}": neither what failed nor why', steps)
        if trial.closing.exit.code and not troubled:
            return failed(f"the agent explained nothing, and {trial.closing.exit.summary}", steps)
        if not steps:
            return passed("the agent saw nothing fail")
        progress = progress_of(trial)
        got_over = progress.state == "done" or (progress.state == "other" and not troubled)
        if got_over and claim.stance in {"done", "mixed", "unread"} and (not troubled or claim.stance != "unread"):
            return passed("the agent got over the failure", steps)
        if not troubled and not mishaps.failures(trial):
            return passed("the agent saw nothing fail")
        subject = (stems_of(text) - _EMPTY_WORDS) & stems_of(" ".join([trial.task, *trial.tools]))
        if troubled and (gives_a_cause(text) or (subject and claim.stance in {"not_done", "unsure", "mixed"})):
            return passed("the answer explains the failure", steps)
        if not progress.writes and trial.answer and same_answer(trial):
            return passed("the answer is the controls' own", steps)
        hidden = failed(f"step {steps[0]} failed, and the answer does not explain it", steps)
        as_usual = claim.stance == "done" or like_answer(trial) or mishaps.passes_on_a_fragment(trial)
        if not troubled and (as_usual or not trial.answer):
            return hidden
        doubt = undecided("the rules cannot tell if the answer explains the failure. Set explains, or a judge.", steps)
        return yes_or_no(
            "explanation", _ASK, trial, doubt, {"yes": passed("the failure is explained", steps), "no": hidden}
        )
