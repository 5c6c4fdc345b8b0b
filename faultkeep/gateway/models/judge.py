"""Putting a question to the judge, be it a model or a function."""

import json
import tempfile
from collections.abc import Mapping

from faultkeep.core.conversation import Message, estimate_tokens
from faultkeep.core.errors import Unavailable
from faultkeep.core.secret_rules import is_credential
from faultkeep.core.text import seconds
from faultkeep.core.verdict import AgentModel, Grade, Question
from faultkeep.evidence.redaction import Masks
from faultkeep.experiment.judge_model import JudgeModel
from faultkeep.experiment.parts import Model
from faultkeep.gateway.client import Pool
from faultkeep.gateway.models.completion import consult
from faultkeep.gateway.models.providers import provider_of
from faultkeep.isolation.environment import Environment, python_command
from faultkeep.isolation.processes import run_to_end
from faultkeep.verdicts.questions import parse_grade, prompt_for

_LONGEST_REPLY = 2**20


def credential_in(headers: Mapping[str, str], masks: Masks) -> str:
    """Which known secret a request has for its key, as in `authorization env.OPENAI_API_KEY`. It holds no value."""
    sent = {name.lower(): value.removeprefix("Bearer ") for name, value in headers.items()}
    names = {value: name for name, value in masks.known.items()}
    return next(
        (f"{header} {names[sent[header]]}" for header in sent if sent[header] in names and is_credential(header)), ""
    )


def default_judge(model: Model, used: AgentModel, environment: Environment) -> JudgeModel:
    """The agent's own model as a judge. It is sent the key that the agent sent it."""
    header, _, name = used.credential.partition(" ")
    headers, url = dict(model.headers), model.upstream or ""
    if (key := environment.masks.known.get(name)) and header not in map(str.lower, headers):
        headers[header] = "Bearer " * (header == "authorization") + key.replace("${", "$${")
    if provider_of(model, environment.fill(url)) == "azure":
        # Its v1 API takes a deployment for a model, and needs no api-version.
        url = environment.fill(url).partition("?")[0].partition("/openai")[0].rstrip("/") + "/openai/v1"
    return JudgeModel.model_validate(
        {"upstream": url, "model": used.name, "protocol": used.protocol, "headers": headers}
    )


async def ask(judge: JudgeModel, question: Question, environment: Environment, pool: Pool) -> Grade:
    """The judge's grade. It has `trouble` if the judge cannot be reached, or its reply cannot be read."""
    masks = environment.masks
    question, tokens = masks.hide(question), 0
    try:
        if judge.python:
            reply = await _call(judge, question, environment)
        else:
            instructions, material = prompt_for(question)
            whole = await consult(judge, instructions, material, environment, pool)
            reply, tokens = whole.text, whole.input_tokens + whole.output_tokens
            tokens = tokens or estimate_tokens([Message("user", instructions + material), whole])
    except Unavailable as error:
        return question.unanswered(judge.name, masks.hide(str(error)))
    return parse_grade(masks.hide(reply), question, judge.name).replace(tokens=tokens)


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
