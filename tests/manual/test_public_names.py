"""Every name that a released manual shows still works. Names may be added to `public_names.json`, and never removed."""

import dataclasses
import importlib
import inspect
import json
import pkgutil
import subprocess
import sys
import typing
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import pytest
import typer
from pydantic import BaseModel
from typer.testing import CliRunner

import faultkeep
from faultkeep.api.client import ExperimentKeys
from faultkeep.cli import app

PINNED = json.loads(Path(__file__).with_name("public_names.json").read_text())


def resolve(path):
    try:
        return importlib.import_module(path)
    except ModuleNotFoundError:
        parent, _, name = path.rpartition(".")
        return getattr(resolve(parent), name)


@cache
def printed(*arguments):
    return json.loads(CliRunner().invoke(app, arguments).stdout)


def parameters(path):
    return inspect.signature(resolve(path)).parameters


def attributes(path):
    value = resolve(path)
    if value is faultkeep:
        return [name for name in faultkeep.__all__ if hasattr(faultkeep, name)]
    if inspect.isclass(value) and issubclass(value, Exception):
        value = value("message")
    declared = [name for base in getattr(value, "__mro__", ()) for name in inspect.get_annotations(base)]
    return [*dir(value), *declared]


def flags(words):
    """A command's flags, or a group's commands."""
    command = typer.main.get_command(app)
    for word in words.split()[1:]:
        command = command.commands[word]
    options = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("-")]
    return [*getattr(command, "commands", ()), *options]


def keys(path):
    """The keys of an experiment file below a dotted path, by its JSON Schema."""
    schema = printed("schema")

    def blocks(node):
        if isinstance(node, dict):
            yield node.get("properties", {})
            if reference := node.get("$ref"):
                yield from blocks(schema["definitions"][reference.rpartition("/")[2]])
            inner = [node.get(word) for word in ("items", "additionalProperties", "then")]
            inner += [one for word in ("anyOf", "oneOf", "allOf") for one in node.get(word, ())]
            for one in (*inner, *node.get("patternProperties", {}).values()):
                yield from blocks(one)

    found = list(blocks(schema))
    for key in path.split(".")[1:]:
        found = [inner for block in found for inner in blocks(block.get(key))]
    return [key for block in found for key in block]


def kinds(path):
    """The built-in faults, checks or packs; or the keys or scenarios of one."""
    group, _, name = path.partition(".")
    entries = {entry["name"]: entry for entry in printed("list", group, "--json")}
    return [one["name"] for one in entries[name].get("parameters", entries[name].get("scenarios"))] if name else entries


def fields_in(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        annotation.model_rebuild()
        own = {
            field.alias or name: field.annotation
            for name, field in annotation.model_fields.items()
            if not field.exclude
        }
        return own | {name: field.return_type for name, field in annotation.model_computed_fields.items()}
    if dataclasses.is_dataclass(annotation):
        return typing.get_type_hints(annotation)
    return {name: kind for inner in typing.get_args(annotation) for name, kind in fields_in(inner).items()}


def fields(path):
    """The JSON fields below a dotted path that starts with the `Client` method that returns them."""
    method, *names = path.split(".")
    found = fields_in(typing.get_type_hints(getattr(faultkeep.Client, method))["return"])
    for name in names:
        found = fields_in(found[name])
    return found


def temporal(kind):
    """The names of the workflows, of their signals, queries and updates, or of the activities."""
    modules = [
        importlib.import_module(module.name)
        for package in map(resolve, ("faultkeep.workflows", "faultkeep.activities", "faultkeep.runtime"))
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    ]
    values = [value for module in modules for value in vars(module).values()]
    values += [member for value in values if inspect.isclass(value) for member in vars(value).values()]
    own = (getattr(value, "__dict__", {}) for value in values)
    marker = "activity" if kind == "activities" else "workflow"
    found = list(filter(None, (one.get(f"__temporal_{marker}_definition") for one in own)))
    if kind == "messages":
        return [name for one in found for name in (*one.signals, *one.queries, *one.updates)]
    return [one.name for one in found]


def entry_points(_):
    """The groups that Faultkeep is listed in."""
    return [point.group for point in distribution("faultkeep").entry_points]


@pytest.mark.parametrize("find", [attributes, parameters, flags, keys, kinds, fields, temporal, entry_points])
def test_every_released_name_is_still_there(find):
    lost = {place: set(names.split()) - set(find(place)) for place, names in PINNED[find.__name__].items()}
    assert {place: names for place, names in lost.items() if names} == {}


def test_plugins_are_found_in_the_released_entry_point_groups(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import faultkeep\nclass Loud(faultkeep.ResultFault):\n def change(self, text, context): ...\n"
        "class Brief(faultkeep.Check):\n layer = 'communication'\n def judge(self, trial): ...\n"
    )
    (package := tmp_path / "mine-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[faultkeep.faults]\nloud = mine:Loud\n[faultkeep.checks]\nbrief = mine:Brief\n"
        "[faultkeep.worlds]\nbank = mine:Bank\n"
    )
    (tmp_path / "e.yaml").write_text(
        "task: Pay.\nagent: {command: 'true'}\nmodel: {script: [{say: Paid.}]}\n"
        "world: {python: bank}\nfaults: [{kind: loud, when: {tool: pay}}]\nchecks: [brief]\n"
    )
    command = [sys.executable, "-m", "faultkeep", "validate", "--static", "e.yaml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_clients_keywords_are_the_keys_of_an_experiment():
    assert set(typing.get_type_hints(ExperimentKeys)) == set(keys("experiment"))


def test_every_public_function_types_and_describes_its_parameters():
    paths = {*PINNED["parameters"], *(f"faultkeep.Client.{name}" for name in vars(faultkeep.Client) if name[0] != "_")}
    lacking = [
        f"{path}({name})"
        for path in sorted(paths)
        for name, parameter in parameters(path).items()
        if name != "self"
        and (
            parameter.annotation in (parameter.empty, typing.Any)
            or (f"`{name}`" not in resolve(path).__doc__ and parameter.kind is not parameter.POSITIONAL_ONLY)
        )
    ]
    assert lacking == []
