"""Reading OTLP over HTTP, as protobuf or JSON."""

import base64
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import Status, TracesData

from faultkeep.core.data import Json, JsonObject, as_text
from faultkeep.telemetry.schema import ERROR, Event, Kind, Log, Span

_KINDS: dict[int, Kind] = dict(enumerate(get_args(Kind), 1))
_MAX_SEVERITY = 24


class InvalidOtlp(Exception):
    pass


@dataclass(frozen=True)
class Export:
    """One request's body. Raises InvalidOtlp."""

    signal: str
    body: bytes
    is_json: bool

    def check(self) -> None:
        """Only as far as is quick: JSON is not held against the schema."""
        self._parse(TracesData() if self.signal == "traces" else LogsData(), fully=False)

    def spans(self) -> Iterator[Span]:
        self._parse(data := TracesData())
        for group in data.resource_spans:
            service = _attributes(group.resource.attributes)
            for span in (span for scope in group.scope_spans for span in scope.spans):
                failure = {ERROR: "_OTHER"} if span.status.code == Status.STATUS_CODE_ERROR else {}
                yield Span(
                    self._id(span.span_id),
                    self._id(span.parent_span_id),
                    span.name,
                    span.start_time_unix_nano / 1e9,
                    span.end_time_unix_nano / 1e9,
                    failure | _attributes(span.attributes),
                    [Event(one.name, one.time_unix_nano / 1e9, _attributes(one.attributes)) for one in span.events],
                    _KINDS.get(span.kind, "internal"),
                    span.status.message,
                    service,
                )

    def logs(self) -> Iterator[Log]:
        self._parse(data := LogsData())
        for group in data.resource_logs:
            service = _attributes(group.resource.attributes)
            for log in (log for scope in group.scope_logs for log in scope.log_records):
                attributes = _attributes(log.attributes)
                yield Log(
                    self._id(log.span_id),
                    str(attributes.pop("event.name", log.event_name)),
                    (log.time_unix_nano or log.observed_time_unix_nano) / 1e9,
                    attributes,
                    min(max(log.severity_number, 0), _MAX_SEVERITY),
                    as_text(_value(log.body) or ""),
                    service,
                )

    def _parse(self, message: Message, *, fully: bool = True) -> None:
        try:
            if not self.is_json:
                message.ParseFromString(self.body)
            elif not isinstance(value := json.loads(self.body), dict):
                raise InvalidOtlp
            elif fully:
                json_format.ParseDict(value, message, ignore_unknown_fields=True)
        except (DecodeError, json_format.ParseError, ValueError, TypeError, RecursionError) as error:
            raise InvalidOtlp from error

    def _id(self, raw: bytes) -> int:
        """0 if it is none. OTLP's JSON spells ids in hexadecimal, which protobuf has taken for Base64."""
        try:
            raw = bytes.fromhex(base64.b64encode(raw).decode()) if self.is_json else raw
        except ValueError:
            return 0
        return int.from_bytes(raw) if len(raw) == 8 else 0


def _attributes(pairs: Iterable[KeyValue]) -> JsonObject:
    """A value that is more than a list of like scalars becomes JSON text."""
    values = {pair.key: _value(pair.value) for pair in pairs}
    return {name: value if _is_flat(value) else as_text(value) for name, value in values.items()}


def _is_flat(value: Json) -> bool:
    kinds = {type(item) for item in value} if isinstance(value, list) else {type(value)}
    return len(kinds) < 2 and not kinds & {list, dict}


def _value(value: AnyValue) -> Json:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return {pair.key: _value(pair.value) for pair in value.kvlist_value.values}
    return getattr(value, kind) if kind and kind != "bytes_value" else None
