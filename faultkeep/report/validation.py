"""What `validate` found. Its JSON is a public contract: add to it, and change nothing."""

from rich.console import Console

from faultkeep.core.data import JsonObject, Record
from faultkeep.core.errors import Problem
from faultkeep.core.text import counted
from faultkeep.report.text import plain, say


class CostEstimate(Record):
    """For the whole run, before any retries. `basis` says where the figures come from."""

    model_calls: int
    tokens: int
    basis: str


class Validation(Record):
    """`not_started` says why no program was started, if none was. `tools` are those seen up to the first call.

    `judge` is empty if there is none. `judge_calls` is about how often it will be asked.
    `user_calls` is the same for a model that plays the user: by the last run, or else the most that it can be.
    """

    format: int = 1
    name: str
    trials: int
    controls: int
    scenarios: list[str]
    checks: list[str]
    scripted_models: list[str]
    not_started: str
    tools: list[str]
    warnings: list[Problem]
    estimate: CostEstimate | None
    judge: str
    judge_calls: int
    user_calls: int = 0
    experiment: JsonObject


def print_validation(out: Console, file: str, found: Validation) -> None:
    plans = found.scenarios[0] if len(found.scenarios) == 1 else counted(len(found.scenarios), "scenario")
    plan = f"{counted(found.controls, 'control')} and {counted(found.trials, 'trial')} of {plans}"
    scripted = " (scripted model)" if found.scripted_models else ""
    say(out, f"{file} is valid: {plan}, checking {', '.join(found.checks)}{scripted}.")
    if found.not_started:
        say(out, plain(f"No program was started: {found.not_started}.", "dim"))
    elif found.tools:
        say(out, f"The agent starts, and has {counted(len(found.tools), 'tool')}: {', '.join(found.tools[:20])}.")
    if estimate := found.estimate:
        say(out, f"Expect about {estimate.model_calls:,} model calls and {estimate.tokens:,} tokens, {estimate.basis}.")
    if found.user_calls:
        say(
            out, f"A model plays the user. Expect about {counted(found.user_calls, 'call')} to it, besides the agent's."
        )
    if found.judge:
        calls = counted(found.judge_calls, "call")
        say(out, f"The judge is {found.judge}. Expect about {calls} to it, for what the rules leave open.")
    for warning in found.warnings:
        say(out, plain(f"warning: {warning}", "yellow"))
