"""Running a coding client headless, with a home of its own."""

import os
import socket
from dataclasses import replace
from itertools import count
from pathlib import Path

from faultkeep.agents.coding.client import ClientSetup, CodingClient
from faultkeep.agents.runner import CommandRunner, Turn
from faultkeep.core.data import parsed_object
from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import Exit
from faultkeep.evidence.secret_rules import is_credential
from faultkeep.experiment.agent import Agent
from faultkeep.isolation.processes import Launch, find_program
from faultkeep.protocols import providers
from faultkeep.protocols.model import MISSHAPEN
from faultkeep.telemetry.receiver import ENDPOINT

# All that a client gets of the worker's environment.
_INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME")
# Clients refuse to start with no key, even for a model that needs none.
_NO_KEY = "no-key"


class CodingRunner(CommandRunner):
    """Each turn is a process. Later ones go on with the session of the first that answered."""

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
        agent, client, environment = self.agent, self._client, self.environment_of(turn)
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
