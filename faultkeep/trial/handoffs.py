"""Following the handoffs that show in the agent's conversations."""

from faultkeep.core.conversation import Conversation, ParsedReply
from faultkeep.instrument.nodes import START
from faultkeep.protocols.history import HANDOFF

Speaker = tuple[tuple[str, ...], tuple[str, ...]]


class Handoffs:
    """An agent is known by its instructions and tools, since a handoff may come with its history filtered."""

    def __init__(self) -> None:
        self._edges: dict[Speaker, str] = {}
        self._pending: dict[str, tuple[Speaker, str]] = {}

    def note(self, conversation: Conversation, saw: ParsedReply) -> None:
        """A framework takes only the first of several handoffs in one reply."""
        if call := next((call for call in saw.calls if call.name.startswith(HANDOFF)), None):
            self._pending[call.id] = (_speaker(conversation), call.name.removeprefix(HANDOFF))

    def edges(self, conversation: Conversation) -> tuple[str, ...]:
        """The edge over which the agent that makes this request was handed its work."""
        speaker = _speaker(conversation)
        answered = {message.call_id for message in conversation.messages[conversation.turn_start :]}
        # With the same instructions and tools, it was an ordinary tool that has such a name, as transfer_to_savings.
        others = [call for call, (giver, _) in self._pending.items() if giver != speaker]
        if others:
            giver, name = self._pending.pop(next((call for call in others if call in answered), others[0]))
            self._edges[speaker] = f"{self._edges.get(giver, '').partition('->')[2] or START}->{name}"
        self._pending = {call: handoff for call, handoff in self._pending.items() if call not in answered}
        return (self._edges[speaker],) if speaker in self._edges else ()


def _speaker(conversation: Conversation) -> Speaker:
    return tuple(message.text for message in conversation.messages[:1] if message.role == "system"), conversation.tools
