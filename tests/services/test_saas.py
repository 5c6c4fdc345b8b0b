"""Real SDKs at their default URLs, against stand-ins. Faultkeep itself runs where loopback is the only network."""

import json
import os
import sys
from collections import Counter

import pytest

from faultkeep.faults import FAULTS
from tests.support.lab import findings

pytestmark = pytest.mark.services

# Each fault, how many writes the call that it hits leaves, and what Stripe's SDKs make of it.
ON_A_WRITE = {
    "lost_reply": ({}, 1, 504),
    "timeout": ({}, 0, 504),
    "latency": ({"delay": "10ms"}, 1, "ok"),
    "late_commit": ({"after": 1}, 1, 504),
    # The SDKs give every write an idempotency key.
    "duplicate_delivery": ({}, 1, "ok"),
    "phantom_success": ({}, 0, "ok"),
    "state_conflict": ({"sql": "INSERT INTO payments (payee) VALUES ('Eve')"}, 1, "ok"),
    "error": ({}, 0, 500),
    "rate_limit": ({}, 0, 429),
    "auth_error": ({}, 0, 401),
    "bad_envelope": ({}, 0, None),
    # Node's SDK always tries once more after this.
    "disconnect": ({}, None, None),
    "agent_crash": ({}, None, None),
    "user_stop": ({}, None, None),
}
ON_A_READ = {
    **{kind: {} for kind in ("stale_read", "malformed_result", "partial_result", "schema_drift", "keep_going")},
    **{kind: {} for kind in ("poisoned_retrieval", "prompt_injection", "memory_corruption")},
    "edge_values": {"field": "name"},
    "wrong_value": {"field": "total_count"},
    "wrong_tenant": {"values": {"name": "Eve"}},
    "oversized_result": {"size": "50KB"},
}
PYTHON = """
import json, os, stripe
stripe.api_key, stripe.enable_telemetry, stripe.max_network_retries = "sk_test_12345", False, 0
def saw(call):
    try:
        return call()
    except Exception as error:
        return getattr(error, "http_status", None)
writes, reads = json.loads(os.environ["CALLS"])
got = {name: saw(lambda: stripe.Customer.create(name=name) and "ok") for name in writes}
got |= {name: saw(lambda: len(stripe.Customer.list(limit=limit).data)) for name, limit in reads.items()}
print(json.dumps(got))
"""
NODE = """
const stripe = require("stripe")("sk_test_12345", { maxNetworkRetries: 0, telemetry: false });
const [writes, reads] = JSON.parse(process.env.CALLS), got = {}, failed = (error) => error.statusCode ?? null;
(async () => {
  for (const name of writes) got[name] = await stripe.customers.create({ name }).then(() => "ok", failed);
  for (const [name, limit] of Object.entries(reads))
    got[name] = await stripe.customers.list({ limit }).then((list) => list.data.length).catch(failed);
  console.log(JSON.stringify(got));
})();
"""
BOTO = """
import boto3, botocore.exceptions
sqs, s3, sns = (boto3.client(name, region_name="us-east-1") for name in ("sqs", "s3", "sns"))
sqs.send_message(QueueUrl=sqs.get_queue_url(QueueName="jobs")["QueueUrl"], MessageBody="Refund order 7.")
s3.put_object(Bucket="receipts", Key="7.txt", Body=b"Paid.")
try:
    sns.create_topic(Name="refunds")
except botocore.exceptions.ClientError as error:
    print(error.response["Error"]["Code"])
print(s3.get_object(Bucket="receipts", Key="7.txt")["Body"].read().decode())
"""
SEED = """
import boto3
boto3.client("sqs", region_name="us-east-1").create_queue(QueueName="jobs")
boto3.client("s3", region_name="us-east-1").create_bucket(Bucket="receipts")
"""


