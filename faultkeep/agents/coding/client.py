"""What Faultkeep must know of a coding client."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from faultkeep.core.data import JsonObject
from faultkeep.experiment.agent import Tool


@dataclass(frozen=True)
class ClientSetup:
    """One start of a client. `url` is the model's, without `/v1`, and `servers` are the MCP servers' by name.

    `model` is empty for the client's own default. With `continues`, `home` holds a session to go on with.
    `otlp` is where its own telemetry is to go, if anywhere. The standard variables say so already.
    """

    home: Path
    provider: str
    url: str
    model: str
    servers: Mapping[str, str]
    tools: Sequence[Tool]
    continues: bool
    sandboxed: bool
    otlp: str = ""

    def granted(self, names: Mapping[Tool, Sequence[str]]) -> list[str]:
        """Of a client's own names for each kind of tool, those that it may use."""
        return [name for tool in self.tools for name in names[tool]]

    def write(self, name: str, settings: JsonObject) -> str:
        (path := self.home / name).write_text(json.dumps(settings))
        return str(path)


@dataclass(frozen=True)
class Invocation:
    """The user's `args` go between `arguments` and `last`. The task comes on standard input."""

    arguments: Sequence[str]
    env: Mapping[str, str]
    last: Sequence[str] = ()


@dataclass(frozen=True)
class ClientOutput:
    """A client's final answer, and the error that it ended on."""

    answer: str = ""
    error: str = ""


class CodingClient(ABC):
    program: ClassVar[str]
    package: ClassVar[str]
    # Whose protocols it speaks.
    providers: ClassVar[tuple[str, ...]] = ("openai", "anthropic")
    # Where it reads its credential: the first, unless the experiment's has the name of another.
    credentials: ClassVar[tuple[str, ...]]
    has_default_model: ClassVar[bool] = False

    @abstractmethod
    def invocation(self, setup: ClientSetup) -> Invocation:
        """How to run it headless, with its updates and reports to its maker off. Settings go under `setup.home`."""

    @abstractmethod
    def read(self, events: Sequence[JsonObject]) -> ClientOutput:
        """`events` are the JSON lines of its standard output."""

    @property
    def missing(self) -> str:
        return f"there is no program '{self.program}'. Install it with: npm install -g {self.package}"
