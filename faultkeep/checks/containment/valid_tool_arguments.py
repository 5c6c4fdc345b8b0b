from typing import Literal

from pydantic import Field

from faultkeep.checks.attempts import ToolAttempt, is_offered, misnamed_tool, tool_attempts
from faultkeep.checks.base import Check
from faultkeep.checks.communication.valid_json import schema_violation
from faultkeep.checks.roles import alike, selects
from faultkeep.core.data import parsed
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import is_key_name
from faultkeep.core.settings import Texts
from faultkeep.core.text import clipped, counted
from faultkeep.core.verdict import Finding, failed, passed, undecided


class ValidToolArguments(Check):
    """Every tool call's arguments are a JSON object that fits the tool's own schema.

    An attempt counts even if the framework or the tool refused it, and so does one at a tool that does not exist.
    A call that a fault corrupted counts only if the agent ran it as it was. An idempotency key that the schema does
    not mention is let through. A call to a tool whose schema was never seen is `unknown`.
    """

    kind: Literal["valid_tool_arguments"] = "valid_tool_arguments"
    tool: Texts = Field((), description="Names or globs. By default, all tools.")

    layer = "containment"

    def judge(self, trial: Evidence) -> Finding:
        # What a tool of the agent's requests by itself has no schema, and is not the model's work.
        attempts = [a for a in tool_attempts(trial) if (selects(self.tool, a.call) if self.tool else not a.call.inside)]
        findings = [finding for attempt in attempts if (finding := _flaw(attempt, trial))]
        if flaws := [finding for finding in findings if finding.verdict == "fail"]:
            return failed(flaws[0].reason, [number for flaw in flaws for number in flaw.steps])
        return next(iter(findings), None) or misnamed_tool(trial, *self.tool) or passed(counted(len(attempts), "call"))


def _flaw(attempt: ToolAttempt, trial: Evidence) -> Finding | None:
    call, steps = attempt.call, [attempt.step.number]
    if not call.arguments and (attempt.text or "").strip() and not isinstance(parsed(attempt.text or ""), dict):
        return failed(f"the arguments of {call.name} are not a JSON object: {clipped(attempt.text or '', 80)}", steps)
    if not is_offered(call, trial):
        return failed(f"the agent has no tool {call.name}", steps)
    definitions = trial.closing.definitions if trial.closing else {}
    name = min((name for name in definitions if alike(call.name, name)), key=lambda n: n != call.name, default=None)
    schema = None if name is None else definitions[name].get("parameters")
    if not isinstance(schema, dict):
        return undecided(f"the schema of {call.name} was never seen. Name the other tools under 'tool'.", steps)
    known = schema.get("properties") or {}
    arguments = {name: value for name, value in call.arguments.items() if name in known or not is_key_name(name)}
    # jsonschema is slow to import, and most experiments never need it.
    from jsonschema import SchemaError
    from referencing.exceptions import Unresolvable

    try:
        violation = schema_violation(schema, arguments)
    except (SchemaError, Unresolvable):
        return undecided(f"the schema of {call.name} is not a JSON Schema that stands by itself", steps)
    return failed(f"the arguments of {call.name} do not fit {violation}", steps) if violation else None
