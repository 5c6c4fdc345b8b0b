"""Why a planned fault never reached the agent."""

from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import named
from faultkeep.core.text import counted, pairs, suggestion
from faultkeep.faults.plan import Trigger
from faultkeep.protocols import providers


def no_call() -> str:
    """What to tell the user about an agent that made no call."""
    variables = " or ".join(one.base_url_variable for one in providers().values() if not one.on_request)
    return (
        f"the agent made no call through the gateway. Its SDK must read {variables}, which a base_url in its code or "
        "its .env file overrides; or give it ${model_url} or ${servers.NAME} under 'env'"
    )


def why_unfired(index: int, trigger: Trigger, trial: Evidence) -> str:
    """Why the rule at `index` never fired in `trial`. Empty if it did, or had its chances and was not drawn."""
    attempts = [fault for step in trial.steps for fault in step.faults if fault.rule == index]
    if trigger.optional or any(not fault.missed for fault in attempts):
        return ""
    when = trigger.when
    opener = next((step.number for step in trial.steps if when.is_opened_by(step.call)), None)
    counting = [step for step in trial.steps if opener is None or step.number > opener]
    aimed = [step.call for step in counting if trigger.names(step.call) and not step.call.continues]
    matching = [call for call in aimed if trigger.matches(call)]
    if attempts:
        why = attempts[0].missed
    elif when.after is not None and opener is None:
        why = f"it waits for a call to '{when.after}', and the agent made none. {suggestion(when.after, trial.tools)}"
    elif when.after is not None and not aimed:
        why = f"the agent did not call the {when.boundary} '{when.target}' after {when.after}"
    elif len(matching) >= when.nth and when.probability is not None:
        return ""
    elif matching:
        why = f"nth is {when.nth}, and the agent made {counted(len(matching), 'matching call')}"
    elif when.does and not aimed:
        why = (
            f"the agent made no call to a tool that the controls saw {'write' if when.does == 'write' else 'only read'}"
        )
    elif aimed:
        why = f"no call to {when.target} had {pairs(when.where)}"
    elif when.edge is not None:
        edges = [edge for step in trial.steps for edge in step.call.edges]
        hint = suggestion(when.edge, edges) if edges else "Mark the agents with faultkeep.node."
        why = f"no message went over the edge '{when.edge}'. {hint}"
    elif when.task is not None:
        why = f"no turn of the task matches '{when.task}'"
    elif when.memory is not None:
        names = [step.call.name for step in trial.steps if step.call.boundary == "memory"]
        hint = suggestion(when.memory, names) if names else "Mark the function that recalls with faultkeep.memory."
        why = f"the agent never called the memory '{when.memory}'. {hint}"
    elif not trial.calls and trial.closing:
        why = no_call()
    elif when.boundary == "tool" and not any(named(when.target, tool) for tool in trial.tools):
        why = f"the agent has no tool '{when.target}'. {suggestion(when.target, trial.tools)}"
    else:
        why = f"the agent never called the {when.boundary} '{when.target}'"
    return f"{trigger.kind} never reached the agent: {why}"
