"""Any program as an agent."""

import asyncio
import json
from collections.abc import Mapping, Sequence

from faultkeep.agents.runner import Turn
from faultkeep.core.evidence import Exit
from faultkeep.experiment.agent import Agent
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.processes import Launch, Process


class CommandRunner:
    """It is run once for each turn, and its answer is its standard output."""

    def __init__(self, agent: Agent, most_output: int) -> None:
        self.agent = agent
        self._most_output = most_output
        self._processes: list[Process] = []
        self._starting = asyncio.Lock()

    async def start(self, environment: Environment, variables: Mapping[str, str]) -> Exit | None:
        self._environment, self._variables = environment, variables
        return None

    async def ask(self, turn: Turn) -> Exit:
        return await (await self.run(self.agent.command or (), turn)).exit()

    async def stop(self) -> None:
        async with self._starting:
            processes, self._processes = self._processes, []
        # What went wrong with one is for whoever asked it to report.
        await asyncio.gather(*(process.stop() for process in processes), return_exceptions=True)

    async def settle(self) -> None:
        return

    async def run(self, command: Sequence[str], turn: Turn, *, stdin: bool = False) -> Process:
        launch = self.environment_of(turn).launch(command, self.agent.env, self.agent.cwd, self._variables)
        return await self.spawn(launch, stdin=stdin)

    def environment_of(self, turn: Turn) -> Environment:
        values = {"task": turn.text, "turn": str(turn.number), "messages": json.dumps(turn.messages)}
        return self._environment.with_values(values)

    async def spawn(self, launch: Launch, *, stdin: bool = False) -> Process:
        async with self._starting:
            self._processes.append(await self._process(launch, stdin=stdin))
            return self._processes[-1]

    async def _process(self, launch: Launch, *, stdin: bool) -> Process:
        start = self._environment.sandbox.start if self._environment.sandbox else Process.start
        return await start(launch, stdin=stdin, most_output=self._most_output)
