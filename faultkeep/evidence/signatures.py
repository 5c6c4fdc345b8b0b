"""Signatures, so that reaching the Temporal server is not enough to make a worker run a program."""

import hmac
import os
import secrets
from contextlib import suppress

from faultkeep.core.data import Record, canonical
from faultkeep.core.errors import BadInput
from faultkeep.evidence.files import write_whole
from faultkeep.evidence.home import Home
from faultkeep.payloads.runs import Submission
from faultkeep.payloads.schedules import ScheduleInput
from faultkeep.payloads.search import Search

_SHORTEST_KEY = 16
# Named one by one, so that a field added later does not void the signatures of runs in flight.
_SIGNED = {"format", "run", "experiment", "folder", "file", "digests", "submitted"}
# Its fields are not a submission's, so neither signature can pass for the other.
_SIGNED_STANDING = {"format", "name", "experiment", "path", "overrides", "pin", "cron", "timezone", "queue", "created"}


def _signed(submission: Submission) -> set[str]:
    return _SIGNED | {name for name in ("playback", "default_judge") if getattr(submission, name)}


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
        return hmac.compare_digest(
            submission.signature.encode(), self._signature(submission, _signed(submission)).encode()
        )

    def sign_standing(self, order: ScheduleInput) -> ScheduleInput:
        return order.replace(signature=self._standing_signature(order))

    def trusts_standing(self, order: ScheduleInput) -> bool:
        return hmac.compare_digest(order.signature.encode(), self._standing_signature(order).encode())

    def _standing_signature(self, order: ScheduleInput) -> str:
        return self._signature(order, _SIGNED_STANDING | ({"digests"} if order.digests else set()))

    def _signature(self, record: Record, fields: set[str]) -> str:
        content = canonical(record.model_dump(mode="json", include=fields))
        return hmac.new(self._key, content.encode(), "sha256").hexdigest()


def sealed(signer: Signer, search: Search, submission: Submission) -> Search:
    """`submission` is signed already."""
    # What is signed is no valid experiment, so the seal cannot pass for a submission's signature.
    content = {"search": search.model_dump(mode="json", exclude={"seal"}, exclude_defaults=True)}
    return search.replace(
        seal=signer.sign(submission.replace(experiment={**content, "of": submission.signature})).signature
    )


def is_sealed(signer: Signer, search: Search, submission: Submission) -> bool:
    return hmac.compare_digest(search.seal.encode(), sealed(signer, search, submission).seal.encode())
