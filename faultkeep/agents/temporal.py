"""An agent whose Temporal worker is a program of its own."""

import asyncio
from collections.abc import Mapping, Sequence

from faultkeep.agents.runner import AgentRunner, CommandRunner, Turn
from faultkeep.core.evidence import Exit
from faultkeep.experiment.agent import Agent
from faultkeep.isolation.environment import Environment


class WithWorker:
    """Runs the `command` of a worker for as long as `client`, which starts the workflows. A crash kills both."""

    def __init__(self, client: AgentRunner, agent: Agent, command: Sequence[str], most_output: int) -> None:
        self._client, self._command, self._runner = client, command, CommandRunner(agent, most_output)
        self._stopped = False

    async def start(self, environment: Environment, variables: Mapping[str, str]) -> Exit | None:
        self._stopped = False
        await self._runner.start(environment, variables)
        self._worker = await self._runner.run(self._command, Turn(environment.values["task"], ()))
        return await self._client.start(environment, variables)

    async def ask(self, turn: Turn) -> Exit:
        """With no worker the client would wait for ever, so a worker that fails ends the turn."""
        asking, ended = asyncio.ensure_future(self._client.ask(turn)), asyncio.ensure_future(self._worker.exit())
        try:
            await asyncio.wait([asking, ended], return_when=asyncio.FIRST_COMPLETED)
            if not (self._stopped or asking.done()) and ended.result().code:
                return ended.result().replace(answer="")
            return await asking
        finally:
            asking.cancel()
            ended.cancel()

    async def cancel(self) -> None:
        """Only the client is stopped. Its workflows go on, as they would for a real user."""
        await self._client.cancel()

    async def finish(self) -> Exit | None:
        return await self._client.finish()

    async def stop(self) -> None:
        self._stopped = True
        await asyncio.gather(self._client.stop(), self._runner.stop())

    async def settle(self) -> None:
        await self._client.settle()
