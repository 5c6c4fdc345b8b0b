"""Telling which requests are steps, and describing them."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import astuple, replace
from hashlib import sha256

from faultkeep.checks.roles import selects
from faultkeep.core.conversation import NOTHING, ParsedReply, ToolCall
from faultkeep.core.data import Json, JsonObject, canonical, parsed_object
from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import Gap
from faultkeep.core.exchange import Ability, BrokenReply, Call, Request
from faultkeep.core.generated import idempotency_key, is_key_name, without_ids_and_times
from faultkeep.core.placeholders import map_text
from faultkeep.core.step import IN_AGENT, Arrival
from faultkeep.core.verdict import Remedy
from faultkeep.gateway.exchange import Exchange
from faultkeep.gateway.models.judge import credential_in
from faultkeep.gateway.models.scripted import Script
from faultkeep.payloads.runs import Slot
from faultkeep.protocols import protocol_for
from faultkeep.protocols.api import KEY_HEADER
from faultkeep.protocols.auxiliary import is_auxiliary
from faultkeep.protocols.function import BOUNDARIES, Function, call_in
from faultkeep.protocols.mcp import Mcp, Rpc
from faultkeep.protocols.model import MISSHAPEN, ModelProtocol
from faultkeep.protocols.rest import OAUTH, READS, Rest, RestRoute
from faultkeep.protocols.unrouted import Unrouted
from faultkeep.trial.calls import TrialCall
from faultkeep.trial.clock import Overhead
from faultkeep.trial.state import EpochState

# The place of the first turn, which is step 0.
OPENING = "task/1"
_COMPARED = 2**16
_NO_REQUEST = Request("", "", {}, b"")


class Intake:
    """Turns the requests of the trial in `slot` into pending calls, and learns the agent's tools from them."""

    def __init__(self, epoch: EpochState, slot: Slot) -> None:
        self._experiment, self._masks, self._clock, self._slot = epoch.experiment, epoch.masks, epoch.clock, slot
        self._ledger, self._transcript, self._passthrough = epoch.ledger, epoch.transcript, epoch.passthrough
        self._models, self._fetched = epoch.trial_env.models, set[str]()
        self._remote: dict[str, Gap] = {}
        self._hosts, self._last_puts = epoch.trial_env.hosts, dict[str, tuple[str, int]]()
        self._occurrences = Counter[str]()
        self.tools: set[str] = set()
        self.definitions: dict[str, JsonObject] = {}

    def read(self, exchange: Exchange) -> TrialCall | None:
        """The call in a request, or None if the request is no step."""
        self._masks.add_credentials("header", exchange.request.headers)
        self._masks.add_url("url", f"http://gateway{exchange.request.path}")
        if self._passthrough.refusal(exchange):
            return None
        if exchange.kind == "servers" and exchange.name in self._hosts.servers:
            return self._host_call(exchange)
        if exchange.kind == "servers" and self._experiment.servers[exchange.name].protocol == "rest":
            return self._rest_call(exchange)
        readers = {"models": self._model_call, "servers": self._mcp_call, "calls": self._wrapped_call}
        return readers[exchange.kind](exchange) if exchange.request.method == "POST" else None

    def is_poll(self, exchange: Exchange) -> bool:
        """Whether a request asks after a reply that is being made in the background."""
        first = self._transcript.background.get(exchange.request.path.partition("?")[0])
        ours = first is not None and (exchange.kind, exchange.name) == ("models", first.call.name)
        return ours and exchange.request.method == "GET" and not self._passthrough.refusal(exchange)

    async def read_poll(self, exchange: Exchange) -> TrialCall | None:
        """The call that fetches a finished background reply. A poll that comes too early is answered here."""
        request, (path, _, query) = exchange.request, exchange.request.path.partition("?")
        first = self._transcript.background[path]
        wire, model, streamed = first.call.wire, self._models[exchange.name], "stream=true" in query
        assert isinstance(wire, ModelProtocol)
        # Only the provider knows whether this poll is the last, and the others would use up the trial's steps.
        if not (streamed or isinstance(model, Script)):
            with suppress(Unavailable, BrokenReply):
                reply = await model.send(request)
                if first.call.outcome(reply, events := await reply.read()).interim:
                    await exchange.send(reply.with_events(events))
                    return None
        self._fetched.add(path)
        # A fault that found nothing to change in the first step keeps its turn for this one.
        await first.state.closed.wait()
        call = replace(first.call, request=request, offers=frozenset(wire.offers(streamed=streamed)))
        place, alias = f"{first.arrival.place}{path}", first.arrival.alias
        pending = self._pending_call(call, place, first.arrival.digest, exchange, continues=True, alias=alias)
        pending.conversation = first.conversation
        return pending

    @property
    def gaps(self) -> list[Gap]:
        """The calls and replies that could not be read, and the hosted calls whose writes could not be seen."""
        gaps, transcript = list(self._remote.values()), self._transcript
        for call_id in transcript.unread[:1]:
            reason = f"the agent sent its model the result of '{call_id}', a call that no reply or request showed"
            gaps.append(Gap(kind="unread", name="unknown_calls", reason=reason))
        for path in sorted(transcript.background.keys() - self._fetched)[:1]:
            reason = f"the background reply at {path} was never fetched, so its calls are unknown"
            gaps.append(Gap(kind="unread", name="background_replies", reason=reason))
        return self._masks.hide(gaps)

    def turn(self, text: str, number: int, *, approves: bool = False) -> TrialCall:
        """One of the user's turns, on its way to the agent. One that `approves` lets a paused action go on."""
        request = Request("", "", {}, json.dumps({"message": text}).encode())
        arguments = {"turn": number, "text": text} | ({"approves": True} if approves else {})
        call = Call("task", "task", Function(), request, self._experiment.abilities(None), arguments)
        return self._pending_call(call, f"task/{number}", text, None)

    def question(self, heard: str, place: str, *, by_model: bool) -> TrialCall:
        """A reply or an elicitation, on its way to the simulated user. No fault can hit it."""
        call = Call(
            "user", "user", Function(), _NO_REQUEST, frozenset(), {"played_by": "model" if by_model else "script"}
        )
        return self._pending_call(call, place, heard, None, counts=False)

    async def complete(self, pending: TrialCall) -> list[TrialCall]:
        """The unrouted calls whose results `pending` brings, then `pending`. The first gets unattributed changes."""
        with pending.overhead.counted():
            await self._ledger.observe()
        if pending.conversation:
            ran = self._transcript.unrouted_calls(pending.conversation)
            pending.follows = [self._unrouted(one.call, one.result, one.slot) for one in ran]
            pending.delta = self._transcript.delta(pending.conversation)
            if pending.arrival.counts:
                pending.arrival = pending.arrival.replace(edges=self._transcript.handoffs.edges(pending.conversation))
        elif pending.arrival.routed:
            concurrent = self._transcript.note_routed_call(pending.call.name, pending.call.arguments)
            pending.ambiguous = concurrent and not pending.arrival.wrapped
            callers = {*self._ledger.functions_running} or {call.name for call in self._transcript.running()}
            if len(callers) == 1 and pending.call.name not in callers and not pending.arrival.inside:
                pending.arrival = pending.arrival.replace(inside=callers.pop())
        batch = [*pending.follows, pending]
        if pending.follows or not self._transcript.running():
            batch[0].observations += self._ledger.take_unattributed(pending.follows)
        if isinstance(pending.call.wire, Mcp) and Rpc.of(pending.call.request.body).task_id:
            # A task does its work between the steps that begin it and fetch its result.
            for observation in pending.observations:
                observation.candidates = [pending]
                observation.effects = [effect.replace(routed=True) for effect in observation.effects]
        for earlier in pending.follows:
            self._ledger.declare(earlier, earlier.result or NOTHING)
        hosted = self._hosted()
        pending.follows[:0] = hosted
        return [*hosted, *batch]

    def unanswered(self) -> list[TrialCall]:
        """Once the agent has ended: the last hosted calls, and unrouted ones that wrote but sent no result."""
        batch = [
            self._unrouted(call, None, None) for call in self._transcript.running() if self._ledger.has_unattributed
        ]
        if batch:
            batch[0].observations += self._ledger.take_unattributed(batch)
        return [*self._hosted(), *batch]

    def _hosted(self) -> list[TrialCall]:
        """The calls that the provider has run since the last step. No fault can reach them."""
        batch = []
        while self._transcript.hosted:
            one = self._transcript.hosted.pop(0)
            result = ParsedReply(text=one.result, error=one.error)
            batch.append(self._unrouted(one.call, result, None))
            self._ledger.declare(batch[-1], result)
            self.tools.add(name := one.call.name)
            arrival = batch[-1].arrival
            if one.remote and not (arrival.outside or selects(self._experiment.roles.reads, arrival)):
                reason = f"the provider called {name} on an MCP server, where no write is observed"
                remedies = (
                    Remedy(when="it only reads", add={"roles": {"reads": [name]}}),
                    Remedy(when="it writes", add={"effects": [{"tool": name}]}),
                )
                self._remote[name] = Gap(kind="unobserved", name=name, reason=reason, remedies=remedies)
        return batch

    def _model_call(self, exchange: Exchange) -> TrialCall | None:
        if (wire := protocol_for(exchange.request)) is None:
            return None
        body = parsed_object(exchange.request.body)
        try:
            conversation, options = wire.conversation(body), wire.options(body)
            if not self.tools.issuperset(conversation.tools):
                self.definitions |= wire.definitions(body)
        except MISSHAPEN:
            return None
        self.tools.update(conversation.tools)
        offers = wire.offers(streamed=conversation.streamed) | self._experiment.user_abilities
        call = Call("model", exchange.name, wire, exchange.request, frozenset(offers), options)
        messages, start = conversation.messages, conversation.turn_start
        answers = ",".join(sorted(message.call_id for message in messages[start:]))
        place = f"{exchange.name}/{conversation.previous}/{len(messages)}/{answers}"
        # Earlier messages were compared when they were new.
        content = [
            conversation.model,
            [astuple(message) for message in (*messages[:2], *messages[max(start - 1, 2) :])],
        ]
        counts, credential = not is_auxiliary(conversation), credential_in(exchange.request.headers, self._masks)
        pending = self._pending_call(
            call, place, content, exchange, counts=counts, alias=wire.alias, credential=credential
        )
        pending.conversation = conversation
        return pending

    def _mcp_call(self, exchange: Exchange) -> TrialCall | None:
        server, rpc = exchange.name, Rpc.of(exchange.request.body)
        if (call := self._passthrough.read_call(exchange)) is None:
            return None
        key = idempotency_key({**call.arguments, "_meta": rpc.meta})
        read_only = (server, call.name) in self._passthrough.read_only
        pending = self._server_call(call, exchange, key, read_only=read_only, continues=rpc.continues)
        # However often a task's result is fetched, it is one effect.
        pending.key = pending.key or rpc.task_id
        self._passthrough.watch(pending)
        return pending

    def _rest_call(self, exchange: Exchange) -> TrialCall:
        request, experiment = exchange.request, self._experiment
        route = RestRoute.of(request, experiment.servers[exchange.name].tools)
        self._mask_sign_in(route.arguments)
        call = Call("tool", route.name, Rest(), request, experiment.abilities(exchange.name), route.arguments)
        key = idempotency_key(route.arguments)
        return self._server_call(call, exchange, key, read_only=request.method in READS, alias=route.literal)

    def _host_call(self, exchange: Exchange) -> TrialCall | None:
        """A request to a host under `hosts`. Unless it only reads, its success is an effect."""
        server, request = self._hosts.servers[exchange.name], exchange.request
        api, offers = server.describe(request), self._experiment.abilities(server.key)
        self._mask_sign_in(api.arguments)
        if api.style == "mcp":
            pending = self._mcp_call(exchange) if request.method == "POST" else None
        else:
            call = Call("tool", api.name, api.wire, request, offers, api.arguments)
            pending = self._server_call(call, exchange, api.key, read_only=api.reads, alias=api.literal)
        if pending is None:
            return None
        reads, (*_, inside) = pending.arrival.read_only or api.reads, ["", *self._ledger.servers_running]
        pending.arrival = pending.arrival.replace(read_only=reads, outside=server.is_real and not reads, inside=inside)
        pending.to_stand_in = bool(server.settings.command)
        if not reads:
            pending.declaration = server.declaration(api)
            told = server.settings.reads is not None or self._experiment.declaration(api.name, api.literal)
            pending.unsure = api.style == "rpc" and not (told or api.key)
            # By HTTP's rules, a PUT or DELETE that repeats the last write to its URL changes nothing more.
            place = f"{exchange.origin} {api.literal.partition(' ')[2]}"
            content = sha256(f"{request.method} {request.path} ".encode(errors="replace") + request.body).hexdigest()
            last, changes = self._last_puts.get(place, ("", 0))
            self._last_puts[place] = content, (changes := changes + (content != last))
            if request.method in {"PUT", "DELETE"} and not pending.key:
                pending.key = sha256(f"{place} {changes}".encode()).hexdigest()[:16]
        return pending

    def _mask_sign_in(self, arguments: JsonObject) -> None:
        self._masks.add_credentials(
            "argument", {k: v for k, v in arguments.items() if k in OAUTH and isinstance(v, str)}
        )

    def _server_call(
        self, call: Call, exchange: Exchange, key: str, *, read_only: bool, continues: bool = False, alias: str = ""
    ) -> TrialCall:
        server, experiment = exchange.name, self._experiment
        settings, shared = experiment.servers.get(server), any(one.shared for one in experiment.all_worlds.values())
        restorable = settings and (settings.command or settings.in_a_world or shared)
        if (declared := experiment.declaration(call.name, alias) is not None) and settings:
            # A copy of the world would not keep a second server from doing it for real.
            call = replace(call, offers=call.offers - {Ability.REWIND})
        return self._pending_call(
            call,
            f"{server}/{call.name}",
            [call.arguments, continues],
            exchange,
            key or next((value for name, value in call.request.headers.items() if KEY_HEADER.search(name)), ""),
            server=server,
            alias=alias,
            continues=continues,
            read_only=read_only and not declared,
            outside=declared or not (restorable or read_only),
        )

    def _wrapped_call(self, exchange: Exchange) -> TrialCall | None:
        try:
            call, edges = call_in(BOUNDARIES[exchange.name], exchange.request, self._experiment.abilities(None))
        except MISSHAPEN:
            return None
        key, alias = idempotency_key(call.arguments), ""
        if isinstance(callers := parsed_object(exchange.request.body).get("callers"), list):
            call, alias = self._as_model_knows_it(call, callers)
        return self._pending_call(
            call,
            f"{call.boundary}:{call.name}",
            call.arguments,
            exchange,
            key,
            alias=alias,
            server=IN_AGENT,
            edges=edges,
            outside=call.boundary == "tool" and self._experiment.declaration(call.name, alias) is not None,
        )

    def _as_model_knows_it(self, call: Call, callers: list[str]) -> tuple[Call, str]:
        """A call to a function that the launcher wrapped, as the model's tool; and the function's name if that differs.

        What a framework adds to the model's arguments, such as its context, is left out.
        """
        asked = self._transcript.request_for(call.name, call.arguments, callers, self.tools)
        if asked is None:
            return call, ""
        schema = self.definitions.get(asked.name, {}).get("parameters")
        known = {*asked.values, *(schema.get("properties") or () if isinstance(schema, dict) else ())}
        own = {key: value for key, value in call.arguments.items() if key in known or is_key_name(key)}
        arguments = own if asked.values.keys() <= own.keys() else asked.values
        return replace(call, name=asked.name, arguments=arguments), call.name * (asked.name != call.name)

    def _unrouted(self, asked: ToolCall, result: ParsedReply | None, slot: tuple[str, int] | None) -> TrialCall:
        offers = frozenset([Ability.RESULT] if slot else [])
        call = Call("tool", asked.name, Unrouted(), _NO_REQUEST, offers, asked.values)
        content = [asked.values, result and result.text]
        outside = self._experiment.declaration(asked.name) is not None
        place, key = f"/{asked.name}/{asked.id}", idempotency_key(asked.values)
        pending = self._pending_call(call, place, content, None, key, outside=outside)
        pending.result, pending.slot = result, slot or pending.slot
        return pending

    def _pending_call(
        self, call: Call, place: str, content: Json, exchange: Exchange | None, key: str = "", **facts: Json
    ) -> TrialCall:
        compared = map_text(self._masks.hide(content), _head_and_tail)
        digest = sha256(without_ids_and_times(canonical(compared)).encode()).hexdigest()[:16]
        arrival = Arrival(
            boundary=call.boundary,
            name=call.name,
            arguments=call.arguments,
            place=place,
            digest=digest,
            idempotency_key=key,
            **facts,
        )
        self._occurrences[place] += 1
        script_seed, fault_seed = (
            f"{self._experiment.seed}/{label}/{place}/{self._occurrences[place]}"
            for label in (self._slot.label, self._slot.seed_label)
        )
        return TrialCall(
            self._masks.hide(arrival),
            call,
            caller=exchange,
            overhead=Overhead(self._clock),
            at=self._clock.elapsed,
            script_seed=script_seed,
            fault_seed=fault_seed,
            key=key,
        )


def _head_and_tail(text: str) -> str:
    """Both ends of a huge `text`, since normalising megabytes would stall the worker."""
    return text if len(text) <= 2 * _COMPARED else text[:_COMPARED] + text[-_COMPARED:]
