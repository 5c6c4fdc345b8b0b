"""One firing of a schedule: it starts an ordinary run, and lasts as long, so that the next does not overlap it."""

from temporalio import workflow

from faultkeep.core.errors import require_format
from faultkeep.payloads import runs
from faultkeep.payloads import schedules as standing
from faultkeep.payloads.schedules import LaunchInput, ScheduleInput
from faultkeep.workflows.policies import BUGS, start, summary


@workflow.defn(name=standing.FIRING, failure_exception_types=BUGS, sandboxed=False)
class FiringWorkflow:
    @workflow.run
    async def run(self, order: ScheduleInput) -> str:
        require_format("this schedule", order.format, runs.FORMAT)
        launch = LaunchInput(standing=order, run=order.run_at(workflow.info().workflow_start_time.timestamp()))
        for activity, verb in ((standing.LAUNCH, "start"), (standing.AWAIT_RUN, "wait for")):
            await start(activity, launch, None, summary(f"{verb} {launch.run}"))
        return launch.run
