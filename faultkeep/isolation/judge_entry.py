"""Call a user's judge in their own interpreter, and print what it returns as JSON.

    python judge_entry.py module:function QUESTION.json

The question comes in a file, since it may be longer than a variable or an argument can be.
"""

import json
import os
import runpy
import sys


def main() -> None:
    target, path = sys.argv[1:]
    del sys.argv[1:]
    folder = os.path.dirname(os.path.realpath(__file__))
    # This file's folder comes first on the path, and its modules would hide the user's.
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    entry = runpy.run_path(os.path.join(folder, "python_entry.py"))
    with open(path, encoding="utf-8") as file:
        question = json.load(file)
    # What the function prints is not its reply.
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as reply:
        os.dup2(2, 1)
        json.dump(entry["_call"](entry["_find"](target), question), reply, default=entry["_plain"])


if __name__ == "__main__":
    main()
