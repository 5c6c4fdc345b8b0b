"""Finding which nodes sent a node its message."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

START, UNMARKED = "start", "unmarked"
_MAX_TASKS = 1000
_inside = ContextVar[str]("faultkeep_node")


@dataclass
class _Task:
    """One run of a LangGraph node. `writes` fills up as it ends, with the channels that set off other nodes."""

    node: str
    round: int
    triggers: Iterable[str]
    writes: Iterable[tuple[str, Any]]
    led_to: dict[str, int] = field(default_factory=dict)

    @classmethod
    def current(cls) -> _Task | None:
        """LangGraph tells a node which channel set it off, but not who wrote to it. That takes one private name."""
        if module := sys.modules.get("langgraph.config"):
            with suppress(RuntimeError, LookupError, AttributeError):
                config = module.get_config()
                about, writes = config["metadata"], config["configurable"]["__pregel_send"].__self__
                return cls(about["langgraph_node"], about["langgraph_step"], about["langgraph_triggers"], writes)
        return None

    def triggered(self, later: _Task) -> bool:
        """Whether this task triggered `later`. A write triggers a node once, though a join may delay it."""
        sent = self.round < later.round and any(
            channel in later.triggers or getattr(value, "node", None) == later.node for channel, value in self.writes
        )
        return sent and self.led_to.setdefault(later.node, later.round) == later.round


class NodeHistory:
    """The nodes that have run in this process, or in one session."""

    def __init__(self) -> None:
        self._latest = START
        self._tasks = deque[tuple[str, _Task]](maxlen=_MAX_TASKS)

    def sources(self) -> list[str]:
        """The node that is calling; else those whose edges LangGraph followed; else the last to finish."""
        if caller := _inside.get(""):
            return [caller]
        if (own := _Task.current()) is None:
            return [self._latest]
        earlier = [(name, task) for name, task in list(self._tasks) if task.round < own.round]
        # A later run on the same thread goes on counting, with rounds in between for its input.
        first = all(task.round < own.round - 2 for _, task in earlier)
        return sorted({name for name, task in earlier if task.triggered(own)}) or [START if first else UNMARKED]

    @contextmanager
    def running(self, name: str) -> Iterator[None]:
        nested, token = bool(_inside.get("")), _inside.set(name)
        try:
            yield
        finally:
            _inside.reset(token)
        if not nested:
            self._latest = name
            if task := _Task.current():
                self._tasks.append((name, task))


histories = [NodeHistory()]
