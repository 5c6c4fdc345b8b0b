"""Telling which requests are steps, and carrying each through its faults."""

import asyncio
import re
from collections.abc import AsyncIterator
from dataclasses import replace

from faultkeep.core.conversation import Conversation, ParsedReply, ToolCall
from faultkeep.core.data import JsonObject, parsed_object
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Ability, BrokenReply, Call, Failure, Reply, Request
from faultkeep.core.generated import idempotency_key
from faultkeep.core.step import Arrival, Delta, Step
from faultkeep.gateway.client import Pool
from faultkeep.gateway.exchange import Exchange
from faultkeep.protocols import error_protocol, foreign_key, passthrough_protocol, protocol_for
from faultkeep.protocols.auxiliary import is_auxiliary
from faultkeep.protocols.mcp import NO_SESSION, SESSION, Mcp, Rpc
from faultkeep.protocols.model import MISSHAPEN, ModelProtocol
from faultkeep.protocols.unrouted import Unrouted
from faultkeep.proxy.book import Book
from faultkeep.proxy.forwarder import Forwarding
from faultkeep.proxy.plan import TOOL_OFFERS
from faultkeep.proxy.recent import Recent
from faultkeep.proxy.tools import OwnCalls, Slot
from faultkeep.proxy.upstreams import Destination, Route, Upstreams

_SIGNING_IN = re.compile(r"/(oauth2?|token|register)(/|$)")
_NO_REQUEST = Request("", "", {}, b"")
# How long open calls get to finish, once the proxy is told to stop.
_DRAIN = 2.0


def remote_refusal(to: Destination) -> str:
    return (
        f"the MCP server at {to.url.host} is not on this machine, and faults duplicate and corrupt writes. "
        "If that is safe there, pass --allow-remote"
    )


