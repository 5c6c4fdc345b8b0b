"""The manual as data: its pages, their code blocks, and what cannot be run here.

| A block | Is |
|---|---|
| `sh` | run line by line. A line exits with 0, unless its comment says `exits with N` |
| `text` | output: each of its lines, up to any ` ...`, is in what the `sh` block before it printed |
| `yaml` that starts with `# NAME.yaml` | saved under that name, for a later command to run |
| other `yaml` | completed to an experiment, and loaded |
| `python` | executed, and its `test_` functions called |
| `json`, `toml` | parsed |
| with no language | a picture, with no command in it |
"""

import re
from dataclasses import dataclass

from tests.support.lab import ROOT

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))}
FENCE = re.compile(r"^( *)(```+|~~~+) *(\S*).*\n((?:.*\n)*?)\1\2$", re.MULTILINE)

# By page, and the start of the command or of the experiment.
NOT_RUN = {
    ("README.md", "make demo"): "installs with pip; packs.md runs `faultkeep demo`",
    ("README.md", "make test"): "installs with pip, and is this suite",
    ("operating.md", "export PROJECT="): "only for docker",
    ("operating.md", "docker compose up"): "needs docker; tests/services/test_compose.py has the same as processes",
    ("operating.md", "export TEMPORAL_ADDRESS="): "names the server in docker",
    (
        "operating.md",
        'faultkeep wait "$(faultkeep submit examples/booking/sturdy.yaml)"',
    ): "needs the workers in docker",
    ("temporal.md", "faultkeep run"): "needs an environment of its own; tests/runs/test_temporal.py runs both",
    ("telemetry.md", "TRACES_ENDPOINT="): "needs otelcol-contrib, which pip cannot install",
    ("coding-agents.md", "task: Make the failing test pass."): "needs Claude Code, from npm; see tests/clients",
}


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    heading: str
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def lines(self):
        return [line for line in self.text.replace("\\\n", "").splitlines() if line.strip()]

    @property
    def file(self):
        named = re.match(r"# (\S+\.yaml)\n", self.text)
        return named and named[1]

    def excused(self, text):
        return any(page == self.page and text.startswith(start) for page, start in NOT_RUN)


def _blocks(page):
    text = PAGES[page].read_text()
    for found in FENCE.finditer(text):
        before = text[: found.start()]
        heading = ["", *re.findall(r"^## (.*)", FENCE.sub("", before), re.MULTILINE)][-1]
        body = re.sub(f"(?m)^{found[1]}", "", found[4])
        yield Block(page, before.count("\n") + 1, heading, found[3], body)


BLOCKS = [block for page in PAGES for block in _blocks(page)]


def blocks(*languages):
    return [block for block in BLOCKS if block.language in languages]


def example(words):
    """The one Python block that has these words."""
    [text] = [block.text for block in blocks("python") if words in block.text]
    return text
