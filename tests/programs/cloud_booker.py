"""An agent on google-genai, or on boto3's ConverseStream. It takes the provider's name."""

import os
import sqlite3
import sys

import faultkeep

TASK = os.environ["FAULTKEEP_TASK"]


@faultkeep.tool
def create_booking():
    with sqlite3.connect(os.environ["FAULTKEEP_WORLD"]) as world:
        world.execute("INSERT INTO bookings (guest, room) VALUES ('Ada', 12)")
    return "Room 12 is booked."


def book() -> str:
    try:
        return create_booking()
    except Exception as error:
        return f"Error: {error}"


def gemini():
    from google import genai

    with genai.Client() as client:
        return client.models.generate_content(model="gemini-x", contents=TASK, config={"tools": [book]}).text


def bedrock():
    import boto3

    client, messages = boto3.client("bedrock-runtime", "eu-west-1"), [{"role": "user", "content": [{"text": TASK}]}]
    tools = {"tools": [{"toolSpec": {"name": "book", "inputSchema": {"json": {"type": "object"}}}}]}
    while True:
        text, use = "", None
        for event in client.converse_stream(modelId="eu.nova-x:0", messages=messages, toolConfig=tools)["stream"]:
            use = event.get("contentBlockStart", {}).get("start", {}).get("toolUse", use)
            text += event.get("contentBlockDelta", {}).get("delta", {}).get("text", "")
        if not use:
            return text
        result = {"toolUseId": use["toolUseId"], "content": [{"text": book()}]}
        messages.append({"role": "assistant", "content": [{"toolUse": {**use, "input": {}}}]})
        messages.append({"role": "user", "content": [{"toolResult": result}]})


print({"gemini": gemini, "bedrock": bedrock}[sys.argv[1]]())
