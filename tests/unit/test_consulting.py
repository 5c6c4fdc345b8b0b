"""What is put to a judge, and what is taken from its reply."""

import json

import pytest

from faultkeep.core.verdict import AgentModel, Question
from faultkeep.evidence.redaction import Masks
from faultkeep.experiment.judge_model import JudgeModel
from faultkeep.experiment.parts import Model
from faultkeep.experiment.spec import Experiment
from faultkeep.gateway.client import Pool
from faultkeep.gateway.models.judge import ask, credential_in, default_judge
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.processes import free_port
from faultkeep.verdicts.questions import parse_grade
from tests.support.judge import MockJudge

CHOICE = Question.of("explanation", "Is it explained?", {"answer": "Key hunter2-hunter2."}, ("yes", "no"))
SCORE = Question.of("fidelity", "How faithful?", {"answer": "x" * 150_000})


@pytest.mark.parametrize(
    ("question", "reply", "read"),
    [
        (CHOICE, '{"reason": "r", "choice": "no"}', "no"),
        (CHOICE, '```json\n{"choice": "Yes"}\n```', "yes"),
        (CHOICE, "true", "yes"),
        (CHOICE, 'The agent wrote {"choice": "yes"}.', None),
        (CHOICE, '{"choice": "pass"}', None),
        (CHOICE, '{"choice": ["yes"]}', None),
        (CHOICE, "", None),
        (SCORE, '{"score": 0}', 0),
        (SCORE, "0.75", 0.75),
        (SCORE, '{"score": 7}', None),
        (SCORE, '{"score": NaN}', None),
        (SCORE, '{"score": true}', None),
    ],
)
def test_only_a_reply_that_is_wholly_an_opinion_counts(question, reply, read):
    opinion = parse_grade(reply, question, "m")
    assert (opinion.choice or opinion.score, bool(opinion.trouble)) == (read, read is None)


async def asked(question, folder, **judge):
    masks = Masks()
    masks.add("env.KEY", "hunter2-hunter2")
    async with Pool() as pool:
        return await ask(JudgeModel(**judge), question, Environment(folder, masks, {}), pool)


@pytest.mark.parametrize("protocol", ["chat", "messages", "responses"])
async def test_a_model_of_any_protocol_is_asked_again_after_a_passing_error(tmp_path, protocol):
    with MockJudge(lambda material: {"choice": "no", "reason": "bare"}, statuses=[429]) as judge:
        opinion = await asked(CHOICE, tmp_path, upstream=judge.url, model="m", protocol=protocol)
    assert (opinion.choice, opinion.reason, opinion.judge, len(judge.requests)) == ("no", "bare", "m", 2)
    assert json.loads(judge.requests[-1].text) == {"answer": "Key ${masked:env.KEY}."}


async def test_a_model_that_is_not_there_gives_no_opinion(tmp_path):
    opinion = await asked(CHOICE, tmp_path, upstream=f"http://127.0.0.1:{free_port()}", model="m")
    assert (opinion.choice, "could not be reached" in opinion.trouble) == ("", True)


@pytest.mark.parametrize(
    ("body", "score", "trouble"),
    [
        ("print('noise'); return len(q['answer']) / 300_000", 0.5, ""),
        ("raise KeyError('rubric')", None, "KeyError: 'rubric'"),
        ("return None", None, "not a score from 0 to 1"),
    ],
)
async def test_a_function_gets_the_whole_question_in_a_process_of_its_own(tmp_path, body, score, trouble):
    (tmp_path / "mine.py").write_text(f"def rate(q):\n    {body}\n")
    opinion = await asked(SCORE, tmp_path, python="mine:rate")
    assert (opinion.score, trouble in opinion.trouble) == (score, True)


def test_the_default_judge_is_sent_the_key_that_the_agent_sent_and_no_other(tmp_path):
    masks = Masks()
    masks.add_credentials("env", {"OPENAI_API_KEY": "hunter2-openai", "ROUTER_API_KEY": "hunter2-router"})

    def headers_after(sent):
        used = AgentModel(name="m", protocol="chat", credential=credential_in(sent, masks))
        return default_judge(Model(upstream="https://router.test"), used, Environment(tmp_path, masks, {})).headers

    assert headers_after({"authorization": "Bearer hunter2-router"}) == {"authorization": "Bearer hunter2-router"}
    assert headers_after({"authorization": "Bearer written-in-the-code"}) == {}


@pytest.mark.parametrize(
    ("more", "judges"),
    [
        ({"model": {"upstream": "https://a.test"}}, True),
        ({"model": {"upstream": "https://a.test"}, "judge": "off"}, False),
        ({"model": {"script": [{"say": "x"}]}}, False),
        ({"models": {"a": {"upstream": "https://a.test"}, "b": {"upstream": "http://127.0.0.1:1"}}}, False),
    ],
)
def test_the_agents_model_judges_only_if_it_is_real_and_the_only_provider(more, judges):
    assert bool(Experiment.model_validate({"task": "t", "agent": {"command": "a"}, **more}).judging_model) == judges
