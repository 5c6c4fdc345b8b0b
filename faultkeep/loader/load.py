"""Loading an experiment file, with every error in it reported at once."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.errors import BadFile, BadInput, Problem
from faultkeep.core.evidence import Playback
from faultkeep.evidence.files import fingerprint, missing_hint
from faultkeep.evidence.redaction import Masks
from faultkeep.experiment.agent import Temporal
from faultkeep.experiment.spec import Experiment
from faultkeep.isolation.mechanisms import turned_off
from faultkeep.loader.credentials import extract_credentials
from faultkeep.loader.document import Document, read
from faultkeep.loader.packs import gather_scenarios
from faultkeep.loader.plugins import Plugins
from faultkeep.loader.preflight import Preflight
from faultkeep.loader.project import Project
from faultkeep.loader.templates import blocks, placeholder_errors
from faultkeep.payloads.runs import Outline, ScenarioPlan, Submission
from faultkeep.verdicts.gate import Gate


@dataclass(frozen=True)
class Loaded:
    """A valid experiment and the `files` that it depends on. `outlined` overrides fields of its outline.

    It does not `isolate` if it repeats something that was stored without isolation, as by release 0.1.0.
    """

    path: Path
    data: JsonObject
    experiment: Experiment
    files: frozenset[Path]
    playback: Playback | None = None
    outlined: Mapping[str, object] = field(default_factory=dict)
    host_record: str = ""
    isolate: bool = True

    @property
    def isolated(self) -> bool:
        """Whether its trials will be. A service that is already running cannot be."""
        possible = self.experiment.isolation is not None and self.experiment.agent.ours
        return self.isolate and possible and not turned_off()

    def submission(self, run: str) -> Submission:
        """The unsigned submission for the run `run`, which goes into the history."""
        data, credentials = extract_credentials(self.data)
        folder = self.path.parent
        tasks = self._masked_tasks()
        files = self.files | {self.path} if credentials or tasks else self.files
        digests = {os.path.relpath(file, folder): fingerprint(file) for file in sorted(files)}
        return Submission(
            run=run,
            experiment=data | tasks,
            folder=str(folder),
            file=self.path.name,
            digests=digests,
            submitted=time.time(),
            playback=self.playback,
            default_judge=True,
            host_record=self.host_record,
            isolated=self.isolated,
        )

    def _masked_tasks(self) -> JsonObject:
        """The tasks with their secrets masked, if they have some, and a worker can find those in the file."""
        tasks: JsonObject = {key: self.data[key] for key in ("task", "tasks") if key in self.data}
        if (hidden := Masks().hide(tasks)) == tasks or not self.path.is_file():
            return {}
        (workers := Masks()).learn(read(self.path).data)
        return {} if workers.unseen(hidden) else hidden

    def outline(self) -> Outline:
        experiment, handoffs = self.experiment, self.experiment.roles.handoffs
        return Outline(
            name=experiment.name,
            tasks=tuple(Masks().hide(task.text) for task in experiment.all_tasks),
            scenarios=tuple(ScenarioPlan(name=one.name, plan=one.plan(handoffs)) for one in experiment.all_scenarios),
            trials=experiment.trials,
            controls=experiment.controls,
            seed=experiment.seed,
            concurrency=1 if experiment.serial else experiment.concurrency,
            gate=Gate(
                min_pass_rate=experiment.min_pass_rate,
                max_unknown=experiment.max_unknown,
                stop_early=experiment.stop_early,
            ),
            budget=experiment.budget,
            records=experiment.records,
            scripted=tuple(name for name, model in experiment.all_models.items() if model.script),
        ).replace(**self.outlined)


def load(path: Path, overrides: Mapping[str, Json] | None = None, *, here: bool = True) -> Loaded:
    """Load the experiment at `path`, with `overrides` for its top-level keys. Raises BadFile.

    Pass `here=False` if the trials will run on other machines, with other programs.
    """
    return load_document(read(path), path, overrides, here=here)


def load_document(
    document: Document, path: Path, overrides: Mapping[str, Json] | None = None, *, here: bool = True
) -> Loaded:
    """As `load`, for a `document` that stands for a file at `path`."""
    document.data = data = {"name": path.stem, **document.top_level(), **(overrides or {})}
    if not document.origins and extract_credentials(data)[1]:
        raise BadInput(f"{document.name} has a credential written out, and no file to keep it in. Use ${{env.NAME}}.")
    document.origins = {at: line for at, line in document.origins.items() if not at or at[0] not in (overrides or {})}
    problems = [*_include_scripts(document, path.parent), *gather_scenarios(document, path.parent)]
    folder = path.parent.resolve()
    preflight, plugins = Preflight(data, folder, here=here), Plugins(folder)
    errors = [*preflight.errors, *placeholder_errors(data, here=here)]
    experiment = document.validate(Experiment, plugins, errors, problems)
    if _is_a_workflow(experiment, folder, data):
        data["agent"] = {**data["agent"], "temporal": True}
        agent = experiment.agent.model_copy(update={"temporal": Temporal()})
        experiment = experiment.model_copy(update={"agent": agent})
    loaded = Loaded(folder / path.name, data, experiment, frozenset(preflight.checker.files | plugins.files))
    return loaded if loaded.isolated else replace(loaded, experiment=experiment.model_copy(update={"isolation": None}))


def _is_a_workflow(experiment: Experiment, folder: Path, data: JsonObject) -> bool:
    """Whether the agent's source uses Temporal, where the file does not say, and declares no host on its port."""
    agent = experiment.agent
    if "temporal" in data["agent"] or agent.coding_agent or agent.sandbox or not agent.ours:
        return False
    if any(str(host).endswith(":7233") for host in data.get("hosts") or ()):
        return False
    module = (agent.python or "").rpartition(":")[0].removesuffix(".py").replace(".", os.sep)
    words = agent.command or (agent.http and agent.http.start) or [f"{module}.py"]
    return Project(folder / agent.cwd, words).uses_temporal


def _include_scripts(document: Document, folder: Path) -> list[Problem]:
    """Put the rules of each `script: FILE` in its place."""
    problems: list[Problem] = []
    for place, model in blocks(document.data, "model", "models"):
        if not isinstance(name := model.get("script"), str):
            continue
        model["script"] = [{"say": ""}]
        if not os.path.isfile(folder / name):
            hint = missing_hint(folder / name)
            problems.append(document.problem((*place, "script"), f"there is no file '{name}'. {hint}"))
            continue
        try:
            document.graft((*place, "script"), read(folder / name))
        except BadFile as error:
            problems += error.problems
    return problems
