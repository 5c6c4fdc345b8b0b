"""Editing an agent's conversation in such a way that its provider still accepts it.

`History` lets a fault drop, move and reword the entries of one request. `Edits` remembers what was changed in earlier
requests and replies, and makes the further changes that a provider then requires.
"""

import copy
import json
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias, TypeVar

from faultkeep.core.conversation import Conversation, ParsedReply
from faultkeep.core.data import JsonObject, parsed_object
from faultkeep.core.exchange import Call, Request
from faultkeep.protocols.model import MISSHAPEN, ModelProtocol

K = TypeVar("K")
V = TypeVar("V")
# The tool by which the OpenAI Agents SDK, and LangGraph's supervisor and swarm, hand over to another agent.
HANDOFF = "transfer_to_"
# Most providers require the user to speak first.
GAP = "[Earlier messages were removed.]"
# A user's message; or a model's turn, with the results of its tool calls.
Entry: TypeAlias = list[JsonObject]


class BoundedDict(OrderedDict[K, V]):
    """A dictionary of the `limit` entries that were set last."""

    def __init__(self, limit: int = 1024) -> None:
        super().__init__()
        self._limit = limit

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > self._limit:
            self.popitem(last=False)


class History:
    """The `entries` of the request with this `body`.

    Its instructions are no entry, and neither are results for the calls of a reply that the provider stores.
    """

    def __init__(self, wire: ModelProtocol, body: JsonObject) -> None:
        self._wire, self.body = wire, body
        self._fixed: list[JsonObject] = []
        self.entries: list[Entry] = []
        previous = ""
        for item in wire.items(body):
            speaker = "tool" if list(wire.result_slots(wire.with_items(body, [item]))) else wire.speaker(item)
            if self.entries and (speaker == "tool" or speaker == previous == "assistant"):
                self.entries[-1].append(item)
            elif speaker in {"system", "tool"}:
                self._fixed.append(item)
            else:
                self.entries.append([item])
            previous = speaker

    @property
    def turns(self) -> list[int]:
        """The indexes of the entries that are the model's."""
        return [index for index, entry in enumerate(self.entries) if self._wire.speaker(entry[0]) != "user"]

    @property
    def handed_over(self) -> int:
        """How many entries came before the latest handoff; or, if none shows, before the model's first turn."""
        turns = self.turns
        handoffs = [index for index in turns if self._hands_over(self.entries[index])]
        return handoffs[-1] if handoffs else turns[0] if turns else len(self.entries)

    def request(self, entries: list[Entry]) -> JsonObject:
        """A copy of the body that has these `entries`. The user speaks first, and between two turns of the model."""
        items, model_spoke = list(self._fixed), True
        for entry in entries:
            if model_spoke and self._wire.speaker(entry[0]) == "assistant":
                items.append(self._wire.user_item(GAP))
            items += entry
            model_spoke = self._wire.speaker(entry[-1]) == "assistant"
        return self._wire.with_items(self.body, items if entries else [*items, self._wire.user_item(GAP)])

    def with_texts(self, entries: list[Entry], change: Callable[[str], str]) -> list[Entry]:
        """`entries` with `change` applied to what was said and returned, but not to ids, arguments or reasoning."""
        changed = copy.deepcopy(entries)
        for item in (item for entry in changed for item in entry):
            self._wire.reword(item, lambda text: change(text) or text)
        return changed

    def _hands_over(self, entry: Entry) -> bool:
        messages = self._wire.conversation(self._wire.with_items({}, entry)).messages
        return any(call.name.startswith(HANDOFF) for message in messages for call in message.calls)


