"""Temporal Schedules that run experiments."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from temporalio.api.common.v1 import Payload
from temporalio.client import (
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleSpec,
)
from temporalio.service import RPCError, RPCStatusCode

from faultkeep.core.errors import BadInput
from faultkeep.evidence.history import ignore_not_found
from faultkeep.payloads.schedules import FIRING, ScheduleInput
from faultkeep.runtime.connection import Connection
from faultkeep.workflows.policies import LEASE, summary
from faultkeep.workflows.schedule import FiringWorkflow

# Other programs' schedules may share the namespace.
_PREFIX = "faultkeep-schedule-"
# As with cron, a time that passed while the server was down is not made up for long after.
_CATCH_UP = timedelta(minutes=10)


@dataclass(frozen=True)
class ScheduleStatus:
    """A schedule as the server has it. `skipped` firings met one still going; `missed` ones, a server that was down."""

    input: ScheduleInput
    paused: bool
    next: datetime | None
    fired: int
    skipped: int
    missed: int


@dataclass(frozen=True)
class Schedules:
    connection: Connection

    async def create(self, schedule: ScheduleInput) -> ScheduleStatus:
        action = ScheduleActionStartWorkflow(
            FiringWorkflow.run,
            schedule,
            id=_PREFIX + schedule.name,
            task_queue=schedule.queue,
            task_timeout=LEASE,
            static_summary=summary(f"fire {schedule.name}"),
        )
        spec = ScheduleSpec(cron_expressions=[schedule.cron], time_zone_name=schedule.timezone)
        policy = SchedulePolicy(overlap=ScheduleOverlapPolicy.SKIP, catchup_window=_CATCH_UP)
        try:
            await self.connection.client.create_schedule(_PREFIX + schedule.name, Schedule(action, spec, policy))
        except ScheduleAlreadyRunningError:
            raise BadInput(
                f"there is already a schedule '{schedule.name}'. Choose another --name, "
                f"or first: faultkeep schedule delete {schedule.name}"
            ) from None
        except RPCError as error:
            if error.status != RPCStatusCode.INVALID_ARGUMENT:
                raise
            raise BadInput(
                f"cannot schedule '{schedule.cron}' in {schedule.timezone}: {error.message}. "
                "Write five fields, as in '0 3 * * *', and a zone such as Europe/Paris."
            ) from None
        created = await self.find(schedule.name)
        if created is None or created.next is None:
            await self.delete(schedule.name)
            raise BadInput(f"'{schedule.cron}' names no time that is still to come, so nothing was scheduled.")
        return created

    async def names(self) -> list[str]:
        """The server's list may lag some seconds behind."""
        listed = await self.connection.client.list_schedules()
        return [one.id.removeprefix(_PREFIX) async for one in listed if one.id.startswith(_PREFIX)]

    async def find(self, name: str) -> ScheduleStatus | None:
        client, found = self.connection.client, None
        with ignore_not_found():
            found = await client.get_schedule_handle(_PREFIX + name).describe()
        if found is None:
            return None
        action, info = found.schedule.action, found.info
        if not isinstance(action, ScheduleActionStartWorkflow) or action.workflow != FIRING:
            return None
        payloads = [payload for payload in action.args if isinstance(payload, Payload)]
        return ScheduleStatus(
            input=(await client.data_converter.decode(payloads, [ScheduleInput]))[0],
            paused=found.schedule.state.paused,
            next=next(iter(info.next_action_times), None),
            fired=info.num_actions,
            skipped=info.num_actions_skipped_overlap,
            missed=info.num_actions_missed_catchup_window,
        )

    async def delete(self, name: str) -> None:
        await self.connection.client.get_schedule_handle(_PREFIX + name).delete()
