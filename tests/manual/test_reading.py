"""What can be checked of the manual without running it."""

import ast
import json
import re
import tomllib
from urllib.parse import unquote

import pytest
from ruamel.yaml import YAML

from faultkeep.loader.load import load
from faultkeep.proxy.plan import load_plan
from tests.manual.pages import BLOCKS, FENCE, NOT_RUN, PAGES, blocks
from tests.support.lab import ROOT

RUNNABLE = re.compile(r"(\w+=\S+ +)*(faultkeep|agenticlens|pytest|python -c|cd|sed) |source \.venv/bin/activate")
# What a fragment may leave out, or name without showing it.
REST = {"task": "Book.", "agent": {"command": "python agent.py"}, "model": {"script": [{"say": "Booked."}]}}
WORLD = {"sqlite": "seed.sql"}
FILES = {
    "seed.sql": "CREATE TABLE bookings (guest TEXT);",
    "team.yaml": "scenarios: {slow: {faults: [{kind: latency, delay: 1s, when: {tool: book}}]}}",
    "bank.py": "class Bank: ...",
    **dict.fromkeys(("agent.py", "agent.mjs", "hotel.py", "api.py", "world.py", "repo/a", "fixtures/repo/a"), ""),
}


def prose(path):
    return FENCE.sub("", path.read_text())


def links(path):
    text = re.sub(r"`[^`\n]*`", "", prose(path))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if not re.match(r"https?://", link)]


def anchors(path):
    titles = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_and_anchor_resolves(page):
    def resolves(link):
        name, _, anchor = unquote(link).partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(PAGES[page]) if not resolves(link)] == []


def test_the_readme_links_every_page():
    linked = {link.partition("#")[0].rpartition("/")[2] for link in links(PAGES["README.md"])}
    assert set(PAGES) - linked == {"README.md"}


def test_no_two_pages_have_one_name():
    assert len(PAGES) == len([*(ROOT / "docs").rglob("*.md"), "README.md"])


def test_every_message_under_troubleshooting_is_still_in_the_source():
    def literals(path):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        return [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]

    source = "\n".join(text for path in (ROOT / "faultkeep").rglob("*.py") for text in literals(path))
    messages = re.findall(r"^\| `(.+?)` \|", PAGES["troubleshooting.md"].read_text(), re.MULTILINE)
    assert messages
    assert [message for message in messages if message not in source] == []


def test_every_block_is_of_a_kind_that_is_tested():
    known = blocks("sh", "text", "yaml", "python", "json", "toml", "")
    assert [str(block) for block in BLOCKS if block not in known] == []
    assert [page for page, path in PAGES.items() if re.search("```|~~~", prose(path))] == []
    for before, block in zip([None, *BLOCKS], BLOCKS, strict=False):
        if block.language == "text":
            assert (before.page, before.language) == (block.page, "sh"), f"{block} is the output of no command"


def test_every_command_is_run_or_has_a_reason_not_to_be():
    left = [(block, line) for block in blocks("sh") for line in block.lines if not RUNNABLE.match(line)]
    hidden = [(block, line) for block in blocks("") for line in block.lines if re.match(r"\$ |(faultkeep|make) ", line)]
    assert [f"{block}: {line}" for block, line in left + hidden if not block.excused(line)] == []


def test_every_reason_is_still_needed():
    lines = [(block.page, line) for block in BLOCKS for line in block.lines]
    assert [key for key in NOT_RUN if not any(p == key[0] and line.startswith(key[1]) for p, line in lines)] == []


@pytest.mark.parametrize("block", blocks("json", "toml"), ids=str)
def test_data_parses(block):
    assert {"json": json, "toml": tomllib}[block.language].loads(block.text)


@pytest.mark.parametrize("block", blocks("yaml"), ids=str)
def test_a_whole_experiment_is_run_by_its_page_and_a_fragment_loads(block, tmp_path):
    yaml = YAML(typ="safe")
    data = yaml.load(block.text)
    if block.file:
        later = [one for one in blocks("sh") if one.page == block.page and one.line > block.line]
        runs = re.compile(rf"faultkeep (run|explore|judge \S+) {re.escape(block.file)}")
        assert any(runs.match(line) and not one.excused(line) for one in later for line in one.lines)
        return
    whole = "agent" in data and {"task", "tasks"} & set(data)
    assert not whole or block.excused(block.text), "start it with '# NAME.yaml', and run it in a later sh block"
    for name, text in {**FILES, "fragment.yaml": block.text}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    if block.page == "proxy.md":
        assert load_plan(tmp_path / "fragment.yaml")
        return
    if "description" in data:
        data = {"packs": ["fragment.yaml"]}
    if "ignore" in data:
        data = {"world": {**WORLD, **data}}
    rest = {key: value for key, value in {**REST, "world": WORLD}.items() if f"{key}s" not in data}
    if re.search(r"\$\{(servers\.hotel|mcp_config)}", block.text):
        rest["servers"] = {"hotel": {"command": "python hotel.py"}}
    yaml.dump({**rest, **data}, tmp_path / "whole.yaml")
    assert load(tmp_path / "whole.yaml", here=False).experiment.all_scenarios
