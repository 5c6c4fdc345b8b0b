"""Serving a trial's model, and optionally its tools, from the record of another trial: a fork or a replay."""

import asyncio
import re
import secrets
import time
from typing import TypeVar

from faultkeep.core.conversation import Conversation, ParsedReply
from faultkeep.core.data import JsonObject, canonical, parsed_object
from faultkeep.core.evidence import Divergence, Evidence, Playback, Recording
from faultkeep.core.exchange import Call, Failure, Reply, Request, ToolWire
from faultkeep.core.step import Arrival, Effect, Step, UserTurn
from faultkeep.evidence.redaction import FieldMasks
from faultkeep.isolation.environment import Environment
from faultkeep.protocols import sse
from faultkeep.protocols.mcp import SESSION, Mcp, Rpc
from faultkeep.protocols.model import ModelProtocol
from faultkeep.trial.calls import TrialCall
from faultkeep.trial.replay.matcher import ReplyMatcher, diff, normalizer

T = TypeVar("T")

# The fields of a reply that providers require to be sent back as they were.
_SIGNED = re.compile(r'"(signature|thought_?[sS]ignature|encrypted_content|reasoning_content)": ?"(?!skip_)[^"]')


class Player:
    """Answers calls from `recording`, as `playback` says. `ended` is set when an offline replay has diverged."""

    def __init__(self, playback: Playback, recording: Recording, environment: Environment) -> None:
        # A record may be older than the rules that mask what is compared with it.
        self._masks, self._fields = environment.masks, FieldMasks(recording)
        recording = self.hide(recording)
        self.playback, self.recording = playback, recording
        self._then = normalizer(recording.id, recording.trial.started)
        self._now = normalizer(environment.values["trial"], time.time())
        self._matcher = ReplyMatcher(recording.trial, self._then, self._now, strict=playback.mode == "fork")
        self._tools: dict[tuple[str, str], list[Step]] = {}
        for step in recording.trial.steps:
            if step.call.routed:
                self._tools.setdefault((step.call.place, step.call.digest), []).append(step)
        self._user_turns = [step.user for step in recording.trial.steps if step.user and not step.trouble]
        self._claimed: dict[int, Step | None] = {}
        # Only a request's latest turn is compared, so one that matches after a live one has another past.
        self._forked = False
        self._signed = any(_SIGNED.search(step.delivery.body) for step in recording.trial.steps if step.request)
        # The idempotency keys of the record and of this trial, each numbered as it first came.
        self._keys = ({"": 0}, {"": 0})
        self.divergence: Divergence | None = None
        self.ended = asyncio.Event()

    @property
    def changes(self) -> tuple[str, ...]:
        return tuple(self._matcher.changes)

    def model_reply(self, pending: TrialCall, call: Call, as_told: Conversation) -> Reply | None:
        """The recorded reply to the conversation `as_told`. None if there is none, and the real model may answer."""
        forking = self.playback.mode == "fork"
        self._forked |= forking and call.request is not pending.call.request
        # A conversation that the provider keeps would lack the turns that came from the record.
        self._forked |= forking and bool(as_told.stored)
        if self.divergence or self._forked or not isinstance(call.wire, ModelProtocol):
            return None
        conversation = self.hide(as_told)
        if (step := self._matcher.find(pending.arrival, conversation)) is None or step.happened is None:
            if forking:
                self._forked = pending.arrival.counts
            else:
                self.diverge(self._matcher.divergence(pending.arrival, conversation))
            return None
        turn, step = self.reveal(self._matcher.with_new_ids(step.happened)), self.reveal(step)
        intact = bool(step.delivery.body) and step.saw == step.happened and (step.saw.ok or not step.fired)
        # A mask hides what differs between trials, such as a path.
        self._matcher.exact &= conversation == as_told
        if forking and self._signed and not turn.error:
            rebound = call.wire.binds_reasoning and not self._matcher.exact
            if rebound or not intact or self._masks.unseen(step.delivery):
                self._forked = True
                return None
        pending.replayed, request = True, parsed_object(call.request.body)
        if intact and turn == step.saw:
            return as_delivered(step, call)
        if intact and turn.ok:
            events = call.wire.recorded_events(step.delivery)
            if edited := call.wire.edit_reply(as_delivered(step, call), events, turn, request):
                return edited
        if turn.error:
            return call.fail(Failure(turn.text, turn.status if (turn.status or 0) >= 400 else 500))
        # A protocol puts its own prefix on an id, and the agent may name this one in its next request.
        return call.wire.reply(turn.replace(id=turn.id.removeprefix(call.wire.id_prefix)), request)

    def note_result(self, pending: TrialCall, happened: ParsedReply) -> None:
        """Note what a live tool gave, if it is not what it gave then."""
        if self.playback.mode == "replay" and (step := self._recorded(pending)) and step.happened:
            self._matcher.note_change(pending.call.name, step.happened.text, self.hide(happened.text))

    def tool_reply(self, pending: TrialCall, call: Call, *, seen: bool = False) -> tuple[Reply, list[Effect]] | None:
        """The tool's real reply, or the one that the agent had `seen`, and what this delivery of the call wrote."""
        if (step := self._recorded(pending)) is None or not isinstance(call.wire, ToolWire):
            same = (one for steps in self._tools.values() for one in steps if one.number not in self._taken)
            then = [
                f"{one.call.name} {canonical(one.call.arguments)}" for one in sorted(same, key=lambda s: s.number)[:1]
            ]
            shown = diff(then, [f"{call.name} {canonical(pending.arrival.arguments)}"])
            what = "the agent made another tool call" if shown else "the agent sent another idempotency key"
            self.diverge(Divergence(step=pending.number, what=what, diff=shown))
            return None
        step, pending.replayed = self.reveal(step), True
        # Of calls that overlapped, the first puts back what any of them may have written.
        effects = [
            effect
            for effect in self.recording.trial.observed
            if effect.routed
            and effect.steps[:1] == (step.number,)
            and effect.delivery == max(pending.state.deliveries, 1)
        ]
        if self._fields.lacks([effect.before for effect in effects if effect.op == "update"]):
            what = "the tool changed a row whose secret the case does not keep. Replay it without --tools"
            self.diverge(Divergence(step=pending.number, what=what))
            return None
        effects = self.reveal(effects)
        outcome = step.saw if seen else step.happened or ParsedReply()
        if outcome == step.saw and step.delivery.body:
            reply = as_delivered(step, call)
        elif step.actual_response and not seen and isinstance(call.wire, Mcp):
            reply = Reply.of(outcome.status or 200, call.wire.readdressed(step.actual_response.encode(), call.request))
        elif outcome.error:
            reply = call.fail(Failure(outcome.text, outcome.status if (outcome.status or 0) >= 400 else None))
        else:
            reply = call.wire.success(call.request, outcome.text)
        return reply, effects

    def paraphrase(self, text: str) -> str | None:
        """In a replay, the words that the user's turn `text` was given in. None if the paraphraser may be asked."""
        for step in self.recording.trial.steps if self.playback.mode == "replay" else ():
            if step.call.boundary == "task" and step.actual and step.call.arguments["text"] == self.hide(text):
                return self.reveal(step.saw.text)
        return text if self.playback.offline else None

    def user_turn(self, pending: TrialCall, asked: UserTurn) -> UserTurn | None:
        """What the user's model said when it heard the same. None if there is no such turn, and it may be asked."""
        heard = self._now(self.hide(asked.heard))
        unused = [one for one in self._user_turns if bool(one.during) == bool(asked.during)]
        # Elicitations may overlap, but a dialogue has one order.
        found = next((one for one in (unused if asked.during else unused[:1]) if self._then(one.heard) == heard), None)
        if found is None or self.divergence:
            self._user_turns = []
            if self.playback.mode == "replay":
                shown = diff([self._then(one.heard) for one in unused[:1]], [heard])
                self.diverge(Divergence(step=pending.number, what="the user was told something else", diff=shown))
            return asked if self.playback.offline else None
        self._user_turns.remove(found)
        pending.replayed = True
        say = found.say and self.reveal(self._matcher.with_new_ids(ParsedReply(text=found.say)).text)
        return asked.replace(say=say, decision=found.decision, model=found.model, tokens=found.tokens)

    def elicitations(self, pending: TrialCall) -> list[Rpc]:
        """What the server asked the user in the recorded call, for a replay in which there is no server to ask."""
        step = self._recorded(pending)
        turns = [one for one in self.recording.trial.user_turns.values() if step and one.during == step.number]
        asked = turns[max(pending.state.deliveries, 1) - 1 :: max(step.deliveries, 1)] if step else []
        params = [{"message": self.reveal(one.heard), "requestedSchema": one.form} for one in asked]
        return [Rpc({"method": "elicitation/create", "params": one}) for one in params]

    def fired_in_record(self, pending: TrialCall) -> bool:
        return bool((step := self._recorded(pending)) and step.fired)

    def hide(self, value: T) -> T:
        """`value` masked as the record is. Only that of a case has masked fields."""
        value = self._masks.hide(value)
        if self._fields.tags:
            self._fields.learn(value)
        return self._fields.hide(value)

    def reveal(self, value: T) -> T:
        return self._masks.reveal(self._fields.reveal(value))

    def _with_dummies(self, call: Arrival) -> list[Step]:
        """The recorded steps that `call` repeats, with a dummy where they had a secret."""
        steps = (step for (place, _), steps in self._tools.items() if place == call.place for step in steps)
        return [step for step in steps if self._fields.reveal(step.call.arguments) == call.arguments]

    @property
    def _taken(self) -> set[int]:
        return {step.number for step in self._claimed.values() if step}

    def _recorded(self, pending: TrialCall) -> Step | None:
        if pending.number not in self._claimed:
            steps, taken = self._tools.get((pending.arrival.place, pending.arrival.digest), []), self._taken
            if not steps and self._fields.tags:
                steps = self._with_dummies(pending.arrival)
            step = next((step for step in steps if step.number not in taken), None)
            # A key in a header is no argument, but a tool would have answered otherwise for it.
            keys = (step.call.idempotency_key if step else "", pending.arrival.idempotency_key)
            then, now = (self._keys[side].setdefault(key, len(self._keys[side])) for side, key in enumerate(keys))
            self._claimed[pending.number] = step if then == now or not self.playback.tools else None
        return self._claimed[pending.number]

    def diverge(self, divergence: Divergence) -> None:
        self.divergence = self.divergence or divergence
        if self.playback.offline:
            self.ended.set()


