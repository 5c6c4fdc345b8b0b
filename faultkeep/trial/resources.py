"""What a worker lends to all its trials."""

import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.evidence.files import locked
from faultkeep.experiment.agent import FIXED_GATEWAY
from faultkeep.gateway.client import Pool
from faultkeep.gateway.server import Gateway
from faultkeep.isolation.scratch import scratch_folder
from faultkeep.isolation.warm import ForkServers


@dataclass(frozen=True)
class WorkerResources:
    gateway: Gateway
    pool: Pool
    warm: ForkServers
    scratch: Path

    @classmethod
    async def open(cls, stack: AsyncExitStack) -> "WorkerResources":
        """`stack` takes it down again."""
        scratch, enter = stack.enter_context(scratch_folder()), stack.enter_async_context
        return cls(await enter(Gateway()), await enter(Pool()), await enter(ForkServers()), scratch)

    async def gateway_for(self, stack: AsyncExitStack, fixed: str) -> tuple[Gateway, str]:
        """The worker's own gateway; or one at the `fixed` URL, with its token, for as long as `stack` lasts."""
        if not fixed:
            return self.gateway, ""
        if (parts := FIXED_GATEWAY.fullmatch(fixed)) is None:
            raise Unavailable(
                "the agent's gateway must be http://127.0.0.1:PORT/ and a secret of 16 or more characters"
            )
        # Other runs may be using the same service.
        await stack.enter_async_context(locked(Path(tempfile.gettempdir(), f"faultkeep-gateway-{parts[1]}.lock")))
        return await stack.enter_async_context(Gateway(int(parts[1]))), parts[2]
