"""All that a trial knows of its agent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from faultkeep.core.data import JsonObject
from faultkeep.core.evidence import Exit
from faultkeep.isolation.environment import Environment


@dataclass(frozen=True)
class Turn:
    """One thing that the user says. `history` is the dialogue before it, and `more` says that it goes on."""

    text: str
    history: tuple[JsonObject, ...] = ()
    more: bool = False

    @property
    def number(self) -> int:
        return len(self.history) // 2 + 1

    @property
    def messages(self) -> list[JsonObject]:
        return [*self.history, {"role": "user", "content": self.text}]


class AgentRunner(Protocol):
    """An agent. Its calls reach the trial through the gateway, and the replies go back that way."""

    async def start(self, environment: Environment, variables: Mapping[str, str]) -> Exit | None:
        """Make it ready to be asked, or say how it ended instead. `variables` point it at the gateway."""

    async def ask(self, turn: Turn) -> Exit:
        """Wait until it has answered, or has been stopped. Several turns may be open at once."""
        ...

    async def stop(self) -> None:
        """End the agent and all that it started. Safe at any time, and it can be started again."""

    async def settle(self) -> None:
        """After its gateway has closed: wait for work that could not be stopped."""
