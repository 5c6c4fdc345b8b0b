"""Call a user's function in their own interpreter, and print what it returns.

    python python_entry.py agent|dialogue|predicate|judge module:function [QUESTION.json]

An agent is given the task, a predicate the world. In a dialogue, turns and answers are lines of JSON. A judge's
question comes in a file, since it may be longer than a variable or an argument can be.
It needs only the standard library, since Faultkeep may not be installed where the agent is.
"""

from __future__ import annotations

import enum
import importlib
import inspect
import json
import os
import sys
from typing import Any


def locate(target: str) -> tuple[str, str]:
    """The module of `target`, and the folder that it is imported from."""
    module, folder = target.rpartition(":")[0], os.getcwd()
    if module.endswith(".py"):
        folder, module = os.path.split(os.path.abspath(module[:-3]))
    return module, folder


def find(target: str) -> Any:
    """Import `target`, which is `module:name`."""
    module, folder = locate(target)
    sys.path.insert(0, folder)
    found: Any = importlib.import_module(module)
    for part in target.rpartition(":")[2].split("."):
        found = getattr(found, part)
    return found


def _call(function: Any, argument: Any, loops: list[Any] | None = None) -> Any:
    result = function(argument) if inspect.signature(function).parameters else function()
    if not inspect.isawaitable(result):
        return result
    import asyncio

    async def awaited() -> Any:
        return await result

    if loops is None:
        return asyncio.run(awaited())
    # One loop for all turns, since the agent's clients are tied to it.
    if not loops:
        loops.append(asyncio.new_event_loop())
        asyncio.set_event_loop(loops[0])
    return loops[0].run_until_complete(awaited())


def _as_text(result: Any) -> str:
    if result is None or isinstance(result, str):
        return result or ""
    try:
        return json.dumps(result, default=_jsonable, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        # It holds itself, or has keys that JSON cannot. Neither is the agent's failure.
        return str(result)


def _jsonable(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else getattr(value, "__dict__", str(value))


def main() -> None:
    role, target, *question = sys.argv[1:]
    del sys.argv[1:]
    # This file's folder comes first on the path, and its modules would hide the user's.
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(os.path.realpath(__file__))]
    # What the function prints is not its answer.
    answer = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    function = find(target)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        sys.exit(f"{target} is a generator, so its code did not run. Name a function that returns.")
    result: Any = None
    if role == "dialogue":
        turns, loops = os.fdopen(os.dup(0), encoding="utf-8"), list[Any]()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for number, line in enumerate(turns, int(os.environ["FAULTKEEP_TURN"])):
            os.environ["FAULTKEEP_TURN"] = str(number)
            print(json.dumps(_as_text(_call(function, json.loads(line), loops))), file=answer, flush=True)
    elif role == "judge":
        with open(question[0], encoding="utf-8") as file:
            result = json.dumps(_call(function, json.load(file)), default=_jsonable)
    elif role == "agent":
        result = _call(function, os.environ["FAULTKEEP_TASK"])
    else:
        try:
            holds = _call(function, os.environ["FAULTKEEP_WORLD"])
            # A row such as (0,), or a list of violations, is true to Python and means the opposite.
            decided = holds is None or holds in (True, False)
            result = {"holds": holds is None or bool(holds)} if decided else {"returned": repr(holds)[:100]}
        except AssertionError as error:
            result = {"holds": False, "detail": str(error)}
    answer.write(_as_text(result))
    answer.close()


if __name__ == "__main__":
    main()