def as_delivered(step: Step, call: Call) -> Reply:
    """The reply that the agent got in `step`, as an answer to `call`."""
    if isinstance(call.wire, ModelProtocol):
        return call.wire.replayed(step.delivery)
    body = step.delivery.data
    if isinstance(call.wire, Mcp):
        body = call.wire.readdressed(body, call.request)
    reply = Reply(step.delivery.status, step.delivery.headers)
    return reply.with_events(sse.split(body) if reply.streamed else [body])


_STATELESS = "2026-07-28"
_METHOD_NOT_FOUND = -32601


class RecordedServer:
    """Stands in for a tool server in handshakes and tool lists. `Player` answers the calls to its tools."""

    def __init__(self, name: str, record: Evidence) -> None:
        closing, calls = record.closing, [step.call for step in record.steps if step.call.server == name]
        definitions = closing.definitions if closing else {}
        names = dict.fromkeys([*(closing.served.get(name, ()) if closing else ()), *(call.name for call in calls)])
        self._name = name
        # Only a client of the stateless revision can read a recorded request for input.
        self._stateless = any(one.saw.interim and not one.saw.task for one in record.steps if one.call.server == name)
        self._tools = [
            {
                "name": tool,
                "description": definitions.get(tool, {}).get("description", ""),
                "inputSchema": definitions.get(tool, {}).get("parameters") or {"type": "object"},
                "annotations": {"readOnlyHint": any(call.read_only for call in calls if call.name == tool)},
                **{
                    key: value
                    for key, value in definitions.get(tool, {}).items()
                    if key in {"outputSchema", "execution"}
                },
            }
            for tool in names
        ]

    async def start(self) -> None:
        return

    async def stop(self) -> None:
        return

    async def send(self, request: Request) -> Reply:
        rpc = Rpc.of(request.body)
        if not rpc.is_request:
            return Reply.of(202 if request.method == "POST" else 405, b"")
        capabilities: JsonObject = {"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}}
        about = {"capabilities": capabilities, "serverInfo": {"name": self._name, "version": "recorded"}}
        times = dict.fromkeys(["createdAt", "lastUpdatedAt"], "1970-01-01T00:00:00Z")
        results: dict[str, JsonObject] = {
            "initialize": {"protocolVersion": rpc.params.get("protocolVersion"), **about},
            "tools/list": {"tools": self._tools},
            "ping": {},
            "tasks/get": {"taskId": rpc.task_id, "status": "completed", "ttl": None, **times},
        }
        if self._stateless:
            complete: JsonObject = {"resultType": "complete", "cacheScope": "private", "ttlMs": 0}
            results["tools/list"] |= complete
            results["server/discover"] = {"supportedVersions": [_STATELESS], "capabilities": {"tools": {}}, **complete}
        # A client that is refused `server/discover` falls back on the handshake.
        if rpc.method not in results:
            return Mcp().failure(request, Failure("Method not found", _METHOD_NOT_FOUND))
        headers = {SESSION: secrets.token_hex(16)} if rpc.method == "initialize" else {}
        return Reply.of(200, Rpc({"jsonrpc": "2.0", "id": rpc.id}).encode(result=results[rpc.method]), headers)
