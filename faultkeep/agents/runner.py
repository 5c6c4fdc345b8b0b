"""The interface between a trial and its agent, and the runner for an agent that is a command."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from faultkeep.core.data import JsonObject
from faultkeep.core.evidence import Exit
from faultkeep.experiment.agent import Agent
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.launcher import with_launcher
from faultkeep.isolation.processes import Launch, Process

# The seconds that a command has to end by itself, after Ctrl-C.
_TO_WIND_UP = 5.0


@dataclass(frozen=True)
class Turn:
    """One user message. `history` is the dialogue before it, and `more` says that others may follow.

    It is in the trial's own session, unless it has another `session`.
    """

    text: str
    history: tuple[JsonObject, ...] = ()
    more: bool = False
    session: str = ""

    @property
    def number(self) -> int:
        return sum(message["role"] == "user" for message in self.history) + 1

    @property
    def messages(self) -> list[JsonObject]:
        return [*self.history, {"role": "user", "content": self.text}]

    @property
    def placeholders(self) -> dict[str, str]:
        own = {"task": self.text, "turn": str(self.number), "messages": json.dumps(self.messages)}
        return own | ({"session": self.session} if self.session else {})


class AgentRunner(Protocol):
    """An agent. Its calls reach the trial through the gateway, and the replies go back that way."""

    async def start(self, environment: Environment, variables: Mapping[str, str]) -> Exit | None:
        """Prepare the agent in `environment`, with `variables` that point it at the gateway. An Exit is a failure."""

    async def ask(self, turn: Turn) -> Exit:
        """Send `turn`, and wait until the agent answers or is stopped. Several turns may be open at once."""
        ...

    async def cancel(self) -> None:
        """End the open turns as a user's Stop button does. The next can be asked once they have returned."""

    async def finish(self) -> Exit | None:
        """No turn follows, though `more` said that one might. Returns how a process that was waiting for it ended."""

    async def stop(self) -> None:
        """End the agent and all that it started. Safe at any time, and it can be started again."""

    async def settle(self) -> None:
        """After its gateway has closed: wait for work that could not be stopped."""


class CommandRunner:
    """Runs the agent's command once for each turn. Its standard output is the answer."""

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

    async def cancel(self) -> None:
        async with self._starting:
            for process in self._processes:
                process.interrupt(_TO_WIND_UP)

    async def finish(self) -> Exit | None:
        return None

    async def stop(self) -> None:
        async with self._starting:
            processes, self._processes = self._processes, []
        # What went wrong with one is for whoever asked it to report.
        await asyncio.gather(*(process.stop() for process in processes), return_exceptions=True)

    async def settle(self) -> None:
        return

    async def run(self, command: Sequence[str], turn: Turn, *, stdin: bool = False) -> Process:
        """Start `command` for `turn`. With `stdin`, the caller owns its standard input and output."""
        environment = self._environment.with_values(turn.placeholders)
        launch = environment.launch(command, self.agent.env, self.agent.cwd, self._variables)
        launch = replace(with_launcher(launch, self.agent), input=environment.fill(self.agent.stdin))
        return await self.spawn(launch, stdin=stdin)

    async def spawn(self, launch: Launch, *, stdin: bool = False) -> Process:
        """Start `launch` as a process that `stop` will end."""
        async with self._starting:
            start = (self._environment.sandbox or self._environment).start
            self._processes.append(await start(launch, stdin=stdin, most_output=self._most_output))
            return self._processes[-1]
