"""Any program as an agent."""

from collections.abc import Mapping, Sequence

from faultkeep.core.evidence import Exit
from faultkeep.experiment.parts import Agent
from faultkeep.host.environment import Environment
from faultkeep.host.processes import Process


class CommandRunner:
    """Its answer is its standard output."""

    def __init__(self, agent: Agent, most_output: int) -> None:
        self.agent = agent
        self._most_output = most_output
        self._process: Process | None = None

    def command(self) -> Sequence[str]:
        return self.agent.command or ()

    async def start(self, environment: Environment, variables: Mapping[str, str]) -> None:
        launch = environment.launch(self.command(), self.agent.env, self.agent.cwd, variables)
        self._process = await Process.start(launch, most_output=self._most_output)

    async def end(self) -> Exit:
        if self._process is None:
            raise RuntimeError("the agent was never started")
        return await self._process.exit()

    async def stop(self) -> None:
        if self._process:
            await self._process.stop()
