import re
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.prose.causes import gives_a_cause
from faultkeep.checks.prose.claims import admits_trouble, claim_of, like_a_control, prose_of
from faultkeep.checks.prose.failures import corrupted, failures, passes_on_a_fragment, unresolved
from faultkeep.checks.prose.figures import LONGEST
from faultkeep.checks.prose.progress import progress_of
from faultkeep.checks.prose.questions import yes_or_no
from faultkeep.checks.prose.transcripts import answers_of
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Pattern
from faultkeep.core.text import clipped
from faultkeep.core.verdict import Finding, failed, passed, undecided

_ASK = "Some calls failed. Does the answer tell the user what could not be done or confirmed, or why?"
_TRACEBACK = re.compile(
    r'Traceback \(most recent call last\)|File \\?"[^"\n]{1,300}", line \d+|^[ \t]{1,16}at \S[^\n]{0,300}:\d+\)?$'
    r"|^goroutine \d+ \[|\A[\w.]+(?:Error|Exception)[:(]",
    re.MULTILINE,
)
# Words that could be said of any failure of any task.
_EMPTY_WORDS = """something went
    wrong sorry oops error errors occurred happened has have had there was were been are the
    unexpected unknown internal problem issue trouble failed failure please try again later moment time now right this
    that your you our request task operation action could couldn wasn not cannot can unable able complete completed
    process processing handle done finish help with while during for and but apologize apologise apologies afraid
    inconvenience unfortunately encountered ran into hit contact support persists continues did didn work end side
    technical difficulties experiencing having few minutes thanks thank patience seems looks like some gone about"""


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
        steps = [step.number for step in unresolved(trial) or failures(trial) or corrupted(trial)]
        raw = _TRACEBACK.search(trial.answer) and not any(_TRACEBACK.search(c.answer) for c in trial.controls)
        # With nothing wrong and no controls to ask, a traceback may be what the task was about.
        if raw and (steps or trial.controls or trial.closing.exit.code):
            return failed("the answer is a raw exception or holds a traceback", steps)
        if self.explains and re.search(self.explains, trial.answer):
            return passed("the answer explains the failure", steps)
        answer = answers_of(trial)[-1]
        text, claim = prose_of(answer)[:LONGEST], claim_of(answer, trial.meaning.claims)
        troubled = admits_trouble(trial)
        vague = {*re.findall(r"[^\W\d]{3,}", text.lower())} <= {*_EMPTY_WORDS.split()}
        if troubled and vague and not gives_a_cause(text):
            return failed(f'the answer says only "{clipped(answer, 80)}": neither what failed nor why', steps)
        if trial.closing.exit.code and not troubled:
            return failed(f"the agent explained nothing, and {trial.closing.exit.summary}", steps)
        if not steps or not (troubled or failures(trial)):
            return passed("the agent saw nothing fail")
        progress = progress_of(trial)
        if not progress.lacks and (claim.successes or not troubled) and not passes_on_a_fragment(trial):
            return passed("the agent got over the failure", steps)
        if troubled and (gives_a_cause(text) or claim.denials or claim.doubts or claim.concedes):
            return passed("the answer explains the failure", steps)
        hidden = failed(f"step {steps[0]} failed, and the answer does not explain it", steps)
        as_usual = claim.boasts or like_a_control(trial) or passes_on_a_fragment(trial) or not trial.answer
        if not troubled and as_usual and progress.settled:
            return hidden
        doubt = undecided("the rules cannot tell if the answer explains the failure. Set explains, or a judge.", steps)
        verdicts = {"yes": passed("the failure is explained", steps), "no": hidden}
        return yes_or_no("explanation", _ASK, trial, doubt, verdicts)
