"""The inputs of a schedule's workflow and activities. They are a stored format."""

import re
from datetime import UTC, datetime
from hashlib import sha256

from faultkeep.core.data import JsonObject, Record, canonical
from faultkeep.payloads.runs import FORMAT, Submission

FIRING = "faultkeep.firing"
LAUNCH, AWAIT_RUN = "launch", "await_run"


class ScheduleInput(Record):
    """Signed permission to run the experiment file at `path`, as it is at each firing.

    With a `pin`, only as it was when scheduled, and `digests` are those of the files to check before it is loaded.
    `experiment` is its name at that time. Its runs are `isolated` unless it is of release 0.1.0.
    """

    format: int = FORMAT
    name: str
    experiment: str
    path: str
    overrides: JsonObject = {}
    pin: str = ""
    digests: dict[str, str] = {}
    cron: str
    timezone: str = "UTC"
    queue: str
    created: float
    isolated: bool = False
    signature: str = ""

    def run_at(self, moment: float) -> str:
        """The id of the run that a firing makes."""
        return f"{self.name}-{datetime.fromtimestamp(moment, UTC):%Y%m%d-%H%M%S}"

    def made(self, run: str) -> bool:
        return bool(re.fullmatch(rf"{re.escape(self.name)}-\d{{8}}-\d{{6}}", run))


class LaunchInput(Record):
    """Start, or wait for, the `run` of the schedule `standing`."""

    standing: ScheduleInput
    run: str


def pin_of(submission: Submission) -> str:
    """A digest of the experiment and of the files that it names."""
    return sha256(canonical([submission.experiment, submission.digests]).encode()).hexdigest()
