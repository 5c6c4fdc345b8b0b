"""Packs: files of scenarios that work on any agent.

A pack's scenarios are copied into the experiment when it is loaded, so a worker needs no pack, and a later
change to one does not change a stored run.
"""

import os
from dataclasses import replace
from pathlib import Path

from faultkeep.core.data import Json
from faultkeep.core.errors import BadFile, Problem
from faultkeep.core.settings import Place
from faultkeep.core.text import suggestion
from faultkeep.evidence.files import bundled, missing_hint
from faultkeep.loader.document import Document, read

_SUFFIXES = {".yaml", ".yml", ".json"}
_KEYS = ("description", "scenarios")


def built_in() -> dict[str, Path]:
    """The file of each built-in pack, by its name."""
    return {path.stem: path for path in sorted(bundled("packs").glob("*.yaml"))}


def all_built_in() -> dict[str, Json]:
    """What each built-in pack's file holds."""
    return {name: read(path).data for name, path in built_in().items()}


def gather_scenarios(document: Document, folder: Path) -> list[Problem]:
    """Turn the file's `scenarios` into a list, and put those of its `packs` after them."""
    data, problems = document.data, list[Problem]()
    packs, own = data.pop("packs", []), data.get("scenarios", [])
    if not isinstance(own, dict | list):
        del data["scenarios"]
        problems.append(document.problem(("scenarios",), "expected scenarios by name, each with its 'faults'."))
    found = _listed(document, "") if data.get("scenarios") else []
    for index, name in enumerate(packs if isinstance(packs, list) else [packs]):
        try:
            for path, only in _chosen(name, folder):
                found += [one for one in _scenarios_of(path, only) if all(one[0] != other[0] for other in found)]
        except BadFile as error:
            problems += error.problems
        except LookupError as error:
            problem = document.problem(("packs", index), error.args[0])
            # One from the command line is on no line of the file.
            problems.append(problem if ("packs",) in document.origins else replace(problem, line=None))
    data["scenarios"] = [scenario for scenario, _ in found]
    if not found:
        del data["scenarios"]
        return problems
    document.origins = {place: at for place, at in document.origins.items() if place[:1] != ("scenarios",)}
    for index, (_, origins) in enumerate(found):
        document.origins |= {("scenarios", index, *place): at for place, at in origins.items()}
    document.origins[("scenarios",)] = document.origins.get(("scenarios", 0), (document.name, 1))
    return problems


def _chosen(name: Json, folder: Path) -> list[tuple[Path, str]]:
    """The files that `name` stands for, each with the one scenario wanted of it, if only one is."""
    if not isinstance(name, str):
        raise LookupError("expected a pack's name, or a list of them. 'faultkeep list packs' shows them.")
    for file, only in ((Path(name), ""), (Path(name).parent, Path(name).name)):
        if file.suffix in _SUFFIXES:
            if not os.path.isfile(folder / file):
                raise LookupError(f"there is no file '{file}'. {missing_hint(folder / file)}")
            return [(folder / file, only)]
    known = built_in()
    pack, _, only = name.strip().lower().replace("_", "-").partition("/")
    if pack == "all" and not only:
        return [(path, "") for path in known.values()]
    if pack not in known:
        hint = suggestion(pack, known, "'faultkeep list packs' shows them. Your own end in .yaml.")
        raise LookupError(f"there is no pack '{name}'. {hint}")
    return [(known[pack], only)]


def _scenarios_of(path: Path, only: str) -> list[tuple[Json, dict[Place, tuple[str, int]]]]:
    pack = read(path)
    data = pack.data if isinstance(pack.data, dict) else {}
    if unknown := [key for key in data if key not in _KEYS and not key.startswith("x-")]:
        raise BadFile([pack.problem((key,), f"unknown key '{key}'. {suggestion(key, _KEYS)}") for key in unknown])
    if not isinstance(data.get("scenarios"), dict | list) or not data["scenarios"]:
        raise BadFile([pack.problem(("scenarios",), "a pack needs 'scenarios:', each with its 'faults'.")])
    found = _listed(pack, f"{path.stem}/")
    # With no fault, it would pass every agent.
    if empty := [at[()] for one, at in found if not isinstance(one, dict) or not one.get("faults")]:
        raise BadFile([Problem(*at, "a pack's scenario needs 'faults:', with at least one.") for at in empty])
    names = [str(one.get("name", "")).partition("/")[2] for one, _ in found]
    if only and only not in names:
        raise LookupError(f"the pack {path.stem} has no scenario '{only}'. {suggestion(only, names)}")
    return [({"optional": True, **one}, at) for name, (one, at) in zip(names, found, strict=True) if only in ("", name)]


def _listed(document: Document, prefix: str) -> list[tuple[Json, dict[Place, tuple[str, int]]]]:
    """Each scenario, written by name or in a list, with the lines of its parts."""
    written, found = document.data["scenarios"], []
    for key, block in written.items() if isinstance(written, dict) else enumerate(written):
        if isinstance(block, dict) and (name := block.get("name", None if isinstance(key, int) else key)) is not None:
            block = {**{k: v for k, v in block.items() if v is not None}, "name": f"{prefix}{name}"}
        found.append((block, {at[2:]: line for at, line in document.origins.items() if at[:2] == ("scenarios", key)}))
    return found
