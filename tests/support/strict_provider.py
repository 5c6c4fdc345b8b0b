"""A stand-in provider that refuses what the real ones refuse. It owes nothing to Faultkeep's code.

Every API wants each tool call answered, each result after its call, and call ids that are distinct and not empty.

| API | Also refuses |
|---|---|
| Chat Completions | a turn whose first call comes back without its thought signature, as Gemini's compatible API does |
| Responses | an unknown `previous_response_id`, an item id twice, reasoning without the item that followed it |
| Messages, InvokeModel, Converse | signed reasoning after other messages than it was made for; blank text |
| Converse | roles that do not alternate |
| Gemini | a call without its signature, or not after a user's turn; another number of results than of calls |

Its model looks up a booking, books, and answers.
"""

import json
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, pairwise

ARGUMENTS = {"guest": "Ada", "room": 12}
ANSWER = '{"said": "I reserved room 12 for Ada."}'


class Refusal(Exception):
    pass


def require(condition, why):
    if not condition:
        raise Refusal(why)


def next_tool(turns):
    """The tool to call next, or None. `turns` has a (role, calls, ids of results) for each message."""
    require(turns and turns[0][0] == "user", "the user must speak first")
    waiting, used, latest = [], set(), ""
    for role, calls, results in turns:
        for result in results:
            require(result in waiting, f"the result for '{result}' follows no such call")
            waiting.remove(result)
        require(role == "tool" or not waiting, f"no result for {waiting}")
        for call_id, name in calls:
            require(call_id and call_id not in used, f"the call id '{call_id}' is empty or used twice")
            used.add(call_id)
            waiting.append(call_id)
            latest = name
    require(not waiting, f"no result for {waiting}")
    return None if latest == "book" else "book" if latest in {"look", "book_v2"} else "look"


def seal(*context):
    return sha256(json.dumps(context, sort_keys=True).encode()).hexdigest()[:12]


def sse(*events):
    named = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
    return "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, events, strict=True))


