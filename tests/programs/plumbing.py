"""What the light test programs share."""

import http.client
import json
import os
import socket
import time
from urllib.parse import urlsplit

FLAGS = set(os.environ.get("FLAGS", "").split())
TRIAL = os.environ.get("FAULTKEEP_TRIAL")


def post(url, body, headers=None, timeout=None):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=timeout)
    try:
        connection.request(
            "POST", parts.path, json.dumps(body), {"content-type": "application/json", **(headers or {})}
        )
        response = connection.getresponse()
        body, began = b"", time.monotonic()
        while timeout and (piece := response.read1()):
            body += piece
            if time.monotonic() - began > timeout:
                raise TimeoutError
        text = (body + response.read()).decode()
    finally:
        connection.close()
    if response.status >= 400:
        raise OSError(f"HTTP {response.status}: {text}")
    return text


def moment(name):
    """Tell the test where this program is, and wait until it has done what it wants to."""
    if path := os.environ.get("MOMENTS"):
        with socket.socket(socket.AF_UNIX) as test:
            test.connect(path)
            test.sendall(json.dumps([name, TRIAL]).encode() + b"\n")
            test.recv(1)
