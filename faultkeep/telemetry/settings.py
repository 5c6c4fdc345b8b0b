"""What the standard `OTEL_*` variables ask for. The SDK reads the rest of them itself."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

SIGNALS = ("traces", "metrics", "logs")
CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


@dataclass(frozen=True)
class ExportSettings:
    """The signals that have somewhere to go, and whether they may hold prompts, arguments and results."""

    signals: frozenset[str]
    content: bool = False

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> "ExportSettings":
        def setting(*names: str) -> str:
            return next(filter(None, (variables.get(name, "").strip().lower() for name in names)), "")

        def otlp(signal: str, name: str) -> str:
            return setting(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}", f"OTEL_EXPORTER_OTLP_{name}")

        def by_otlp(signal: str) -> bool:
            return "otlp" in map(str.strip, (setting(f"OTEL_{signal.upper()}_EXPORTER") or "otlp").split(","))

        if setting("OTEL_SDK_DISABLED") == "true":
            return cls(frozenset())
        asked = {signal for signal in SIGNALS if otlp(signal, "ENDPOINT") and by_otlp(signal)}
        if by_grpc := {signal for signal in asked if otlp(signal, "PROTOCOL") == "grpc"}:
            logging.getLogger(__name__).error(
                "Faultkeep does not speak gRPC, so it exports no %s. Set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, "
                "and the endpoint to the collector's HTTP port, usually 4318.",
                " or ".join(sorted(by_grpc)),
            )
        return cls(frozenset(asked - by_grpc), setting(CONTENT) in {"true", "span_only", "span_and_event"})
