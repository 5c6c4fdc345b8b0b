"""Answering for a host from the record of another trial.

The record is a list of requests with their replies. Its writes divide it into states, and this trial is in the state
made by those of them that it has repeated so far. A read gets the reply that it had in that state. A write gets the
reply of the next equal one; when there is no other, that of the last, with new ids. Nothing else is made up.

Ids that differ from the record's, because we made them or the agent did, are translated both ways.
"""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import sha256

from faultkeep.core.data import Json, canonical
from faultkeep.core.generated import ids_in_order, is_key_name, object_ids_in, times_in, without_ids_and_times
from faultkeep.core.step import Delivery, HostCall

# A field of JSON or XML that holds an id.
_ID_FIELD = r"""(?:["<](?:\w+_)?(?:id|uuid|sid)|\wI[dD])(?:"\s*:\s*"?|>)"""
_TOKEN = re.compile(r"[\w-]+")
_NEW_NUMBERS = 1_000_000


class HostRecord:
    """One trial's use of the recorded `calls` to one host. Ids in the `task` are not the agent's own."""

    def __init__(self, calls: Sequence[HostCall], task: str) -> None:
        # An outage that the recorded agent got over is no part of the host's behaviour.
        forms = [_form(call) for call in calls]
        self._calls = [call for n, call in enumerate(calls) if not (_is_outage(call) and forms[n] in forms[n + 1 :])]
        self._forms, self._task = [_form(call) for call in self._calls], task
        self._landed: list[int] = []
        self._served, self._refused = Counter[str](), set[int]()
        self._by_key: dict[tuple[str, str], Delivery] = {}
        self._recorded_ids: dict[str, str] = {}

    def answer(self, call: HostCall, *, lands: bool = True, rewind: bool = False) -> Delivery | None:
        """The reply to `call`, or None if the record has none.

        Unless it `lands`, a write leaves no trace. With `rewind`, a read does not see the latest write.
        """
        if call.writes and (first := self._by_key.get((call.literal, call.key))):
            return first
        text = canonical([call.literal, call.arguments])
        own = {token: self._recorded_ids[token] for token in _TOKEN.findall(text) if token in self._recorded_ids}
        literal, arguments = json.loads(swap(text, own))
        form = _form(call.replace(literal=literal, arguments=arguments))
        equal = [index for index, other in enumerate(self._forms) if other == form]
        back = {old: new for new, old in own.items()}
        if not call.writes:
            index = self._read(form, equal, set(self._landed[: -1 if rewind else None]))
            return None if index is None else _swapped(self._calls[index].reply, back)
        if not (equal := equal or [index for index in range(len(self._calls)) if self._differs_by_ids(index, form)]):
            return None
        index = next((index for index in equal if index not in {*self._landed, *self._refused}), equal[-1])
        recorded, repeats = self._calls[index], self._landed.count(index)
        pairs = zip(_tokens_with_ids(self._forms[index]), _tokens_with_ids(form), strict=False)
        back |= {old: new for old, new in pairs if old != new}
        back |= {old: _new_id(old, repeats) for old in (self._ids_made_by(index) if repeats else ())}
        reply = _swapped(recorded.reply, back)
        if lands and _succeeded(recorded):
            self._landed.append(index)
            self._recorded_ids |= {new: old for old, new in back.items()}
            self._by_key |= {(call.literal, call.key): reply} if call.key else {}
        elif lands:
            self._refused.add(index)
        return reply

    def _read(self, form: str, equal: list[int], landed: set[int]) -> int | None:
        """The recorded read that saw just these writes. In a state that it was not made in, one that never changed."""
        writes = [index for index, call in enumerate(self._calls) if call.writes and _succeeded(call)]
        seen = {index: {write for write in writes if write < index} for index in equal}
        if same := [index for index in equal if seen[index] == landed]:
            # Polls get their replies in turn.
            turn = self._served[state := f"{form}{sorted(landed)}"]
            self._served[state] += 1
            return same[min(turn, len(same) - 1)]
        before, after = [n for n in equal if seen[n] < landed], [n for n in equal if seen[n] > landed]
        unchanged = before and after and self._calls[before[-1]].reply.body == self._calls[after[0]].reply.body
        return before[-1] if unchanged else equal[0] if equal and not self._calls[equal[0]].is_step else None

    def _differs_by_ids(self, index: int, form: str) -> bool:
        """Whether a recorded write is `form`, but for ids that the recorded agent made up itself."""
        recorded = self._forms[index]
        if not self._calls[index].writes or without_ids_and_times(recorded) != without_ids_and_times(form):
            return False
        given = self._task + "".join(call.reply.body for call in self._calls[:index])
        return not any(old in given for old in set(ids_in_order(recorded)) - set(ids_in_order(form)))

    def _ids_made_by(self, index: int) -> set[str]:
        """The ids in a write's reply that the record does not hold before it."""
        body = self._calls[index].reply.body
        earlier = "".join([*self._forms[: index + 1], *(call.reply.body for call in self._calls[:index])])
        found = {*re.findall(rf"{_ID_FIELD}([\w-]+)", body), *_tokens_with_ids(body)} - {"null", "true", "false"}
        # A small number may well have stood for something else before.
        first = re.findall(r'"id"\s*:\s*(\d+)', body)[:1]
        return found - set(_TOKEN.findall(earlier)) | set(first) - set(_TOKEN.findall(self._forms[index]))


def swap(text: str, ids: Mapping[str, str]) -> str:
    """`text` with each of `ids` replaced. A small number is an id only in an id's field, or in a path."""

    def replaced(token: re.Match[str]) -> str:
        if token[0] not in ids:
            return token[0]
        small = token[0].isdecimal() and int(token[0]) < _NEW_NUMBERS
        placed = re.search(rf"(?:{_ID_FIELD}|/)$", text[max(token.start() - 80, 0) : token.start()])
        return ids[token[0]] if placed or not small else token[0]

    return _TOKEN.sub(replaced, text) if ids else text


def _tokens_with_ids(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if ids_in_order(token)]


def _swapped(reply: Delivery, ids: Mapping[str, str]) -> Delivery:
    headers = {name: swap(value, ids) for name, value in reply.headers.items()}
    return reply if reply.encoded else reply.replace(body=swap(reply.body, ids), headers=headers)


def _new_id(old: str, repeat: int) -> str:
    """An id of the same shape. It is the same in every trial, so that a resume or a replay meets it again."""
    if old.isdecimal():
        return str(int(old) + repeat * _NEW_NUMBERS)
    kept = max(len(old) - 8, old.rfind("_") + 1, old.rfind("-") + 1)
    return old[:kept] + sha256(f"{old}/{repeat}".encode()).hexdigest()[: max(len(old) - kept, 6)]


def _form(call: HostCall) -> str:
    """A request as it is compared: without its idempotency key, and without its times."""

    def keyless(value: Json) -> Json:
        if not isinstance(value, dict):
            return value
        return {name: keyless(item) for name, item in value.items() if item != call.key and not is_key_name(name)}

    text = canonical(
        [call.name if call.name.partition(" ")[2][:1] != "/" else "", call.literal, keyless(call.arguments)]
    )
    ids = {*object_ids_in(text), *call.literal.split("/")}
    for moment in (one for one in times_in(text) if not any(one in other for other in ids)):
        text = text.replace(moment, "<time>")
    return text


def _succeeded(call: HostCall) -> bool:
    return (call.reply.status or 500) < 400


def _is_outage(call: HostCall) -> bool:
    return (call.reply.status or 500) >= 500 or call.reply.status == 429
