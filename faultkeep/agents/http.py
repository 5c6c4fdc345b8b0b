"""A service as an agent."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import quote, urlsplit

from faultkeep.agents.runner import Turn
from faultkeep.core.data import Json, JsonObject, as_text, at_path, parsed
from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import Exit
from faultkeep.core.exchange import BrokenReply, Request
from faultkeep.core.placeholders import map_text
from faultkeep.core.text import clipped, seconds
from faultkeep.experiment.agent import Agent, Service
from faultkeep.gateway.client import Pool, listening, local_port
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.launcher import with_launcher
from faultkeep.isolation.processes import Process
from faultkeep.protocols import sse

_WHO = "the agent's service"
# With its gateway closed, a service's calls fail at once, and it soon gives up.
_SETTLE_TIMEOUT = 30
# What an Exit says of a request that was given up because the trial stopped.
_KILLED = -9


class HttpRunner:
    """Each turn is one request. A status above 299 that is not accepted, or a broken reply, is a crash."""

    def __init__(self, agent: Agent, service: Service, most_output: int, pool: Pool) -> None:
        self._agent, self._service, self._most_output, self._pool = agent, service, most_output, pool
        self._process: Process | None = None
        self._requests: set[asyncio.Task[Exit]] = set()
        self._stopped = asyncio.Event()

    async def start(self, environment: Environment, variables: Mapping[str, str]) -> Exit | None:
        service, self._environment, self._stopped = self._service, environment, asyncio.Event()
        # A service reads its trace from each request, and one that was already running has none of our variables.
        self._trace = {"traceparent": variables["TRACEPARENT"]} if "TRACEPARENT" in variables else {}
        url = environment.with_values({"turn": "1", "messages": ""}).fill(service.url)
        environment.masks.add_url("agent", url)
        if service.start:
            if await listening(url):
                raise Unavailable(f"something else already listens at the URL of {_WHO}. Give it ${{port}}")
            launch = environment.launch(service.start, self._agent.env, self._agent.cwd, variables)
            launch = with_launcher(launch, self._agent)
            self._process = await environment.start(launch)
            for port in {local_port(url), local_port(environment.fill(service.ready or ""))} - {0}:
                environment.isolation.expose(port, self._process)
        elif not await listening(url):
            raise Unavailable(f"nothing listens at {urlsplit(url).netloc.rpartition('@')[2]}. Start {_WHO} first")
        try:
            async with asyncio.timeout(service.ready_within):
                while not (await self._healthy(service.ready) if service.ready else await listening(url)):
                    if self._process and not self._process.running:
                        done = await self._process.exit()
                        return done.replace(code=done.code or 1, answer="")
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise Unavailable(f"{_WHO} was not ready after {seconds(service.ready_within)} (ready_within)") from None
        return None

    async def ask(self, turn: Turn) -> Exit:
        request, stopped = asyncio.create_task(self._request(turn)), asyncio.create_task(self._stopped.wait())
        self._requests.add(request)
        try:
            await asyncio.wait([request, stopped], return_when=asyncio.FIRST_COMPLETED)
        finally:
            stopped.cancel()
        done = request.result() if request.done() and not request.cancelled() else Exit(code=_KILLED)
        if done.code > 0 and self._process and not self._process.running:
            return (ended := await self._process.exit()).replace(code=ended.code or 1, answer="")
        return done

    async def cancel(self) -> None:
        for request in self._requests:
            request.cancel()
        await asyncio.gather(*self._requests, return_exceptions=True)

    async def finish(self) -> Exit | None:
        return None

    async def stop(self) -> None:
        self._stopped.set()
        if self._process:
            await self._process.stop()

    async def settle(self) -> None:
        """Wait for open requests to a service that we cannot stop, or their calls would land in the next trial."""
        if self._requests:
            await asyncio.wait(self._requests, timeout=0 if self._process else _SETTLE_TIMEOUT)
        await self.cancel()

    async def _healthy(self, url: str) -> bool:
        with suppress(Unavailable, BrokenReply):
            reply = await self._pool.send(
                _WHO, self._environment.fill(url), Request("GET", "", {}, b""), self._headers()
            )
            await reply.read()
            return (reply.status or 0) < 300
        return False

    def _headers(self, environment: Environment | None = None) -> dict[str, str]:
        environment = environment or self._environment.with_values({"turn": "0", "messages": ""})
        headers = {name: environment.fill(value) for name, value in self._service.headers.items()}
        environment.masks.add_credentials("header", headers)
        return headers

    async def _request(self, turn: Turn) -> Exit:
        service, values = self._service, turn.placeholders
        plain = self._environment.with_values(values)
        # In a URL or a header, the user's words must stay one value.
        escaped = self._environment.with_values({name: quote(value, safe="") for name, value in values.items()})
        body = map_text(service.body, lambda text: turn.messages if text == "${messages}" else plain.fill(text))
        kind = "text/plain; charset=utf-8" if isinstance(body, str) else "application/json"
        data = b"" if service.method == "GET" else as_text(body).encode(errors="replace")
        received = bytearray()
        try:
            request = Request(service.method, "", {"content-type": kind, **self._trace}, data)
            reply = await self._pool.send(_WHO, escaped.fill(service.url), request, self._headers(escaped))
            async for event in reply.events:
                received += event
                if len(received) > self._most_output:
                    return Exit(flooded=True)
        except (Unavailable, BrokenReply) as error:
            # A process that has died is seen to have done so a moment later.
            await asyncio.sleep(0.1)
            return Exit(code=1, errors=f"the request to it broke off: {error}")
        text = received.decode(errors="replace").strip()
        if reply.status in service.accept:
            return Exit(answer=text)
        if (reply.status or 0) >= 300:
            return Exit(code=1, errors=f"HTTP {reply.status}: {clipped(text, 2000)}")
        return pick_answer(service, reply.headers.get("content-type", ""), bytes(received))


def pick_answer(service: Service, content_type: str, body: bytes) -> Exit:
    """The answer in a reply: what lies at the path `answer` in the events that `event` selects."""
    text, whole = body.decode(errors="replace").strip(), parsed(body)
    if not (service.answer or service.event or service.take == "last"):
        return Exit(answer=whole if isinstance(whole, str) else text)
    if content_type.startswith(sse.CONTENT_TYPE):
        events = [event for event in map(_name_and_data, sse.split(body)) if event[1] not in {None, "[DONE]"}]
    else:
        events = [("", line.decode(errors="replace")) for line in (body.splitlines() if whole is None else [body])]
    found = []
    for name, data in events:
        value = parsed(data or "")
        with suppress(LookupError):
            if data is not None and _selects(service.event, name, value):
                # Text that only happens to be JSON, such as a number, stays as it was written.
                found.append(
                    _at(value, service.answer) if service.answer else value if isinstance(value, str) else data
                )
    pieces = [as_text(piece) for piece in found if piece is not None]
    if not found:
        wanted = [service.answer and f"'{service.answer}'", f"event {as_text(service.event)}" if service.event else ""]
        missing = " in an ".join(filter(None, wanted)) or "event"
        return Exit(code=1, errors=f"its reply has no {missing}: {clipped(text, 300)}")
    return Exit(answer="".join(pieces[-1:] if service.take == "last" else pieces).strip())


def _name_and_data(event: bytes) -> tuple[str, str | None]:
    """A server-sent event's name, and its data if it has any."""
    fields = [line.decode("utf-8-sig", errors="replace").partition(":") for line in event.splitlines()]
    names, data = ([value.removeprefix(" ") for key, _, value in fields if key == one] for one in ("event", "data"))
    return names[-1] if names else "message", "\n".join(data) if data else None


def _selects(wanted: str | JsonObject, name: str, value: Json) -> bool:
    """Whether an event is `wanted`: by a glob for its name, `type` or `event`, or by values. Raises LookupError."""
    if isinstance(wanted, dict):
        return all(_at(value, path) == expected for path, expected in wanted.items())
    names = [name, *(value.get(key) for key in ("type", "event") if isinstance(value, dict))]
    return not wanted or any(isinstance(one, str) and fnmatchcase(one, wanted) for one in names)


def _at(value: Json, path: str) -> Json:
    return at_path(value, path.removeprefix("$.").split("."))
