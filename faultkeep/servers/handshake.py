"""Making one call to a server that the agent has never spoken to."""

from dataclasses import replace

from faultkeep.core.exchange import Reply, Request
from faultkeep.servers import ToolServer
from faultkeep.wire.mcp import SESSION, Rpc

_INITIALIZED = Rpc({"jsonrpc": "2.0", "method": "notifications/initialized"}).encode()


async def call_afresh(server: ToolServer, call: Request, greeting: Request | None) -> Reply:
    """Send `call`, after repeating the agent's own `initialize` if the call needs one. The reply is read whole."""
    headers = {name: value for name, value in call.headers.items() if name != SESSION}
    if greeting and not Rpc.of(call.body).stateless:
        welcome = await server.send(greeting)
        await welcome.read()
        if SESSION in welcome.headers:
            headers[SESSION] = welcome.headers[SESSION]
        await (await server.send(replace(call, headers=headers, body=_INITIALIZED))).read()
    reply = await server.send(replace(call, headers=headers))
    head = {name: value for name, value in reply.headers.items() if name != SESSION}
    return replace(reply, headers=head).with_events(await reply.read())
