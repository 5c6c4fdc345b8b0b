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
from itertools import pairwise

from faultkeep.core.data import Json, canonical
from faultkeep.core.generated import ids_in_order, is_key_name, object_ids_in, times_in, without_ids_and_times
from faultkeep.core.step import Delivery, HostCall
from faultkeep.protocols.rest import ROUTE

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
        self._writes = {index for index, call in enumerate(self._calls) if call.writes and not call.refused}
        self._landed: list[int] = []
        self._served, self._refused = Counter[tuple[int, ...]](), set[int]()
        # The replies given to each operation and idempotency key, by their places in the record.
        self._by_key: dict[tuple[str, str, str], dict[int, Delivery]] = {}
        self._recorded_ids: dict[str, str] = {}

    def answer(self, call: HostCall, *, lands: bool = True, rewind: bool = False) -> Delivery | None:
        """The reply to `call`, or None if the record has none.

        Unless it `lands`, a write leaves no trace. With `rewind`, a read does not see the latest write.
        """
        text = canonical([call.literal, call.arguments])
        own = {token: self._recorded_ids[token] for token in _TOKEN.findall(text) if token in self._recorded_ids}
        literal, arguments = json.loads(swap(text, own))
        form = _form(call.replace(literal=literal, arguments=arguments))
        equal = [index for index, other in enumerate(self._forms) if other == form]
        # What looks like a time or a key may be one that the agent chose, such as a date to book.
        equal = [
            n for n in equal if (self._calls[n].literal, self._calls[n].arguments) == (literal, arguments)
        ] or equal
        back = {old: new for new, old in own.items()}
        if not call.writes:
            index = self._read(equal, set(self._landed[: -1 if rewind else None]))
            return None if index is None else _swapped(self._calls[index].reply, back)
        equal = equal or [index for index in range(len(self._calls)) if self._differs_by_ids(index, form)]
        if given := self._by_key.get(keyed := (call.name, call.literal, call.key)):
            # The host is taken to honour a key, unless the record shows what it did when that key came again.
            first = next((index for index in given if index in equal), next(iter(given)))
            key = self._calls[first].key
            if not (equal := [n for n in equal if key and self._calls[n].key == key and n not in self._landed]):
                return given[first]
        if not equal:
            return None
        index = self._write(equal)
        recorded, repeats = self._calls[index], self._landed.count(index)
        pairs = zip(_tokens_with_ids(self._forms[index]), _tokens_with_ids(form), strict=False)
        back |= {old: new for old, new in pairs if old != new}
        back |= {old: _new_id(old, repeats) for old in (self._ids_made_by(index) if repeats else ())}
        reply = _swapped(recorded.reply, back)
        if lands and recorded.refused:
            self._refused.add(index)
        elif lands:
            self._landed.append(index)
            self._recorded_ids |= {new: old for old, new in back.items()}
            if call.key:
                self._by_key.setdefault(keyed, {})[index] = reply
        return reply

    def _write(self, equal: list[int]) -> int:
        """The next of these recorded writes. A refusal stands until the writes before the next attempt have landed."""
        for index, following in pairwise(equal):
            if index in self._writes:
                used = index in self._landed
            elif between := {write for write in self._writes if index < write < following}:
                used = between <= set(self._landed)
            else:
                used = index in self._refused
            if not used:
                return index
        return equal[-1]

    def _read(self, equal: list[int], landed: set[int]) -> int | None:
        """The recorded read that came after just the `landed` writes; or else one that other writes did not change."""
        seen = {index: {write for write in self._writes if write < index} for index in equal}
        if same := tuple(index for index in equal if seen[index] == landed):
            # Polls get their replies in turn.
            self._served[same] += 1
            return same[min(self._served[same], len(same)) - 1]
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

    # A REST call's name only repeats its path.
    operation = "" if ROUTE.match(call.name) else call.name
    text = canonical([operation, call.literal, keyless(call.arguments)])
    ids = {*object_ids_in(text), *call.literal.split("/")}
    for moment in (one for one in times_in(text) if not any(one in other for other in ids)):
        text = text.replace(moment, "<time>")
    return text


def _is_outage(call: HostCall) -> bool:
    return (call.reply.status or 500) >= 500 or call.reply.status == 429
