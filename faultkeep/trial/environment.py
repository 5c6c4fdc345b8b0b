"""What a worker shares among its trials, and what an epoch sets up around its agent: worlds, servers and models."""

import asyncio
import json
import os
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from faultkeep.core.data import parsed
from faultkeep.core.errors import Unavailable
from faultkeep.core.step import Effect
from faultkeep.evidence.files import locked
from faultkeep.experiment.agent import FIXED_GATEWAY
from faultkeep.experiment.spec import Experiment
from faultkeep.gateway.client import Pool, is_local
from faultkeep.gateway.models.providers import default_models, provider_of, sdk_variables
from faultkeep.gateway.models.scripted import Script
from faultkeep.gateway.models.upstream import Upstream
from faultkeep.gateway.server import Gateway
from faultkeep.gateway.servers import server_for, write_bridge
from faultkeep.gateway.servers.base import ToolServer
from faultkeep.instrument.wrappers import GATEWAY
from faultkeep.isolation.environment import Environment, read_dotenv
from faultkeep.isolation.processes import run_to_end
from faultkeep.isolation.scratch import remove_folder, scratch_folder
from faultkeep.isolation.warm import ForkServers
from faultkeep.loader.preflight import remote_refusal
from faultkeep.protocols import ANY, providers
from faultkeep.telemetry.receiver import LISTENER
from faultkeep.trial.hosts.router import Hosts
from faultkeep.trial.isolation import isolate
from faultkeep.trial.replay.playback import Player, RecordedServer
from faultkeep.trial.temporal import TrialServer
from faultkeep.trial.workspace import with_workspace
from faultkeep.worlds.group import Worlds, restore


@dataclass(frozen=True)
class WorkerResources:
    """The gateway, connection pool, fork servers and scratch folder that all trials of a worker share."""

    gateway: Gateway
    pool: Pool
    warm: ForkServers
    scratch: Path

    @classmethod
    async def open(cls, stack: AsyncExitStack) -> "WorkerResources":
        """Start them, for as long as `stack` lasts."""
        scratch, enter = stack.enter_context(scratch_folder()), stack.enter_async_context
        return cls(await enter(Gateway()), await enter(Pool()), await enter(ForkServers()), scratch)

    async def gateway_for(self, stack: AsyncExitStack, fixed: str) -> tuple[Gateway, str]:
        """The worker's own gateway; or one at the `fixed` URL, with its token, for as long as `stack` lasts."""
        if not fixed:
            return self.gateway, ""
        if (parts := FIXED_GATEWAY.fullmatch(fixed)) is None:
            raise Unavailable(
                "the agent's gateway must be http://127.0.0.1:PORT/ and a secret of 16 or more characters"
            )
        # Other runs may be using the same service.
        await stack.enter_async_context(locked(Path(tempfile.gettempdir(), f"faultkeep-gateway-{parts[1]}.lock")))
        return await stack.enter_async_context(Gateway(int(parts[1]))), parts[2]


# Where the SDKs of a provider that the experiment does not name are sent, to be refused.
UNNAMED = "unnamed"
_SETUP_SECONDS = 300


@dataclass(frozen=True)
class WorldCopy:
    """Throwaway worlds, and an environment that points at them."""

    worlds: Worlds
    environment: Environment