class Relay:
    def __init__(self, upstreams: Upstreams, pool: Pool, book: Book, *, allow_remote: bool) -> None:
        self._upstreams, self._pool, self._book, self._allow_remote = upstreams, pool, book, allow_remote
        self._own = OwnCalls()
        # By its content: the identity of a model request that went wrong, for its retry to take over.
        self._unanswered = Recent[int, str]()
        self._tasks: set[asyncio.Task[None]] = set()
        self._passing: set[asyncio.Task[None] | None] = set()

    def receive(self, exchange: Exchange) -> None:
        self._tasks.add(task := asyncio.create_task(self._serve(exchange)))
        task.add_done_callback(self._tasks.discard)

    async def drain(self) -> None:
        """End delays, and give open steps a moment to finish."""
        self._book.stopping.set()
        if steps := self._tasks - self._passing:
            await asyncio.wait(steps, timeout=_DRAIN)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _serve(self, exchange: Exchange) -> None:
        self._book.requests += 1
        self._book.mask(exchange.request.headers, exchange.request.path)
        try:
            if self._book.stopping.is_set():
                await _refuse(exchange, 503, "the proxy is stopping")
            elif route := self._upstreams.route(exchange):
                await self._dispatch(exchange, route)
            else:
                paths = ", ".join(one.prefix for one in self._upstreams.all)
                await _refuse(exchange, 404, f"this path leads to no upstream. They are at {paths}")
        except Exception as error:
            exchange.drop()
            self._book.abandon(error)

    async def _dispatch(self, exchange: Exchange, route: Route) -> None:
        request, to = route.request, route.to
        if not route.verbatim and (owner := foreign_key(request, to.provider)):
            why = f"a key for {owner.title} was kept from {to.url.host}. "
            why += f"If it belongs there, say --upstream {owner.name}=URL"
            self._book.doubt(why)
            return await _refuse(exchange, 403, why)
        posted = request.method == "POST"
        body = parsed_object(request.body) if posted else {}
        if posted and (wire := protocol_for(request)) and (conversation := self._read(wire, body)):
            return await self._model_call(exchange, route, wire, conversation, body)
        rpc, path = Rpc(body), request.path.partition("?")[0]
        if request.headers.get(SESSION) in self._book.forgotten and rpc.method != "initialize":
            await exchange.send(Mcp().failure(request, NO_SESSION))
            return None
        if rpc.method == "tools/call" and rpc.is_request:
            return await self._tool_call(exchange, route, rpc)
        if posted and "jsonrpc" not in body and not passthrough_protocol(request) and not _SIGNING_IN.search(path):
            self._book.doubt("a POST was in no protocol that Faultkeep can read, and was passed on untouched")
        return await self._pass_on(exchange, route, lists_tools=rpc.method == "tools/list")

    def _read(self, wire: ModelProtocol, body: JsonObject) -> Conversation | None:
        tools = self._book.tools
        try:
            conversation = wire.conversation(body)
            if any(name not in tools.offered for name in conversation.tools):
                tools.definitions.update(wire.definitions(body))
                tools.offered.update(dict.fromkeys(conversation.tools))
        except MISSHAPEN:
            return None
        return conversation

    async def _pass_on(self, exchange: Exchange, route: Route, *, lists_tools: bool) -> None:
        async def noting(reply: Reply) -> AsyncIterator[bytes]:
            async for event in reply.events:
                self._book.tools.listed(Rpc.of(event).result.get("tools"))
                yield event

        self._passing.add(task := asyncio.current_task())
        try:
            if reply := await exchange.while_waiting(route.send(self._pool, route.request, raw=not lists_tools)):
                await exchange.send(reply.with_events(noting(reply)) if lists_tools else reply, keep=False)
        except Unavailable as error:
            self._book.doubt(str(error))
            await _refuse(exchange, 502, str(error))
        finally:
            self._passing.discard(task)

    async def _model_call(
        self, exchange: Exchange, route: Route, wire: ModelProtocol, conversation: Conversation, body: JsonObject
    ) -> None:
        messages, start, book = conversation.messages, conversation.turn_start, self._book
        counts, new = not is_auxiliary(conversation), messages[start:]
        if counts and all(message.role != "tool" for message in new):
            book.prompted()
        for asked, result, slot in list(self._own.ran(conversation, book.count)):
            if not book.tools.is_routed(asked.name):
                await self._own_call(asked, result, slot)
        # A person may ask the same thing twice, so a request repeats another only if that one went wrong.
        content = hash((conversation.previous, len(messages), messages[:2], messages[max(start - 1, 2) :]))
        identity = self._unanswered.pop(content, str(book.count + 1))
        options = wire.options(body)
        request = replace(route.request, body=self._own.rewritten(wire, conversation, route.request.body))
        offers = frozenset(wire.offers(streamed=conversation.streamed))
        call = Call("model", route.to.name, wire, request, offers, options)
        arrival = Arrival(
            boundary="model", name=call.name, arguments=options, place=identity, digest=identity, counts=counts
        )
        await self._perform(exchange, route, call, arrival, (conversation, content))

    async def _tool_call(self, exchange: Exchange, route: Route, rpc: Rpc) -> None:
        request, name, arguments = route.request, str(rpc.params.get("name")), rpc.params.get("arguments")
        if not (route.to.local or self._allow_remote):
            self._book.doubt(why := remote_refusal(route.to))
            await exchange.send(Mcp().failure(request, Failure(f"Faultkeep: {why}.", 403)))
            return
        arguments = arguments if isinstance(arguments, dict) else {}
        self._book.tools.routed.setdefault(name, None)
        offers = TOOL_OFFERS if SESSION in request.headers else TOOL_OFFERS - {Ability.SESSION}
        in_header = next((value for header, value in request.headers.items() if "idempoten" in header), "")
        arrival = Arrival(
            boundary="tool",
            name=name,
            server=route.to.name,
            arguments=arguments,
            idempotency_key=idempotency_key({**arguments, "_meta": rpc.meta}) or in_header,
            continues=rpc.continues,
        )
        await self._perform(exchange, route, Call("tool", name, Mcp(), request, offers, arguments), arrival)

    async def _own_call(self, asked: ToolCall, result: ParsedReply, slot: Slot) -> None:
        """The tool has run already. A fault can change only what the model is told of it."""

        async def forward(_: Call) -> Reply:
            return Unrouted().reply(result.text, error=result.error)

        values = asked.values
        call = Call("tool", asked.name, Unrouted(), _NO_REQUEST, frozenset({Ability.RESULT}), values)
        arrival = Arrival(boundary="tool", name=asked.name, arguments=values, idempotency_key=idempotency_key(values))
        opened, saw = self._book.open(arrival, call), result
        if opened.cue.faults:
            reply = await opened.chain.apply(call, forward)
            saw = call.outcome(reply, await reply.read())
        faults = opened.chain.injections(saw, received=True)
        step = Step(call=opened.arrival, wire=call.wire.name, faults=faults, saw=saw)
        if step.fired:
            self._own.told[slot] = saw
        self._book.finish(opened, step.replace(actual=result) if step.fired else step)

    async def _perform(
        self,
        exchange: Exchange,
        route: Route,
        call: Call,
        arrival: Arrival,
        prompt: tuple[Conversation, int] | None = None,
    ) -> None:
        opened, forwarding = self._book.open(arrival, call), Forwarding(route, self._pool, exchange)
        try:
            try:
                reply = await opened.chain.apply(call, forwarding.forward)
            except BrokenReply:
                reply = Reply.disconnect()
            delivery = await exchange.send(reply, at_once=not opened.cue.faults)
            saw = call.wire.outcome(delivery.status, b"".join(exchange.sent))
            silent = reply.ending == "hang" and bool(opened.cue.faults)
            faults = opened.chain.injections(saw, received=silent or not delivery.left or delivery.status is not None)
            # The agent's next request may be here before the upstream has finished.
            self._own.asked(opened.arrival.number, saw.calls)
            if prompt and (not saw.ok or any(not fault.missed for fault in faults)):
                self._unanswered[prompt[1]] = arrival.digest
            happened = await forwarding.happened(call, saw)
        finally:
            forwarding.cancel()
        step = Step(
            call=opened.arrival,
            wire=call.wire.name,
            request=Delta(messages=prompt[0].messages[prompt[0].turn_start :]) if prompt else None,
            faults=faults,
            forwarded=happened is not None,
            actual=happened if happened != saw else None,
            saw=saw,
            delivery=delivery.replace(body="", left=delivery.left and not saw.whole),
            trouble=forwarding.trouble,
            deliveries=forwarding.deliveries,
            tokens=prompt[0].spent(happened) if prompt and happened else 0,
        )
        self._book.finish(opened, step)


async def _refuse(exchange: Exchange, status: int, why: str) -> None:
    await exchange.send(
        error_protocol(exchange.request).failure(exchange.request, Failure(f"Faultkeep: {why}.", status))
    )
