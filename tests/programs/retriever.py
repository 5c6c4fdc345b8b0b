"""Looks up what it knows by embedding, asks its model, and files the answer."""

import json
import os
import urllib.request


def post(path, body):
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + path, json.dumps(body).encode())
    return json.load(urllib.request.urlopen(request))


def embed(text):
    return post("/embeddings", {"model": "e", "input": text})["data"][0]["embedding"]


task = os.environ["FAULTKEEP_TASK"]
messages = [{"role": "user", "content": f"{task} Notes: {embed(task)}"}]
for _ in range(2):
    reply = post("/chat/completions", {"model": "m", "messages": messages})["choices"][0]["message"]
    messages += [reply, {"role": "user", "content": "Go on."}]
embed("The answer.")
print(reply["content"])
