"""A story's tools as an MCP server on stdio: python server.py STORY.json DATABASE.

A tool is a list of SQL statements that commit together. Its arguments are their `:name` parameters.
"""

import json
import re
import sqlite3
import sys
from pathlib import Path
from typing import Any

TOOLS: dict[str, list[str]] = json.loads(Path(sys.argv[1]).read_bytes())["tools"]
PARAMETERS = {
    tool: dict.fromkeys(filter(None, re.findall(r"'[^']*'|:([A-Za-z_]\w*)", "\n".join(statements))))
    for tool, statements in TOOLS.items()
}


def use(tool: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    """The rows of the tool's last statement as JSON, or else its error; and whether it failed."""
    database = sqlite3.connect(sys.argv[2], timeout=30)
    database.row_factory = sqlite3.Row
    try:
        with database:
            *_, rows = [list(map(dict, database.execute(sql, PARAMETERS[tool] | arguments))) for sql in TOOLS[tool]]
    except sqlite3.Error as error:
        return str(error), True
    finally:
        database.close()
    return json.dumps(rows[0] if len(rows) == 1 else rows, ensure_ascii=False), False


for message in map(json.loads, sys.stdin.buffer):
    result: dict[str, Any] = {}
    match message:
        case {"method": "initialize", "params": {"protocolVersion": revision}}:
            result = {"protocolVersion": revision, "capabilities": {"tools": {}}}
            result["serverInfo"] = {"name": "story", "version": "1"}
        case {"method": "tools/list"}:
            result["tools"] = [
                {"name": tool, "inputSchema": {"type": "object", "properties": {name: {} for name in names}}}
                for tool, names in PARAMETERS.items()
            ]
        case {"method": "tools/call", "params": params}:
            text, failed = use(params["name"], params.get("arguments") or {})
            result = {"content": [{"type": "text", "text": text}], "isError": failed}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
