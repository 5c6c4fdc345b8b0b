"""The ways of running an agent. Agent code only ever runs in a process of its own."""

from faultkeep.agents.command import CommandRunner
from faultkeep.agents.python import PythonRunner
from faultkeep.agents.runner import AgentRunner
from faultkeep.experiment.parts import Agent


def runner_for(agent: Agent, most_output: int) -> AgentRunner:
    return (PythonRunner if agent.python else CommandRunner)(agent, most_output)
