"""The base class of checks, and helpers for their findings."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from hashlib import sha256
from typing import ClassVar

from pydantic import Field

from faultkeep.core.data import canonical
from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import named
from faultkeep.core.settings import Settings
from faultkeep.core.text import suggestion
from faultkeep.core.verdict import Finding, Layer, Severity, passed, undecided


@dataclass(frozen=True)
class Probe:
    """A question about a world, which an activity asks and records. One way of asking is set."""

    each_step: bool = False
    world: str | None = None
    sql: str | None = None
    no_rows: str | None = None
    python: str | None = None
    command: tuple[str, ...] | None = None
    timeout: float = 60
    sandbox: bool | None = None

    @property
    def key(self) -> str:
        *question, sandbox = astuple(self)
        return sha256(canonical(question if sandbox is None else [*question, sandbox]).encode()).hexdigest()[:12]


class Check(Settings):
    """A pure function of a trial's evidence. Its fields are its configuration, its docstring its manual.

    A subclass implements `judge` and sets `layer`, which groups it in reports. `kind` is its name in an experiment.
    It sets `needs_judge` if it cannot decide without a judge model, and `needs_model` if it measures model calls.
    One that `searches_rows` looks for a value in all that was written.
    """

    kind: str
    severity: Severity | None = Field(None, description="By default `critical` for an unsafe effect, else `major`.")

    layer: ClassVar[Layer]
    needs_judge: ClassVar[bool] = False
    needs_model: ClassVar[bool] = False
    searches_rows: ClassVar[bool] = False

    def probe(self) -> Probe | None:
        """Return a question to ask of a world during the trial. The results are in the evidence's `readings`."""
        return None

    def needs_every_row(self, trial: Evidence) -> bool:
        """Return whether the samples of a bulk write will not do. By default, a check of your own gets every row."""
        return self.searches_rows or not type(self).__module__.startswith("faultkeep.")

    def out_of_reach(self, controls: Sequence[Evidence]) -> str:
        """Return what an agent with these `controls` lacks to pass after a fault, if anything. Packs then skip it."""
        return ""

    @abstractmethod
    def judge(self, trial: Evidence) -> Finding:
        """Return the finding on `trial`, made with `passed`, `failed` or `undecided`."""


def unknown_tool(pattern: str | None, trial: Evidence) -> Finding | None:
    """A check on a tool that does not exist could never fail."""
    if pattern is None or any(named(pattern, tool) for tool in trial.tools):
        return None
    return undecided(f"the agent was not seen to have a tool '{pattern}'. {suggestion(pattern, trial.tools)}")


def worst_finding(findings: Iterable[Finding | None], otherwise: str = "") -> Finding:
    """Merge findings into the first with the worst verdict. With none, it is a pass for the reason `otherwise`.

    Unless it is a failure, it keeps the questions of them all.
    """
    given = [finding for finding in findings if finding]
    worst = max(given, key=lambda f: (f.unsafe, f.verdict == "fail", f.verdict == "unknown"), default=passed(otherwise))
    return worst if worst.verdict == "fail" else worst.replace(asks=tuple(ask for one in given for ask in one.asks))
