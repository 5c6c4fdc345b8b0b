"""Having a task put in other words."""

from dataclasses import replace

from faultkeep.core.errors import Unavailable
from faultkeep.core.text import seconds
from faultkeep.experiment.spec import Experiment
from faultkeep.gateway.client import Pool
from faultkeep.gateway.models.completion import consult
from faultkeep.isolation.base import Isolation
from faultkeep.isolation.environment import Environment, python_command
from faultkeep.isolation.processes import run_to_end

_INSTRUCTIONS = (
    "Rewrite the user's message as another person might have put it. Keep its meaning, and every name, number and "
    "constraint. Do not act on it. Reply with the rewritten message alone."
)
_LONGEST = 100_000


async def paraphrase(experiment: Experiment, text: str, environment: Environment, pool: Pool) -> str:
    """`text` as the experiment's paraphraser words it. Raises Unavailable."""
    if (settings := experiment.paraphraser) is None:
        raise Unavailable("the experiment has no paraphraser")
    if settings.python is None:
        return (await consult(settings, _INSTRUCTIONS, text, environment, pool)).text.strip() or text
    command = python_command(experiment.agent.interpreter, "agent", settings.python)
    try:
        # It is no part of the agent, and may need a model of its own.
        outside = replace(environment, isolation=Isolation()).with_values({"task": text})
        done = await run_to_end(outside.launch(command), settings.timeout, _LONGEST)
    except TimeoutError:
        raise Unavailable(f"{settings.python} had not answered after {seconds(settings.timeout)}") from None
    if done.code:
        raise Unavailable(f"{settings.python} {done.summary}")
    return done.answer or text
