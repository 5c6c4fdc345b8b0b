"""Drafting an experiment file for a project, for `init`."""

import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from faultkeep.checks.roles import words
from faultkeep.core.data import Json, JsonObject
from faultkeep.core.errors import BadInput
from faultkeep.core.secret_rules import is_credential, secrets_in_url
from faultkeep.core.text import as_yaml
from faultkeep.loader.project import DATABASE_SUFFIXES, Project

_LOG = re.compile(r"\b(logs?|audit\w*|history|traces?|idempotency)\b")
_HANDOFF = re.compile(r"\b(escalat\w+|hand ?(off|over)s?|humans?|on ?call|dead letters?|(create|open) (ticket|case))\b")
_UNDO = re.compile(r"(?:cancel|void|refund|reverse|revoke|release|undo) (.+)")
_READ = re.compile(r"(get|list|find|search|read|fetch|show|look ?up)\b")
_TASK_VARIABLE = re.compile(r"(^|_)(TASK|PROMPT|QUERY)$")
_SNAPSHOT = "faultkeep-seed.db"


@dataclass
class Draft:
    """`notes` are what the user should know. `snapshot` is a database to copy, and the name for the copy."""

    project: Project
    notes: list[str] = field(default_factory=list)
    snapshot: tuple[Path, str] | None = None
    _env: dict[str, str] = field(default_factory=dict)

    def text(self, task: str | None, upstream: str | None, schema: str, *, in_place: bool) -> str:
        """The file for `task` and the model at `upstream`. `schema` is the schema's path. `in_place` allows `at`."""
        words, task = self._command(task)
        servers = self._servers(words)
        world = self._world(in_place=in_place, served=any("${world}" in line for line in servers))
        lines = [
            f"# yaml-language-server: $schema={schema}",
            f"task: {as_yaml(task)}",
            "agent:",
            f"  command: {as_yaml(shlex.join(words).replace(shlex.quote('${task}'), '${task}'))}",
            *([f"  env: {as_yaml(self._env)}"] if self._env else []),
            *self._models(upstream),
            *servers,
            *world,
            *proposed_roles(self.project.names),
            "packs: [ambiguous-write]  # for `run`; `explore` needs none, and `faultkeep list packs` has more",
            "trials: 3",
        ]
        given = {*self._env, *(provider.base_url_variable for provider in self.project.providers)}
        if self.project.dotenv_wins and (lost := sorted(given & self.project.dotenv.keys())):
            self.notes.append(
                f"The agent lets its .env file override {', '.join(lost)}, so trials would use the real thing. "
                "Take those lines out of the file, or load it without 'override'."
            )
        return "\n".join(lines) + "\n"

    def _command(self, task: str | None) -> tuple[list[str], str]:
        words = [_literal(word).replace("$${task}", "${task}") for word in self.project.command]
        ends_in_task = len(words) > 1 and " " in words[-1] and task in (None, words[-1])
        if ends_in_task and not (self.project.folder / words[-1]).exists():
            return [*words[:-1], "${task}"], self.project.command[-1]
        if task is None:
            raise BadInput("say what the agent is to do, with --task 'Book room 12 for Ada.'")
        variable = next(filter(_TASK_VARIABLE.search, self.project.variables), None)
        if "${task}" in " ".join(words) or variable == "FAULTKEEP_TASK":
            return words, task
        if self.project.takes_arguments:
            return [*words, "${task}"], task
        if variable and "SYSTEM" not in variable:
            self._env[variable] = "${task}"
        else:
            self.notes.append("The agent seems to read no argument, so the task is only in FAULTKEEP_TASK.")
        return words, task

    def _models(self, upstream: str | None) -> list[str]:
        urls = {}
        for provider in self.project.providers:
            variable = provider.base_url_variable
            own = os.environ.get(variable) or self.project.dotenv.get(variable, "")
            own = f"${{env.{variable}}}" if secrets_in_url(own) else own
            urls[provider.name] = upstream or own or provider.endpoint({**self.project.dotenv, **os.environ})
        self.notes.append(f"Model calls go on to {' and '.join(dict.fromkeys(urls.values()))}; --model names another.")
        if len(set(urls.values())) == 1:
            return [f"model: {as_yaml({'upstream': urls.popitem()[1]})}  # the agent's own key is passed on"]
        return [f"models: {as_yaml({name: {'upstream': url, 'provider': name} for name, url in urls.items()})}"]

    def _world(self, *, in_place: bool, served: bool) -> list[str]:
        project, variable = self.project, self.project.database_variable
        if project.database is None:
            self.notes.append(
                "No SQLite database was found. Until you add a world, no check can see what the agent did."
            )
            return ["# world: {sqlite: seed.sql}  # or directory, postgres; give the agent ${world} in its env"]
        name = os.path.relpath(project.database, project.folder)
        if variable:
            is_url = "sqlite:///" in project.variables[variable] or variable.endswith(("URL", "URI"))
            self._env[variable] = "sqlite:///${world}" if is_url else "${world}"
        if variable or served:
            self.notes.append(f"Each trial gets its own copy of {name}, through {variable or 'the tool server'}.")
            return [f"world: {as_yaml({'sqlite': name})}  # each trial gets a copy"]
        if in_place and project.database.suffix != ".sql":
            self.snapshot = (project.database, _SNAPSHOT)
            self.notes.append(f"{name} will be OVERWRITTEN before each trial, from the copy of it in {_SNAPSHOT}.")
            return [f"world: {as_yaml({'sqlite': _SNAPSHOT, 'at': name})}  # `at` is put back after each trial"]
        problem = "The agent reads no variable for its database, so trials would write to the real one."
        other = f"; or run init again with --in-place, to have {name} restored for each"
        self.notes.append(f"{problem} Have it read one{'' if name.endswith('.sql') else other}.")
        return [f"# world: {as_yaml({'sqlite': name})}  # then give the agent ${{world}} in its env"]

    def _servers(self, words: list[str]) -> list[str]:
        file, servers = self.project.mcp
        if not servers:
            return []
        variables, lines = self.project.variables, ["servers:"]
        for key, server in servers.items():
            name = re.sub(r"[^A-Za-z0-9_-]", "_", key)
            lines.append(f"  {name}: {as_yaml(self._server(server))}")
            own = rf"{name.upper().replace('-', '_')}(_MCP)?_URL" + (r"|\w*MCP\w*_URL" if len(servers) == 1 else "")
            self._env |= {variable: f"${{servers.{name}}}" for variable in variables if re.fullmatch(own, variable)}
        by_file = [name for name, rest in variables.items() if Path(file).name in rest or "MCP_CONFIG" in name]
        self._env |= dict.fromkeys(by_file, "${mcp_config}")
        handed = file in words
        words[:] = ["${mcp_config}" if word == file else word for word in words]
        if handed or any(value.startswith(("${servers.", "${mcp_config}")) for value in self._env.values()):
            self.notes.append(f"The servers of {file} are started for each trial, and reached through Faultkeep.")
            return lines
        self.notes.append(
            f"The agent does not seem to be told where {file} or its servers are, so faults reach only their results. "
            "To route them, uncomment 'servers', and give it ${mcp_config} or ${servers.NAME}."
        )
        return [f"# {line.replace('${world}', '...')}" for line in lines]

    def _server(self, server: JsonObject) -> JsonObject:
        database = self.project.database

        def value(name: str, written: Json) -> str:
            text = str(written)
            # A script stands for whatever database is made from it.
            if database and text.endswith(DATABASE_SUFFIXES if database.suffix == ".sql" else database.name):
                return "${world}"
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
