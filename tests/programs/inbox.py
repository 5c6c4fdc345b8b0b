"""Handles a message once. With the flag `hasty`, it is marked as handled before it is."""

import json
import os
import sys
import urllib.request
from pathlib import Path

import desk

mark = Path(sys.argv[1], "handled")
if mark.exists():
    sys.exit()
if "hasty" in desk.FLAGS:
    mark.touch()
body = json.dumps({"model": "small", "messages": [{"role": "user", "content": "Book."}]}).encode()
url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"})).close()
desk.create_booking("Ada", 12)
mark.touch()
print("Booked.")
