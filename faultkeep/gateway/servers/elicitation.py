"""Answering an MCP server's elicitations in the client's place, during one tool call.

With a handshake, the server sends a request on the call's stream. In the stateless revisions it ends the call with an
input-required result, and is called again with the answers. What is not answered here goes on to the client.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace

from faultkeep.core.data import JsonObject
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Reply, Request
from faultkeep.gateway.servers.base import ToolServer
from faultkeep.protocols.mcp import Rpc

# Takes a server's request, and gives the result for it. None leaves it to the client.
Elicit = Callable[[Rpc], Awaitable[JsonObject | None]]
_MOST_ROUNDS = 10


def is_form(request: Rpc) -> bool:
    """Whether it asks the user to fill in a form. The other kind of elicitation sends them to a URL."""
    return request.method == "elicitation/create" and request.params.get("mode", "form") == "form"


async def call_answering(server: ToolServer, call: Request, elicit: Elicit, rounds: int = _MOST_ROUNDS) -> Reply:
    """Send `call`, and return its reply without the elicitations that `elicit` answers."""

    async def continued(response: Rpc) -> Reply | None:
        asked, answers = response.result.get("inputRequests"), {}
        if not (rounds and asked and isinstance(asked, dict)):
            return None
        if not all(isinstance(one, dict) and is_form(Rpc(one)) for one in asked.values()):
            return None
        for key, one in asked.items():
            if (answer := await elicit(Rpc(one))) is None:
                return None
            answers[key] = answer
        request = Rpc.of(call.body)
        params = {key: value for key, value in request.params.items() if key != "requestState"}
        params |= {key: value for key, value in response.result.items() if key == "requestState"}
        body = request.encode(params=params | {"inputResponses": answers})
        return await call_answering(server, replace(call, body=body), elicit, rounds - 1)

    async def stream() -> AsyncIterator[bytes]:
        try:
            async for event in reply.events:
                message = Rpc.of(event)
                if message.is_request and (answer := await elicit(message)) is not None:
                    body = Rpc({"jsonrpc": "2.0", "id": message.id}).encode(result=answer)
                    await (await server.send(replace(call, body=body))).read()
                elif message.is_response and (rest := await continued(message)):
                    async for later in rest.events:
                        yield later if rest.streamed else Rpc.of(later).event()
                else:
                    yield event
        except Unavailable as error:
            raise BrokenReply(str(error)) from error

    reply = await server.send(call)
    if reply.streamed:
        return reply.with_events(stream())
    try:
        events = await reply.read()
    except BrokenReply as error:
        raise Unavailable(f"the reply of a tool server broke off: {error}") from error
    return await continued(Rpc.of(b"".join(events))) or reply.with_events(events)
