"""Takes google-genai and boto3 through plain, streamed and failing calls, and prints what it saw."""

import json

import boto3
from botocore.exceptions import ClientError
from google import genai

TEXT, MODEL = "Grüß dich, 100% & more?", "arn:aws:bedrock:eu-west-1:1:profile/m:0"
seen = []

with genai.Client() as client:
    replies = [
        client.models.generate_content(model="m", contents=TEXT),
        *client.models.generate_content_stream(model="m", contents=TEXT),
        client.models.embed_content(model="e", contents=TEXT),
    ]
    seen += [reply.model_dump(mode="json", exclude={"sdk_http_response"}) for reply in replies]
bedrock = boto3.client("bedrock-runtime", "eu-west-1")
reply = bedrock.converse(modelId=MODEL, messages=[{"role": "user", "content": [{"text": TEXT}]}])
seen.append([reply["output"], reply["stopReason"]])
seen.append(json.load(bedrock.invoke_model(modelId="titan-embed:0", body=json.dumps({"inputText": TEXT}))["body"]))
try:
    bedrock.invoke_model(modelId="titan-embed:0", body=json.dumps({"model": "refused"}))
except ClientError as error:
    seen.append(error.response["Error"])
print(json.dumps(seen))
