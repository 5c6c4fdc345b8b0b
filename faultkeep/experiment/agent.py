"""The agent that an experiment runs, and what it is asked."""

import re
import secrets
import shlex
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from faultkeep.core.data import Json, canonical
from faultkeep.core.placeholders import names_in
from faultkeep.core.settings import Command, Duration, FieldError, Function, Settings, Text, Texts, listed
from faultkeep.experiment.parts import Program, Url

FIXED_GATEWAY = re.compile(r"http://127\.0\.0\.1:([1-9]\d{0,4})/([\w-]{16,}|\$\{[^}]+\})/?", re.ASCII)


class Task(Settings):
    """What the user says, turn by turn. Each turn waits for the answer to the one before."""

    turns: Annotated[tuple[Text, ...], Field(min_length=1)]

    @property
    def text(self) -> str:
        return "\n".join(self.turns)


def _task(value: object) -> object:
    if isinstance(value, list):
        raise ValueError("expected text. For several tasks write 'tasks:'; for a dialogue, {turns: [...]}.")
    return value if isinstance(value, dict | Task) else {"turns": [value]}


WrittenTask = Annotated[Task, BeforeValidator(_task)]


class Service(Settings):
    """An agent behind HTTP. One that Faultkeep does not `start` must be pointed at the fixed `gateway`."""

    url: Url
    start: Command | None = None
    ready: Url | None = None
    ready_within: Duration = Field(60.0, gt=0)
    method: Literal["POST", "PUT", "PATCH", "GET"] = "POST"
    headers: dict[str, Text] = {}
    body: Json = {"task": "${task}"}
    answer: Text = ""
    event: str | dict[str, Json] = ""
    take: Literal["all", "last"] = "all"
    accept: Annotated[tuple[int, ...], BeforeValidator(listed)] = (409,)
    linger: Duration | None = None
    gateway: str | None = None

    def validation_errors(self) -> list[FieldError]:
        example = f"gateway: http://127.0.0.1:8900/{secrets.token_hex(12)}"
        if self.gateway is not None and not FIXED_GATEWAY.fullmatch(fill_port(self.gateway)):
            return [(("gateway",), f"expected a loopback port and a secret of 16 or more characters, as in {example}")]
        if self.start is None and self.gateway is None:
            return [
                ((), f"give 'start'; or, for a service that is already running, a fixed URL to point it at: {example}")
            ]
        if self.start is None and "${port}" in self.url:
            return [(("url",), "${port} is for a service that Faultkeep starts. Write the port that it listens on.")]
        return []

    def request_has(self, placeholder: str) -> bool:
        return placeholder in names_in(canonical([self.url, self.headers, self.body]))

    @property
    def per_trial(self) -> bool:
        return self.gateway is None and "${port}" in self.url


def fill_port(url: str) -> str:
    """`url` with dummy values for its placeholders, so that its form can be checked."""
    return "http://127.0.0.1:1/${token}" if url.startswith("${") else re.sub(r":\$\{[^}]+\}", ":1", url)


def _arguments(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _variable(value: str) -> str:
    if not (match := re.fullmatch(r"\$\{env\.(\w+)\}|([A-Z_][A-Z0-9_]*)", value, re.ASCII)):
        # What was written may be the key itself, so it is not repeated.
        raise ValueError("expected the name of an environment variable, such as ANTHROPIC_API_KEY, not its value.")
    return match[1] or match[2]


class Temporal(Settings):
    """An agent that is a Temporal workflow. Each trial gets a dev server of its own, started with `args`.

    `worker` runs beside the agent, if that does not run its own.
    """

    worker: Command | None = None
    args: Annotated[tuple[Text, ...], BeforeValidator(_arguments)] = ()


def _temporal(value: object) -> object:
    if not (value is None or isinstance(value, bool | dict | Temporal)):
        raise ValueError("expected true, false, or keys as in {worker: python worker.py}.")
    return {} if value is True else None if value is False else value


Tool = Literal["read", "edit", "shell"]
_CODING_ONLY = ("args", "tools", "credential", "model")


class Agent(Program):
    """`tools` are a coding agent's own, and `model` is the one that it asks for. `readable` adds to a sandbox.

    `wrap` names the agent's own Python functions that are tools, so that faults reach them with no edit. `stdin` is
    what a command reads on its standard input.
    """

    python: Function | None = None
    http: Service | None = None
    interpreter: str = "${python}"
    warm: bool = True
    wrap: Annotated[tuple[Function, ...], BeforeValidator(listed)] = ()
    stdin: Text = ""
    temporal: Annotated[Temporal | None, BeforeValidator(_temporal)] = None
    coding_agent: Literal["claude-code", "codex", "copilot", "opencode"] | None = None
    args: Annotated[tuple[Text, ...], BeforeValidator(_arguments)] = ()
    tools: Annotated[tuple[Tool, ...], BeforeValidator(listed)] = ("read",)
    credential: Annotated[str, AfterValidator(_variable)] | None = None
    model: Text | None = None
    sandbox: bool = False
    readable: Texts = ()

    def validation_errors(self) -> list[FieldError]:
        found = self.exactly_one("command", "python", "http", "coding_agent")
        found += [
            ((key,), f"'{key}' is for a coding_agent. Remove it.")
            for key in _CODING_ONLY
            if not self.coding_agent and getattr(self, key) != Agent.model_fields[key].default
        ]
        if self.sandbox and self.http:
            found.append((("sandbox",), "a service could not be reached in a sandbox. Run the agent as a command."))
        if self.wrap and (self.coding_agent or not self.ours):
            found.append((("wrap",), "only a Python agent that Faultkeep starts can be wrapped. Remove it."))
        if self.temporal and (self.coding_agent or not self.ours):
            found.append(
                (("temporal",), "only an agent of yours that Faultkeep starts can be given a server. Remove it.")
            )
        if self.temporal and self.sandbox:
            found.append((("temporal",), "a sandbox could not reach the trial's Temporal server. Remove 'sandbox'."))
        if self.stdin and not self.command:
            found.append((("stdin",), "only a 'command' is given standard input. Remove it."))
        if self.readable and not self.sandbox:
            found.append((("readable",), "'readable' widens a sandbox. Say sandbox: true, or remove it."))
        return found

    @property
    def granted(self) -> tuple[Tool, ...]:
        """The tools that it may use. `edit` implies `read`, since clients edit only what they have read."""
        return tuple(dict.fromkeys(("read", *self.tools) if "edit" in self.tools else self.tools))

    @property
    def ours(self) -> bool:
        """Whether Faultkeep starts it, and so can stop it."""
        return self.http is None or self.http.start is not None
