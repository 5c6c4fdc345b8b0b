"""Finding the recorded reply to a model call, or where the call diverges from the record."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from faultkeep.core.conversation import Conversation, Message, ParsedReply
from faultkeep.core.data import shared_start
from faultkeep.core.evidence import Divergence, Evidence
from faultkeep.core.generated import object_ids_in, without_ids_and_times
from faultkeep.core.step import Arrival, Step
from faultkeep.core.text import clipped
from faultkeep.evidence.redaction import comparable_marks

_LINES_SHOWN, _WIDTH = 24, 200


@dataclass(frozen=True)
class RequestSummary:
    """The part of a request that is compared: its first two messages, and all from the model's last turn on."""

    model: str
    messages: tuple[Message, ...]

    @classmethod
    def of(cls, conversation: Conversation) -> "RequestSummary":
        messages = conversation.messages
        return cls(conversation.model, (*messages[:2], *messages[max(conversation.turn_start - 1, 2) :]))

    @property
    def results(self) -> list[Message]:
        return sorted((message for message in self.messages if message.role == "tool"), key=lambda one: one.call_id)

    def lines(self, normalize: Callable[[str], str]) -> list[str]:
        """The request as lines to compare, without the tools' results."""
        found = [f"model: {self.model}"]
        for message in (message for message in self.messages if message.role != "tool"):
            found += [f"{message.role}: {line}" for line in normalize(message.text).splitlines()]
            found += [f"{message.role} calls {call.name} {normalize(call.arguments)}" for call in message.calls]
        return found

    @property
    def ids(self) -> list[str]:
        talk = (message for message in self.messages if message.role != "tool")
        return [found for message in (*talk, *self.results) for found in object_ids_in(message.text)]


def normalizer(trial: str, started: float) -> Callable[[str], str]:
    """A function that masks what differs between trials: generated ids, times, the `trial` id and its date."""
    day = datetime.fromtimestamp(started, UTC).date()
    days = [str(day + timedelta(days=shift)) for shift in (-1, 0, 1)]

    def normalize(text: str) -> str:
        text = without_ids_and_times(comparable_marks(text).replace(trial, "<trial>"))
        for one in days:
            text = text.replace(one, "<today>")
        return text

    return normalize


