"""The result of a proxy session, and the journal that has a line for each of its steps."""

import json
import os
from pathlib import Path

from faultkeep.core.data import JsonObject, Record
from faultkeep.core.step import Step
from faultkeep.core.verdict import CheckResult, Verdict, worst


class ProxyScenarioResult(Record):
    """One scenario. `firings` counts each kind of fault, and `not_judged` says which checks were left out, and why."""

    name: str
    firings: dict[str, int] = {}
    checks: tuple[CheckResult, ...] = ()
    not_judged: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return worst(check.verdict for check in self.checks)


class ProxyResult(Record):
    """A session's result. Any of the `doubts` makes it `unknown`. `refused` are hosts, as `host:port`."""

    requests: int
    step_count: int
    scenarios: tuple[ProxyScenarioResult, ...]
    not_applicable: dict[str, str]
    doubts: tuple[str, ...]
    refused: tuple[str, ...]
    journal: str

    @property
    def verdict(self) -> Verdict:
        return worst(["unknown" if self.doubts else "pass", *(scenario.verdict for scenario in self.scenarios)])

    def document(self, *, reasons: bool = True) -> JsonObject:
        """The result as `--json` prints it. Without `reasons` it has none, as they may quote a call."""
        shown = {"kind", "verdict", "steps", *(["reason"] if reasons else [])}
        scenarios = [
            {
                **one.model_dump(mode="json"),
                "verdict": one.verdict,
                "checks": [check.model_dump(mode="json", include=shown) for check in one.checks],
            }
            for one in self.scenarios
        ]
        fired = list(dict.fromkeys(kind for one in self.scenarios for kind in one.firings))
        own = self.model_dump(mode="json")
        return {"format": 1, "verdict": self.verdict, "faults_fired": fired, **own, "scenarios": scenarios}


_CONTENT: dict[str, bool | set[str]] = {"request": {"messages"}, "saw": {"text", "calls"}, "actual": True}


class Journal:
    """A new file at `path`, with metadata only unless `record`. If the disk fails, it sets `trouble` and stops."""

    def __init__(self, path: Path, *, record: bool) -> None:
        self.path, self.trouble, self._record = path, "", record
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)

    def step(self, scenario: str, step: Step) -> None:
        """Write the line for a masked `step` of this `scenario`."""
        call, saw = step.call, step.saw
        line = {
            "type": "step",
            "number": step.number,
            "at": step.at,
            "took": step.took,
            "scenario": scenario,
            "boundary": call.boundary,
            "name": call.name,
            "server": call.server,
            "wire": step.wire,
            "faults": [{"kind": fault.kind, "missed": fault.missed} for fault in step.faults],
            "forwarded": step.forwarded,
            "status": saw.status,
            "error": saw.error,
            "whole": saw.whole,
            "left": step.delivery.left,
            "tokens": step.tokens,
            "trouble": step.trouble,
        }
        if self._record:
            line |= {"arguments": call.arguments, **step.model_dump(mode="json", include=_CONTENT)}
        self._write(line)

    def result(self, result: ProxyResult) -> None:
        self._write({"type": "result", **result.document(reasons=self._record)})

    def close(self) -> None:
        os.close(self._file)

    def _write(self, line: JsonObject) -> None:
        data = b"" if self.trouble else json.dumps(line).encode() + b"\n"
        try:
            while data:
                data = data[os.write(self._file, data) :]
        except OSError as error:
            self.trouble = f"the journal is incomplete: {error.strerror}"
