"""Telling which of an agent's own functions are its tools, from a discovery run.

No framework is known here. A function is a tool if it was called because the model asked: by a tool call that has its
name or its arguments, or by a reply that spells out the call, as generated code does. The other tools that the model
was offered are then found by their names.
"""

import re
from collections.abc import Iterator, Sequence
from math import inf

from faultkeep.core.conversation import ToolCall
from faultkeep.core.data import JsonObject, leaves
from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import carries, fits


def tool_functions(run: Evidence, report: Sequence[JsonObject]) -> list[str]:
    """The `wrap` for the agent of this `run`, given the launcher's `report` of the calls to its own functions."""
    models = [step for step in run.steps if step.call.boundary == "model"]
    routed = {step.call.name for step in run.steps if step.call.routed}
    traced = [line for line in report if "called" in line and not line["called"].endswith("__")]
    by_call, by_text = dict[str, str](), list[str]()
    for step in models:
        end = min((later.began for later in models if later.began > step.began + step.lasted / 2), default=inf)
        calls = [call for call in traced if step.began <= call["at"] < end]
        for asked in step.saw.calls:
            if asked.name not in routed and (target := _carried_out_by(asked, calls)):
                by_call.setdefault(asked.name, target)
        by_text += () if step.saw.calls else _spelt_out(step.saw.text, calls)
    found = [target for target in dict.fromkeys([*by_call.values(), *by_text]) if _name(target) not in routed]
    # An agent that marks its tools itself would have them wrapped twice.
    if any(step.call.wrapped for step in run.steps) or not run.closing:
        return found
    defined = list(dict.fromkeys(target for line in report for target in line.get("defined", ())))
    modules = {target.rpartition(":")[0] for target in found}
    offered = {*run.closing.tools} - by_call.keys()
    if by_text:
        prompts = "\n".join(message.text for step in models if step.request for message in step.request.messages)
        beside = (target for target in defined if target.rpartition(":")[0] in modules)
        offered |= {_name(target) for target in beside if _is_called_in(prompts, _name(target))}
    for name in sorted(offered.difference(routed, *run.closing.served.values(), map(_name, found))):
        same = [target for target in defined if _name(target) == name]
        near = [target for target in same if target.rpartition(":")[0] in modules] or same
        found += near if len(near) == 1 else ()
    return found


def tool_names(run: Evidence, report: Sequence[JsonObject], wrap: Sequence[str]) -> list[str]:
    """The model's names for the functions in `wrap`. One that it did not call goes by its own."""
    traced = [line for line in report if line.get("called") in wrap]
    asked = [call for step in run.steps if step.call.boundary == "model" for call in step.saw.calls]
    called = {call.name: target for call in asked if (target := _carried_out_by(call, traced))}
    return list(dict.fromkeys([*called, *(_name(target) for target in wrap if target not in called.values())]))


def _carried_out_by(asked: ToolCall, calls: Sequence[JsonObject]) -> str | None:
    """Of the `calls` after a reply, the first with the tool's name; else with its arguments; else a dispatcher."""

    def distance(call: JsonObject) -> tuple[bool, ...]:
        arguments = call["arguments"]
        return _name(call["called"]) != asked.name, asked.name in arguments.values(), not fits(asked.values, arguments)

    def may_be(call: JsonObject) -> bool:
        telling = asked.values or asked.name in call["arguments"].values()
        return _name(call["called"]) == asked.name or bool(
            telling and carries(call["arguments"], asked.name, asked.values)
        )

    best = min(filter(may_be, calls), key=distance, default=None)
    return str(best["called"]) if best else None


def _spelt_out(reply: str, calls: Sequence[JsonObject]) -> Iterator[str]:
    """The `calls` that a `reply` names, or whose every argument it gives by name. Not those that these make in turn."""
    found = set[str]()
    for call in calls:
        name, arguments = _name(call["called"]), call["arguments"]
        values = [value for value in leaves(arguments) if value and value is not True]
        given = [key for key, value in arguments.items() if re.search(rf"\b{re.escape(key)}\W?\s*[=:]", reply)]
        literal = given and values and all(str(value) in reply and str(value) != reply.strip() for value in values)
        if found.isdisjoint(call["callers"]) and (_is_called_in(reply, name) or literal):
            found.add(name)
            yield call["called"]


def _is_called_in(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w.]){re.escape(name)}\(", text))


def _name(target: str) -> str:
    return re.split("[:.]", target)[-1]