@dataclass(frozen=True)
class TrialEnvironment:
    """The worlds, tool servers and models of one epoch. `https` holds the agent's variables for HTTPS."""

    experiment: Experiment
    environment: Environment
    worlds: Worlds
    servers: dict[str, ToolServer]
    models: dict[str, Script | Upstream]
    providers: dict[str, str]
    scratch: Path
    pool: Pool
    hosts: Hosts
    temporal: TrialServer | None = None
    https: dict[str, str] = field(default_factory=dict)

    @classmethod
    async def build(
        cls,
        stack: AsyncExitStack,
        experiment: Experiment,
        environment: Environment,
        scratch: Path,
        pool: Pool,
        player: Player | None,
        hosts: Hosts,
    ) -> "TrialEnvironment":
        """Restore the worlds under `scratch`, run `setup` and start the servers, for as long as `stack` lasts.

        `environment` must hold the gateway's URL. With a `player`, models and servers may be served from its record.
        Raises Unavailable if a part does not start.
        """
        scratch = _folder(stack, scratch)
        environment.masks.add("scratch", str(scratch))
        isolation = await isolate(stack, experiment, environment, scratch, _folder(stack, scratch.parent))
        environment = replace(environment, isolation=isolation)
        if isolation.view and isolation.view.seen.is_relative_to(scratch.parent):
            environment.masks.add("project", str(isolation.view.seen))
        hosts.open(stack, environment, pool, scratch / ".trusted")
        worlds = await restore(stack, experiment, environment, scratch)
        # No world's name starts with a dot.
        (own := scratch / ".own").mkdir()
        values = {**worlds.placeholders, **_urls(experiment, environment, scratch), "scratch": str(own)}
        environment = environment.with_values(values)
        await hosts.start(stack, environment)
        agent = experiment.agent
        temporal = await TrialServer.start(stack, agent, agent.temporal, environment, pool) if agent.temporal else None
        if experiment.setup:
            environment = environment.with_values(await _set_up(experiment.setup, environment))
        models, owners = _models(experiment, environment, pool)
        if first := next(iter(models), None):
            # For a coding agent. Codex offers its tools as plain calls only to a model that it does not know.
            name = "scripted" if isinstance(models[first], Script) else ""
            environment = environment.with_values({"provider": owners[first], "default_model": name})
        environment = await with_workspace(experiment, environment, scratch)
        if player and player.playback.offline:
            # With no rules, it answers nothing; and the agent is given dummy keys.
            models = dict.fromkeys(models, Script((), "", ""))
        hosts.learn_models(environment, models, owners)
        servers: dict[str, ToolServer] = {
            name: RecordedServer(name, player.recording.trial)
            if player and player.playback.tools
            else await _serve(stack, name, experiment, environment, pool)
            for name in experiment.servers
        }
        # What setup and the servers wrote on their way up is the starting state, not the agent's doing.
        await asyncio.to_thread(worlds.skip)
        servers |= hosts.servers
        return cls(experiment, environment, worlds, servers, models, owners, scratch, pool, hosts, temporal)

    def agent_variables(self) -> dict[str, str]:
        """The environment variables that point the agent's SDKs and wrappers at the gateway."""
        own = {GATEWAY: self.environment.values["gateway"]}
        if listener := LISTENER.get():
            own |= listener.variables(own[GATEWAY])
        if not self.experiment.all_models:
            return own | self.https
        values, chosen = self.environment.values, default_models(self.experiment, self.declared_providers)
        urls = {
            p: values[f"models.{chosen[p]}"] if p in chosen else f"{values['gateway']}/{UNNAMED}/{p}"
            for p, provider in providers().items()
            if p in chosen or not provider.on_request
        }
        relayed = any(isinstance(one, Upstream) for one in self.models.values())
        own |= sdk_variables(
            urls,
            own_keys=_own_keys(self.experiment, self.environment, dotenv=relayed),
            keyless={
                p for p, name in chosen.items() if self.providers[name] == ANY or isinstance(self.models[name], Script)
            },
        )
        secure = {name: own[name].replace("http", "https", 1) for name in self.https_variables() if name in own}
        return own | secure | self.https

    @property
    def declared_providers(self) -> dict[str, str]:
        """`providers`, without the well-known ones that the agent has called at their own URLs."""
        return {name: self.providers[name] for name in self.experiment.all_models}

    def agent_settings(self) -> dict[str, str]:
        """The credentials and CA bundles as the agent will see them."""
        return _settings(self.experiment, self.environment)

    def https_variables(self) -> list[str]:
        """The base-URL variables that must lead to the gateway over HTTPS."""
        settings = self.agent_settings()
        return [name for one in providers().values() for name in one.https_variables(settings) if self.models]

    @asynccontextmanager
    async def temporary_copy(self, undo: Sequence[Effect] = ()) -> AsyncIterator[WorldCopy]:
        """Copies of the worlds and of the view of the project, with `undo` taken back."""
        async with AsyncExitStack() as stack:
            folder = _folder(stack, self.scratch)
            isolation = await self.environment.isolation.fork(stack, _folder(stack, self.scratch.parent))
            worlds = await asyncio.to_thread(self.worlds.fork, folder, undo, isolation)
            stack.push_async_callback(asyncio.to_thread, worlds.close)
            yield WorldCopy(worlds, replace(self.environment, isolation=isolation).with_values(worlds.placeholders))

    @asynccontextmanager
    async def second_server(self, name: str, environment: Environment) -> AsyncIterator[ToolServer]:
        """Another instance of the tool server `name`, on the worlds that `environment` points at."""
        async with AsyncExitStack() as stack:
            yield await _serve(stack, name, self.experiment, environment, self.pool)


