"""What a run cannot show of an agent: its MCP configuration, and the variables that it might be given its task in."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from faultkeep.core.data import JsonObject, parsed_object
from faultkeep.isolation.environment import read_dotenv

_SOURCES = {".py", ".js", ".mjs", ".cjs", ".ts", ".mts"}
_SKIPPED = {"node_modules", "venv", "site-packages", "__pycache__", "dist", "build", "tests", "test"}
_MOST_FILES, _LARGEST = 2000, 2**20
_MCP_FILES = (".mcp.json", "mcp.json", "mcp_config.json", "mcp_servers.json", ".vscode/mcp.json", ".cursor/mcp.json")
_IMPORT = re.compile(r"""(?:\bfrom|\bimport|\brequire\()\s*\(?["']?([\w./-]+)""")
_VARIABLE = re.compile(r"""(?:environ(?:\.get)?[\[(]|getenv\(|process\.env[.\[])\s*["']?([A-Za-z_]\w*)(.*)""")


@dataclass(frozen=True)
class Project:
    """What the source files in `folder` show of the agent that `command` runs."""

    folder: Path
    command: Sequence[str]

    @cached_property
    def files(self) -> list[Path]:
        return list(islice(_walk(self.folder), _MOST_FILES))

    @cached_property
    def source(self) -> str:
        """The text of the files that the command names and those that they import, or else of all source files."""
        own = [path for path in self.files if path.suffix in _SOURCES and path.stat().st_size < _LARGEST]
        named = {self.folder / word for word in self.command}
        waiting, texts = [path for path in own if path in named] or list(own), list[str]()
        unread = dict[str, list[Path]]()
        for path in sorted(set(own).difference(waiting)):
            unread.setdefault(path.parent.name if path.stem in {"__init__", "index"} else path.stem, []).append(path)
        for path in waiting:
            with suppress(OSError):
                texts.append(path.read_text(errors="replace"))
                words = (word for name in _IMPORT.findall(texts[-1]) for word in re.split(r"[./]", name))
                waiting += [other for word in words for other in unread.pop(word, ())]
        return "\n".join(texts)

    @property
    def uses_temporal(self) -> bool:
        return bool(re.search(r"""^\s*(from|import) temporalio\b|["']@temporalio/""", self.source, re.MULTILINE))

    @cached_property
    def variables(self) -> dict[str, str]:
        """The variables that the agent reads, each with the rest of its line, where a default would be."""
        return dict(_VARIABLE.findall(self.source))

    @cached_property
    def environ(self) -> dict[str, str]:
        """The variables that it would have, with those of its `.env` files."""
        return {**read_dotenv(self.folder), **os.environ}

    @cached_property
    def mcp(self) -> tuple[str, dict[str, JsonObject]]:
        """The name of an MCP configuration file, and its servers."""
        for name in (*(word for word in self.command if word.endswith(".json")), *_MCP_FILES):
            config = parsed_object((self.folder / name).read_bytes()) if (self.folder / name).is_file() else {}
            if isinstance(servers := config.get("mcpServers") or config.get("servers"), dict):
                return name, {key: server for key, server in servers.items() if isinstance(server, dict)}
        return "", {}


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _SKIPPED and not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if Path(parent, name).is_file())
