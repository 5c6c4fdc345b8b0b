"""Making one call to a server that the agent has never spoken to."""

from dataclasses import replace

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Reply, Request
from faultkeep.gateway.servers import ToolServer
from faultkeep.protocols.mcp import SESSION, Rpc

_INITIALIZED = Rpc({"jsonrpc": "2.0", "method": "notifications/initialized"}).encode()
_NEED_THE_AGENT = {"elicitation/create", "sampling/createMessage"}


async def call_afresh(server: ToolServer, call: Request, greeting: Request | None) -> Reply:
    """Send `call`, after repeating the agent's own `initialize` if the call needs one. The reply is read whole.

    Raises Unavailable if the server stops to ask for something that only the agent could give.
    """
    headers = {name: value for name, value in call.headers.items() if name != SESSION}
    if greeting and not Rpc.of(call.body).stateless:
        welcome = await server.send(greeting)
        await welcome.read()
        if SESSION in welcome.headers:
            headers[SESSION] = welcome.headers[SESSION]
        await (await server.send(replace(call, headers=headers, body=_INITIALIZED))).read()
    reply = await server.send(replace(call, headers=headers))
    head = {name: value for name, value in reply.headers.items() if name != SESSION}
    events = []
    async for event in reply.events:
        asked = Rpc.of(event) if reply.streamed else Rpc({})
        if asked.is_request and asked.method in _NEED_THE_AGENT:
            raise Unavailable(
                f"the tool asks the agent for input ({asked.method}), which a copy of its server cannot do. "
                "Aim this fault at another tool, or give phantom_success a 'result'"
            )
        if asked.is_request and asked.method == "ping":
            pong = Rpc({"jsonrpc": "2.0", "id": asked.id}).encode(result={})
            await (await server.send(replace(call, headers=headers, body=pong))).read()
        else:
            events.append(event)
    return replace(reply, headers=head).with_events(events)