class Edits:
    """What Faultkeep has changed between an agent and its providers.

    Attributes:
        made: Whether any request or reply was changed, or was served from a record. From then on, a provider's
            refusal may be Faultkeep's doing.
    """

    def __init__(self) -> None:
        self.made = False
        # The real and the shown form of an edited reply, by its id and by that of its stored conversation.
        self._replies = BoundedDict[str, tuple[ParsedReply, ParsedReply]]()
        # The ids of calls that a fault emptied or repeated.
        self._bad_ids: set[str] = set()
        # By the digest of a request as the agent made it, that of the request that was sent.
        self._sent = BoundedDict[int, int | None](2**14)

    def note_reply(self, conversation: Conversation, real: ParsedReply | None, saw: ParsedReply) -> None:
        """Note that the provider answered `conversation` with `real`, and that the agent `saw` this."""
        if real is None or not real.ok:
            return
        self._replies.pop(conversation.stored, None)
        if real == saw:
            return
        self.made = True
        for key in filter(None, (real.id, conversation.stored)):
            self._replies[key] = (real, saw)
        if saw.ok and saw.calls != real.calls:
            earlier = (call for message in conversation.messages for call in message.calls)
            counts = Counter(call.id for call in (*earlier, *saw.calls))
            self._bad_ids |= {call.id for call in saw.calls if counts[call.id] > 1 or not call.id}

    def note_recorded(self, call: Call) -> None:
        """Note that `call` was answered from a record, whose reasoning may have been made for another request."""
        self.made = True
        if isinstance(call.wire, ModelProtocol) and call.wire.binds_reasoning:
            *_, (_, digest) = _prefixes(call.wire, parsed_object(call.request.body))
            self._sent[digest] = None

    def outgoing(self, asked: Call, call: Call, told: Mapping[tuple[str, int], ParsedReply]) -> Request:
        """The request to send for `call`, which faults made of the one that the agent `asked`.

        The results in `told` replace the real ones. While nothing has been changed, it is the agent's own request.
        """
        wire, request = call.wire, call.request
        if not (isinstance(wire, ModelProtocol) and isinstance(asked.wire, ModelProtocol) and request.body):
            return request
        if told:
            request = replace(request, body=wire.with_results(request.body, told))
        self.made |= request != asked.request
        if not self.made:
            return request
        with suppress(*MISSHAPEN):
            body = self._with_distinct_ids(wire, self._continuing(wire, parsed_object(request.body)))
            if wire.binds_reasoning:
                body = self._without_stale_reasoning(wire, body, asked.wire, parsed_object(asked.request.body))
            if body != parsed_object(request.body):
                return replace(request, body=json.dumps(body).encode())
        return request

    def _continuing(self, wire: ModelProtocol, body: JsonObject) -> JsonObject:
        conversation = wire.conversation(body)
        replies = self._replies.get(conversation.previous or conversation.stored)
        return wire.continuing(body, *replies) if replies else body

    def _with_distinct_ids(self, wire: ModelProtocol, body: JsonObject) -> JsonObject:
        """The nth call and the nth result that have a bad id get the same new one."""
        for slots, key in zip((wire.call_slots, wire.result_slots), wire.id_keys, strict=True):
            seen = Counter[str]()
            for slot in slots(body) if self._bad_ids and any(wire.call_slots(body)) else ():
                if (old := slot.get(key)) in self._bad_ids:
                    seen[old] += 1
                    slot[key] = old if old and seen[old] == 1 else f"call_{seen[old]}_{old[-24:]}"
        return body

    def _without_stale_reasoning(
        self, wire: ModelProtocol, body: JsonObject, asked: ModelProtocol, original: JsonObject
    ) -> JsonObject:
        """Drop the signed reasoning that follows other messages in `body` than it did when the provider made it."""
        *earlier, (_, whole) = _prefixes(asked, original)
        made_after = {asked.signatures(item): self._sent.get(digest, digest) for item, digest in earlier}
        items, digest = [], _digest(wire, wire.with_items(body, []))
        for item in wire.items(body):
            signatures = wire.signatures(item)
            if kept := wire.unsigned(item) if signatures and made_after.get(signatures) != digest else item:
                items.append(kept)
                digest = _extended(digest, wire, kept)
        self._sent[whole] = digest
        return body if items == wire.items(body) else wire.with_items(body, items)


def _digest(wire: ModelProtocol, body: JsonObject) -> int:
    """A hash of what `body` says. Cache markers, which clients move from request to request, do not count."""
    conversation = wire.conversation(body)
    return hash((conversation.model, conversation.tools, conversation.messages))


def _extended(digest: int, wire: ModelProtocol, item: JsonObject) -> int:
    return hash((digest, _digest(wire, wire.with_items({}, [item])), wire.signatures(item)))


def _prefixes(wire: ModelProtocol, body: JsonObject) -> Iterator[tuple[JsonObject, int]]:
    """Each item of `body` with the digest of all that comes before it; then an empty one with that of the whole."""
    digest = _digest(wire, wire.with_items(body, []))
    for item in wire.items(body):
        yield item, digest
        digest = _extended(digest, wire, item)
    yield {}, digest
