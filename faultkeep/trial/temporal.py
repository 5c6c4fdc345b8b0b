"""The Temporal server that one epoch has to itself, for an agent that is a Temporal workflow.

Its task queues and workflow ids are the trial's alone, it knows nothing of our runs, and all its workflows end with it.
"""

import asyncio
import logging
import os
import re
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from urllib.parse import quote

from faultkeep.core.data import JsonObject, parsed_object
from faultkeep.core.errors import BadInput, Unavailable
from faultkeep.core.exchange import BrokenReply, Request
from faultkeep.experiment.agent import Agent, Temporal
from faultkeep.gateway.client import Pool
from faultkeep.instrument.temporal import ADDRESS, NAMESPACE
from faultkeep.isolation.environment import Environment, read_dotenv
from faultkeep.isolation.processes import Launch, Process, free_port
from faultkeep.isolation.temporal_program import COMMON_OPTIONS, server_variables, temporal_binary

_WHO = "the trial's Temporal server"
_USUAL_PORT = 7233
_START_SECONDS, _QUERY_SECONDS, _ATTEMPTS = 90, 30, 3
_HOST_AND_PORT = re.compile(r"(?P<scheme>\w+://)?[\w.-]+:\d+/?")
# The SDKs' own settings that would select another server, or a way of logging in that this one does not have.
_CLEARED = re.compile(r"TEMPORAL_(PROFILE|API_KEY|TLS.*|GRPC_META_.*|CODEC_.*)")


@dataclass(frozen=True)
class TrialServer:
    """A dev server in `process`, whose HTTP API is at `api`."""

    process: Process
    api: str
    pool: Pool

    @classmethod
    async def start(
        cls, stack: AsyncExitStack, agent: Agent, settings: Temporal, environment: Environment, pool: Pool
    ) -> "TrialServer":
        """Start it for as long as `stack` lasts, and point the processes of `environment` at it. Raises Unavailable.

        In a network of the trial's own it has the usual port on every address, where a client in any language finds it.
        """
        isolation = environment.isolation
        inside = isolation.own_network
        try:
            program = await temporal_binary(logging.getLogger(__name__).warning)
        except BadInput as error:
            raise Unavailable(str(error)) from error
        # Another program may take a port between our choosing it and the server's binding it.
        for _ in range(_ATTEMPTS):
            port, http = _USUAL_PORT if inside else free_port(), free_port()
            command = [program, "server", "start-dev", "--headless", "--log-level", "error", *COMMON_OPTIONS]
            command += ["--ip", "0.0.0.0" if inside else "127.0.0.1", "--port", str(port), "--http-port", str(http)]
            launch = Launch(
                [*command, *map(environment.fill, settings.args)],
                server_variables(),
                environment.folder,
                isolation=isolation if inside else None,
            )
            process = await Process.start(launch, stdin=True)
            stack.push_async_callback(process.stop)
            if await _ready(process):
                break
        else:
            raise Unavailable(f"{_WHO} did not start: it {(await process.stop()).summary}")
        if inside:
            isolation.expose(http, process)
        else:
            isolation.allow(port)
        given = {**read_dotenv(environment.folder, environment.folder / agent.cwd), **os.environ}
        isolation.variables |= variables(f"127.0.0.1:{port}", given)
        return cls(process, f"http://127.0.0.1:{http}/api/v1/namespaces", pool)

    async def unfinished(self) -> str:
        """What some workflow has yet to do, or an empty string. One that waits for a signal or a timer has nothing."""
        running = quote('ExecutionStatus="Running"')
        for space in (await self._get("")).get("namespaces", ()):
            if (name := space["namespaceInfo"]["name"]) == "temporal-system":
                continue
            workflows = f"/{quote(name, safe='')}/workflows"
            for one in (await self._get(f"{workflows}?query={running}")).get("executions", ()):
                state = await self._get(f"{workflows}/{quote(one['execution']['workflowId'], safe='')}")
                pending = [
                    f"the activity {task['activityType']['name']}" for task in state.get("pendingActivities", ())
                ]
                if pending or state.get("pendingWorkflowTask"):
                    what = next(iter(pending), "a task")
                    return f"the workflow {one['type']['name']} had {what} pending on '{one['taskQueue']}'"
        return ""

    async def _get(self, path: str) -> JsonObject:
        try:
            async with asyncio.timeout(_QUERY_SECONDS):
                reply = await self.pool.send(_WHO, self.api + path, Request("GET", "", {}, b""), {"host": "localhost"})
                body = parsed_object(b"".join(await reply.read()))
        except (TimeoutError, BrokenReply):
            raise Unavailable(f"{_WHO} did not answer") from None
        if reply.status != 200:
            raise Unavailable(f"{_WHO} answered {reply.status}: {body.get('message')}")
        return body


def variables(address: str, given: Mapping[str, str]) -> dict[str, str]:
    """The variables that lead to the server at `address`, in place of the Temporal settings among those `given`.

    A setting is emptied and not removed, so that a `.env` file does not bring it back.
    """
    own = {}
    for name, value in given.items():
        if _CLEARED.fullmatch(name):
            own[name] = ""
        elif name.startswith("TEMPORAL_") and (url := _HOST_AND_PORT.fullmatch(value)):
            own[name] = f"http://{address}" if url["scheme"] else address
    if "" in own.values():
        # The SDKs take even an empty key or certificate as a reason to use TLS.
        own["TEMPORAL_TLS"] = "false"
    own |= {"TEMPORAL_NAMESPACE": NAMESPACE, "TEMPORAL_CONFIG_FILE": os.devnull}
    return own | {"TEMPORAL_ADDRESS": address, ADDRESS: address}


async def _ready(process: Process) -> bool:
    """Whether the server prints its address, which it does once its namespaces are in place."""
    assert process.child.stdout
    with suppress(TimeoutError):
        async with asyncio.timeout(_START_SECONDS):
            async for line in process.child.stdout:
                if b"Server:" in line:
                    return True
    await process.stop()
    return False
