"""The agent's side of MCP, for trials and the proxy alike.

`Splitter` turns JSON-RPC batches and the HTTP+SSE transport into plain streamable-HTTP requests of one message each,
so that nothing behind it needs to know of them. `McpCalls` tells which of those are tool calls.
"""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from urllib.parse import parse_qs
from weakref import WeakSet, WeakValueDictionary

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.data import Json, JsonObject, parsed
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Ability, BrokenReply, Call, Ending, Reply, Request
from faultkeep.gateway.exchange import Exchange
from faultkeep.gateway.pipeline import PendingCall
from faultkeep.protocols import sse
from faultkeep.protocols.mcp import INTERNAL_ERROR, SESSION, STREAM_HEADERS, Mcp, Rpc, response_in, ticket

Send = Callable[[Request], Awaitable[Reply]]
_POST_HEADERS = {"content-type": "application/json", "accept": f"application/json, {sse.CONTENT_TYPE}"}
# The requests whose responses `McpCalls.learn` is to be shown.
INFORMATIVE = {"tools/list", "tasks/get", "tasks/cancel"}
_LISTING_SECONDS = 10
_MOST_TASKS = 10_000


class MessageExchange(Exchange):
    """One message out of a batch or an HTTP+SSE session. The messages of its reply go to the connection they share."""

    def __init__(self, carrier: Exchange, request: Request, stream: "_Stream") -> None:
        super().__init__(carrier.kind, carrier.name, request, carrier._connection)
        self._stream, self._message = stream, Rpc.of(request.body)

    def drop(self) -> None:
        self._stream.messages.put_nowait(None)

    async def _write(self, reply: Reply) -> Ending | None:
        return await self._relay(reply, True)

    async def _relay(self, reply: Reply, keep: bool) -> Ending | None:
        if reply.status is None:
            return reply.ending
        self.status, answered = reply.status, False
        self._stream.session = reply.headers.get(SESSION, self._stream.session)
        try:
            async for event in reply.events:
                self.sent += [event] * keep
                message = Rpc.of(event)
                if message.method or (message.is_response and self._message.is_request):
                    answered |= message.is_response
                    self._stream.messages.put_nowait(
                        message if message.method else Rpc({**message.body, "id": self._message.id})
                    )
        except BrokenReply:
            return "abort"
        if self._message.is_request and not answered and reply.ending == "complete":
            error = {"code": INTERNAL_ERROR, "message": f"The server answered {reply.status} with no response."}
            self._stream.messages.put_nowait(Rpc({"jsonrpc": "2.0", "id": self._message.id, "error": error}))
        if reply.status == 404 and self._message.is_request and self._stream.carrier.request.method == "GET":
            # An HTTP+SSE client sees no status. Its session is its stream, which a server that forgets it ends.
            self.drop()
        return reply.ending


class _Stream:
    """The connection that several `MessageExchange`s answer on. None among its `messages` drops it."""

    def __init__(self, carrier: Exchange, receive: Callable[[Exchange], object]) -> None:
        self.carrier, self.session, self.messages = carrier, "", asyncio.Queue[Rpc | None]()
        self._receive, self._parts = receive, WeakSet[Exchange]()

    def dispatch(self, request: Request) -> Exchange:
        headers = {**request.headers, **({SESSION: self.session} if self.session else {})}
        part = MessageExchange(self.carrier, replace(request, path=self.carrier.request.path, headers=headers), self)
        self._parts.add(part)
        self._receive(part)
        return part

    def close(self) -> None:
        for part in self._parts:
            if Rpc.of(part.request.body).is_request or part.request.method == "GET":
                part.leave()


class Splitter:
    """Hands each message of a batch or an HTTP+SSE session to `receive`, as an exchange of its own."""

    def __init__(self, receive: Callable[[Exchange], object]) -> None:
        self._receive = receive
        self._sessions: dict[str, _Stream] = {}

    async def serve(self, exchange: Exchange, *, offers_sse: bool = True) -> bool:
        """Serve `exchange` if it is a batch or belongs to HTTP+SSE. Returns whether it was."""
        request = exchange.request
        if isinstance(exchange, MessageExchange):
            return False
        if request.method == "GET":
            # A streamable-HTTP client has shaken hands by the time it listens, and says so in a header.
            streamable = {SESSION, "mcp-protocol-version", "last-event-id"} & {*request.headers}
            if opens := offers_sse and not streamable and sse.CONTENT_TYPE in request.headers.get("accept", ""):
                await self._serve_stream(_Stream(exchange, self._receive))
            return opens
        batch = _batch_in(request.body)
        if stream := self._sessions.get(parse_qs(request.path.partition("?")[2]).get("sessionId", [""])[0]):
            for body in batch or [request.body]:
                stream.dispatch(replace(request, headers={**request.headers, **_POST_HEADERS}, body=body))
                if Rpc.of(body).method == "notifications/initialized":
                    stream.dispatch(stream.carrier.request)
            await exchange.send(Reply.of(202, b"Accepted", {"content-type": "text/plain"}))
        elif batch:
            await self._serve_batch(_Stream(exchange, self._receive), batch)
        return bool(stream or batch)

    async def _serve_stream(self, stream: _Stream) -> None:
        async def events() -> AsyncIterator[bytes]:
            yield f"event: endpoint\ndata: ?sessionId={name}\n\n".encode()
            while message := await stream.messages.get():
                yield message.event()
            raise BrokenReply

        self._sessions[name := secrets.token_hex(16)] = stream
        try:
            await stream.carrier.send(Reply(200, STREAM_HEADERS, events()), keep=False)
        finally:
            del self._sessions[name]
            stream.close()
        if stream.session:
            stream.dispatch(replace(stream.carrier.request, method="DELETE"))

    async def _serve_batch(self, stream: _Stream, batch: list[bytes]) -> None:
        """Answer with an array of the responses; or with a stream, if the server sends anything else."""
        carrier, responses = stream.carrier, list[Rpc]()
        parts = [stream.dispatch(replace(carrier.request, body=body)) for body in batch]
        for _ in (part for part in parts if Rpc.of(part.request.body).is_request):
            while (message := await carrier.while_waiting(stream.messages.get())) and message.method:
                await carrier.push(message.event())
            if message is None:
                stream.close()
                return carrier.drop()
            responses.append(message)
        if carrier.status:
            reply = Reply(200, STREAM_HEADERS).with_events([response.event() for response in responses])
        elif responses:
            statuses = {part.status or 200 for part in parts} - {202}
            body = json.dumps([response.body for response in responses]).encode()
            reply = Reply.of(min(statuses, default=200), body, {SESSION: stream.session} if stream.session else {})
        else:
            reply = Reply.of(202, b"")
        await carrier.send(reply)
        return None


