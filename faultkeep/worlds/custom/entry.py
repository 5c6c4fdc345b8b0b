"""Host a user's world object in their own interpreter. Each request and each reply is a line of JSON.

It needs only the standard library, since Faultkeep may not be installed there.
"""

import asyncio
import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import os
import runpy
import sys
import threading
import uuid
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

GROUP = "faultkeep.worlds"


def _jsonable(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (datetime.date, datetime.time, decimal.Decimal, uuid.UUID, Path)):
        return str(value)
    # The repr of any other object could stay the same while the object changes.
    raise TypeError(f"a {type(value).__name__} is not JSON. Give a dict of its values instead")


class WorldHost:
    def __init__(self) -> None:
        # It runs between requests too, so that a world can serve its tools on it.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def restore(self, target: str, location: str, options: dict[str, Any]) -> dict[str, Any]:
        """Create the world that `target` names, at `location` and with `options`."""
        if ":" in target:
            make = runpy.run_path(str(Path(__file__).parents[2] / "isolation" / "python_entry.py"))["find"](target)
        elif installed := entry_points(group=GROUP, name=target):
            make = next(iter(installed)).load()
        else:
            raise LookupError(f"no installed package has an entry point '{target}' in the group {GROUP}")
        self._world = world = self._awaited(make(location, **options))
        return {"location": str(getattr(world, "location", location)), "loads": hasattr(world, "load")}

    def observe(self) -> str:
        return json.dumps(self._awaited(self._world.observe()), default=_jsonable)

    def load(self, state: Any) -> None:
        self._awaited(self._world.load(state))

    def close(self) -> None:
        if hasattr(self._world, "close"):
            self._awaited(self._world.close())

    def _awaited(self, result: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(result, self._loop).result() if inspect.iscoroutine(result) else result


def main() -> None:
    # This file's folder comes first on the path, and its modules would hide the user's.
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(os.path.realpath(__file__))]
    # Keep the world's own printing and reading off the protocol's streams.
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    host = WorldHost()
    for line in requests:
        method, *arguments = json.loads(line)
        try:
            answer = {"result": getattr(host, method)(*arguments)}
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
