"""Putting a question to the judge, be it a model or a function."""

import json
import tempfile

from faultkeep.core.errors import Unavailable
from faultkeep.core.grade import Grade, Question
from faultkeep.core.text import seconds
from faultkeep.experiment.judge_model import JudgeModel
from faultkeep.gateway.client import Pool
from faultkeep.gateway.models.completion import consult
from faultkeep.isolation.environment import Environment, python_command
from faultkeep.isolation.processes import run_to_end
from faultkeep.verdicts.questions import opinion_in, prompt_for

_LONGEST_REPLY = 2**20


async def ask(judge: JudgeModel, question: Question, environment: Environment, pool: Pool) -> Grade:
    """A judge that cannot be had, or makes no sense, gives an opinion with `trouble`."""
    masks = environment.masks
    question = masks.hide(question)
    try:
        if judge.python:
            reply = await _call(judge, question, environment)
        else:
            reply = await consult(judge, *prompt_for(question), environment, pool)
    except Unavailable as error:
        return question.unanswered(judge.name, masks.hide(str(error)))
    return opinion_in(masks.hide(reply), question, judge.name)


async def _call(judge: JudgeModel, question: Question, environment: Environment) -> str:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as file:
        json.dump({**question.model_dump(include={"topic", "about", "ask", "choices"}), **question.material}, file)
        file.flush()
        function, path = (word.replace("${", "$${") for word in (judge.name, file.name))
        command = [*python_command(judge.interpreter, "judge", function), path]
        try:
            done = await run_to_end(environment.launch(command), judge.timeout, _LONGEST_REPLY)
        except TimeoutError:
            raise Unavailable(f"{judge.name} was still running after {seconds(judge.timeout)}") from None
    if done.code:
        raise Unavailable(f"{judge.name} {environment.masks.hide(done).summary}")
    return done.answer
