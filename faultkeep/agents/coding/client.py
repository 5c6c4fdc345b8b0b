"""The interface of a coding client, and the runner that starts one headless with a home folder of its own."""

import json
import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import ClassVar

from faultkeep.agents.runner import CommandRunner, Turn
from faultkeep.core.data import JsonObject, parsed_object
from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import Exit
from faultkeep.core.secret_rules import is_credential
from faultkeep.experiment.agent import Agent, Tool
from faultkeep.isolation.processes import Launch, find_program
from faultkeep.protocols import providers
from faultkeep.protocols.model import MISSHAPEN
from faultkeep.telemetry.receiver import ENDPOINT

# All that a client gets of the worker's environment.
_INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME")
# Clients refuse to start with no key, even for a model that needs none.
_NO_KEY = "no-key"


@dataclass(frozen=True)
class ClientSetup:
    """One start of a client. `url` is the model's, without `/v1`, and `servers` are the MCP servers' by name.

    `model` is empty for the client's own default. With `continues`, `home` holds a session to go on with.
    `otlp` is where its own telemetry is to go, if anywhere. The standard variables say so already.
    """

    home: Path
    provider: str
    url: str
    model: str
    servers: Mapping[str, str]
    tools: Sequence[Tool]
    continues: bool
    sandboxed: bool
    otlp: str = ""

    def granted(self, names: Mapping[Tool, Sequence[str]]) -> list[str]:
        """The client's own `names` for the kinds of tool that it may use."""
        return [name for tool in self.tools for name in names[tool]]

    def write(self, name: str, settings: JsonObject) -> str:
        """Write `settings` as the JSON file `name` in its home, and return the path."""
        (path := self.home / name).write_text(json.dumps(settings))
        return str(path)


@dataclass(frozen=True)
class Invocation:
    """The user's `args` go between `arguments` and `last`. The task comes on standard input."""

    arguments: Sequence[str]
    env: Mapping[str, str]
    last: Sequence[str] = ()


@dataclass(frozen=True)
class ClientOutput:
    """A client's final answer, and the error that it ended on."""

    answer: str = ""
    error: str = ""


class CodingClient(ABC):
    program: ClassVar[str]
    package: ClassVar[str]
    # Whose protocols it speaks.
    providers: ClassVar[tuple[str, ...]] = ("openai", "anthropic")
    # Where it reads its credential: the first, unless the experiment's has the name of another.
    credentials: ClassVar[tuple[str, ...]]
    has_default_model: ClassVar[bool] = False

    @abstractmethod
    def invocation(self, setup: ClientSetup) -> Invocation:
        """How to run it headless, with its updates and reports to its maker off. Settings go under `setup.home`."""

    @abstractmethod
    def read(self, events: Sequence[JsonObject]) -> ClientOutput:
        """The answer or error in `events`, the JSON lines of its standard output."""

    @property
    def missing(self) -> str:
        return f"there is no program '{self.program}'. Install it with: npm install -g {self.package}"


class CodingRunner(CommandRunner):
    """Starts a process for each turn. Later turns continue the session of the first that answered."""

    def __init__(self, agent: Agent, most_output: int, client: CodingClient) -> None:
        super().__init__(agent, most_output)
        self._client = client
        self._numbers = count(1)
        self._session: Path | None = None

    async def ask(self, turn: Turn) -> Exit:
        home = self._session or Path(self._environment.values["scratch"], f"home-{next(self._numbers)}")
        (home / "tmp").mkdir(parents=True, exist_ok=True)
        done = self._read(await (await self.spawn(self._launch(turn, home))).exit())
        if not done.code:
            self._session = self._session or home
        return done

    def _launch(self, turn: Turn, home: Path) -> Launch:
        agent, client, environment = self.agent, self._client, self._environment.with_values(turn.placeholders)
        invocation = client.invocation(self._setup(home))
        variable = agent.credential if agent.credential in client.credentials else client.credentials[0]
        defaults = {
            # A dummy key for the SDKs could outrank the credential.
            **{name: value for name, value in self._variables.items() if not is_credential(name)},
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "PWD": environment.values["workspace"],
            variable: environment.fill(f"${{env.{agent.credential}}}") if agent.credential else _NO_KEY,
            **{name: value for name, value in self._variables.items() if name.startswith(("OTEL_", "TRACEPARENT"))},
            **invocation.env,
        }
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        launch = environment.launch(agent.args, agent.env, "${workspace}", defaults, inherited)
        if not find_program(client.program, launch.cwd, launch.env.get("PATH")):
            raise Unavailable(f"on {socket.gethostname()}, {client.missing}")
        command = [client.program, *invocation.arguments, *launch.command, *invocation.last]
        return replace(launch, command=command, input=turn.text)

    def _setup(self, home: Path) -> ClientSetup:
        values = self._environment.values
        spoken = self._client.providers
        provider = next((one for one in spoken if one == values["provider"]), spoken[0])
        variable, path = next(iter(providers()[provider].base_urls.items()))
        url = self._variables[variable].removesuffix(path)
        # Only an MCP server is offered on stdio too.
        servers = {name.removeprefix("servers."): url for name, url in values.items() if f"{name}.stdio" in values}
        model = self._environment.fill(self.agent.model or values["default_model"])
        continues, otlp = self._session is not None, self._variables.get(ENDPOINT, "")
        return ClientSetup(home, provider, url, model, servers, self.agent.granted, continues, self.agent.sandbox, otlp)

    def _read(self, done: Exit) -> Exit:
        """Its events hold the whole conversation, so they are never kept in place of the answer."""
        events = [event for line in done.answer.split("\n") if (event := parsed_object(line))]
        try:
            output = self._client.read(events)
        except MISSHAPEN:
            raise Unavailable(f"this version of {self._client.program} prints what Faultkeep cannot read") from None
        if not events and not done.code:
            raise Unavailable(f"{self._client.program} printed no JSON events. Does one of 'args' change its output?")
        return done.replace(
            code=done.code or int(bool(output.error)), answer=output.answer.strip(), errors=output.error or done.errors
        )
