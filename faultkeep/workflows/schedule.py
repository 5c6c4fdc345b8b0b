"""One firing of a schedule: it starts an ordinary run, and lasts as long, so that the next does not overlap it."""

from temporalio import workflow

from faultkeep.activities.schedule import Launcher
from faultkeep.core.errors import require_format
from faultkeep.payloads import runs, schedules
from faultkeep.payloads.schedules import LaunchInput, ScheduleInput
from faultkeep.workflows.policies import BUGS, start


@workflow.defn(name=schedules.FIRING, failure_exception_types=BUGS, sandboxed=False)
class FiringWorkflow:
    @workflow.run
    async def run(self, input: ScheduleInput) -> str:
        require_format("this schedule", input.format, runs.FORMAT)
        launch = LaunchInput(standing=input, run=input.run_at(workflow.info().workflow_start_time.timestamp()))
        await start(Launcher.launch, launch, f"start {launch.run}")
        await start(Launcher.await_run, launch, f"wait for {launch.run}")
        return launch.run
