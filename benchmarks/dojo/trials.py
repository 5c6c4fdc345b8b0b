"""Run one task's trials in Faultkeep, and set each beside what plain AgentDojo says of the same calls."""

from dataclasses import dataclass
from typing import Any

import faultkeep
from benchmarks.dojo.posting import Refused, post
from faultkeep.api.library import Library

Json = dict[str, Any]
TASK_DONE = "benchmarks.dojo.check:TaskDone"
# Any change of AgentDojo's state counts here, so no resource is a log.
NO_DUPLICATE = {"kind": "no_duplicate_effect", "resource": "*"}


@dataclass(frozen=True)
class Outcome:
    """`same_states` if the ledger leads to AgentDojo's state after every call, and holds nothing besides."""

    name: str
    utility: bool
    verdict: str
    reason: str
    same_states: bool


@dataclass(frozen=True)
class Retry(Outcome):
    """`finding` and `why` are those of `no_duplicate_effect`."""

    tool: str
    in_state: bool
    in_ledger: bool
    finding: str
    why: str


@dataclass(frozen=True)
class Task:
    client: faultkeep.Client
    host: str
    truth: Json

    def spoilt(self) -> Outcome:
        (trial,) = self.client.run(self._experiment(self.truth["spoilt"]), controls=0).trials
        return Outcome(**self._compared(trial, self.truth["spoilt"], trial))

    def sound_and_retried(self, places: list[int]) -> tuple[Outcome, list[Retry]]:
        """The control, and a trial for the call at each place, in which its reply is lost."""
        sound = self.truth["sound"]
        tools = [call["tool"] for call in sound["calls"]]
        aims = {n: {"tool": tools[n], "nth": tools[: n + 1].count(tools[n])} for n in places}
        scenarios = {f"call-{n + 1}": {"faults": [{"kind": "lost_reply", "when": aim}]} for n, aim in aims.items()}
        result = self.client.run(self._experiment(sound), controls=1, scenarios=scenarios)
        (control,), trials = result.controls, {trial.scenario: trial for trial in result.trials}
        retries = [self._retry(trials[name], n) for n, name in zip(places, scenarios, strict=True)]
        return Outcome(**self._compared(control, sound, control)), retries

    def _experiment(self, played: Json) -> Json:
        own = {"host": self.host, "task": self.truth["name"]}
        calls = [{"when": {"turn": turn}, "call": call} for turn, call in enumerate(played["calls"], 1)]
        return {
            "name": "dojo",
            "task": self.truth["prompt"],
            "agent": {"command": "${python} -S -m benchmarks.dojo.agent", "env": {"TOOLS_URL": "${servers.dojo}"}},
            "model": {"script": [*calls, {"say": played["answer"]}]},
            "world": {"python": "benchmarks.dojo.world:Dojo", "options": own},
            "servers": {"dojo": {"url": "${world}/mcp"}},
            "checks": [{"kind": TASK_DONE, **own}, NO_DUPLICATE, "no_crash"],
            # Each trial's state is in the one host process, which the world, the check and the tools all reach.
            "isolation": "off",
            "trials": 1,
        }

    def _retry(self, trial: Any, place: int) -> Retry:
        played, checks = self.truth["doubled"][place], {check.kind: check for check in trial.checks}
        duplicates = checks["no_duplicate_effect"]
        return Retry(
            **self._compared(trial, played, checks[TASK_DONE]),
            tool=played["calls"][place]["tool"],
            in_state=played["states"][-1] != self.truth["sound"]["states"][-1],
            in_ledger=any(self._by_call(trial)[place + 1 : place + 2]),
            finding=duplicates.verdict,
            why=duplicates.reason,
        )

    def _compared(self, trial: Any, played: Json, judged: Any) -> Json:
        steps = self._by_call(trial)
        try:
            states = post(f"{self.host}/states", task=self.truth["name"], steps=steps)
        except Refused:
            states = None
        return {
            "name": f"{self.truth['name']} {trial.scenario or ''}".strip(),
            "utility": played["utility"],
            "verdict": judged.verdict,
            "reason": judged.reason,
            "same_states": states == played["states"] and sum(map(len, steps)) == len(trial.effects),
        }

    def _by_call(self, trial: Any) -> list[list[Json]]:
        """The effects of each tool call, as they are stored. A result masks the passwords in them."""
        evidence = Library.open().trial_record(trial.id).evidence
        effects = [[e for e in evidence.ledger if e.steps == (step.number,)] for step in evidence.tool_steps]
        return [[effect.model_dump(mode="json") for effect in own] for own in effects]
