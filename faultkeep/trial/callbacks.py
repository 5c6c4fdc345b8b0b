"""Having the agent run one of its wrapped functions, while the call to it waits at the gateway."""

import asyncio
import secrets

from faultkeep.core.exchange import Reply
from faultkeep.gateway.exchange import Exchange
from faultkeep.instrument.lines import TICKET


class Callbacks:
    def __init__(self) -> None:
        self._waiting: dict[str, asyncio.Future[bytes]] = {}

    async def run(self, exchange: Exchange) -> Reply:
        """What the function returned or raised. Silence if its caller left first."""
        ticket = secrets.token_hex(8)
        self._waiting[ticket] = report = asyncio.get_running_loop().create_future()
        try:
            exchange.interim({TICKET: ticket})
            body = await exchange.while_waiting(report)
        finally:
            del self._waiting[ticket]
        return Reply.silence() if body is None else Reply.of(200, body)

    async def receive(self, exchange: Exchange) -> None:
        if (report := self._waiting.get(exchange.name)) and not report.done():
            report.set_result(exchange.request.body)
        await exchange.send(Reply.of(200, b""))
