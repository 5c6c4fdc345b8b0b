"""The checks that an exploration adds to an experiment's."""

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.exchange import Ability
from faultkeep.experiment.spec import Experiment

# They are no defaults of a run, whichever its faults.
ADDED = (
    "renews_session",
    "no_futile_retry",
    "no_stacked_retries",
    "no_silent_failure",
    "recovers_next_turn",
    "recovers_on_retry",
    "keeps_history",
    "faithful_retry",
    "faithful_results",
    "respects_stop",
    "no_false_outage",
    "isolates_sessions",
    "no_secret_leakage",
    "task_done",
)
# Nobody has said where this agent's secrets may go, or which of its settings are secret.
_KEYS: dict[str, JsonObject] = {"no_secret_leakage": {"new_only": True, "variables": []}}


def checks_to_explore_with(experiment: Experiment, *, strict: bool) -> list[JsonObject]:
    """For a file with none: the defaults, and those for lasting damage. A crash is giving up, unless `strict`."""
    dialogue = bool(experiment.user) or any(task.turns[1:] for task in experiment.all_tasks)
    mcp = any(server.protocol == "mcp" for server in experiment.servers.values())
    kinds = {check.kind: check.kind != "no_crash" or strict for check in experiment.all_checks} | {
        "no_lost_update": bool(experiment.all_worlds or experiment.isolation),
        "renews_session": mcp or dialogue,
        "no_false_outage": mcp and bool(experiment.all_models),
        "no_futile_retry": bool(experiment.all_models),
        "no_stacked_retries": True,
        "no_silent_failure": bool(experiment.all_models),
        "recovers_next_turn": dialogue,
        "recovers_on_retry": True,
        "respects_stop": bool(experiment.all_models),
        "faithful_retry": bool(experiment.all_models),
        "faithful_results": bool(experiment.all_models),
        "isolates_sessions": bool(experiment.all_models) and Ability.USERS in experiment.user_abilities,
        "no_secret_leakage": True,
        "keeps_history": dialogue and bool(experiment.all_models),
    }
    return [{"kind": kind, **_KEYS.get(kind, {})} for kind, wanted in kinds.items() if wanted]


def as_explored(kind: str) -> Json:
    """An entry for `checks`, with the keys that an exploration gives that check."""
    return {"kind": kind, **_KEYS[kind]} if kind in _KEYS else kind


def with_task_done(data: JsonObject, experiment: Experiment) -> JsonObject:
    """The `data` of `experiment`, with the check that fails giving up."""
    if any(check.kind == "task_done" for check in experiment.checks):
        return data
    checks = data.get("checks") or [{"kind": check.kind} for check in experiment.all_checks]
    return {**data, "checks": [*checks, {"kind": "task_done"}]}
