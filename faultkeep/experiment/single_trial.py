"""An experiment cut down to one of its trials."""

from collections.abc import Sequence

from faultkeep.core.data import JsonObject

_RUN_KEYS = {"task", "tasks", "faults", "scenarios", "budget", "min_pass_rate", "max_unknown", "stop_early"}


def single_trial(data: JsonObject, task: int, scenario: int | None) -> JsonObject:
    """The submitted experiment `data` with one task, one trial, and one scenario: for a control, none."""
    named = data.get("scenarios") or []
    # As in Experiment.all_scenarios, the top-level faults come first.
    plans = [{"faults": data.get("faults") or []}] * bool(data.get("faults") or not named)
    plans += [{"scenarios": [one]} for one in named]
    return {
        "task": data["tasks"][task] if "tasks" in data else data["task"],
        **({} if scenario is None else plans[scenario]),
        **{key: value for key, value in data.items() if key not in _RUN_KEYS},
        "trials": 1,
    }


def faults_of(data: JsonObject) -> tuple[JsonObject, ...]:
    """The rules of an experiment that has one scenario."""
    rules = (data.get("scenarios") or [data])[0].get("faults") or ()
    return tuple(rule if isinstance(rule, dict) else {"kind": rule} for rule in rules)


def with_faults(data: JsonObject, faults: Sequence[JsonObject]) -> JsonObject:
    """An experiment that has one scenario, with other rules in it."""
    if named := data.get("scenarios"):
        return {**data, "scenarios": [{**named[0], "faults": list(faults)}]}
    return {**data, "faults": list(faults)}
