"""Reports of stored runs. None of it needs a server."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from faultkeep.api.comparing import compare
from faultkeep.api.library import Library
from faultkeep.core.errors import BadInput
from faultkeep.core.text import suggestion
from faultkeep.report.chaos import chaos_report
from faultkeep.report.data import ReportData
from faultkeep.report.html.page import html
from faultkeep.report.junit import junit
from faultkeep.report.markdown import markdown
from faultkeep.report.ndjson import lines

Format = Literal["html", "junit", "markdown", "chaos", "json", "ndjson"]
_SUFFIXES: dict[str, Format] = {".xml": "junit", ".md": "markdown", ".json": "json", ".ndjson": "ndjson"}
_WRITERS: dict[Format, Callable[[ReportData], Iterable[str]]] = {
    "html": lambda dossier: [html(dossier)],
    "junit": lambda dossier: [junit(dossier)],
    "markdown": lambda dossier: [markdown(dossier)],
    "chaos": lambda dossier: [json.dumps(chaos_report(dossier), indent=2) + "\n"],
    "json": lambda dossier: [json.dumps(dossier.run.model_dump(mode="json"), separators=(",", ":")) + "\n"],
    "ndjson": lambda dossier: lines(dossier.run, dossier.records(dossier.run.trials)),
}


def report(run: str, format: Format = "html", *, baseline: str | Path | None = None) -> str:
    """A stored run's report. `baseline` is a run's id or a file to compare it with. Raises BadInput."""
    return "".join(pieces(run, format, baseline=baseline))


def write_report(
    run: str, path: str | Path, format: Format | None = None, *, baseline: str | Path | None = None
) -> None:
    """`report` to a file, whose name chooses the format unless it is given. Bad input leaves the file as it was."""
    path = Path(path)
    if path.is_dir() or not path.parent.is_dir():
        raise BadInput(f"cannot write {path}: {'it is a folder' if path.is_dir() else 'its folder does not exist'}.")
    if baseline and path.exists() and Path(baseline).resolve() == path.resolve():
        raise BadInput(f"{path} is the baseline, so it was left as it is. Choose another name.")
    made = pieces(run, format or _SUFFIXES.get(path.suffix.lower(), "html"), baseline=baseline)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(made)


def pieces(run: str, format: Format, *, baseline: str | Path | None = None) -> Iterable[str]:
    """`report` in parts, since NDJSON may be too large to hold."""
    if format not in _WRITERS:
        raise BadInput(f"there is no format '{format}'. {suggestion(format, get_args(Format))}")
    if baseline is not None and format not in {"html", "markdown"}:
        raise BadInput(
            f"a baseline is shown only in html and markdown, not in {format}. "
            f"For a program to read, use: faultkeep compare BASELINE {run} --json"
        )
    library = Library.open()
    record = library.record(run)
    comparison = None if baseline is None else compare(baseline, run)
    return _WRITERS[format](
        ReportData(record, library.result(run), partial(library.archive.trial_of, record), comparison)
    )
