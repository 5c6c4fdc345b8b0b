"""Hosts that need no line in an experiment: model providers, and those that programs call of their own accord."""

from fnmatch import fnmatchcase

from faultkeep.protocols import providers

# They serve the protocols of the providers in `protocols`, and have no variables of their own there.
_COMPATIBLE = """
    openrouter.ai api.groq.com api.mistral.ai api.together.xyz api.together.ai api.deepseek.com api.x.ai
    api.fireworks.ai api.cerebras.ai api.perplexity.ai api.sambanova.ai api.deepinfra.com api.moonshot.ai api.z.ai
    api.cohere.ai integrate.api.nvidia.com router.huggingface.co ai-gateway.vercel.sh models.github.ai ollama.com
    dashscope*.aliyuncs.com *.openai.azure.com *.services.ai.azure.com *.cognitiveservices.azure.com
""".split()  # noqa: SIM905
# Each is a glob for a host, with a port if that is not the web's, and then for a path. No agent's task is done there.
_TELEMETRY = """
    telemetry.crewai.com telemetry.crewai.com:4319 app.crewai.com/crewai_plus/api/v1/tracing/*
    *smith.langchain.com/runs* *smith.langchain.com/info *smith.langchain.com/otel/*
    api.openai.com/v1/traces/* api.anthropic.com/api/* huggingface.co/api/telemetry/*
    *.i.posthog.com *posthog.com/batch* *posthog.com/capture* *.ingest.sentry.io *.ingest.*.sentry.io
    api.segment.io *.scarf.sh logfire-*.pydantic.dev *cloud.langfuse.com/api/public/ingestion
    *cloud.langfuse.com/api/public/otel/* *.agentops.ai os-api.agno.com/telemetry/* *http-intake.logs*.datadoghq.com
    statsig.anthropic.com *.statsig.com *statsigapi.net featuregates.org cdn.growthbook.io ab.chatgpt.com
    *.events.data.microsoft.com dc.services.visualstudio.com *telemetry*.githubcopilot.com
    copilot-telemetry.githubusercontent.com play.googleapis.com/log* api.gradio.app
    localhost:4317 localhost:4318
""".split()  # noqa: SIM905
# Checks for updates and prices, caches that are filled at first use, and a cloud machine's own credentials.
_LOOKUPS = """
    raw.githubusercontent.com/BerriAI/litellm/* raw.githubusercontent.com/pydantic/genai-prices/*
    raw.githubusercontent.com/anthropics/* raw.githubusercontent.com/openai/codex/* models.dev
    api.github.com/repos/*/releases/latest downloads.claude.ai
    storage.googleapis.com/claude-code-dist-* openaipublic.blob.core.windows.net
    huggingface.co/*/resolve/* huggingface.co/api/models/* 169.254.169.254 metadata.google.internal
""".split()  # noqa: SIM905


def is_provider(host: str) -> bool:
    """Whether `host` is well known to serve models."""
    own = any(provider.owns(f"https://{host}") for provider in providers().values())
    return own or any(fnmatchcase(host, pattern) for pattern in _COMPATIBLE)


def is_telemetry(host: str, path: str) -> bool:
    return _listed(_TELEMETRY, host, path)


def is_lookup(host: str, path: str) -> bool:
    """Whether it is a request that most programs can do without."""
    return _listed(_LOOKUPS, host, path)


def _listed(patterns: list[str], host: str, path: str) -> bool:
    host, path = host.replace("127.0.0.1:", "localhost:"), path.partition("?")[0].removeprefix("/")
    parts = (pattern.partition("/") for pattern in patterns)
    return any(fnmatchcase(host, hosts) and fnmatchcase(path, paths or "*") for hosts, _, paths in parts)
