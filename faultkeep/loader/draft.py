"""Drafting an experiment for an agent's command: the forms that discovery tries, and the file that `init` writes."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from faultkeep.checks.roles import words
from faultkeep.core.data import Json, JsonObject
from faultkeep.core.errors import BadInput
from faultkeep.core.secret_rules import is_credential, secrets_in_url
from faultkeep.core.text import as_yaml
from faultkeep.gateway.client import is_local
from faultkeep.loader.project import Project
from faultkeep.protocols import provider_at, providers

_LOG = re.compile(r"\b(logs?|audit\w*|history|traces?|idempotency)\b")
_HANDOFF = re.compile(r"\b(escalat\w+|hand ?(off|over)s?|humans?|on ?call|dead letters?|(create|open) (ticket|case))\b")
_UNDO = re.compile(r"(?:cancel|void|refund|reverse|revoke|release|undo) (.+)")
_READ = re.compile(r"(get|list|find|search|read|fetch|show|look ?up)\b")
_TASK_VARIABLE = re.compile(r"(^|_)(TASK|PROMPT|QUERY)$")
_QUIT = re.compile(r"""(?:==|\bin\b)[^\n:]*?["'](/?(?:exit|quit|bye|q))["']""")
_TASK = "${task}"


@dataclass
class Draft:
    """The parts of an experiment for the `project`. `upstream` replaces its provider's URL.

    Raises BadInput if there is no `task`, and the command does not end in one.
    """

    project: Project
    task: str = ""
    upstream: str | None = None
    servers: JsonObject = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _env: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        first, *rest = self.project.command
        if not self.task and rest and " " in rest[-1] and not os.path.exists(self.project.folder / rest[-1]):
            self.task = rest[-1]
        if not self.task:
            raise BadInput("say what the agent is to do, with --task 'Book room 12 for Ada.'")
        own = (_TASK if word == self.task else _literal(word).replace(f"${_TASK}", _TASK) for word in rest)
        self._words = [_literal(first), *own]
        self._route_servers()

    @property
    def plain(self) -> JsonObject:
        """The agent as its command stands."""
        return self._agent(self._words)

    def ways(self) -> Iterator[tuple[str, JsonObject]]:
        """The agent with each way in which it might take its task, and a few words for that way."""
        if any(_TASK in word for word in self._words):
            yield "in its command", self.plain
            return
        yield "as its last argument", self._agent([*self._words, _TASK])
        for name in filter(_TASK_VARIABLE.search, self.project.variables):
            if "SYSTEM" not in name:
                yield f"in {name}", self._agent(self._words, {name: _TASK} if name != "FAULTKEEP_TASK" else {})
        # A chat loop would crash at the end of its input.
        leave = _QUIT.search(self.project.source)
        yield "on its standard input", {**self.plain, "stdin": f"{_TASK}\n" + (f"{leave[1]}\n" if leave else "")}

    def service(self, port: int, path: str, **request: Json) -> JsonObject:
        """The agent as a service that was seen at `port`, and is sent a `request` at `path`."""
        start = [re.sub(rf"(^|[=:]){port}$", r"\1${port}", word) for word in self._words]
        read = self.project.variables
        by_variable = [
            name for name in read if "PORT" in name and str(port) in read[name] + self.project.environ.get(name, "")
        ]
        env = dict.fromkeys(by_variable[:1] if start == self._words else (), "${port}")
        agent = self._agent(start, env)
        url = f"http://127.0.0.1:{'${port}' if env or start != self._words else port}{path}"
        return {"http": {"start": agent.pop("command"), "url": url, **request}, **agent}

    @property
    def models(self) -> dict[str, JsonObject]:
        """For each provider that the agent might use, a model that leads where its SDKs would have gone."""
        environ, found = self.project.environ, {}
        for name, provider in providers().items():
            variable = next(filter(environ.get, provider.base_urls), "")
            if not variable and (provider.on_request or not provider.url):
                continue
            own = f"${{env.{variable}}}" if secrets_in_url(url := environ.get(variable, "")) else _literal(url)
            upstream = self.upstream or own or provider.endpoint(environ)
            url = self.upstream or url or upstream
            if is_local(urlsplit(url).hostname or ""):
                # A local server that names no provider is given dummy keys.
                implied = not (provider.on_request or any(map(environ.get, provider.keys)))
            else:
                implied = name in {provider_at(url).name, provider_at(url).also_serves}
            found[name] = {"upstream": upstream, **({} if implied else {"provider": name})}
        return found

    def _agent(self, command: list[str], env: dict[str, str] | None = None) -> JsonObject:
        quoted = (word if re.fullmatch(r"[\w=:.-]*\$\{\w+\}", word) else shlex.quote(word) for word in command)
        env = self._env | (env or {})
        return {"command": " ".join(quoted), **({"env": env} if env else {})}

    def _route_servers(self) -> None:
        """Route the servers of an MCP configuration file, if the agent can be told where that file or they are."""
        (file, servers), variables = self.project.mcp, self.project.variables
        if not servers:
            return
        named = {re.sub(r"[^A-Za-z0-9_-]", "_", key): server for key, server in servers.items()}
        for name in named:
            own = rf"{name.upper().replace('-', '_')}(_MCP)?_URL" + (r"|\w*MCP\w*_URL" if len(servers) == 1 else "")
            self._env |= {variable: f"${{servers.{name}}}" for variable in variables if re.fullmatch(own, variable)}
        by_file = [name for name, rest in variables.items() if Path(file).name in rest or "MCP_CONFIG" in name]
        self._env |= dict.fromkeys(by_file, "${mcp_config}")
        if file in self._words or self._env:
            self._words = ["${mcp_config}" if word == file else word for word in self._words]
            self.servers = {name: _server(server) for name, server in named.items()}
            self.notes.append(f"The servers of {file} are started for each trial, and reached through Faultkeep.")
        elif Path(file).name in self.project.source:
            self.notes.append(
                f"The agent cannot be told where {file} or its servers are, so faults reach only their results. "
                "To route them, have it read that file's path from MCP_CONFIG."
            )


def _server(server: JsonObject) -> JsonObject:
    def value(name: str, written: Json) -> str:
        text = str(written)
        if reference := re.search(r"\$\{(?:env:)?(\w+)\}", text):
            return text.replace(reference[0], f"${{env.{reference[1]}}}")
        # The file that is written may be committed, so it holds no credential.
        if is_credential(name) or secrets_in_url(text):
            return f"${{env.{re.sub(r'[^A-Z0-9]+', '_', name.upper()).strip('_') or 'SECRET'}}}"
        return _literal(text)

    words = [server["command"], *server.get("args", ())] if "command" in server else []
    flags = ["", *(str(word) if str(word).startswith("-") else "" for word in words)]
    block: JsonObject = {"command": list(map(value, flags, words))}
    block["url"] = value("", server["url"]) if "url" in server else ""
    for key in ("env", "headers"):
        block[key] = {name: value(name, text) for name, text in server.get(key, {}).items()}
    return {key: item for key, item in block.items() if item}


def as_lines(data: JsonObject, indent: str = "") -> Iterator[str]:
    """An experiment's `data` as the lines of its file."""
    for key, value in data.items():
        if key in ({"http"} if indent else {"agent", "models", "servers"}):
            yield f"{indent}{key}:"
            yield from as_lines(value, f"{indent}  ")
        else:
            yield f"{indent}{as_yaml(key)}: {as_yaml(value)}"


def _literal(text: str) -> str:
    return text.replace("${", "$${")


def proposed_roles(names: Iterable[str]) -> list[str]:
    """Comment lines for the roles that the `names` of tools and tables suggest. They never decide a verdict."""
    writing = {name: words(name) for name in sorted(names) if not _READ.match(words(name))}
    objects = {name: found[1] for name, text in writing.items() if (found := _UNDO.fullmatch(text))}
    undoes = {
        name: other
        for name, what in objects.items()
        for other, text in writing.items()
        if other not in objects and text.removesuffix("s").endswith(what.removesuffix("s"))
    }
    roles = {
        "logs": [name for name, text in writing.items() if _LOG.search(text)],
        "handoffs": [name for name, text in writing.items() if _HANDOFF.search(text)],
        "undoes": undoes,
    }
    lines = [f"#   {role}: {as_yaml(value)}" for role, value in roles.items() if value]
    return ["# roles:  # guessed from their names; uncomment those that are true", *lines] if lines else []
