"""The dialects as a Collector's configuration: python -m faultkeep.telemetry.collector > otel-collector.yaml"""

import io
import json
from collections.abc import Iterator

from ruamel.yaml import YAML

from faultkeep.core.data import JsonObject
from faultkeep.telemetry.dialects import DIALECTS, METADATA, SERVICE, Dialect
from faultkeep.telemetry.schema import AGENT, AGENT_NAME, NAMESPACE, OPERATION, SCOPE, SUBJECTS

_HEADER = """\
# Maps the telemetry of coding clients to Faultkeep's schema, and keeps only its metadata.
# See docs/reference/telemetry.md.
# Made by: python -m faultkeep.telemetry.collector > otel-collector.yaml
"""
_LISTEN = "${env:LISTEN_ON:-127.0.0.1}"


def configuration() -> str:
    spans = [group for client, dialect in DIALECTS.items() for group in _span_groups(client, dialect)]
    logs = [_group("log", dialect, _log_statements(client, dialect)) for client, dialect in DIALECTS.items()]
    for groups in (spans, logs):
        groups += [_group("scope", dialect, [_keep("resource", SERVICE)]) for dialect in DIALECTS.values()]
    both = {"receivers": ["otlp"], "processors": ["transform/clients"]}
    settings = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": f"{_LISTEN}:4318"}}}},
        "processors": {
            # If a statement fails, the batch is dropped rather than passed on with its content.
            "transform/clients": {"error_mode": "propagate", "trace_statements": spans, "log_statements": logs}
        },
        "exporters": {
            "otlp_http": {"endpoint": "${env:TRACES_ENDPOINT}"},
            "prometheus": {"endpoint": f"{_LISTEN}:8889"},
            "debug": {},
        },
        "service": {
            "pipelines": {
                "traces": both | {"exporters": ["otlp_http"]},
                "logs": both | {"exporters": ["debug"]},
                "metrics": {"receivers": ["otlp"], "exporters": ["prometheus"]},
            }
        },
    }
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    # The round trip parts what is shared, which YAML would write as anchors.
    yaml.dump(json.loads(json.dumps(settings)), text)
    return _HEADER + text.getvalue()


def _span_groups(client: str, dialect: Dialect) -> Iterator[JsonObject]:
    operation = _attribute("span", OPERATION)
    tests = {f'span.name == "{name}"': value for name, value in dialect.named.items()}
    tests |= {f'{_attribute("span", n)} == "{v}"': value for (n, v), value in dialect.marked.items() if n != OPERATION}
    statements = [f'set({operation}, "{value}") where {test}' for test, value in tests.items()]
    statements.append(f'set({_attribute("span", AGENT_NAME)}, "{client}") where {operation} == "{AGENT}"')
    statements += _mapping("span", client, dialect)
    for value, name in SUBJECTS.items():
        subject = _attribute("span", name)
        statements.append(
            f'set(span.name, Concat(["{value}", {subject}], " ")) where {operation} == "{value}" and {subject} != nil'
        )
    yield _group("span", dialect, [*statements, 'set(span.status.message, "")'])
    yield _group("spanevent", dialect, [_keep("spanevent", METADATA)])


def _log_statements(client: str, dialect: Dialect) -> list[str]:
    name = _attribute("log", "event.name")
    body = ['set(log.body, "")', f"set(log.body, {name}) where {name} != nil"]
    return [*body, *_mapping("log", client, dialect)]


def _mapping(context: str, client: str, dialect: Dialect) -> list[str]:
    pairs = [
        (_attribute(context, name), _attribute(context, alias))
        for name, aliases in dialect.aliases.items()
        for alias in aliases
    ]
    return [
        *(f"set({name}, {alias}) where {name} == nil and {alias} != nil" for name, alias in pairs),
        _keep(context, METADATA),
        f'set({_attribute(context, f"{NAMESPACE}client")}, "{client}")',
        f'set({_attribute(context, f"{NAMESPACE}source")}, "agent")',
    ]


def _group(context: str, dialect: Dialect, statements: list[str]) -> JsonObject:
    """What Faultkeep has forwarded is mapped already."""
    condition = f'{_attribute("resource", "service.name")} == "{dialect.service}" and scope.name != "{SCOPE}"'
    return {"context": context, "conditions": [condition], "statements": statements}


def _keep(context: str, names: tuple[str, ...]) -> str:
    return f"keep_keys({context}.attributes, {json.dumps(names)})"


def _attribute(context: str, name: str) -> str:
    return f'{context}.attributes["{name}"]'


if __name__ == "__main__":
    print(configuration(), end="")
