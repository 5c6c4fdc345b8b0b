"""Reading an agent's source and folder for how it takes its task, its model, its database and its tools."""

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
from faultkeep.protocols import providers_in
from faultkeep.protocols.provider import Provider

_SOURCES = {".py", ".js", ".mjs", ".cjs", ".ts", ".mts"}
_SKIPPED = {"node_modules", "venv", "site-packages", "__pycache__", "dist", "build", "tests", "test"}
_MOST_FILES, _LARGEST = 2000, 2**20
_MCP_FILES = (".mcp.json", "mcp.json", "mcp_config.json", "mcp_servers.json", ".vscode/mcp.json", ".cursor/mcp.json")
DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_DATABASE_VARIABLE = re.compile(r"(^|_)(DB|DATABASE|SQLITE)($|_(PATH|FILE|URL|URI)$)")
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
    def names(self) -> set[str]:
        """Those of its functions and of its database's tables."""
        schema = _head(self.database).decode(errors="replace") if self.database else ""
        tables = re.findall(r"""create table (?:if not exists )?["`\[]?(\w+)""", schema, re.IGNORECASE)
        return {*tables, *re.findall(r"\b(?:def|function) ([A-Za-z]\w*)\(", self.source)}

    @cached_property
    def dotenv(self) -> dict[str, str]:
        return read_dotenv(self.folder)

    @property
    def dotenv_wins(self) -> bool:
        """Whether the agent lets its `.env` file replace the variables that it is given."""
        return bool(re.search(r"(dotenv|config)\([^()]*override\W+true", self.source, re.IGNORECASE))

    @property
    def takes_arguments(self) -> bool:
        return bool(re.search(r"\bargv\b|argparse|typer|click\.argument|parseArgs", self.source)) or not self.source

    @property
    def providers(self) -> list[Provider]:
        return providers_in(self.source, {**self.dotenv, **os.environ})

    @cached_property
    def database(self) -> Path | None:
        """A SQLite file, or else a script that creates tables. One that the source names comes first."""
        files = (path for path in self.files if path.suffix in DATABASE_SUFFIXES)
        scripts = (path for path in self.files if path.suffix == ".sql" and b"create table" in _head(path).lower())
        found = [path for path in files if _head(path).startswith(b"SQLite")] or list(scripts)
        return min(found, key=lambda path: (path.name not in self.source, len(path.parts)), default=None)

    @property
    def database_variable(self) -> str | None:
        name = self.database.name if self.database else "\0"
        by_default = [variable for variable, rest in self.variables.items() if name in rest]
        by_name = list(filter(_DATABASE_VARIABLE.search, self.variables))
        return next(iter(by_default + by_name), None)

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


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(2**16)