def _folder(stack: AsyncExitStack, parent: Path) -> Path:
    folder = Path(tempfile.mkdtemp(dir=parent))
    stack.push_async_callback(asyncio.to_thread, remove_folder, folder)
    return folder


def _urls(experiment: Experiment, environment: Environment, scratch: Path) -> dict[str, str]:
    gateway = environment.values["gateway"]
    models = {f"models.{name}": f"{gateway}/models/{name}" for name in experiment.all_models}
    servers = {f"servers.{name}": f"{gateway}/servers/{name}" for name in experiment.servers}
    for name in (name for name, server in experiment.servers.items() if server.protocol == "mcp"):
        servers[f"servers.{name}"] += "/mcp"
        write_bridge(bridge := scratch / f".bridge-{name}", servers[f"servers.{name}"])
        servers[f"servers.{name}.stdio"] = str(bridge)
    bridges = {
        name.split(".")[1]: {"command": path, "args": []} for name, path in servers.items() if name.count(".") == 2
    }
    if bridges:
        # Clients differ on the key, and ignore the one that is not theirs.
        (config := scratch / ".mcp.json").write_text(json.dumps({"mcpServers": bridges, "servers": bridges}))
        servers["mcp_config"] = str(config)
    return {**models, **servers, **({"model_url": next(iter(models.values()))} if models else {})}


async def _set_up(command: Sequence[str], environment: Environment) -> dict[str, str]:
    try:
        done = await run_to_end(environment.launch(command), _SETUP_SECONDS)
    except TimeoutError:
        raise Unavailable(f"setup was still running after {_SETUP_SECONDS}s") from None
    if done.code:
        raise Unavailable(f"setup {done.summary}")
    printed = parsed(done.answer)
    if not isinstance(printed, dict):
        printed = dict(line.split("=", 1) for line in done.answer.splitlines() if "=" in line)
    values = {name.strip(): value if isinstance(value, str) else json.dumps(value) for name, value in printed.items()}
    environment.masks.add_credentials("setup", values)
    return {f"setup.{name}": value for name, value in values.items()}


def _models(
    experiment: Experiment, environment: Environment, pool: Pool
) -> tuple[dict[str, Script | Upstream], dict[str, str]]:
    models: dict[str, Script | Upstream] = {}
    owners = {}
    for name, model in experiment.all_models.items():
        url = environment.fill(model.upstream or "")
        headers = {header: environment.fill(value) for header, value in model.headers.items()}
        environment.masks.add_url(f"models.{name}", url)
        environment.masks.add_credentials("header", headers)
        owners[name] = provider_of(model, url)
        if model.script:
            models[name] = Script(model.script, environment.values["task"], environment.values["trial"])
        else:
            models[name] = Upstream(url, headers, pool, _settings(experiment, environment))
    return models, owners


def _own_keys(experiment: Experiment, environment: Environment, *, dotenv: bool) -> dict[str, str]:
    """The credentials and CA bundles that the agent gets from its `env`, and if asked, from its `.env` files."""
    agent, folder = experiment.agent, environment.folder
    names = {name for provider in providers().values() for name in provider.keys}
    names |= {name for name in agent.env if name.endswith(("_CA_BUNDLE", "_CA_CERTS"))}
    found = read_dotenv(folder, folder / agent.cwd) if dotenv else {}
    return found | {name: environment.fill(value) for name, value in agent.env.items() if name in names}


def _settings(experiment: Experiment, environment: Environment) -> dict[str, str]:
    """The agent's settings: its `env` outranks the worker's variables, and those its `.env` files."""
    return {
        **_own_keys(experiment, environment, dotenv=True),
        **os.environ,
        **_own_keys(experiment, environment, dotenv=False),
    }


async def _serve(
    stack: AsyncExitStack, name: str, experiment: Experiment, environment: Environment, pool: Pool
) -> ToolServer:
    settings = experiment.servers[name]
    host = urlsplit(environment.fill(settings.url or "")).hostname
    if host and not is_local(host) and not experiment.allow_remote:
        raise Unavailable(remote_refusal(host))
    server = server_for(name, settings, environment, pool)
    stack.push_async_callback(server.stop)
    await server.start()
    return server
