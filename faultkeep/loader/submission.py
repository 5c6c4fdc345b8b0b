"""Opening a submission on a worker."""

import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from faultkeep.core.data import JsonObject
from faultkeep.core.errors import BadInput, require_format
from faultkeep.core.settings import field_errors
from faultkeep.evidence.files import fingerprint
from faultkeep.evidence.redaction import SHORTEST_SECRET, Masks
from faultkeep.evidence.signatures import Signer
from faultkeep.experiment.spec import Experiment
from faultkeep.isolation.environment import read_dotenv
from faultkeep.loader.credentials import credential_values
from faultkeep.loader.document import read
from faultkeep.loader.plugins import Plugins
from faultkeep.loader.templates import variables_used
from faultkeep.payloads.runs import FORMAT, Submission
from faultkeep.worlds.group import WRITES_THE_SEED


class UnsignedSubmission(BadInput):
    """The submission's signature does not match this worker's key."""


@dataclass(frozen=True)
class VerifiedSubmission:
    """A submission whose signature holds. Nothing is started or imported for any other."""

    submission: Submission
    experiment: Experiment

    @classmethod
    def of(cls, submission: Submission, signer: Signer) -> "VerifiedSubmission":
        """Verify `submission` with `signer`, and parse its experiment. Raises BadInput."""
        require_format(f"run {submission.run}", submission.format, FORMAT)
        if not signer.trusts(submission):
            raise UnsignedSubmission(
                f"the experiment is not signed with the key that {socket.gethostname()} holds, so nothing was started. "
                "Give submitters and workers the same FAULTKEEP_KEY or FAULTKEEP_HOME."
            )
        try:
            experiment = Experiment.model_validate(submission.experiment, context=Plugins(Path(submission.folder)))
        except ValidationError as error:
            raise BadInput(f"{socket.gethostname()} cannot open the experiment: {field_errors(error)[0][1]}") from None
        return cls(submission, experiment if submission.isolated else experiment.model_copy(update={"isolation": None}))

    @property
    def folder(self) -> Path:
        return Path(self.submission.folder)

    def require_same_files(self) -> None:
        """Raise BadInput unless this machine has the files that were submitted."""
        host = socket.gethostname()
        if not self.folder.is_dir():
            raise BadInput(f"{host} has no folder {self.folder}. A worker needs the experiment's files at that path.")
        if differing := [name for name in self.submission.digests if not self.is_unchanged(name)]:
            seeds = {self.folder / world.seed for world in self.experiment.all_worlds.values() if world.seed}
            hint = "" if seeds.isdisjoint(self.folder / name for name in differing) else f" {WRITES_THE_SEED}."
            raise BadInput(
                f"on {host}, the copy of {', '.join(differing)} in {self.folder} differs from the one that was "
                f"submitted. Put that version back, or start a new run.{hint}"
            )

    def credentials(self) -> dict[str, str]:
        """The values of the `${file.N}` placeholders."""
        return credential_values(self.submission.experiment, self._file_data())

    def _file_data(self) -> JsonObject:
        """The worker's copy of the experiment file, if the submission left a secret in it."""
        has_some = self.submission.file in self.submission.digests
        return read(self.folder / self.submission.file).data if has_some else {}

    def masks(self, credentials: dict[str, str]) -> Masks:
        """Masks for `credentials` and every other secret that is known before a trial starts."""
        masks = Masks()
        masks.learn(self.submission.experiment)
        # A stored run can be judged without its file.
        with suppress(BadInput):
            masks.learn(self._file_data())
        for name in sorted(variables_used(self.submission.experiment) & os.environ.keys()):
            masks.add(f"env.{name}", os.environ[name])
        masks.add_credentials("env", os.environ)
        cwd = self.submission.experiment["agent"].get("cwd") or "."
        masks.add_credentials("dotenv", read_dotenv(self.folder, self.folder / cwd))
        for name, value in credentials.items():
            # A shorter one is a dummy, such as `unused`, and likely to be an ordinary word too.
            if len(value) > SHORTEST_SECRET:
                masks.add(name, value)
        return masks

    def is_unchanged(self, name: str) -> bool:
        """Whether a file is known to be as it was submitted."""
        try:
            return fingerprint(self.folder / name) == self.submission.digests.get(name)
        except OSError:
            return False
