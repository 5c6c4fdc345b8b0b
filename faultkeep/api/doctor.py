"""Saying what this machine lacks."""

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
from faultkeep.runtime.connection import connect


class Symptom(Record):
    """Something that is `absent` is needed only by some experiments, and `detail` says which."""

    name: str
    status: Literal["ok", "absent", "broken"]
    detail: str


_OPTIONAL = (
    ("psycopg", importlib.util.find_spec, "for a postgres world: install Faultkeep with its 'postgres' extra"),
    ("boto3", importlib.util.find_spec, "for a store on S3: install Faultkeep with its 's3' extra"),
    ("pytest", importlib.util.find_spec, "to run cases as tests: pip install pytest"),
    ("bwrap", shutil.which, "for sandbox: true: install bubblewrap"),
    ("OPENAI_API_KEY", os.environ.get, "for an agent on OpenAI's models; a scripted model needs none"),
    ("ANTHROPIC_API_KEY", os.environ.get, "for an agent on Anthropic's models; a scripted model needs none"),
)


async def examine(watcher: Watcher, experiment: Path | None = None) -> list[Symptom]:
    """The server is really started or reached, and fetched if need be."""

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

    async def file() -> str:
        assert experiment
        found = await validate(experiment)
        return "; ".join(map(str, found.warnings)) or f"{experiment} is valid"

    found = []
    for part in (home, store, temporal, *([file] if experiment else [])):
        try:
            found.append(Symptom(name=part.__name__, status="ok", detail=await part()))
        except (FaultkeepError, OSError) as error:
            found.append(Symptom(name=part.__name__, status="broken", detail=str(error)))
    for name, find, use in _OPTIONAL:
        found.append(
            Symptom(name=name, status="ok", detail="")
            if find(name)
            else Symptom(name=name, status="absent", detail=use)
        )
    return found
