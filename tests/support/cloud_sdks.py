"""The real google-genai and boto3 clients, pointed by the variables that an agent is given."""

import json
import os
import ssl
from contextlib import closing
from functools import cache
from unittest.mock import patch

import boto3
from botocore.config import Config
from google import genai

AWS_KEY = {"AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": "an-example-secret"}
WIRES = ["gemini", "converse", "invoke_model"]


@cache
def _aws():
    return boto3.Session(*AWS_KEY.values(), region_name="eu-west-1")


def bedrock(env, timeout=30):
    with patch.dict(os.environ, {name: env[name] for name in env if name.startswith("AWS_ENDPOINT")}):
        os.environ.pop("AWS_PROFILE", None)
        config = Config(read_timeout=timeout, retries={"total_max_attempts": 1})
        return closing(_aws().client("bedrock-runtime", config=config))


def gemini(env, timeout=30, **options):
    with patch.dict(os.environ, {name: env[name] for name in env if name.startswith(("GOOGLE_", "GEMINI_"))}):
        # With no `verify`, each client loads the system's certificates.
        plain = {"verify": _context()}
        settings = {
            "timeout": int(timeout * 1000),
            "client_args": plain,
            "async_client_args": plain | {"ssl": _context()},
        }
        client = genai.Client(http_options=settings, **options)
    assert client._api_client._http_options.base_url.startswith("http://127.0.0.1:")
    return client


@cache
def _context():
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def shown(thought, text):
    return f"({thought}){text}" if thought else text


def ask(env, wire, model, turns, stream, timeout):
    """The text, the calls as [id, name, arguments], the stop reason, and the model if the reply names it."""
    if wire == "gemini":
        with gemini(env, timeout) as sdk:
            return _ask_gemini(sdk, model, turns, stream)
    with bedrock(env, timeout) as sdk:
        return (_converse if wire == "converse" else _invoke)(sdk, model, turns, stream)


def _ask_gemini(sdk, model, turns, stream):
    contents = [{"role": role.replace("assistant", "model"), "parts": [{"text": text}]} for role, text in turns]
    request = {"model": model, "contents": contents}
    chunks = list(sdk.models.generate_content_stream(**request)) if stream else [sdk.models.generate_content(**request)]
    candidates = [candidate for chunk in chunks for candidate in chunk.candidates or ()]
    parts = [part for candidate in candidates for part in candidate.content.parts]
    calls = [[call.id, call.name, json.dumps(call.args)] for part in parts if (call := part.function_call)]
    reason = candidates[-1].finish_reason if candidates else None
    ending = {"STOP": "calls" if calls else "end", "MAX_TOKENS": "length", "SAFETY": "filtered"}.get(reason)
    thought, text = ("".join(p.text or "" for p in parts if bool(p.thought) == wanted) for wanted in (True, False))
    return shown(thought, text), calls, ending, chunks[0].model_version if chunks else None


def _converse(sdk, model, turns, stream):
    request = {"modelId": model, "messages": [{"role": role, "content": [{"text": text}]} for role, text in turns]}
    if not stream:
        reply = sdk.converse(**request)
        blocks = reply["output"]["message"]["content"]
        calls = [[use["toolUseId"], use["name"], json.dumps(use["input"])] for b in blocks if (use := b.get("toolUse"))]
        thought = "".join(b["reasoningContent"]["reasoningText"]["text"] for b in blocks if "reasoningContent" in b)
        return shown(thought, "".join(block.get("text", "") for block in blocks)), calls, reply["stopReason"], None
    thought, text, calls, ending = "", "", [], None
    with closing(sdk.converse_stream(**request)["stream"]) as events:
        for event in events:
            if use := event.get("contentBlockStart", {}).get("start", {}).get("toolUse"):
                calls.append([use["toolUseId"], use["name"], ""])
            delta = event.get("contentBlockDelta", {}).get("delta", {})
            text, ending = text + delta.get("text", ""), event.get("messageStop", {}).get("stopReason", ending)
            thought += delta.get("reasoningContent", {}).get("text", "")
            if "toolUse" in delta:
                calls[-1][2] += delta["toolUse"]["input"]
    return shown(thought, text), calls, ending, None


def _invoke(sdk, model, turns, stream):
    messages = [{"role": role, "content": text} for role, text in turns]
    body = json.dumps({"anthropic_version": "bedrock-2023-05-31", "max_tokens": 10, "messages": messages})
    if not stream:
        reply = json.load(sdk.invoke_model(modelId=model, body=body)["body"])
        calls = [[b["id"], b["name"], json.dumps(b["input"])] for b in reply["content"] if b["type"] == "tool_use"]
        thought, text = ("".join(b.get(key, "") for b in reply["content"]) for key in ("thinking", "text"))
        return shown(thought, text), calls, reply["stop_reason"], reply["model"]
    thought, text, calls, ending = "", "", [], None
    with closing(sdk.invoke_model_with_response_stream(modelId=model, body=body)["body"]) as events:
        for event in (json.loads(event["chunk"]["bytes"]) for event in events):
            if (block := event.get("content_block", {})).get("type") == "tool_use":
                calls.append([block["id"], block["name"], ""])
            delta = event.get("delta", {})
            text, ending = text + delta.get("text", ""), delta.get("stop_reason", ending)
            thought += delta.get("thinking", "")
            if "partial_json" in delta:
                calls[-1][2] += delta["partial_json"]
    return shown(thought, text), calls, ending, None