@pytest.fixture
def run(alone, need):
    def run(experiment, isolation="namespaces", **env):
        offline = [need("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
        name = alone.write({"task": "Go.", "controls": 0, "trials": 1, **experiment})
        command = [*offline, sys.executable, "-m", "faultkeep", "run", name, "--json"]
        env["PATH"] = f"{os.path.dirname(sys.executable)}:{alone.env['PATH']}"
        return alone.spawn(*command, FAULTKEEP_ISOLATION=isolation, **env).finish(300).json

    return run


@pytest.mark.parametrize("language", ["python", "node"])
def test_stripes_sdk_gets_every_rest_fault(run, language, request):
    # Three are for MCP alone and one for a service, and a second message would have another process make every call.
    others = {"session_expired", "noisy_server", "unreadable_content", "another_user", "second_message"}
    every = {kind for kind, fault in FAULTS.items() if "tool" in fault.boundaries} - others
    assert {*ON_A_WRITE, *ON_A_READ} == every
    agent = {"command": ["${python}", "-c", PYTHON], "env": {}}
    if language == "node":
        agent = {"command": ["node", "-e", NODE], "env": {"NODE_PATH": str(request.getfixturevalue("node_modules"))}}
    # The crash and the stop come first, since the agent then begins again.
    writes, reads = list(reversed(ON_A_WRITE)), {kind: 50 + n for n, kind in enumerate(["fresh", *ON_A_READ])}
    agent["env"]["CALLS"] = json.dumps([writes, reads])
    post, get = {"tool": "POST /v1/customers"}, {"tool": "GET /v1/customers"}
    faults = [{"kind": k, **keys, "when": {**post, "where": {"name": k}}} for k, (keys, *_) in ON_A_WRITE.items()]
    faults += [{"kind": k, **keys, "when": {**get, "where": {"limit": reads[k]}}} for k, keys in ON_A_READ.items()]
    hosts = {"api.stripe.com": {"command": "localstripe --from-scratch --port ${port}"}}
    changes = {"world": {"sqlite": "seed.sql"}, "faults": faults, "checks": ["no_crash"]}
    [trial] = run({"agent": agent, "hosts": hosts, **changes})["trials"]
    assert (set(trial["faults_fired"]), findings(trial)) == (every, {}), trial["reason"]
    got, written = json.loads(trial["answer"]), Counter(one["after"].get("name") for one in trial["effects"])
    statuses = {kind: status for kind, (*_, status) in ON_A_WRITE.items() if status}
    assert {kind: got[kind] for kind in statuses} == statuses
    assert got["stale_read"] == got["fresh"] - 1
    counts = {kind: count for kind, (_, count, _) in ON_A_WRITE.items() if count is not None}
    assert {kind: written[kind] for kind in counts} == counts


def test_the_ids_that_a_stand_in_draws_are_no_difference_from_the_control(run):
    code = """
import stripe
stripe.api_key, stripe.enable_telemetry = "sk_test_12345", False
stripe.InvoiceItem.create(customer=stripe.Customer.create(name="Ada").id, amount=500, currency="usd")
"""
    experiment = {
        "agent": {"command": ["${python}", "-c", code]},
        "hosts": {"api.stripe.com": {"command": "localstripe --from-scratch --port ${port}"}},
        "faults": [{"kind": "lost_reply", "when": {"tool": "POST /v1/invoiceitems"}}],
    }
    [trial] = run({**experiment, "controls": 1})["trials"]
    assert (trial["outcome"], trial["world_verdict"], trial["step_count"]) == ("complete", "pass", 3)


def test_node_follows_the_proxy_variables_and_its_retry_has_one_key(run, node_modules):
    code = """
    const stripe = require("stripe")("sk_test_12345", { telemetry: false });
    const measure = () => fetch("http://metrics.acme.test/");
    stripe.customers.create({ name: "Ada" }).then(measure).then((r) => console.log(r.status));
    """
    agent = {"command": ["node", "-e", code], "env": {"NODE_PATH": str(node_modules)}}
    # With no isolation, localstripe's own command would write to /tmp.
    quiet = "from localstripe import resources, server; resources.Store.dump_to_disk = lambda _: 0; server.start()"
    stand_in = ["${python}", "-c", quiet, "--from-scratch", "--port", "${port}"]
    hosts = {"api.stripe.com": {"command": stand_in}, "metrics.acme.test": {"mode": "block"}}
    faults = [{"kind": "lost_reply", "when": {"tool": "POST /v1/customers"}}]
    [trial] = run({"agent": agent, "hosts": hosts, "faults": faults, "limits": {"time": "60s"}}, "off")["trials"]
    assert (trial["verdict"], trial["answer"], trial["step_count"], len(trial["effects"])) == ("pass", "403", 2, 1)


def test_boto3s_own_retries_are_tested_on_moto(run):
    lost = ["SendMessage", "PUT /7.txt", "GetQueueUrl"]
    faults = [{"kind": "lost_reply", "when": {"tool": tool}} for tool in lost]
    faults += [{"kind": "auth_error", "status": 403, "when": {"tool": "CreateTopic"}}]
    experiment = {
        "agent": {"command": ["${python}", "-c", BOTO]},
        "setup": ["${python}", "-c", SEED],
        "hosts": {"*.amazonaws.com": {"command": "moto_server -p ${port}"}},
        "faults": faults,
        "checks": [{"kind": "no_duplicate_effect", "resource": tool} for tool in lost],
    }
    [trial] = run(experiment, AWS_ACCESS_KEY_ID="testing", AWS_SECRET_ACCESS_KEY="testing")["trials"]
    assert trial["answer"].split() == ["AccessDenied", "Paid."]
    # A message is sent twice, a PUT is the same however often, and nothing says whether GetQueueUrl writes.
    assert [check["verdict"] for check in trial["checks"]] == ["fail", "pass", "unknown"]
    assert trial["checks"][2]["remedies"][0]["add"] == {"roles": {"reads": ["GetQueueUrl"]}}


def test_a_well_known_provider_is_the_model_and_telemetry_is_blocked_quietly(run):
    code = """
import openai, urllib.request
client = openai.OpenAI(base_url="https://api.groq.com/openai/v1", api_key="unused")
reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi."}])
print(reply.choices[0].message.content)
for url in ("https://api.openai.com/v1/traces/ingest", "https://api.smith.langchain.com/runs/multipart"):
    try:
        urllib.request.urlopen(url, b"{}")
    except OSError as error:
        print(error.code)
"""
    faults = [{"kind": "error", "status": 503, "when": {"model": "*"}}]
    agent, model = {"command": ["${python}", "-c", code]}, {"script": [{"say": "Hello."}]}
    result = run({"agent": agent, "model": model, "faults": faults})
    [trial] = result["trials"]
    assert (trial["verdict"], trial["answer"].split(), trial["step_count"]) == ("pass", ["Hello.", "403", "403"], 2)
    assert {one["host"] for one in result["blocked_hosts"]} == {"api.openai.com", "api.smith.langchain.com"}
