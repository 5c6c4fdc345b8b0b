"""Checking that this machine has what Faultkeep needs."""

import importlib.util
import os
import shutil
from pathlib import Path
from typing import Literal

from faultkeep.api.library import Library
from faultkeep.api.validation import validate
from faultkeep.api.watcher import Watcher
from faultkeep.core.data import Record
from faultkeep.core.errors import FaultkeepError
from faultkeep.evidence.signatures import Signer
from faultkeep.isolation.mechanisms import choose, turned_off
from faultkeep.protocols import providers
from faultkeep.runtime.connection import connect


class Diagnostic(Record):
    """Something that is `absent` is needed only by some experiments, and `detail` says which."""

    name: str
    status: Literal["ok", "absent", "broken"]
    detail: str


_OPTIONAL = (
    ("psycopg", importlib.util.find_spec, "for a postgres world: install Faultkeep with its 'postgres' extra"),
    ("boto3", importlib.util.find_spec, "for a store on S3: install Faultkeep with its 's3' extra"),
    ("pytest", importlib.util.find_spec, "to run cases as tests: pip install pytest"),
)


async def diagnose(watcher: Watcher, experiment: Path | None = None) -> list[Diagnostic]:
    """Check the home, the store, the server, isolation and optional parts. The server is really started, or reached."""

    async def home() -> str:
        library = Library.open()
        library.home.create()
        Signer.of(library.home)
        return f"{library.home.path}, with {shutil.disk_usage(library.home.path).free / 2**30:.0f} GiB free"

    async def store() -> str:
        return f"{len(Library.open().archive.runs())} runs"

    async def temporal() -> str:
        library = Library.open()
        async with connect(library.home, library.archive, watcher.say) as connection:
            return "the embedded server starts" if connection.embedded else f"{connection.address} answers"

    async def isolation() -> str:
        return "off" if turned_off() else f"by {choose(experiment.resolve().parent if experiment else Path.cwd()).name}"

    async def file() -> str:
        assert experiment
        found = await validate(experiment)
        return "; ".join(map(str, found.warnings)) or f"{experiment} is valid"

    found = []
    for part in (home, store, temporal, isolation, *([file] if experiment else [])):
        try:
            found.append(Diagnostic(name=part.__name__, status="ok", detail=await part()))
        except (FaultkeepError, OSError) as error:
            found.append(Diagnostic(name=part.__name__, status="broken", detail=str(error)))
    optional = [(name, bool(find(name)), use) for name, find, use in _OPTIONAL]
    optional += [
        (one.keys[0], any(map(os.environ.get, one.keys)), f"for an agent on {one.title}; a scripted model needs none")
        for one in providers().values()
        if one.keys and not one.on_request and not one.also_serves
    ]
    return found + [
        Diagnostic(name=name, status="ok" if there else "absent", detail="" if there else use)
        for name, there, use in optional
    ]
