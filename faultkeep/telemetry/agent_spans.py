"""Mapping an agent's own spans and logs to Faultkeep's schema, under its trial's span."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from faultkeep.core.data import Json, JsonObject
from faultkeep.protocols import DEFAULT_PROVIDER
from faultkeep.telemetry import schema
from faultkeep.telemetry.dialects import DIALECTS, METADATA, SERVICE, SHARED, Dialect, tool_aliases
from faultkeep.telemetry.schema import AGENT, CHAT, ERROR, OPERATION, Event, Log, Span, Trace, namespaced, span_name

# A name, as against a sentence, a query or a document.
_WORD = re.compile(r"[\w.:/@+-]{1,160}", re.ASCII)
_NUMBERS = (schema.INPUT_TOKENS, schema.OUTPUT_TOKENS, schema.STATUS)
_BY_SERVICE = {dialect.service: dialect for dialect in DIALECTS.values()}


@dataclass(frozen=True)
class AgentContext:
    """What a trial knows that its agent's telemetry leaves out. Before `caught_up`, replies came from the record."""

    trace: Trace
    label: str
    content: bool = False
    provider: str = DEFAULT_PROVIDER.name
    served: Mapping[str, Iterable[str]] | None = None
    caught_up: float = 0


class AgentSpans:
    """Of a coding client, only turns, model calls and tool calls are kept. Any other agent keeps its whole tree.

    A span whose parent never came, or is in a trace of the agent's own, goes below the trial.
    """

    def __init__(self, spans: Iterable[Span], context: AgentContext) -> None:
        self._context, self._trial = context, context.trace.span(context.label)
        self._all = {span.id: span for span in spans if span.id not in {0, self._trial}}
        self._tools = {
            alias: tool
            for server, tools in (context.served or {}).items()
            for tool in tools
            for alias in tool_aliases(server, tool)
        }
        # Any other agent's span has no operation of ours, and a client's inner one has an empty one.
        self._operations = {
            span.id: dialect.operation(span) if (dialect := self._dialect(span.service)) else None
            for span in self._all.values()
        }

    def spans(self) -> Iterator[Span]:
        metadata = {span.id: self._metadata(span.attributes, span.service) for span in self._all.values()}
        for span in self._all.values():
            # A client may put a call's tokens on an inner span. That one's failure is its own, though.
            if self._operations[span.id] == "" and self._operations.get(owner := self._kept_ancestor(span.parent)):
                metadata[owner] = metadata[span.id] | {ERROR: None} | metadata[owner]
        for span in self._all.values():
            if (operation := self._operations[span.id]) != "":
                yield self._mapped(span, operation, metadata[span.id])

    def logs(self, logs: Iterable[Log]) -> Iterator[Log]:
        """Without content, only events are kept: a plain record is nothing but its text."""
        content = self._context.content
        for log in logs:
            name, dialect = log.name if _WORD.fullmatch(log.name) else "", self._dialect(log.service)
            if (name or content) and not (dialect and name in dialect.noisy_events):
                yield replace(
                    log,
                    span=self._kept_ancestor(log.span),
                    name=name,
                    attributes=self._forwarded_attributes(log.attributes, log.service) | self._tags(log.time),
                    body=log.body if content else "",
                    service=self._service(log.service),
                )

    def _mapped(self, span: Span, operation: str | None, metadata: JsonObject) -> Span:
        context = self._context
        if operation:
            known = {schema.PROVIDER: context.provider} | metadata
            metadata = {OPERATION: operation, **{name: known.get(name) for name in (*SHARED[operation], ERROR)}}
            metadata |= {schema.AGENT_NAME: context.trace.client} if operation == AGENT else {}
            if span.attributes.get("success") is False:
                metadata[ERROR] = metadata[ERROR] or "_OTHER"
        named = context.content or _WORD.fullmatch(span.name)
        own = span.name if named else metadata.get("http.request.method", "span")
        events = [
            Event(event.name, event.time, self._forwarded_attributes(event.attributes, span.service))
            for event in span.events
            if context.content or (_WORD.fullmatch(event.name) and not operation)
        ]
        return replace(
            span,
            parent=self._kept_ancestor(span.parent, of=span.id),
            name=span_name(metadata) if OPERATION in metadata else str(own),
            attributes=(span.attributes if context.content else {}) | metadata | self._tags(span.start),
            events=events,
            kind=("client" if operation == CHAT else "internal") if operation else span.kind,
            message=span.message if context.content else "",
            service=self._service(span.service),
        )

    def _kept_ancestor(self, first: int, of: int = 0) -> int:
        """The nearest span that is kept, from `first` upwards; as the parent `of` a client's span, no model call."""
        # Some clients start a tool while the reply streams, and so nest it in the model call.
        passed_over = {"", CHAT} if self._operations.get(of) else {""}
        seen = {of}
        while first in self._all and first not in seen:
            if self._operations[first] not in passed_over:
                return first
            seen.add(first)
            first = self._all[first].parent
        return self._trial

    def _dialect(self, service: JsonObject) -> Dialect | None:
        return DIALECTS.get(self._context.trace.client) or _BY_SERVICE.get(str(service.get("service.name")))

    def _metadata(self, attributes: JsonObject, service: JsonObject) -> JsonObject:
        aliases, found = dialect.aliases if (dialect := self._dialect(service)) else {}, {}
        for name in METADATA:
            values = (attributes.get(own) for own in (name, *aliases.get(name, ())))
            if (value := next((value for value in values if _is_plain(value)), None)) is not None:
                found[name] = value
        found |= {name: int(found[name]) for name in _NUMBERS if re.fullmatch(r"[0-9]{1,18}", str(found.get(name)))}
        if tool := self._tools.get(str(found.get(schema.TOOL_NAME))):
            found[schema.TOOL_NAME] = tool
        if attributes.get(ERROR):
            found.setdefault(ERROR, "_OTHER")
        return {name: value for name, value in found.items() if name != OPERATION or isinstance(value, str)}

    def _forwarded_attributes(self, attributes: JsonObject, service: JsonObject) -> JsonObject:
        return (attributes if self._context.content else {}) | self._metadata(attributes, service)

    def _service(self, service: JsonObject) -> JsonObject:
        given = {name: service[name] for name in SERVICE if _is_plain(service.get(name))}
        return {"service.name": self._context.trace.client} | given

    def _tags(self, time: float) -> JsonObject:
        context = self._context
        return context.trace.tags("agent", context.label) | namespaced(fast_forwarded=time < context.caught_up)


def _is_plain(value: Json) -> bool:
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return bool(_WORD.fullmatch(value)) if isinstance(value, str) else value is not None