@dataclass
class ReplyMatcher:
    """`then` and `now` normalize the recorded and the live texts. A `strict` one minds the tools' results too.

    `renamed` maps each generated id of the record to the one in its place, and `changes` are the results that differ.
    `exact` holds while every request that was found is the recorded one to the letter.
    """

    record: Evidence
    then: Callable[[str], str]
    now: Callable[[str], str]
    strict: bool
    renamed: dict[str, str] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    exact: bool = True
    _old_results: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._places: dict[str, list[tuple[Step, RequestSummary]]] = {}
        self._used: set[int] = set()
        for step, asked in _requests(self.record.steps):
            self._places.setdefault(step.call.place, []).append((step, asked))

    def find(self, call: Arrival, conversation: Conversation) -> Step | None:
        """The recorded step with the real reply to this request. An agent that retries more now gets the last again."""
        asked = RequestSummary.of(conversation)
        lines = asked.lines(self._as_recorded)
        fitting = [
            pair for pair in self._places.get(call.place, ()) if pair[0].happened and pair[1].lines(self.then) == lines
        ]
        fitting = [pair for pair in fitting if not (self.strict and self._differences(pair[1], asked))]
        fresh = [pair for pair in fitting if pair[0].number not in self._used]
        if not (choices := fresh[:1] or ([] if self.strict else fitting[-1:])):
            return None
        step, recorded = choices[0]
        self._used.add(step.number)
        self.exact &= recorded == asked
        names = {one.id: one.name for message in asked.messages for one in message.calls}
        for old, new in self._differences(recorded, asked):
            self.note_change(names.get(new.call_id, "a tool"), old.text, new.text)
        if len(recorded.ids) == len(asked.ids):
            self.renamed |= {old: new for old, new in zip(recorded.ids, asked.ids, strict=True) if old != new}
        return step

    def note_change(self, tool: str, old: str, new: str) -> None:
        change = f"{tool} gave {clipped(new, 80)}, and had given {clipped(old, 80)}"
        if self.then(old) != self.now(new) and change not in self.changes:
            self.changes.append(change)
            self._old_results[new] = old

    def with_new_ids(self, turn: ParsedReply) -> ParsedReply:
        """A recorded reply, naming the things that this trial made in place of those that the recorded one did."""

        def rename(text: str) -> str:
            for old in set(object_ids_in(text)) & self.renamed.keys():
                text = text.replace(old, self.renamed[old])
            return text

        calls = tuple(replace(call, arguments=rename(call.arguments)) for call in turn.calls)
        return turn.replace(text=rename(turn.text), calls=calls)

    def divergence(self, call: Arrival, conversation: Conversation) -> Divergence:
        """How a request that `find` did not match differs from the nearest unused one in the record."""
        unused = [pair for pairs in self._places.values() for pair in pairs if pair[0].number not in self._used]
        nearest = min(unused, key=lambda pair: (pair[0].call.place != call.place, pair[0].number), default=None)
        now = RequestSummary.of(conversation).lines(self._as_recorded)
        if nearest is None:
            return Divergence(
                step=call.number, what="the agent asked its model more than it had", diff=diff([], now[-3:])
            )
        if not (shown := diff(nearest[1].lines(self.then), now)):
            answered = nearest[0].happened is not None
            what = "the conversation has other turns before it" if answered else "the model had never answered this"
            return Divergence(step=call.number, what=what)
        return Divergence(step=call.number, what="the agent asked its model something else", diff=shown)

    def _as_recorded(self, text: str) -> str:
        """Some agents put a tool's result in a message of their own, where a change to it is still no divergence."""
        for new, old in self._old_results.items():
            text = text.replace(new, self.then(old)) if len(new) > 3 else text
        return self.now(text)

    def _differences(self, recorded: RequestSummary, asked: RequestSummary) -> list[tuple[Message, Message]]:
        pairs = zip(recorded.results, asked.results, strict=False)
        return [(old, new) for old, new in pairs if self.then(old.text) != self.now(new.text)]


def diff(before: list[str], after: list[str]) -> str:
    """A short diff, where `-` is the record and `+` this trial. A long line is shown from its first difference."""
    lines = [line for line in difflib.unified_diff(before, after, lineterm="", n=1) if not line.startswith("@@")][2:]
    gone, come = (next((line[1:] for line in lines if line[0] == sign), "") for sign in "-+")
    start = max(shared_start(gone, come) - _WIDTH // 4, 0) if max(len(gone), len(come)) > _WIDTH else 0
    cut = [
        f"{line[0]} …{line[1 + start :]}" if start and line[1:] in (gone, come) else f"{line[0]} {line[1:]}"
        for line in lines
    ]
    return "\n".join(line[:_WIDTH] for line in cut[:_LINES_SHOWN])


def _requests(steps: Iterable[Step]) -> Iterable[tuple[Step, RequestSummary]]:
    """Each model call, with the results of the agent's own tools as the model was told them."""
    conversations: dict[int, tuple[Message, ...]] = {}
    told: dict[str, str] = {}
    for step in steps:
        if step.call.unrouted:
            # A later call may have the same id.
            told.pop(call_id := step.call.place.rpartition("/")[2], None)
            told |= {call_id: step.saw.text} if step.actual else {}
        if (delta := step.request) is None:
            continue
        conversations[step.number] = messages = (*conversations.get(delta.base, ())[: delta.kept], *delta.messages)
        asked = RequestSummary.of(Conversation(str(step.call.arguments.get("model", "")), messages))
        yield step, replace(asked, messages=tuple(replace(m, text=told.get(m.call_id, m.text)) for m in asked.messages))
