"""A client of the Temporal server that the settings select."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar
from urllib.parse import quote

from google.protobuf.duration_pb2 import Duration
from temporalio.api.enums.v1 import IndexedValueType, TaskQueueType
from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest, UpdateNamespaceRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter
from temporalio.service import RPCError

from faultkeep.core.errors import BadInput, Unavailable
from faultkeep.evidence.archive import Archive
from faultkeep.evidence.blobs import data_converter
from faultkeep.evidence.home import Home
from faultkeep.payloads.runs import EXPERIMENT_ATTRIBUTE, VERDICT_ATTRIBUTE
from faultkeep.runtime.embedded import SELECTS_A_SERVER, Embedded

T = TypeVar("T")
_RETENTION = timedelta(days=90)
_ATTEMPTS = 3
SERVER = "FAULTKEEP_SERVER"


@dataclass(frozen=True)
class Connection:
    client: Client
    home: Home
    archive: Archive
    address: str
    ui: str
    embedded: Embedded | None

    def announce(self, say: Callable[[str], None]) -> None:
        """Before a run is started, say where its history goes, if only `TEMPORAL_*` has chosen that."""
        if not (self.embedded or os.environ.get(SERVER)):
            where = f"the Temporal server at {self.address} (namespace {self.client.namespace})"
            say(f"Using {where}, from TEMPORAL_*. {SERVER}=embedded keeps runs off it.")

    def link(self, workflow: str) -> str:
        """A workflow's page in the UI, if it is known where that is."""
        return self.ui and f"{self.ui}/namespaces/{quote(self.client.namespace)}/workflows/{quote(workflow, safe='')}"

    async def searchable(self) -> bool:
        """Whether the namespace has our search attributes. They are added where that is allowed."""
        if self.embedded:
            return True
        namespace, service = self.client.namespace, self.client.operator_service
        try:
            known = await service.list_search_attributes(ListSearchAttributesRequest(namespace=namespace))
            wanted = {EXPERIMENT_ATTRIBUTE, VERDICT_ATTRIBUTE} - set(known.custom_attributes)
            if wanted:
                attributes = dict.fromkeys(wanted, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD)
                request = AddSearchAttributesRequest(namespace=namespace, search_attributes=attributes)
                await service.add_search_attributes(request)
        except RPCError:
            # Temporal Cloud refuses the operator service. Any server refuses a query on an attribute that it lacks.
            try:
                await self.client.count_workflows(f'{EXPERIMENT_ATTRIBUTE}="x" AND {VERDICT_ATTRIBUTE}="x"')
            except RPCError:
                return False
        return True

    async def has_worker(self, queue: str) -> bool:
        """Whether a worker polled `queue` lately. The server remembers one for some minutes."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        return bool((await self.client.workflow_service.describe_task_queue(request)).pollers)

    async def supervise(self, *work: Awaitable[T]) -> T:
        """Wait for the first of `work`. Meanwhile restart the embedded server if it dies, and check disk space."""

        async def watch_disk() -> None:
            while True:
                await asyncio.sleep(0.5)
                self.home.require_room()

        tasks = [asyncio.ensure_future(one) for one in work]
        monitors = [asyncio.create_task(watch_disk())]
        monitors += [asyncio.create_task(self.embedded.keep_up())] if self.embedded else []
        try:
            await asyncio.wait([*tasks, *monitors], return_when=asyncio.FIRST_COMPLETED)
            for monitor in monitors:
                if monitor.done():
                    monitor.result()
            return next(task for task in tasks if task.done()).result()
        finally:
            for task in (*tasks, *monitors):
                task.cancel()
            await asyncio.gather(*tasks, *monitors, return_exceptions=True)


def identity() -> str:
    return f"{os.getpid()}@{socket.gethostname()}"


@asynccontextmanager
async def connect(
    home: Home, archive: Archive, say: Callable[[str], None], *, agents_settings: bool = False
) -> AsyncIterator[Connection]:
    """Connect to the server that `TEMPORAL_*` selects, or else to the embedded one. `say` gets progress messages.

    With `agents_settings` those variables are taken for the agent's own, unless `FAULTKEEP_SERVER` says otherwise.
    """
    home.create()
    try:
        if _is_external(say, agents_settings):
            settings = _settings()
            client, ui = await _client(settings, archive), os.environ.get("FAULTKEEP_UI_URL", "").rstrip("/")
            yield Connection(client, home, archive, settings["target_host"], ui, None)
            return
        embedded = Embedded(home, say)
        async with embedded.running():
            client, server = await _embedded_client(embedded, archive), embedded.server
            address = f"127.0.0.1:{server.port}"
            # The dev server would delete a closed run after a day.
            config = NamespaceConfig(workflow_execution_retention_ttl=Duration(seconds=int(_RETENTION.total_seconds())))
            request = UpdateNamespaceRequest(namespace="default", config=config)
            with suppress(RPCError):
                await client.workflow_service.update_namespace(request)
            yield Connection(client, home, archive, address, f"http://127.0.0.1:{server.ui_port}", embedded)
    except RPCError as error:
        home.require_room()
        raise Unavailable(f"the Temporal server refused or did not answer: {error.message}") from error


def _is_external(say: Callable[[str], None], agents_settings: bool) -> bool:
    choice, variable = os.environ.get(SERVER), next(filter(os.environ.get, SELECTS_A_SERVER), None)
    if choice and choice not in {"embedded", "external"}:
        raise BadInput(f"{SERVER} is '{choice}'. Set it to embedded or external, or unset it.")
    if choice == "external" and not variable:
        raise BadInput(f"{SERVER} is external, but nothing names a server. Set TEMPORAL_ADDRESS.")
    if variable and agents_settings and not choice:
        say(
            f"The agent uses Temporal, so {variable} is taken for its own, and the run is on the embedded server. "
            f"Export {SERVER}=embedded to keep every command there, or {SERVER}=external to use that server."
        )
        return False
    return bool(variable) and choice != "embedded"


async def _embedded_client(embedded: Embedded, archive: Archive) -> Client:
    """A server that said it was ready may not listen yet, or may have lost one of its ports to another program."""
    for _ in range(_ATTEMPTS):
        with suppress(Unavailable):
            return await _client({"target_host": f"127.0.0.1:{embedded.server.port}"}, archive)
        await asyncio.sleep(0.5)
        await embedded.rejoin()
    raise Unavailable(f"the embedded Temporal server does not answer on port {embedded.server.port}. Try again.")


def _settings() -> ClientConnectConfig:
    try:
        settings = ClientConfig.load_client_connect_config()
    except (RuntimeError, OSError) as error:
        raise BadInput(f"the TEMPORAL_* settings cannot be used: {error}") from error
    if not settings.get("target_host"):
        raise BadInput("the Temporal profile names no address. Add one, or set TEMPORAL_ADDRESS.")
    return settings


async def _client(settings: ClientConnectConfig, archive: Archive) -> Client:
    # The SDK's core logs to standard output, which belongs to the result.
    level = "WARN" if os.environ.get("FAULTKEEP_DEBUG") else "OFF"
    runtime = Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(filter=TelemetryFilter(level, level))))
    try:
        async with asyncio.timeout(20):
            return await Client.connect(
                **settings, data_converter=data_converter(archive.store), identity=identity(), runtime=runtime
            )
    except (RuntimeError, ValueError, TimeoutError) as error:
        raise Unavailable(
            f"no Temporal server answers at {settings['target_host']}. Check TEMPORAL_ADDRESS, or unset it to use the "
            f"embedded server. ({' '.join(str(error).split())[:200] or 'timed out'})"
        ) from error
