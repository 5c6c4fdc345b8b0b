"""Telling which requests to the proxy are steps, and putting those through the step pipeline."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial

from faultkeep.core.conversation import NOTHING, Conversation, ParsedReply, ToolCall
from faultkeep.core.data import JsonObject, parsed_object
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Ability, Call, Failure, Reply, Request
from faultkeep.core.generated import idempotency_key
from faultkeep.core.step import Arrival, Delta, Injection, Step
from faultkeep.gateway.client import Pool
from faultkeep.gateway.exchange import Exchange
from faultkeep.gateway.pipeline import PendingCall, Pipeline
from faultkeep.gateway.servers.frontend import INFORMATIVE, McpCalls, Splitter
from faultkeep.protocols import error_protocol, foreign_key, passthrough_protocol, protocol_for
from faultkeep.protocols.auxiliary import is_auxiliary
from faultkeep.protocols.history import BoundedDict, Edits
from faultkeep.protocols.mcp import CANCELLED, NO_SESSION, SESSION, Mcp, Rpc
from faultkeep.protocols.model import MISSHAPEN, ModelProtocol
from faultkeep.protocols.unrouted import Unrouted
from faultkeep.proxy.plan import TOOL_OFFERS
from faultkeep.proxy.recorder import Recorder
from faultkeep.proxy.tools import Slot, UnroutedCalls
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


class ProxyPipeline(Pipeline):
    """The proxy's side of the step pipeline. `on_delivery` hears what the agent saw, and which faults tried."""

    relays_redirects = True

    def __init__(
        self,
        pending: PendingCall,
        route: Route,
        pool: Pool,
        edits: Edits,
        told: Mapping[Slot, ParsedReply],
        on_delivery: Callable[[ParsedReply, tuple[Injection, ...]], None],
    ) -> None:
        super().__init__(pending)
        self._route, self._pool, self._on_delivery = route, pool, on_delivery
        self._edits, self._told = edits, told

    async def send(self, call: Call) -> Reply:
        return await self._route.send(self._pool, self._edits.outgoing(self.pending.call, call, self._told))

    def caused_refusal(self) -> bool:
        asked = self.pending.conversation
        return self._edits.made and not (asked and asked.flaw and not (asked.previous or asked.stored))

    def after_delivery(self, saw: ParsedReply, faults: tuple[Injection, ...]) -> None:
        if conversation := self.pending.conversation:
            self._edits.note_reply(conversation, self.real_reply() if faults else saw, saw)
        self._on_delivery(saw, faults)

    def complete(self, step: Step) -> Step:
        return step.replace(delivery=step.delivery.replace(body=""))


