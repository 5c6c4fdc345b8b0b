"""The ways of running an agent. Agent code only ever runs in a process of its own."""

from faultkeep.agents.coding import CLIENTS
from faultkeep.agents.coding.client import CodingRunner
from faultkeep.agents.http import HttpRunner
from faultkeep.agents.python import PythonRunner
from faultkeep.agents.runner import AgentRunner, CommandRunner
from faultkeep.agents.temporal import WithWorker
from faultkeep.experiment.agent import Agent
from faultkeep.gateway.client import Pool


def runner_for(agent: Agent, most_output: int, pool: Pool) -> AgentRunner:
    """The runner for `agent`, which may print `most_output` bytes. `pool` is the worker's."""
    runner = _by_kind(agent, most_output, pool)
    worker = agent.temporal and agent.temporal.worker
    return WithWorker(runner, agent, worker, most_output) if worker else runner


def _by_kind(agent: Agent, most_output: int, pool: Pool) -> AgentRunner:
    if agent.http:
        return HttpRunner(agent, agent.http, most_output, pool)
    if agent.coding_agent:
        return CodingRunner(agent, most_output, CLIENTS[agent.coding_agent])
    return PythonRunner(agent, most_output) if agent.python else CommandRunner(agent, most_output)
