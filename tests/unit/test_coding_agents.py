"""What is refused before a coding client starts. No test here can find one: PATH leads to an empty folder."""

import json

import pytest

from faultkeep.core.errors import BadFile
from faultkeep.loader.load import load

SCRIPT, UPSTREAM = {"script": [{"say": "Done."}]}, {"upstream": "http://127.0.0.1:1"}


@pytest.fixture
def problems(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("FAULTKEEP_ISOLATION", "none")

    def of(agent, model=SCRIPT):
        (path := tmp_path / "experiment.yaml").write_text(json.dumps({"task": "Go.", "agent": agent, "model": model}))
        with pytest.raises(BadFile) as raised:
            load(path)
        return "\n".join(problem.message for problem in raised.value.problems)

    return of


@pytest.mark.parametrize(
    ("agent", "said"),
    [
        ({"coding_agent": "claude-code"}, "npm install -g @anthropic-ai/claude-code"),
        ({"coding_agent": "opencode"}, "npm install -g opencode-ai"),
        ({"coding_agent": "codx"}, "Did you mean 'codex'?"),
        ({"coding_agent": "codex", "tools": ["shel"]}, "Did you mean 'shell'?"),
        ({"coding_agent": "codex", "credential": "NO_SUCH_KEY"}, "NO_SUCH_KEY is not set"),
        ({"coding_agent": "codex", "args": "--add-dir ${wrold}"}, "no placeholder ${wrold}"),
        ({"coding_agent": "codex", "sandbox": True}, "a sandbox needs"),
        ({"command": "python", "tools": ["edit"]}, "'tools' is for a coding_agent"),
        ({"command": "python", "readable": ["."]}, "Say sandbox: true"),
        ({"http": {"url": "http://127.0.0.1:1", "start": "python"}, "sandbox": True}, "could not be reached"),
    ],
)
def test_a_mistake_comes_with_its_remedy(problems, agent, said):
    assert said in problems(agent)


def test_a_client_needs_a_model_and_some_need_its_name(problems):
    assert "Add 'model'" in problems({"coding_agent": "codex"}, None)
    assert "add model: NAME" in problems({"coding_agent": "copilot"}, UPSTREAM)
    assert "add model: NAME" not in problems({"coding_agent": "codex"}, UPSTREAM)


def test_a_key_written_in_place_of_its_name_is_not_repeated(problems):
    said = problems({"coding_agent": "codex", "credential": "sk-dummy-123456"})
    assert ("not its value" in said, "123456" in said) == (True, False)
