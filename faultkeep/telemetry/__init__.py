"""OpenTelemetry: a run's trace and metrics, and the agent's own. Only `exporter` imports the SDK."""
