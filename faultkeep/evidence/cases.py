"""A case: one trial in a file of its own, with all that a replay needs but the agent's code."""

import io
import json
import re
from pathlib import Path

from pydantic import Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from faultkeep.core.data import Json, JsonObject, Record
from faultkeep.core.errors import BadInput, require_format
from faultkeep.core.evidence import Evidence, Recording
from faultkeep.core.meaning import Meaning
from faultkeep.core.settings import field_errors
from faultkeep.core.text import clipped
from faultkeep.core.verdict import Verdict
from faultkeep.evidence.files import decode
from faultkeep.evidence.redaction import marks_in

FORMAT = 1
# The first key of every case, by which one is recognised.
MARK = "faultkeep_case"
_HEADING = "# A recorded trial. `faultkeep replay FILE` or pytest runs the agent against it, with no model.\n"
_MOST_CONTROLS = 5
# By the first part of a mark's name. The other marks stand for a trial's own paths and ports.
_SECRET_KINDS = {
    "env": "variable",
    "dotenv": ".env file",
    "file": "experiment file",
    "found": "known shape",
    "likely": "likely secret",
    "field": "value under a name such as password",
    "header": "header",
    "setup": "setup output",
    "argument": "argument",
    **dict.fromkeys(("agent", "aide", "models", "password", "servers", "url"), "URL"),
}


class Case(Record):
    """`folder` is the experiment's, from the case's own. Faults draw as in the trial `like`.

    `writers` are the tools that its controls saw write, and `scripted` names the models that were scripted.
    It is replayed `isolated` if it was recorded so.
    """

    faultkeep_case: int
    verdict: Verdict
    reason: str = ""
    folder: str = "."
    like: str = Field(pattern=r"^c?\d+$")
    writers: tuple[str, ...] = ()
    scripted: tuple[str, ...] = ()
    isolated: bool = False
    experiment: JsonObject
    recording: Recording

    @property
    def masked(self) -> dict[str, str]:
        """The kind of each secret that is masked in it, by name."""
        names = {re.sub(r"^((?:found|likely)\.\w+|field)\.\w+", r"\1", name) for name in marks_in(self)}
        kinds = {name: _SECRET_KINDS.get(name.partition(".")[0]) for name in sorted(names)}
        kinds |= dict.fromkeys(re.findall(r"env\.FAULTKEEP_SECRET_\d+", str(self.experiment)), _SECRET_KINDS["file"])
        return {name: kind for name, kind in kinds.items() if kind}

    def online_reasons(self, *, tools: bool = False) -> list[str]:
        """Why a replay without `--live` may still need the network. With `tools`, it calls no tool server."""
        trial, reasons = self.recording.trial, []
        if not (self.scripted or trial.passthrough or any(step.call.boundary == "model" for step in trial.steps)):
            reasons.append(
                "the record holds no model call. If the agent has a model, it calls it directly, in a replay too. "
                "Point it at ${model_url}, or list the provider's host under 'intercept'"
            )
        if lost := next((call for call in trial.passthrough if call.delivery is None), None):
            reasons.append(f"the replies from {lost.path} were too large to record, so a replay needs --live")
        called = {step.call.server for step in trial.steps}
        return reasons + [
            f"a replay calls the tool server '{name}' at its own URL, unless it is given --tools"
            for name, server in self.experiment.get("servers", {}).items()
            if not tools and name in called and not server.get("command")
        ]

    def text(self, *, as_json: bool) -> str:
        """The file's content. It leaves out the bytes of model replies, which a replay encodes again."""
        recording = self.recording.replace(
            trial=_without_model_bodies(self.recording.trial),
            controls=tuple(map(_without_model_bodies, self.recording.controls[:_MOST_CONTROLS])),
        )
        data = self.replace(recording=recording).model_dump(mode="json", exclude_defaults=True)
        if as_json:
            return json.dumps(data, indent=1, ensure_ascii=False) + "\n"
        yaml, output = YAML(typ="safe", pure=True), io.StringIO()
        yaml.sort_base_mapping_type_on_output, yaml.width = False, 120  # type: ignore[assignment]
        yaml.dump(data, output)
        return _HEADING + output.getvalue()

    @classmethod
    def read(cls, path: Path) -> "Case":
        """Read a case file, in YAML or JSON. Raises BadInput."""
        try:
            text = decode(path.read_bytes())
            data: Json = json.loads(text) if text.lstrip().startswith("{") else YAML(typ="safe", pure=True).load(text)
        except OSError as error:
            raise BadInput(f"cannot read {path}: {error.strerror}.") from None
        except (ValueError, YAMLError, RecursionError) as error:
            raise BadInput(f"{path} is not valid YAML or JSON: {clipped(str(error), 200)}") from None
        if not isinstance(data, dict) or not isinstance(data.get(MARK), int):
            raise BadInput(f"{path} is not a case. 'faultkeep export TRIAL -o FILE' makes one.")
        require_format(str(path), data[MARK], FORMAT)
        # The lines that an unknown verdict offers are pasted at the top level, as in an experiment.
        pasted = {key: data[key] for key in Meaning.model_fields if key in data}
        try:
            case = cls.model_validate(data)
            added = {k: v if k == "expect" else _merged(case.experiment.get(k), v) for k, v in pasted.items()}
            return case.replace(experiment=case.experiment | added)
        except ValidationError as error:
            place, flaw = field_errors(error)[0]
            raise BadInput(f"{path} is damaged at {'.'.join(map(str, place)) or 'its top'}: {flaw}") from None


def _merged(old: Json, new: Json) -> Json:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    if old is not None and isinstance(new, list):
        return [*(old if isinstance(old, list) else [old]), *new]
    return new


def _without_model_bodies(evidence: Evidence) -> Evidence:
    steps = tuple(
        step.replace(delivery=step.delivery.replace(body="", encoded=False)) if step.call.boundary == "model" else step
        for step in evidence.steps
    )
    return evidence.replace(steps=steps)
