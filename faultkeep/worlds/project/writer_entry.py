"""Run SQL on the database that is named as the argument, inside a trial's isolation. Imports nothing of Faultkeep's.

Each line of input is `[sql, parameters]`, with null parameters for a script. Each reply is `[error, rows, count]`.
"""

import json
import sqlite3
import sys


def main() -> None:
    connection = sqlite3.connect(sys.argv[1], timeout=2, isolation_level=None)
    for line in sys.stdin:
        sql, parameters = json.loads(line, object_hook=lambda blob: bytes.fromhex(blob["hex"]))
        try:
            cursor = connection.executescript(sql) if parameters is None else connection.execute(sql, parameters)
            print(json.dumps([None, cursor.fetchall(), cursor.rowcount]), flush=True)
        except sqlite3.Error as error:
            print(json.dumps([[type(error).__name__, str(error)], [], 0]), flush=True)
        if not sql:
            connection.close()


if __name__ == "__main__":
    main()
