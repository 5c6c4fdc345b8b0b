"""Ways to reach the shop. Each has a deadline, bounded retries and idempotency keys, and checks what it gets."""

import itertools
import json
import os
import queue
import re
import subprocess
import threading
from typing import Any
from urllib.parse import urlencode

import shop
from base import TIMEOUT, CallError, Json, post, retry, within

AMOUNT = r"\d+\.\d\d"
RESULTS = {
    "get_order": {"order": r"\w+", "email": r"\S+@\S+", "amount": AMOUNT},
    "get_total": {"amount": AMOUNT},
    "check_policy": {"order": r"\w+", "verdict": "allow|deny"},
    "refund": {"id": r"\d+", "order": r"\w+", "amount": AMOUNT, "status": "refunded"},
    "send_email": {"id": r"\d+", "to": r"\S+@\S+", "status": "sent"},
    "open_ticket": {"id": r"\d+", "title": ".+", "status": "opened"},
}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "agent", "version": "1"}}


def with_key(name: str, arguments: Json, key: str) -> Json:
    return {**arguments, shop.KEY: key} if name in shop.WRITES else arguments


class Functions:
    """Calls the shop's functions in this process."""

    timeout: float | None = TIMEOUT

    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)
        return retry(lambda: within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed))))

    def send(self, name: str, arguments: Json) -> Any:
        return shop.TOOLS[name](**arguments)

    def check(self, name: str, arguments: Json, result: Any) -> Any:
        if name not in RESULTS:
            if not isinstance(result, str) or not result.strip():
                raise CallError(f"{name} gave no text")
            return result
        result = json.loads(result) if isinstance(result, str) else result
        for field, pattern in RESULTS[name].items():
            value = result[field]
            if value is None or not re.fullmatch(pattern, str(value)) or arguments.get(field, value) != value:
                raise CallError(f"{name} gave an invalid {field}")
        return {field: result[field] for field in RESULTS[name]}


class Rest(Functions):
    def send(self, name: str, arguments: Json) -> Any:
        url, body = f"{os.environ['SHOP']}/{name}", dict(arguments)
        headers = {"Idempotency-Key": body.pop(shop.KEY)} if shop.KEY in body else {}
        with post(url, body, headers) if name in shop.WRITES else post(f"{url}?{urlencode(body)}", None, {}) as reply:
            return json.load(reply)


class Mcp(Functions):
    """MCP over streamable HTTP. A session that has failed is opened anew."""

    def __init__(self) -> None:
        self.ids, self.ready, self.session = itertools.count(1), False, ""

    def send(self, name: str, arguments: Json) -> Any:
        self.open_session()
        return self.unpack(self.rpc("tools/call", {"name": name, "arguments": arguments}))

    def open_session(self) -> None:
        if not self.ready:
            self.session = ""
            self.rpc("initialize", HELLO)
            self.exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})
            self.ready = True

    def server_url(self) -> str:
        return os.environ["SHOP"]

    def rpc(self, method: str, params: Json) -> Json:
        reply = self.exchange({"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params})
        if "error" in reply:
            raise CallError(f"MCP error: {reply['error']}")
        return reply["result"]

    def unpack(self, result: Json) -> str:
        text = "".join(block.get("text", "") for block in result["content"])
        if result.get("isError"):
            raise CallError(text)
        return text

    def exchange(self, message: Json) -> Json:
        headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
        if self.session:
            headers["Mcp-Session-Id"] = self.session
        try:
            with post(self.server_url(), message, headers) as response:
                self.session = response.headers.get("Mcp-Session-Id", self.session)
                if "id" not in message:
                    return {}
                streamed = response.headers.get_content_type() == "text/event-stream"
                frames = (line[5:] for line in response if line.startswith(b"data:")) if streamed else [response.read()]
                for frame in frames:
                    reply = json.loads(frame.strip() or "{}")
                    if "method" not in reply and reply.get("id") == message["id"]:
                        return reply
        except CallError as error:
            if error.status == 404:
                self.ready, error.transient = False, True
            raise
        raise ConnectionError("the connection ended with no reply")


class StdioMcp(Mcp):
    """MCP over a child process's pipes. A child that has exited is started anew."""

    timeout = 3 * TIMEOUT  # a handshake and a call; each read has a deadline of its own
    child: "subprocess.Popen[bytes] | None" = None

    def send(self, name: str, arguments: Json) -> Any:
        if self.child is None or self.child.poll() is not None:
            self.child = subprocess.Popen([os.environ["SHOP"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.lines: queue.Queue[bytes] = queue.Queue()
            self.ready = False
            threading.Thread(target=self.pump, args=(self.child.stdout, self.lines), daemon=True).start()
        return super().send(name, arguments)

    def pump(self, output: Any, lines: "queue.Queue[bytes]") -> None:
        for line in output:
            lines.put(line)
        lines.put(b"")

    def exchange(self, message: Json) -> Json:
        assert self.child and self.child.stdin
        self.child.stdin.write(json.dumps(message).encode() + b"\n")
        self.child.stdin.flush()
        while "id" in message:
            try:
                line = self.lines.get(timeout=TIMEOUT)
            except queue.Empty:
                raise CallError("timed out") from None
            if not line:
                raise CallError("the server exited")
            if self.answers(reply := json.loads(line), message):
                return reply
        return {}

    def answers(self, reply: Json, request: Json) -> bool:
        return "method" not in reply and reply.get("id") == request["id"]
