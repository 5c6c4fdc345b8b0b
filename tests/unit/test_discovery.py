"""Drafting an experiment: its command, models, servers, requests and tool functions."""

import json
import os

import pytest

from faultkeep.core.conversation import Message, ParsedReply, ToolCall
from faultkeep.core.errors import BadInput
from faultkeep.core.evidence import Evidence, TrialEnd
from faultkeep.core.step import Arrival, Delta, Step
from faultkeep.loader.draft import Draft
from faultkeep.loader.project import Project
from faultkeep.loader.service import answer_path, requests_for
from faultkeep.loader.tool_functions import tool_functions


@pytest.fixture
def draft(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OPENAI", "AWS", "GOOGLE", "GEMINI", "AZURE"))]:
        monkeypatch.delenv(name)

    def make(*command, task="Do it.", **files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text)
        return Draft(Project(tmp_path, command or ("python", "agent.py")), task)

    return make


def test_the_ways_to_give_a_task(draft):
    assert [agent for _, agent in draft(agent_py="os.environ['AGENT_TASK']; os.getenv('SYSTEM_PROMPT')").ways()] == [
        {"command": "python agent.py ${task}"},
        {"command": "python agent.py", "env": {"AGENT_TASK": "${task}"}},
        {"command": "python agent.py", "stdin": "${task}\n"},
    ]
    *_, (_, chat) = draft(agent_py="while (line := input()) not in ('quit', 'q'): ask(line)").ways()
    assert chat["stdin"] == "${task}\nquit\n"
    for command in (("-p", "Pay Ada."), ("-p", "${task}")):
        own = draft("run", *command, task="" if " " in command[1] else "Pay Ada.")
        assert (own.task, list(own.ways())) == ("Pay Ada.", [("in its command", {"command": "run -p ${task}"})])
    with pytest.raises(BadInput, match="--task"):
        draft(task="")


@pytest.mark.parametrize(
    ("dotenv", "name", "model"),
    [
        ("", "openai", {"upstream": "https://api.openai.com"}),
        (
            "export OPENAI_API_BASE='http://localhost:11434/v1'\nnot a line",
            "openai",
            {"upstream": "http://localhost:11434/v1"},
        ),
        ("OPENAI_BASE_URL=https://me:hunter2hunter2@llm.test", "openai", {"upstream": "${env.OPENAI_BASE_URL}"}),
        ("GOOGLE_GEMINI_BASE_URL=https://llm.test", "gemini", {"upstream": "https://llm.test", "provider": "gemini"}),
        ("GOOGLE_GENAI_USE_VERTEXAI=TRUE", "gemini", {"upstream": "https://aiplatform.googleapis.com"}),
        ("AWS_REGION=eu-west-1", "bedrock", {"upstream": "https://bedrock-runtime.eu-west-1.amazonaws.com"}),
        ("", "azure", None),
    ],
)
def test_each_model_leads_where_the_agent_would_have_gone(draft, dotenv, name, model):
    assert draft(_env=dotenv).models.get(name) == model


def test_a_credential_in_the_mcp_configuration_is_not_copied(draft):
    server = {"command": "serve", "args": ["--token", "hunter2hunter2"], "env": {"API_KEY": "hunter2hunter2"}}
    made = draft("node", "agent.mjs", "mcp.json", mcp_json=json.dumps({"mcpServers": {"my shop": server}}))
    assert (made.plain, made.servers) == (
        {"command": "node agent.mjs ${mcp_config}"},
        {"my_shop": {"command": ["serve", "--token", "${env.TOKEN}"], "env": {"API_KEY": "${env.API_KEY}"}}},
    )


def test_a_service_gets_a_port_of_its_own_where_it_can(draft):
    assert draft("serve", "--bind", "127.0.0.1:80").service(80, "/a") == {
        "http": {"start": "serve --bind 127.0.0.1:${port}", "url": "http://127.0.0.1:${port}/a"}
    }
    assert draft("serve").service(80, "/a") == {"http": {"start": "serve", "url": "http://127.0.0.1:80/a"}}


def test_the_requests_of_a_service():
    body = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Ask"}}}}
    ask = {"properties": {"thread_id": {}, "utterance": {}, "style": {}}, "required": ["thread_id", "utterance"]}
    paths = {
        "/find": {"post": {"parameters": [{"in": "query", "name": "q"}]}},
        "/chat": {"post": {"requestBody": body}},
    }
    assert requests_for({"paths": {**paths, "/up": {"get": {}}}, "components": {"schemas": {"Ask": ask}}}, "") == [
        ("/chat", {"utterance": "${task}", "thread_id": "${session}"}),
        ("/find?q=${task}", {}),
    ]
    express = "app.post('/ask', (req, res) => { const { prompt, user } = req.body; reply.message"
    flask = "@app.route('/run', methods=['POST'])\ndef run(): request.get_json()['query']"
    assert [*requests_for(None, express), *requests_for(None, flask)] == [
        ("/ask", {"prompt": "${task}"}),
        ("/run", {"query": "${task}"}),
    ]
    assert answer_path('{"choices": [{"text": "Done."}], "id": 1}', "Done.") == "choices.0.text"


def tools_of(reply, *calls, offered=(), defined=(), prompt=""):
    request = Delta(messages=(Message("system", prompt),))
    step = Step(call=Arrival(boundary="model", name="m"), request=request, saw=reply, began=5)
    report = [{"called": "a:main", "arguments": {"order": 7}, "at": 1, "callers": []}, {"defined": defined}]
    report += [{"called": name, "arguments": own, "at": 6, "callers": above} for name, own, *above in calls]
    return tool_functions(Evidence(steps=(step,), closing=TrialEnd(tools=offered)), report)


def test_a_tool_call_is_traced_to_its_function_by_name_or_else_by_its_arguments():
    reply = ParsedReply(calls=(ToolCall("1", "refund", '{"order": 7}'),))
    dispatch, helper = ("a:dispatch", {"name": "refund", "values": {"order": 7}}), ("a:insert", {"order": 7})
    assert tools_of(reply, dispatch, helper, ("a:refund", {"order": 7})) == ["a:refund"]
    assert tools_of(reply, dispatch, ("a:Tool._run", {"order": 7, "note": ""}), helper) == ["a:Tool._run"]
    assert tools_of(reply, ("a:log", {"line": "refund 7"}), dispatch) == ["a:dispatch"]
    others = {"offered": ("refund", "look", "hosted"), "defined": ["a:look", "b:look", "a:other"]}
    assert tools_of(reply, helper, **others) == ["a:insert", "a:look"]


def test_a_call_in_generated_code_is_traced_too():
    reply = ParsedReply(text="refund(7)\nnotify(who='Ada')")
    calls = [("a:parse", {"text": reply.text}), ("a:refund", {"order": 7}), ("a:Notify.forward", {"who": "Ada"})]
    inner, known = ("a:send", {"who": "Ada"}, "forward"), {"defined": ["a:look", "a:send"], "prompt": "def look(order)"}
    assert tools_of(reply, *calls, inner, **known) == ["a:refund", "a:Notify.forward", "a:look"]
