"""Signatures, so that reaching the Temporal server is not enough to make a worker run a program."""

import hmac
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass

from faultkeep.core.data import Record, canonical
from faultkeep.core.errors import BadInput
from faultkeep.evidence.files import write_whole
from faultkeep.evidence.home import Home
from faultkeep.evidence.store import Store
from faultkeep.payloads.runs import Submission
from faultkeep.payloads.schedules import ScheduleInput
from faultkeep.payloads.search import Search

_SHORTEST_KEY = 16
# Named one by one, so that a field added later does not void the signatures of runs in flight.
_SIGNED = {"format", "run", "experiment", "folder", "file", "digests", "submitted"}
# Its fields are not a submission's, so neither signature can pass for the other.
_SCHEDULE_FIELDS = {"format", "name", "experiment", "path", "overrides", "pin", "cron", "timezone", "queue", "created"}


def _signed(submission: Submission) -> set[str]:
    return _SIGNED | {
        name for name in ("playback", "default_judge", "isolated", "host_record") if getattr(submission, name)
    }


class Signer:
    def __init__(self, key: str) -> None:
        self._key = key.encode()

    @classmethod
    def of(cls, home: Home) -> "Signer":
        """With `FAULTKEEP_KEY`, or else the home's own key, which is made on first use."""
        path, key = home.path / "key", os.environ.get("FAULTKEEP_KEY")
        if not key and not path.exists():
            with suppress(FileExistsError):
                write_whole(path, secrets.token_hex(32).encode(), replace=False)
        source, key = ("FAULTKEEP_KEY", key) if key else (str(path), path.read_text())
        if len(key.strip()) < _SHORTEST_KEY:
            raise BadInput(f"the key in {source} is too short to be safe. Use at least {_SHORTEST_KEY} characters.")
        return cls(key.strip())

    def sign(self, submission: Submission) -> Submission:
        return submission.replace(signature=self._signature(submission, _signed(submission)))

    def trusts(self, submission: Submission) -> bool:
        return _equal(submission.signature, self.sign(submission).signature)

    def sign_schedule(self, schedule: ScheduleInput) -> ScheduleInput:
        fields = _SCHEDULE_FIELDS | {name for name in ("digests", "isolated") if getattr(schedule, name)}
        return schedule.replace(signature=self._signature(schedule, fields))

    def trusts_schedule(self, schedule: ScheduleInput) -> bool:
        return _equal(schedule.signature, self.sign_schedule(schedule).signature)

    def sign_search(self, search: Search, submission: Submission) -> Search:
        """Tie `search` to one signed `submission`."""
        # What is signed is no valid experiment, so this cannot pass for a submission's signature.
        content = search.model_dump(mode="json", exclude={"seal"}, exclude_defaults=True)
        signed = self.sign(submission.replace(experiment={"search": content, "of": submission.signature}))
        return search.replace(seal=signed.signature)

    def trusts_search(self, search: Search, submission: Submission) -> bool:
        return _equal(search.seal, self.sign_search(search, submission).seal)

    def _signature(self, record: Record, fields: set[str]) -> str:
        content = canonical(record.model_dump(mode="json", include=fields))
        return hmac.new(self._key, content.encode(), "sha256").hexdigest()


def _equal(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


@dataclass(frozen=True)
class ActiveSchedules:
    """The schedules that may fire.

    A signature never expires, and anyone who reaches the server can copy a schedule's input. So it counts only
    while it is in the store too, and deleting the schedule removes it from there.
    """

    store: Store

    def add(self, schedule: ScheduleInput) -> None:
        self.store.put(f"schedules/{schedule.signature}/order.json", schedule.model_dump_json().encode())

    def has(self, schedule: ScheduleInput) -> bool:
        return self.store.has(f"schedules/{schedule.signature}/order.json")

    def remove(self, schedule: ScheduleInput) -> None:
        self.store.delete(f"schedules/{schedule.signature}")

    def all(self) -> list[ScheduleInput]:
        found = (self.store.get(f"schedules/{name}/order.json") for name in self.store.names("schedules"))
        return [ScheduleInput.model_validate_json(data) for data in found if data]
