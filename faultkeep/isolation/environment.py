"""The variables, placeholders and working folder that a trial's programs start with."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.core.placeholders import fill, names_in
from faultkeep.evidence.files import decode
from faultkeep.evidence.redaction import Masks
from faultkeep.isolation.base import PROXIES, Isolation
from faultkeep.isolation.processes import Launch, Process, project_python
from faultkeep.isolation.sandbox import Sandbox
from faultkeep.isolation.warm import WarmStarts

_PRIVATE = ("FAULTKEEP_", "TEMPORAL_API_KEY", "TEMPORAL_TLS", "TEMPORAL_GRPC_META", "TEMPORAL_CODEC_AUTH")
_COLLECTOR_SECRETS = re.compile(r"OTEL_EXPORTER_OTLP_(\w+_)?(HEADERS|CLIENT_KEY|CLIENT_CERTIFICATE)")
# The ending of a file that holds the certificates which the user's own setting names, and Faultkeep's.
MERGED_BUNDLE = ".merged.pem"
STARTUP = Path(__file__).with_name("startup")
_PYTHON_ENTRY = str(Path(__file__).with_name("python_entry.py"))


@dataclass(frozen=True)
class Environment:
    """The values of placeholders, and the variables that every program of a trial gets. `sandbox` is the agent's."""

    folder: Path
    masks: Masks
    values: Mapping[str, str]
    sandbox: Sandbox | None = None
    isolation: Isolation = field(default_factory=Isolation)
    warm: WarmStarts | None = None

    def with_values(self, values: Mapping[str, str]) -> "Environment":
        """A copy in which placeholders also have these `values`."""
        return replace(self, values={**self.values, **values})

    def fill(self, text: str) -> str:
        """`text` with its placeholders filled. Raises Unavailable if one has no value."""
        return fill(text, self._value)

    def launch(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        cwd: str = ".",
        defaults: Mapping[str, str] | None = None,
        inherited: Mapping[str, str] = os.environ,
    ) -> Launch:
        """How to start `command` in `cwd`. Its variables are `inherited`, then `defaults`, then the user's `env`."""
        variables = {name: value for name, value in inherited.items() if not name.startswith(_PRIVATE)}
        variables = {name: value for name, value in variables.items() if not _COLLECTOR_SECRETS.fullmatch(name)}
        for name in ("task", "world", "trial", "scratch", "session", "turn"):
            if name in self.values:
                variables[f"FAULTKEEP_{name.upper()}"] = self.values[name]
        if self.isolation.own_network:
            # The gateway would see only the proxy, and not the host behind it. It uses the proxy itself.
            variables = {name: value for name, value in variables.items() if name.lower() not in PROXIES}
        elif any(name.lower() in PROXIES for name in variables):
            # The gateway is on loopback, where a company's proxy cannot follow.
            direct = variables.get("no_proxy") or variables.get("NO_PROXY")
            variables["no_proxy"] = variables["NO_PROXY"] = ",".join(filter(None, [direct, "127.0.0.1"]))
        own = {name: self.fill(value) for name, value in (env or {}).items()}
        self.masks.add_credentials("env", own)
        own |= {name: value for name, value in (defaults or {}).items() if value.endswith(MERGED_BUNDLE)}
        words = [self.fill(word) for word in command]
        variables |= {**self.isolation.variables, **(defaults or {}), **own}
        if "FAULTKEEP_CA" in variables:
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), variables.get("PYTHONPATH")]))
            variables["NODE_OPTIONS"] = f'--require "{STARTUP / "preload.cjs"}" {variables.get("NODE_OPTIONS", "")}'
        fixed = next((at for at, word in enumerate(command) if _varies(word) or _varies(cwd)), len(command))
        varying = {*self.isolation.variables, *(defaults or ())}
        varying |= {name for name, value in (env or {}).items() if _varies(value)}
        return Launch(words, variables, self.folder / self.fill(cwd), "", self.isolation, fixed, frozenset(varying))

    async def start(self, launch: Launch, *, stdin: bool = False, most_output: int | None = None) -> Process:
        """As `Process.start`, but forked from a warm process where that is possible."""
        forked = self.warm and await self.warm.fork(launch, stdin=stdin, most_output=most_output)
        return forked or await Process.start(launch, stdin=stdin, most_output=most_output)

    def _value(self, name: str) -> str:
        if name in self.values:
            return self.values[name]
        if name in {"python", "folder"}:
            return project_python(self.folder) if name == "python" else str(self.folder)
        kind, _, variable = name.partition(".")
        if kind == "env" and variable in os.environ:
            self.masks.add(name, os.environ[variable])
            return os.environ[variable]
        raise Unavailable(f"${{{name}}} has no value on this worker")


def _varies(text: str) -> bool:
    """Whether it may differ between the trials of a run."""
    return any(name.partition(".")[0] not in {"env", "file", "folder", "python"} for name in names_in(text))


def python_command(interpreter: str, role: str, function: str) -> list[str]:
    """The command that has `interpreter` call `module:function` in a `role` that `python_entry.py` lists."""
    return [interpreter, _PYTHON_ENTRY.replace("${", "$${"), role, function]


def read_dotenv(*folders: Path) -> dict[str, str]:
    """The variables in the `.env` and `.env.local` files of `folders`, which an agent may load for itself."""
    found: dict[str, str] = {}
    for path in dict.fromkeys(folder / name for folder in folders for name in (".env", ".env.local")):
        try:
            text = decode(path.read_bytes()) if path.is_file() else ""
        except (OSError, UnicodeDecodeError):
            continue
        if text:
            from dotenv.parser import parse_stream

            found |= {line.key: line.value for line in parse_stream(io.StringIO(text)) if line.key and line.value}
    return found
