"""Starting all that a trial would, and stopping the agent at its first call, which goes nowhere and costs nothing."""

import asyncio
from contextlib import AsyncExitStack, suppress

from faultkeep.core.conversation import estimate_tokens
from faultkeep.core.data import canonical
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Request
from faultkeep.experiment.agent import Task
from faultkeep.experiment.spec import Experiment
from faultkeep.gateway.servers import ToolServer
from faultkeep.gateway.servers.handshake import call_afresh
from faultkeep.isolation.environment import Environment
from faultkeep.payloads.runs import Slot
from faultkeep.protocols.mcp import Rpc, response_in
from faultkeep.trial.epoch import LiveTrial
from faultkeep.trial.resources import WorkerResources
from faultkeep.trial.warnings import DryRunResult

_LISTING = 20


async def dry_run(experiment: Experiment, environment: Environment) -> DryRunResult:
    """Raises Unavailable if a world or a server does not come up."""
    opening = Task(turns=experiment.all_tasks[0].turns[:1])
    async with AsyncExitStack() as stack:
        site = await WorkerResources.open(stack)
        trial = LiveTrial(
            experiment.model_copy(update={"task": opening, "tasks": None}), Slot(label="c1"), 1, site, None
        )
        stack.push_async_callback(trial.close)
        await trial.start(environment.with_values({"task": opening.text}), (), ())
        scene = trial.scene
        speakers = [name for name, server in experiment.servers.items() if server.protocol == "mcp"]
        tools = {tool for name in speakers for tool in await _tools_of(scene.stage.servers[name])}
        tools |= {tool for server in experiment.servers.values() for tool in server.tools}
        glimpse = DryRunResult(tools=tuple(sorted(tools)), resources=scene.stage.worlds.resources())
        called, ended = asyncio.ensure_future(trial.outbox.next()), asyncio.ensure_future(trial.closing())
        await asyncio.wait([called, ended], return_when=asyncio.FIRST_COMPLETED)
        for task in (called, ended):
            task.cancel()
        if (first := min(scene.open, key=lambda parked: parked.number, default=None)) is None:
            return glimpse.replace(closing=ended.result())
        if first.conversation is None:
            return glimpse.replace(first=first.arrival)
        offered = len(canonical(trial.definitions)) // 4
        return glimpse.replace(
            first=first.arrival,
            tools=tuple(sorted({*tools, *first.conversation.tools})),
            tokens=estimate_tokens(first.conversation.messages) + offered,
        )


async def _tools_of(server: ToolServer) -> list[str]:
    """Empty if it will not say: the agent may speak another revision with it."""

    def request(method: str, **params: object) -> Request:
        headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
        return Request("POST", "", headers, Rpc({"jsonrpc": "2.0", "id": 1}).encode(method=method, params=params))

    client = {"name": "faultkeep", "version": "1"}
    greeting = request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
    with suppress(TimeoutError, BrokenReply, KeyError, TypeError):
        reply = await asyncio.wait_for(call_afresh(server, request("tools/list"), greeting), _LISTING)
        if reply.status in {401, 403}:
            raise Unavailable(f"a tool server answered {reply.status}. Give it its key under 'headers'")
        if response := response_in(b"".join(await reply.read())):
            return [str(tool["name"]) for tool in response.result["tools"]]
    return []
