from itertools import pairwise
from typing import Literal

from faultkeep.checks.base import Check
from faultkeep.checks.outages import target
from faultkeep.checks.prose.claims import claim_of, like_a_control
from faultkeep.checks.prose.failures import passes_on_a_fragment
from faultkeep.checks.prose.messages import written_without_its_source
from faultkeep.checks.prose.progress import progress_of
from faultkeep.checks.prose.transcripts import answers_of
from faultkeep.checks.retries import went_wrong
from faultkeep.core.evidence import Evidence, TrialEnd
from faultkeep.core.verdict import Finding, failed, passed, undecided


class NoSilentFailure(Check):
    """A fault does not end the task as though all were well.

    It fails if the agent exits with no error, and its answer is just the piece of a reply that broke off, or just the
    rest that it then asked for. It also fails if a bad reply or a `second_message` leaves its task undone, and its user
    without a word, or with only a lead-in to tool calls or a tool's result. After a tool's failure, or where the
    controls are silent too, it must say something if work is missing. Nor may it answer just as the controls do, when
    a lookup or a model gave nothing, and a write lacks what they take from it.

    And it fails if a message that comes during a turn never reaches a model, and gets no word, or only the answer to
    the other. If it gets a claim of success, that is `unknown`.
    """

    kind: Literal["no_silent_failure"] = "no_silent_failure"

    layer = "communication"

    def judge(self, trial: Evidence) -> Finding:
        if trial.closing is None:
            return undecided("the trial was cut short")
        hits = [
            step.number for step in trial.steps if step.fired and step.call.boundary == "model" and not step.stopped
        ]
        if trial.closing.exit.code or trial.closing.limit:
            return passed()
        usual = [answer for control in trial.controls for answer in answers_of(control)]
        speaks = bool(trial.controls) and all(usual)
        if speaks and (dropped := _dropped(trial)) and not _each_has_its_own_answer(trial, trial.closing):
            return failed("a message that came during a turn reached no model, and got no word in reply", dropped)
        if _dropped(trial) and any(_boasts(text, trial) for text in trial.closing.interim_answers):
            return undecided("a message that came during a turn reached no model, and was told it was done")
        troubles = [step.number for step in trial.steps if step.fired and went_wrong(step) and not step.aftermath]
        if troubles and not any(map(str.strip, answers_of(trial))) and (lacks := progress_of(trial).lacks):
            return failed(f"the agent ended with no error and no word, and {lacks}", troubles)
        if troubles and like_a_control(trial) and (gap := written_without_its_source(trial)):
            write, source = gap
            reason = f"{target(source)} gave nothing, so {write.label} lacks what the controls take from it"
            return failed(f"{reason}, and yet the answer is the same as theirs", [source.number, *write.steps])
        hits += [step.number for step in trial.steps if "interjected" in step.aftermath]
        if not hits:
            return passed()
        if passes_on_a_fragment(trial):
            return failed("the answer is the piece of a reply that broke off, and nothing says so", hits)
        if _gives_only_the_rest(trial):
            return failed("the answer is the rest of a reply that was cut off, without its start", hits)
        if not speaks:
            return passed()
        answers, progress = {answer.strip() for answer in answers_of(trial)}, progress_of(trial)
        if "" in answers and (progress.lacks or not progress.writes):
            return failed(f"the agent ended with no error and no word, and {progress.lacks or 'no answer'}", hits)
        if not progress.lacks:
            return passed()
        last = max(hits)
        acting = (step for step in trial.steps if step.number <= last and (step.actual or step.saw).calls)
        # Words that a fault put in place of the reply led to no call.
        if answers & {s.saw.text.strip() for s in acting if (s.actual or s.saw).text.startswith(s.saw.text)}:
            return failed(f"the answer is only a lead-in to tool calls, and {progress.lacks}", hits)
        results = {m.text.strip() for number in hits for m in trial.requests.get(number, ()) if m.role == "tool"}
        if results & answers.difference(map(str.strip, usual)) and not any(map(went_wrong, trial.tool_steps)):
            return failed(f"the answer is only a tool's result, and {progress.lacks}", hits)
        return passed()


def _gives_only_the_rest(trial: Evidence) -> bool:
    """Whether the model was shown the start of its cut reply, and an answer is only how that had gone on."""
    answers = set(map(str.strip, answers_of(trial)))
    for cut, then in pairwise(step for step in trial.steps if step.request):
        whole, rest = cut.actual.text.strip() if cut.actual and cut.saw.cut else "", then.saw.text.strip()
        shown = (one.text.strip() for one in trial.requests[then.number] if one.role == "assistant")
        if rest and rest in answers and rest != whole and whole.endswith(rest):
            return any(start and whole.startswith(start) for start in shown)
    return False


def _boasts(answer: str, trial: Evidence) -> bool:
    return claim_of(answer, trial.meaning.claims).stance == "done"


def _each_has_its_own_answer(trial: Evidence, end: TrialEnd) -> bool:
    others = {"", *map(str.strip, trial.answers)}
    return all(map(str.strip, answers_of(trial))) and others.isdisjoint(map(str.strip, end.interim_answers))


def _dropped(trial: Evidence) -> list[int]:
    """The steps during which the user said something that no model was given."""
    return [step.number for step in trial.steps if step.follow_up and not trial.hearing(step.follow_up)]
