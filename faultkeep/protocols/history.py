"""A model request as entries that can be dropped, moved and reworded, and that a provider still accepts."""

import copy
from collections.abc import Callable
from typing import TypeAlias

from faultkeep.core.data import JsonObject
from faultkeep.protocols.model import ModelProtocol

# The tool by which the OpenAI Agents SDK, and LangGraph's supervisor and swarm, hand over to another agent.
HANDOFF = "transfer_to_"
# Most providers require the user to speak first.
GAP = "[Earlier messages were removed.]"
# A user's message; or a model's turn, with the results of its tool calls.
Entry: TypeAlias = list[JsonObject]


class History:
    """The `instructions` and `entries` of the request with this `body`."""

    def __init__(self, wire: ModelProtocol, body: JsonObject) -> None:
        self._wire, self.body = wire, body
        self.instructions = [item for item in wire.items(body) if wire.speaker(item) == "system"]
        self.entries: list[Entry] = []
        previous = ""
        for item in wire.items(body):
            speaker = "tool" if list(wire.result_slots(wire.with_items(body, [item]))) else wire.speaker(item)
            if self.entries and (speaker == "tool" or speaker == previous == "assistant"):
                self.entries[-1].append(item)
            elif speaker != "system":
                self.entries.append([item])
            previous = speaker

    @property
    def handed_over(self) -> int:
        """How many entries came before the latest handoff; or, if none shows, before the model's first turn."""
        turns = [index for index, entry in enumerate(self.entries) if self._wire.speaker(entry[0]) != "user"]
        handoffs = [index for index in turns if self._hands_over(self.entries[index])]
        return handoffs[-1] if handoffs else turns[0] if turns else len(self.entries)

    def request(self, entries: list[Entry]) -> JsonObject:
        """A copy of the body that has these `entries`."""
        items = [item for entry in entries for item in entry]
        opens_well = items and self._wire.speaker(items[0]) != "assistant"
        return self._wire.with_items(
            self.body, [*self.instructions, *([] if opens_well else [self._wire.user_item(GAP)]), *items]
        )

    def with_texts(self, entries: list[Entry], change: Callable[[str], str]) -> list[Entry]:
        """What was said and what tools returned is changed. Ids, arguments and signed reasoning are not."""
        changed = copy.deepcopy(entries)
        for item in (item for entry in changed for item in entry):
            self._wire.reword(item, lambda text: change(text) or text)
        return changed

    def _hands_over(self, entry: Entry) -> bool:
        messages = self._wire.conversation(self._wire.with_items({}, entry)).messages
        return any(call.name.startswith(HANDOFF) for message in messages for call in message.calls)