class StrictProvider:
    """`answer` serves one request in this process. As a context manager it listens at `url`."""

    def __init__(self):
        self.refusals, self.requests, self._numbers, self._stored, self._follows = [], [], count(1), {}, {}

    def answer(self, path, body):
        """The status, content type and body of the reply."""
        self.requests.append(body)
        apis = {
            "/chat/completions": self._chat,
            "/conversations": lambda *_: {"id": self._store(f"conv_{next(self._numbers):024x}", [])},
            "/responses": self._responses,
            "/messages": self._messages,
            "/invoke": self._messages,
            "/converse": self._converse,
            "enerateContent": self._gemini,
        }
        try:
            reply = next(api for end, api in apis.items() if end in path)(body, next(self._numbers), path)
        except Refusal as refusal:
            self.refusals.append(f"{path}: {refusal}")
            return 400, "application/json", json.dumps({"error": {"message": str(refusal)}}).encode()
        if isinstance(reply, str):
            return 200, "text/event-stream", reply.encode()
        return 200, "application/json", json.dumps(reply).encode()

    def _store(self, key, items):
        self._stored[key] = items
        return key

    def _chat(self, body, number, path):
        turns = []
        for message in (message for message in body["messages"] if message["role"] != "system"):
            calls = message.get("tool_calls") or ()
            require(all("extra_content" in call for call in calls[:1]), "a call lacks its thought signature")
            results = [message["tool_call_id"]] if message["role"] == "tool" else []
            turns.append((message["role"], [(call["id"], call["function"]["name"]) for call in calls], results))
        tool = next_tool(turns)
        message = {"role": "assistant", "content": "One moment." if tool else ANSWER}
        if tool:
            function, signed = {"name": tool, "arguments": json.dumps(ARGUMENTS)}, {"thought_signature": "signed"}
            message["tool_calls"] = [{"id": f"call_{number}", "function": function, "extra_content": signed}]
        head, finish = {"id": f"chatcmpl-{number}", "novel": "kept"}, "tool_calls" if tool else "stop"
        if not body.get("stream"):
            return head | {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}
        parts = [{"tool_calls": [{"index": 0, **call}]} for call in message.pop("tool_calls", ())]
        choices = [*({"delta": delta} for delta in (message, *parts)), {"delta": {}, "finish_reason": finish}]
        return sse(*(head | {"choices": [choice]} for choice in choices)) + "data: [DONE]\n\n"

    def _responses(self, body, number, path):
        key = body.get("previous_response_id") or body.get("conversation")
        require(not key or key in self._stored, f"there is no {key}")
        ids = [item["id"] for item in body["input"] if "id" in item]
        require(len(ids) == len(set(ids)), "an item id is used twice")
        for item, following in pairwise([*body["input"], {}]):
            alone = item.get("type") == "reasoning" and self._follows[item["id"]] != following.get("id")
            require(not alone, "reasoning came without the item that followed it")
        items = [*self._stored.get(key, ()), *body["input"]]
        # Calls and results are paired by id alone, so each call is taken together with its results.
        turns = [("user", [], [])]
        for item in items:
            turns += [("tool", [(item["call_id"], item["name"])], [])] if "arguments" in item else []
            turns += [("tool", [], [item["call_id"]])] if "output" in item else []
        tool = next_tool(turns)
        call = {"type": "function_call", "call_id": f"call_{number}", "name": tool, "arguments": json.dumps(ARGUMENTS)}
        said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
        output = [{"type": "reasoning", "id": f"rs_{number}", "encrypted_content": "signed"}]
        output.append({"id": f"item_{number}", **(call if tool else said)})
        self._follows[f"rs_{number}"] = f"item_{number}"
        reply = {"id": self._store(f"resp_{number}", items + output), "status": "completed", "novel": "kept"}
        if "conversation" in body:
            self._store(key, items + output)
        if not body.get("stream"):
            return reply | {"output": output}
        kind, text = ("function_call_arguments", call["arguments"]) if tool else ("output_text", ANSWER)
        empty = output[1] | ({"arguments": ""} if tool else {"content": []})
        return sse(
            {"type": "response.created", "response": reply | {"status": "in_progress", "output": []}},
            {"type": "response.output_item.added", "output_index": 0, "item": output[0]},
            {"type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": "Let me see."},
            {"type": "response.output_item.done", "output_index": 0, "item": output[0]},
            {"type": "response.output_item.added", "output_index": 1, "item": empty},
            {"type": f"response.{kind}.delta", "output_index": 1, "item_id": f"item_{number}", "delta": text},
            {"type": "response.output_item.done", "output_index": 1, "item": output[1]},
            {"type": "response.completed", "response": reply | {"output": output}},
        )

    def _bound(self, body, path, signature_of):
        """The signature for new reasoning, once that of all earlier reasoning is seen to hold."""
        head, messages = (body.get("model", path), body.get("system")), body["messages"]
        for index, message in enumerate(messages):
            require(message["content"], "a message is empty")
            for block in message["content"] if isinstance(message["content"], list) else ():
                require(block.get("text", "-").strip(), "a text block is blank")
                bound = signature_of(block) in {None, seal(head, messages[:index])}
                require(bound, "a thinking block is bound to another conversation")
        return seal(head, messages)

    def _messages(self, body, number, path):
        signature, turns = self._bound(body, path, lambda block: block.get("signature")), []
        for message in body["messages"]:
            blocks = message["content"] if isinstance(message["content"], list) else ()
            calls = [(block["id"], block["name"]) for block in blocks if block["type"] == "tool_use"]
            turns.append((message["role"], calls, [block["tool_use_id"] for block in blocks if "tool_use_id" in block]))
        tool = next_tool(turns)
        thought = {"type": "thinking", "thinking": "Let me see.", "signature": signature}
        call = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": ARGUMENTS}
        reply = {"id": f"msg_{number}", "role": "assistant", "novel": "kept"}
        stop = {"stop_reason": "tool_use" if tool else "end_turn"}
        if not body.get("stream"):
            return reply | stop | {"content": [thought, call if tool else {"type": "text", "text": ANSWER}]}
        arguments = {"type": "input_json_delta", "partial_json": json.dumps(ARGUMENTS)}
        thinking = {"type": "thinking_delta", "thinking": thought["thinking"]}
        blocks = [
            (
                thought | {"thinking": "", "signature": ""},
                thinking,
                {"type": "signature_delta", "signature": signature},
            ),
            (call | {"input": {}}, arguments)
            if tool
            else ({"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}),
        ]
        events = [{"type": "message_start", "message": reply | {"content": []}}]
        for index, (block, *deltas) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        return sse(*events, {"type": "message_delta", "delta": stop}, {"type": "message_stop"})

    def _converse(self, body, number, path):
        def signature_of(block):
            return block.get("reasoningContent", {}).get("reasoningText", {}).get("signature")

        signature, turns = self._bound(body, path, signature_of), []
        require(all(one["role"] != other["role"] for one, other in pairwise(body["messages"])), "roles must alternate")
        for message in body["messages"]:
            uses, results = ([b[key] for b in message["content"] if key in b] for key in ("toolUse", "toolResult"))
            calls = [(use["toolUseId"], use["name"]) for use in uses]
            turns.append((message["role"], calls, [result["toolUseId"] for result in results]))
        tool = next_tool(turns)
        thought = {"reasoningContent": {"reasoningText": {"text": "Let me see.", "signature": signature}}}
        call = {"toolUse": {"toolUseId": f"use_{number}", "name": tool, "input": ARGUMENTS}}
        message = {"role": "assistant", "content": [thought, call if tool else {"text": ANSWER}]}
        return {"output": {"message": message}, "stopReason": "tool_use" if tool else "end_turn", "novel": "kept"}

    def _gemini(self, body, number, path):
        turns, numbers, waiting = [], count(1), []
        for content in body["contents"]:
            calls = [part for part in content["parts"] if "functionCall" in part]
            require(all(part.get("thoughtSignature") for part in calls[:1]), "a call lacks its thought_signature")
            require(not calls or (turns and turns[-1][0] == "user"), "a call must come right after a user's turn")
            results = sum("functionResponse" in part for part in content["parts"])
            require(results == len(waiting), "there must be as many results as calls")
            named = [(next(numbers), part["functionCall"]["name"]) for part in calls]
            turns.append((content["role"], named, waiting))
            waiting = [call_id for call_id, _ in named]
        tool = next_tool(turns)
        part = {"functionCall": {"name": tool, "args": ARGUMENTS}} if tool else {"text": ANSWER}
        content = {"role": "model", "parts": [part | {"thoughtSignature": "signed"}]}
        reply = {"candidates": [{"content": content, "finishReason": "STOP"}], "responseId": "r", "novel": "kept"}
        return sse(reply) if ":stream" in path else reply

    def __enter__(self):
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
                status, kind, reply = provider.answer(self.path, body)
                self.send_response(status)
                self.send_header("content-type", kind)
                self.end_headers()
                self.wfile.write(reply)

            def do_GET(self):
                self.do_POST()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
