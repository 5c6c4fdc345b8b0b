"""What answers for a declared host: the host itself, a stand-in, or a record."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from yarl import URL

from faultkeep.core.data import Json, as_text, parsed_object
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Misfit, Reply, Request
from faultkeep.core.patterns import named
from faultkeep.core.step import Delivery, HostCall
from faultkeep.core.verdict import Remedy
from faultkeep.experiment.hosts import Host
from faultkeep.experiment.parts import Server
from faultkeep.experiment.spec import Experiment
from faultkeep.experiment.worlds import Declaration
from faultkeep.gateway.client import Pool
from faultkeep.gateway.exchange import recorded_headers
from faultkeep.gateway.servers.http import HttpServer
from faultkeep.gateway.tunnel import Streams
from faultkeep.isolation.environment import Environment
from faultkeep.protocols import sse
from faultkeep.protocols.api import ApiCall
from faultkeep.protocols.mcp import Mcp, Rpc, response_in
from faultkeep.protocols.rest import OAUTH, Rebase
from faultkeep.trial.hosts.record import HostRecord, swap

# The URL that a request was sent to, without its path. No client can send a header of this name.
ORIGIN = ":origin"
_LONG_TOKEN = re.compile(r"[\w-]{8,}")


@dataclass
class _Sent:
    call: HostCall
    request: Request
    reply: Reply
    events: list[bytes] = field(default_factory=list)
    whole: bool = False


class HostServer:
    """The host under `hosts` with this `key`, reached at its own address or at its `url`.

    `read_only` are the MCP tools that say so of themselves, each with its server.
    """

    # Whether a request leaves the trial.
    is_real = True

    def __init__(self, key: str, experiment: Experiment, environment: Environment, pool: Pool) -> None:
        self.key, self._experiment, self._environment, self._pool = key, experiment, environment, pool
        self.settings: Host = experiment.hosts[key]
        self._url = "" if self.settings.command else environment.fill(self.settings.url or "").rstrip("/")
        self._sent: list[_Sent] = []
        self._untaken: list[_Sent] = []
        self._landed: list[HostCall] = []
        self._order = count(1)
        self.read_only: set[tuple[str, str]] = set()
        environment.masks.add_url(f"servers.{key}", self._url)

    async def start(self) -> None:
        return

    async def stop(self) -> None:
        return

    def describe(self, request: Request) -> ApiCall:
        """The call in `request`. It `reads` if its protocol or the experiment says so."""
        call, experiment = ApiCall.of(request), self._experiment
        patterns = (*(self.settings.reads or ()), *experiment.roles.reads)
        reads = call.reads or any(named(one, name) for one in patterns for name in (call.name, call.literal))
        reads = reads or (self.key, call.name) in self.read_only
        # Otherwise equal requests to two hosts would be one call.
        if call.style != "mcp" and ("*" in self.key or len(experiment.served_hosts) > 1):
            call = replace(call, arguments={"host": URL(request.headers[ORIGIN]).host, **call.arguments})
        name = self._environment.masks.hide(call.name)
        return replace(call, name=name, reads=reads and not experiment.declaration(name, call.literal))

    def declaration(self, call: ApiCall) -> Declaration:
        """What makes a write an effect, unless the experiment has an entry for it under `effects`."""
        return Declaration(tool=call.name, succeeds=self.settings.succeeds)

    async def send(self, request: Request) -> Reply:
        call = self._stored(request)
        reply = await self._answer(call, request)
        self._sent.append(sent := _Sent(call.replace(order=next(self._order)), request, reply))
        self._untaken.append(sent)
        return reply.with_events(self._kept(sent))

    def take(self, *, last: bool = False) -> list[HostCall]:
        """The requests that have been answered since the last `take`. The `last` one has open streams too."""
        taken = [one for one in self._untaken if one.whole or (last and one.reply.streamed)]
        self._untaken = [one for one in self._untaken if not one.whole]
        return [one.call.replace(reply=_delivery(one.reply, one.events)) for one in taken]

    def restore(self, call: HostCall) -> None:
        """Take account of a request that was answered before a crash."""
        self._order = count(max(call.order + 1, next(self._order)))
        if call.writes and not call.refused:
            self._landed.append(call)

    async def ask_copy(self, request: Request, *, rewind: bool) -> Reply | None:
        """The reply of a throwaway copy, with the latest write undone if asked. None if there can be none."""
        return None

    async def dial(self, address: str, secure: bool) -> Streams:
        """A connection for bytes that are no HTTP. Raises OSError."""
        host, _, port = address.rpartition(":")
        if self._url:
            url = URL(self._url)
            host, port, secure = url.host or "", str(url.port), secure and url.scheme == "https"
        return await asyncio.open_connection(host, int(port), ssl=secure or None)

    def _stored(self, request: Request) -> HostCall:
        call = self.describe(request)
        is_step = call.style != "mcp" or Rpc.of(request.body).method == "tools/call"
        fields = {"name": call.name, "literal": call.literal, "arguments": call.arguments, "key": call.key}
        return HostCall(server=self.key, writes=not call.reads, is_step=is_step, real=self.is_real, **fields)

    async def _answer(self, call: HostCall, request: Request) -> Reply:
        return await self._forward(self._url, request)

    async def _forward(self, url: str, request: Request) -> Reply:
        headers = dict(request.headers)
        origin = headers.pop(ORIGIN)
        # A stand-in may tell its services apart by the host's name, and a signature covers it.
        own = {"host": headers["host"]} if "host" in headers and (self.settings.command or "*" in self.key) else {}
        target = (url or origin) + request.path
        reply = await self._pool.send(f"the host {self.key}", target, replace(request, headers=headers), own)
        if not url:
            return reply
        rebase = Rebase(url, origin)
        events = (rebase.body(event, reply.headers) async for event in reply.events)
        return replace(reply, headers=rebase.headers(reply.headers), events=events)

    async def _kept(self, sent: _Sent) -> AsyncIterator[bytes]:
        call = self.describe(sent.request)
        async for event in sent.reply.events:
            tokens = {name: str(value) for name, value in parsed_object(event).items() if name in OAUTH}
            self._environment.masks.add_credentials("argument", tokens)
            sent.events.append(event)
            # Nobody reads on after a tool's result.
            if not sent.reply.streamed or (call.style == "mcp" and Rpc.of(event).is_response):
                self._finish(sent, call)
            yield event
        self._finish(sent, call)

    def _finish(self, sent: _Sent, call: ApiCall) -> None:
        """Note that a reply is whole, and whether it shows that a write landed."""
        if sent.call.writes and not sent.whole:
            outcome = (Mcp() if call.style == "mcp" else call.wire).outcome(sent.reply.status, b"".join(sent.events))
            declaration = self._experiment.declaration(call.name, call.literal) or self.declaration(call)
            if outcome.ok and declaration.is_success(outcome.text) is not False:
                self._landed.append(sent.call)
            else:
                sent.call = sent.call.replace(refused=True)
        sent.whole = True


class StandIn(HostServer):
    """A program that is started for the trial."""

    is_real = False

    async def start(self) -> None:
        self._program = self._new_program()
        self._url = self._program.url.rstrip("/")
        await self._program.start()

    async def stop(self) -> None:
        await self._program.stop()

    async def ask_copy(self, request: Request, *, rewind: bool) -> Reply | None:
        """The copy is a second stand-in that is sent the same writes. Its ids are translated both ways."""
        writes = [one for one in self._sent if one.call.writes and not one.call.refused]
        if rewind and not writes:
            return None
        copy, ids = self._new_program(), dict[str, str]()

        async def ask(asked: Request) -> tuple[Reply, str]:
            body = swap(asked.body.decode("latin-1"), ids).encode("latin-1")
            reply = await self._forward(copy.url.rstrip("/"), replace(asked, path=swap(asked.path, ids), body=body))
            return reply, b"".join(await reply.read()).decode("latin-1")

        async def repeat(sent: _Sent) -> bool:
            """Learn the copy's ids from its reply to a request. False if that is not like the first one's."""
            texts = b"".join(sent.events).decode("latin-1"), (await ask(sent.request))[1]
            old, new = map(_LONG_TOKEN.findall, texts)
            ids.update(pair for pair in zip(old, new, strict=False) if len(old) == len(new) and pair[0] != pair[1])
            return len(old) == len(new)

        try:
            await copy.start()
            for sent in writes[: -1 if rewind else None]:
                await repeat(sent)
            reply, text = await ask(request)
            text = swap(text, {new: old for old, new in ids.items()})
            # A stand-in that keeps its data on disk does not start empty, and is no copy.
            fresh = next(one for one in reversed(self._sent) if one.request is request) if rewind else None
            if fresh and not (await repeat(writes[-1]) and await repeat(fresh)):
                return None
            return reply.with_events([text.encode("latin-1")])
        finally:
            await copy.stop()

    async def _answer(self, call: HostCall, request: Request) -> Reply:
        await self._program.require_running()
        return await super()._answer(call, request)

    def _new_program(self) -> HttpServer:
        settings = self.settings
        url = settings.url or "http://127.0.0.1:${port}"
        server = Server(command=settings.command, env=settings.env, cwd=settings.cwd, url=url)
        return HttpServer(self.key, server, self._environment, self._pool)


class Recorded(HostServer):
    """Answers from the `calls` of another trial, and then from the host's `replies`. Nothing leaves the trial.

    Requests are compared as `hide` leaves them, and `reveal` puts back what it can of a reply's secrets.
    """

    is_real = False

    def __init__(
        self,
        key: str,
        experiment: Experiment,
        environment: Environment,
        pool: Pool,
        calls: Sequence[HostCall],
        hide: Callable[[HostCall], HostCall],
        reveal: Callable[[Delivery], Delivery],
    ) -> None:
        super().__init__(key, experiment, environment, pool)
        own = sorted((call for call in calls if call.server == key), key=lambda call: call.order)
        self._record, self._hide, self._reveal = HostRecord(own, environment.values["task"]), hide, reveal
        listings = (response_in(call.reply.data) for call in own if call.name == "tools/list")
        self._tools = {name: tool for one in listings if one for name, tool in one.tools.items()}

    def restore(self, call: HostCall) -> None:
        self._look_up(call)
        super().restore(call)

    async def ask_copy(self, request: Request, *, rewind: bool) -> Reply | None:
        if rewind and not self._landed:
            return None
        delivery = self._look_up(self._stored(request), lands=False, rewind=rewind)
        return await self._reply(delivery, request) if delivery else None

    async def _answer(self, call: HostCall, request: Request) -> Reply:
        if not (call.is_step or Rpc.of(request.body).is_request):
            # An MCP notification needs no reply, and a server need not offer a stream of its own.
            return Reply.of(202 if request.method == "POST" else 405, b"")
        if delivery := self._look_up(call):
            return await self._reply(delivery, request)
        latest = {"after": self._landed[-1].name} if self._landed and not call.writes else {}
        supply = Remedy(add={"hosts": {self.key: {"replies": [{"to": call.name, **latest, "body": "..."}]}}})
        when = f" after {self._landed[-1].name}" if latest else ""
        raise Unavailable(
            f"the record of {self.key} has no reply to this {call.name}{when}. To give one, {supply.line}"
        )

    def _look_up(self, call: HostCall, *, lands: bool = True, rewind: bool = False) -> Delivery | None:
        if delivery := self._record.answer(self._hide(call), lands=lands, rewind=rewind):
            return delivery
        landed = self._landed[: -1 if rewind else None]
        for given in self.settings.replies:
            if _is(given.to, call) and (given.after is None or any(_is(given.after, write) for write in landed)):
                kind = "text/plain; charset=utf-8" if isinstance(given.body, str) else "application/json"
                headers = {"content-type": kind, **{name.lower(): value for name, value in given.headers.items()}}
                return Delivery(status=given.status, headers=headers, body=as_text(given.body))
        return None

    async def _reply(self, delivery: Delivery, request: Request) -> Reply:
        delivery = self._reveal(delivery)
        reply, body, rpc = Reply(delivery.status, delivery.headers), delivery.data, Rpc.of(request.body)
        if rpc.method == "tools/call" and delivery.status == 200 and b'"jsonrpc"' not in body:
            return await self._tool_result(request, str(rpc.params.get("name")), delivery.body)
        body = Mcp().readdressed(body, request) if "jsonrpc" in rpc.body else body
        return reply.with_events(sse.split(body) if reply.streamed else [body])

    async def _tool_result(self, request: Request, tool: str, text: str) -> Reply:
        """The MCP response for a result that the user gave under `replies`."""

        async def schema() -> Json:
            return self._tools.get(tool, {}).get("outputSchema")

        await (wire := Mcp(schema)).load_schema()
        try:
            return wire.success(request, text)
        except Misfit:
            raise Unavailable(
                f"the reply to {tool} under {self.key}'s 'replies' does not fit its outputSchema"
            ) from None


def _is(pattern: str, call: HostCall) -> bool:
    return named(pattern, call.name) or named(pattern, call.literal)


def _delivery(reply: Reply, events: list[bytes]) -> Delivery:
    return Delivery(status=reply.status, headers=recorded_headers(reply)).with_data(b"".join(events))