def _batch_in(body: bytes) -> list[bytes]:
    messages = parsed(body) if body[:64].lstrip().startswith(b"[") else None
    is_batch = messages and any(isinstance(one, dict) and "jsonrpc" in one for one in messages)
    return [json.dumps(one).encode() for one in messages or ()] if is_batch else []


class McpCalls:
    """The agent's MCP tool calls, with the tasks that they started and their tools' output schemas.

    A call that is made as a task is two steps: `tools/call` gets a handle, and `tasks/result` continues it.
    """

    def __init__(self) -> None:
        self._open = WeakValueDictionary[Hashable, PendingCall]()
        self._schemas: dict[tuple[str, str], Json] = {}
        self._tasks: dict[tuple[str, str], tuple[str, JsonObject]] = {}
        self._unread: dict[tuple[str, str], str] = {}

    @property
    def doubts(self) -> list[str]:
        return [
            f"{tool} ran as an MCP task whose result never came by tasks/result, so it may still write"
            for tool in self._unread.values()
        ]

    def read(self, server: str, request: Request, offers: frozenset[Ability], send: Send) -> Call | None:
        """The tool call in `request`, if it holds one. `send` reaches the server, to list its tools if need be."""
        rpc = Rpc.of(request.body)
        if not rpc.is_request or rpc.method not in {"tools/call", "tasks/result"}:
            return None
        name, arguments = str(rpc.params.get("name")), rpc.params.get("arguments")
        if rpc.method == "tasks/result":
            name, arguments = self._tasks.get((server, rpc.task_id), (rpc.method, rpc.params))
        # A task lives in the server that began it, and only for as long as that runs.
        offers -= {Ability.REWIND, Ability.LATER} if rpc.about_a_task else set()
        offers -= set() if SESSION in request.headers else {Ability.SESSION}
        wire = Mcp(partial(self._output_schema, server, name, request, send))
        return Call("tool", name, wire, request, offers, arguments if isinstance(arguments, dict) else {})

    def watch(self, pending: PendingCall) -> None:
        """Let a later `notifications/cancelled` find this call."""
        request = pending.call.request
        self._open[pending.arrival.server, ticket(request, Rpc.of(request.body).id)] = pending

    def cancelled_by(self, server: str, request: Request) -> PendingCall | None:
        """The call that the `notifications/cancelled` in `request` names."""
        return self._open.get((server, ticket(request, Rpc.of(request.body).params.get("requestId"))))

    def delivered(self, pending: PendingCall, saw: ParsedReply) -> None:
        """Note the task that a call has started or finished, given what the agent `saw`."""
        server, call = pending.arrival.server, pending.call
        if isinstance(call.wire, Mcp) and saw.task:
            self._tasks[server, saw.task], self._unread[server, saw.task] = (call.name, call.arguments), call.name
            if len(self._tasks) > _MOST_TASKS:
                del self._tasks[next(iter(self._tasks))]
        elif isinstance(call.wire, Mcp) and pending.state.deliveries:
            self._unread.pop((server, Rpc.of(call.request.body).task_id), None)

    def learn(self, server: str, response: Rpc) -> None:
        """Note the output schemas in a tool list, or that a task has ended with no result."""
        result = response.result
        self._schemas |= {(server, name): tool.get("outputSchema") for name, tool in response.tools.items()}
        if result.get("status") in ("failed", "cancelled"):
            self._unread.pop((server, str(result.get("taskId"))), None)

    async def _output_schema(self, server: str, tool: str, call: Request, send: Send) -> Json:
        """Some clients list the tools only after their first call, to validate its result. Then we ask first."""
        headers = {
            name: value for name, value in call.headers.items() if not name.startswith(("mcp-name", "mcp-param"))
        }
        headers |= {"mcp-method": "tools/list"} if "mcp-method" in headers else {}
        meta = {key: value for key, value in Rpc.of(call.body).meta.items() if key != "progressToken"}
        listing = Rpc({"jsonrpc": "2.0", "id": f"faultkeep-{secrets.token_hex(4)}", "method": "tools/list"})
        listing = listing.with_params(_meta=meta)
        with suppress(TimeoutError, Unavailable, BrokenReply):
            async with asyncio.timeout(_LISTING_SECONDS):
                while (server, tool) not in self._schemas:
                    reply = await send(replace(call, headers=headers, body=listing.encode()))
                    self.learn(server, page := response_in(b"".join(await reply.read())) or Rpc({}))
                    if not page.result.get("nextCursor"):
                        break
                    listing = listing.with_params(cursor=page.result["nextCursor"])
        return self._schemas.setdefault((server, tool), None)
