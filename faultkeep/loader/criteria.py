"""Loading what a stored run is to be judged by: an experiment file, or a file of only `checks` and `judge`."""

from dataclasses import dataclass
from pathlib import Path

from faultkeep.checks.base import Check
from faultkeep.core.evidence import Price
from faultkeep.core.meaning import Meaning
from faultkeep.core.settings import FieldError
from faultkeep.experiment.judge_model import JudgeModel, JudgeSetting, lacks_judge
from faultkeep.experiment.scenario import WrittenCheck
from faultkeep.loader.document import read
from faultkeep.loader.load import load
from faultkeep.loader.plugins import Plugins
from faultkeep.loader.preflight import Preflight
from faultkeep.loader.templates import placeholder_errors


class _ChecksFile(Meaning):
    checks: tuple[WrittenCheck, ...] = ()
    judge: JudgeSetting | None = None
    prices: dict[str, Price] = {}

    def validation_errors(self) -> list[FieldError]:
        if not (self.checks or self.judge or self.prices or self.model_fields_set & Meaning.model_fields.keys()):
            return [((), "there is nothing to judge by. Add 'checks', 'roles' or 'judge'.")]
        return [
            (("checks", index), text)
            for index, check in enumerate(self.checks)
            for _, text in lacks_judge(check, has_judge=isinstance(self.judge, JudgeModel))
        ]


@dataclass(frozen=True)
class Criteria:
    """`checks` are for controls, and for a scenario that `scenarios` does not name. With none, a run keeps its own.

    `meaning` has those of `roles`, `expect` and `accepted` that replace the run's.
    """

    folder: Path
    checks: tuple[Check, ...]
    scenarios: dict[str, tuple[Check, ...]]
    judge: JudgeSetting | None
    prices: dict[str, Price]
    meaning: dict[str, object]


def load_criteria(path: Path) -> Criteria:
    """Read the criteria at `path`. Raises BadFile. The agent will not run, so its programs need not be here."""
    document, folder = read(path), path.parent.resolve()
    if not (document.data and isinstance(document.data, dict)):
        raise document.error([((), "expected 'checks:' or 'judge:' at the top of the file.")])
    document.data = data = document.top_level()
    judge = {key: data[key] for key in data.keys() & {"judge"}}
    errors = [*placeholder_errors(judge, here=True), *Preflight(judge, folder, here=True).errors]
    if "agent" in data:
        experiment = load(path, here=False).experiment
        if errors:
            raise document.error(errors)
        scenarios = {one.name: experiment.checks_of(index) for index, one in enumerate(experiment.all_scenarios)}
        meaning = {key: getattr(experiment, key) for key in Meaning.model_fields}
        return Criteria(folder, experiment.checks_of(None), scenarios, experiment.judge, experiment.prices, meaning)
    file = document.validate(_ChecksFile, Plugins(folder), errors)
    meaning = {key: getattr(file, key) for key in Meaning.model_fields if key in data}
    return Criteria(folder, file.checks, {}, file.judge, file.prices, meaning)