class Relay:
    """Takes each request to the proxy: a model or tool call goes through the pipeline, and the rest is passed on."""

    def __init__(self, upstreams: Upstreams, pool: Pool, recorder: Recorder, *, allow_remote: bool) -> None:
        self._upstreams, self._pool, self._recorder, self._allow_remote = upstreams, pool, recorder, allow_remote
        self._unrouted, self._mcp, self._splitter = UnroutedCalls(), McpCalls(), Splitter(self.receive)
        self._edits = Edits()
        # By its content: the identity of a model request that went wrong, for its retry to take over.
        self._unanswered = BoundedDict[int, str]()
        self._tasks: set[asyncio.Task[None]] = set()
        self._passthroughs: set[asyncio.Task[None] | None] = set()

    def receive(self, exchange: Exchange) -> None:
        self._tasks.add(task := asyncio.create_task(self._serve(exchange)))
        task.add_done_callback(self._tasks.discard)

    async def drain(self) -> None:
        """End delays, and give open steps a moment to finish."""
        self._recorder.stopping.set()
        if steps := self._tasks - self._passthroughs:
            await asyncio.wait(steps, timeout=_DRAIN)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for doubt in self._mcp.doubts:
            self._recorder.doubt(doubt)

    async def _serve(self, exchange: Exchange) -> None:
        self._recorder.requests += 1
        self._recorder.mask(exchange.request.headers, exchange.request.path)
        try:
            if self._recorder.stopping.is_set():
                await _refuse(exchange, 503, "the proxy is stopping")
            elif route := self._upstreams.route(exchange):
                await self._dispatch(exchange, route)
            else:
                paths = ", ".join(one.prefix for one in self._upstreams.all)
                await _refuse(exchange, 404, f"this path leads to no upstream. They are at {paths}")
        except Exception as error:
            exchange.drop()
            self._recorder.abandon(error)

    async def _dispatch(self, exchange: Exchange, route: Route) -> None:
        request, to = route.request, route.to
        if not route.verbatim and (owner := foreign_key(request, to.provider)):
            why = f"a key for {owner.title} was kept from {to.url.host}. "
            why += f"If it belongs there, say --upstream {owner.name}=URL"
            self._recorder.doubt(why)
            return await _refuse(exchange, 403, why)
        posted = request.method == "POST"
        if await self._split(exchange, route):
            return None
        body = parsed_object(request.body) if posted else {}
        if posted and (wire := protocol_for(request)) and (conversation := self._read(wire, body)):
            return await self._model_call(exchange, route, wire, conversation, body)
        rpc, path = Rpc(body), request.path.partition("?")[0]
        if request.headers.get(SESSION) in self._recorder.expired_sessions and rpc.method != "initialize":
            await exchange.send(Mcp().failure(request, NO_SESSION))
            return None
        if call := self._mcp.read(to.name, request, TOOL_OFFERS, partial(route.send, self._pool)):
            return await self._tool_call(exchange, route, call)
        if rpc.method == CANCELLED and (cancelled := self._mcp.cancelled_by(to.name, request)):
            cancelled.under_way.set()
            await cancelled.cancel()
        if posted and "jsonrpc" not in body and not passthrough_protocol(request) and not _SIGNING_IN.search(path):
            self._recorder.doubt("a POST was in no protocol that Faultkeep can read, and was passed on untouched")
        return await self._pass_through(exchange, route, informative=rpc.method in INFORMATIVE)

    async def _split(self, exchange: Exchange, route: Route) -> bool:
        """Serve an MCP batch, or a request of the HTTP+SSE transport. Returns whether it was one."""
        paths = (route.to.path, route.request.path.partition("?")[0].rstrip("/"))
        offers_sse = route.to.looks_like_mcp or any(path.endswith("/sse") for path in paths)
        self._passthroughs.add(task := asyncio.current_task())
        try:
            return await self._splitter.serve(exchange, offers_sse=offers_sse)
        finally:
            self._passthroughs.discard(task)

    def _read(self, wire: ModelProtocol, body: JsonObject) -> Conversation | None:
        tools = self._recorder.tools
        try:
            conversation = wire.conversation(body)
            if any(name not in tools.offered for name in conversation.tools):
                tools.definitions.update(wire.definitions(body))
                tools.offered.update(dict.fromkeys(conversation.tools))
        except MISSHAPEN:
            return None
        return conversation

    async def _pass_through(self, exchange: Exchange, route: Route, *, informative: bool) -> None:
        async def noting(reply: Reply) -> AsyncIterator[bytes]:
            async for event in reply.events:
                self._mcp.learn(route.to.name, response := Rpc.of(event))
                self._recorder.tools.listed(response.result.get("tools"))
                yield event

        raw = not (informative or route.transport)
        self._passthroughs.add(task := asyncio.current_task())
        try:
            if reply := await exchange.while_waiting(route.send(self._pool, route.request, raw=raw)):
                await exchange.send(reply.with_events(noting(reply)) if informative else reply, keep=False)
        except Unavailable as error:
            self._recorder.doubt(str(error))
            await _refuse(exchange, 502, str(error))
        finally:
            self._passthroughs.discard(task)

    async def _model_call(
        self, exchange: Exchange, route: Route, wire: ModelProtocol, conversation: Conversation, body: JsonObject
    ) -> None:
        messages, start, recorder = conversation.messages, conversation.turn_start, self._recorder
        counts, new = not is_auxiliary(conversation), messages[start:]
        if counts and all(message.role != "tool" for message in new):
            recorder.prompted()
        for asked, result, slot in list(self._unrouted.ran(conversation, recorder.count)):
            if not recorder.tools.is_routed(asked.name):
                await self._unrouted_call(route, asked, result, None if slot[0] in conversation.opaque else slot)
        # A person may ask the same thing twice, so a request repeats another only if that one went wrong.
        content = hash((conversation.previous, len(messages), messages[:2], messages[max(start - 1, 2) :]))
        identity = self._unanswered.pop(content, str(recorder.count + 1))
        options = wire.options(body)
        offers = frozenset(wire.offers(streamed=conversation.streamed))
        call = Call("model", route.to.name, wire, route.request, offers, options)
        arrival = Arrival(
            boundary="model", name=call.name, arguments=options, place=identity, digest=identity, counts=counts
        )
        pending = PendingCall(arrival, call, exchange, conversation, Delta(messages=new))
        real = (await self._perform(pending, route, content)).happened or NOTHING
        for one in real.hosted:
            await self._unrouted_call(route, one.call, ParsedReply(text=one.result, error=one.error), None)
        if real.interim:
            recorder.doubt("a reply was made in the background, and the proxy does not read it when it is fetched")

    async def _tool_call(self, exchange: Exchange, route: Route, call: Call) -> None:
        request, name, arguments, rpc = call.request, call.name, call.arguments, Rpc.of(call.request.body)
        if not (route.to.local or self._allow_remote):
            self._recorder.doubt(why := remote_refusal(route.to))
            await exchange.send(Mcp().failure(request, Failure(f"Faultkeep: {why}.", 403)))
            return
        self._recorder.tools.routed.setdefault(name, None)
        in_header = next((value for header, value in request.headers.items() if "idempoten" in header), "")
        arrival = Arrival(
            boundary="tool",
            name=name,
            server=route.to.name,
            arguments=arguments,
            idempotency_key=idempotency_key({**arguments, "_meta": rpc.meta}) or in_header,
            continues=rpc.continues,
        )
        self._mcp.watch(pending := PendingCall(arrival, call, exchange))
        await self._perform(pending, route)

    async def _unrouted_call(self, route: Route, asked: ToolCall, result: ParsedReply, slot: Slot | None) -> None:
        """The tool has run already. A fault can change only what the model is told of it, in its `slot`."""
        values = asked.values
        call = Call("tool", asked.name, Unrouted(), _NO_REQUEST, frozenset([Ability.RESULT] if slot else []), values)
        arrival = Arrival(boundary="tool", name=asked.name, arguments=values, idempotency_key=idempotency_key(values))
        if (step := await self._perform(PendingCall(arrival, call, result=result), route)).fired and slot:
            self._unrouted.told[slot] = step.saw

    async def _perform(self, pending: PendingCall, route: Route, content: int | None = None) -> Step:
        """Pick the call's faults and run the pipeline. `content` is a model request's hash, to know its retry by."""

        def on_delivery(saw: ParsedReply, faults: tuple[Injection, ...]) -> None:
            self._unrouted.asked(pending.number, saw.calls)
            self._mcp.delivered(pending, saw)
            if content is not None and (not saw.ok or any(not fault.missed for fault in faults)):
                self._unanswered[content] = pending.arrival.digest

        open_step = self._recorder.open(pending.arrival, pending.call)
        pending.arrival = open_step.arrival
        pipeline = ProxyPipeline(pending, route, self._pool, self._edits, self._unrouted.told, on_delivery)
        return await pipeline.run(open_step.chain, self._recorder.finish)


async def _refuse(exchange: Exchange, status: int, why: str) -> None:
    await exchange.send(
        error_protocol(exchange.request).failure(exchange.request, Failure(f"Faultkeep: {why}.", status))
    )
