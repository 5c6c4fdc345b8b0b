"""All that a trial knows of its agent."""

from collections.abc import Mapping
from typing import Protocol

from faultkeep.core.evidence import Exit
from faultkeep.host.environment import Environment


class AgentRunner(Protocol):
    """One life of an agent. Its calls reach the trial through the gateway, and the replies go back that way."""

    async def start(self, environment: Environment, variables: Mapping[str, str]) -> None:
        """Set the agent to its task. `variables` point its SDKs at the gateway."""

    async def end(self) -> Exit:
        """Wait until the agent has ended, or has been stopped."""
        ...

    async def stop(self) -> None:
        """End the agent and all that it started. Safe at any time, and more than once."""
