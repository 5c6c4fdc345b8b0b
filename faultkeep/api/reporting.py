"""Reports of stored runs. None of it needs a server."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, get_args

from faultkeep.api.comparing import compare
from faultkeep.api.library import Library
from faultkeep.core.errors import BadInput
from faultkeep.core.text import suggestion
from faultkeep.evidence.redaction import FieldMasks
from faultkeep.report.chaos import chaos_report
from faultkeep.report.data import ReportData
from faultkeep.report.html.page import html
from faultkeep.report.junit import junit
from faultkeep.report.markdown import markdown
from faultkeep.report.ndjson import lines

Format = Literal["html", "junit", "markdown", "chaos", "json", "ndjson"]
_SUFFIXES: dict[str, Format] = {".xml": "junit", ".md": "markdown", ".json": "json", ".ndjson": "ndjson"}
_WRITERS: dict[Format, Callable[[ReportData], Iterable[str]]] = {
    "html": lambda data: [html(data)],
    "junit": lambda data: [junit(data)],
    "markdown": lambda data: [markdown(data)],
    "chaos": lambda data: [json.dumps(chaos_report(data), indent=2) + "\n"],
    "json": lambda data: [json.dumps(data.run.model_dump(mode="json"), separators=(",", ":")) + "\n"],
    "ndjson": lambda data: lines(data.run, data.records(data.run.trials)),
}


def report(run: str, format: Format = "html", *, baseline: str | Path | None = None) -> str:
    """Return the report of the stored `run` in `format`.

    `baseline` is a run's id or a file to compare with, in HTML or Markdown. Raises BadInput for an unknown run or
    format, and Unavailable if the store cannot be read.
    """
    return "".join(report_chunks(run, format, baseline=baseline))


def write_report(
    run: str, path: str | Path, format: Format | None = None, *, baseline: str | Path | None = None
) -> None:
    """Write the report of `run` to `path`, in the `format` that its suffix implies unless one is given.

    `baseline` is as for `report`. Raises what `report` does, or BadInput for a bad path, and then writes nothing.
    """
    path = Path(path)
    if path.is_dir() or not path.parent.is_dir():
        raise BadInput(f"cannot write {path}: {'it is a folder' if path.is_dir() else 'its folder does not exist'}.")
    if baseline and path.exists() and Path(baseline).resolve() == path.resolve():
        raise BadInput(f"{path} is the baseline, so it was left as it is. Choose another name.")
    made = report_chunks(run, format or _SUFFIXES.get(path.suffix.lower(), "html"), baseline=baseline)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(made)


def report_chunks(run: str, format: Format, *, baseline: str | Path | None = None) -> Iterable[str]:
    """Return the text of `report` in chunks, since NDJSON may be too large to hold."""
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
    result = library.result(run, masks := FieldMasks())
    data = ReportData(
        record, result, lambda id: masks.hide(library.archive.trial_of(record, id)), masks.hide(comparison)
    )
    return _WRITERS[format](data)
