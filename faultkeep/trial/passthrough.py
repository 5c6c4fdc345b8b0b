"""Traffic that is no step, such as handshakes and tool lists. It is passed on untouched."""

from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from faultkeep.core.data import JsonObject
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Failure, Reply, Request
from faultkeep.gateway.exchange import Exchange
from faultkeep.gateway.models.scripted import Script
from faultkeep.protocols import error_protocol, foreign_key, passthrough_protocol
from faultkeep.protocols.function import BOUNDARIES
from faultkeep.protocols.mcp import NO_SESSION, SESSION, Mcp, Rpc, ticket
from faultkeep.protocols.model import definition
from faultkeep.trial.environment import UNNAMED, TrialEnvironment
from faultkeep.trial.transcript import Transcript


class Passthrough:
    """Relays requests that are no steps. It learns the servers' tools from them, and keeps the `doubts` they raise."""

    def __init__(self, trial_env: TrialEnvironment, transcript: Transcript) -> None:
        self._trial_env, self._transcript = trial_env, transcript
        self.read_only: set[tuple[str, str]] = set()
        self.handshakes: dict[str, Request] = {}
        self._cancellable = WeakValueDictionary[tuple[str, str], Exchange]()
        self.definitions: dict[str, JsonObject] = {}
        self.served: dict[str, set[str]] = {}
        self.expired_sessions: set[str] = set()
        self._doubts: list[str] = []
        self._refused_by: dict[str, int | None] = {}

    @property
    def doubts(self) -> list[str]:
        refusals = [
            f"the tool server '{name}' answered only with HTTP {status}"
            for name, status in self._refused_by.items()
            if status
        ]
        return list(dict.fromkeys([*self._doubts, *refusals]))

    def refusal(self, exchange: Exchange) -> str:
        """Why a request must not be forwarded; empty if it may be."""
        if exchange.kind == UNNAMED:
            return (
                f"the agent called {exchange.name}, and no model of the experiment is that provider's. "
                f"Add one, or say provider: {exchange.name} (or any) on the model that should get its key"
            )
        if exchange.name in {"servers": [*self._trial_env.servers], "calls": [*BOUNDARIES]}.get(exchange.kind, ()):
            return ""
        if exchange.kind != "models" or exchange.name not in self._trial_env.models:
            return "the agent asked the gateway for something that the experiment does not name"
        if owner := foreign_key(exchange.request, self._trial_env.providers[exchange.name]):
            sent = f"the agent sent its {owner.title} key to the model '{exchange.name}'"
            return f"{sent}. If that is meant, say provider: any"
        return ""

    def expired(self, request: Request) -> Reply | None:
        """The error for a request whose MCP session a fault has ended; None for any other."""
        return Mcp().failure(request, NO_SESSION) if request.headers.get(SESSION) in self.expired_sessions else None

    def watch(self, exchange: Exchange) -> None:
        """Let a later `notifications/cancelled` find this tool call."""
        if exchange.kind == "servers" and Rpc.of(exchange.request.body).is_request:
            self._cancellable[exchange.name, ticket(exchange.request, Rpc.of(exchange.request.body).id)] = exchange

    async def serve(self, exchange: Exchange) -> None:
        """Forward a request that is no step, or refuse it, and relay the reply."""
        wire = Mcp() if exchange.kind == "servers" else error_protocol(exchange.request)
        try:
            if refusal := self.refusal(exchange) or ("a wrapper sent no call" if exchange.kind == "calls" else ""):
                self._doubts.append(refusal)
                reply: Reply | None = wire.failure(exchange.request, Failure(f"Faultkeep: {refusal}.", 403))
            else:
                reply = await exchange.while_waiting(
                    self._tools(exchange) if exchange.kind == "servers" else self._model(exchange)
                )
        except Unavailable as error:
            self._doubts.append(str(error))
            reply = wire.failure(exchange.request, Failure("Bad Gateway", 502))
        if reply:
            await exchange.send(reply)

    async def _model(self, exchange: Exchange) -> Reply:
        request, model = exchange.request, self._trial_env.models[exchange.name]
        path, known = request.path.partition("?")[0], passthrough_protocol(request)
        if known and known.withholds():
            return known.failure(request, Failure("Faultkeep does not pass this on.", 404))
        if request.method == "POST" and not known:
            self._doubts.append(f"the agent's request to {path} is in no model protocol that Faultkeep can read")
        if not isinstance(model, Script):
            return await model.send(request)
        if known and (reply := known.passthrough_reply(request)):
            return reply
        if request.method == "POST" and known:
            self._doubts.append(f"the agent asked for {path}, which a scripted or recorded model does not have")
        return error_protocol(request).failure(request, Failure(f"The scripted model has no {path}.", 404))

    async def _tools(self, exchange: Exchange) -> Reply:
        name, request, rpc = exchange.name, exchange.request, Rpc.of(exchange.request.body)
        if rpc.method == "notifications/cancelled":
            # A caller that leaves does not cancel a write, so the server is not told.
            if cancelled := self._cancellable.get((name, ticket(request, rpc.params.get("requestId")))):
                cancelled.leave()
            return Reply.of(202, b"")
        if request.method == "DELETE":
            # Ending the session would cancel its open calls too.
            return Reply.of(200, b"")
        if rpc.method != "initialize" and (refusal := self.expired(request)):
            return refusal
        if rpc.method == "initialize":
            self.handshakes[name] = request
        reply = await self._trial_env.servers[name].send(request)
        if request.method == "POST":
            served = (reply.status or 0) < 400 or self._refused_by.get(name, 1) is None
            self._refused_by[name] = None if served else reply.status
        return reply.with_events(self._learn_tools(name, reply)) if rpc.method == "tools/list" else reply

    async def _learn_tools(self, server: str, reply: Reply) -> AsyncIterator[bytes]:
        async for event in reply.events:
            tools = Rpc.of(event).result.get("tools")
            for tool in tools if isinstance(tools, list) else ():
                if isinstance(tool, dict):
                    self._transcript.routed_tools.add(str(tool.get("name")))
                    self.served.setdefault(server, set()).add(str(tool.get("name")))
                    self.definitions[str(tool.get("name"))] = definition(tool)
                    if isinstance(hints := tool.get("annotations"), dict) and hints.get("readOnlyHint"):
                        self.read_only.add((server, str(tool.get("name"))))
            yield event
