"""The store on a real S3 server."""

import signal
from contextlib import suppress

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from faultkeep.isolation.processes import free_port
from tests.support.crashes import Case, Listener, Saboteur
from tests.support.lab import Lab, until

pytestmark = pytest.mark.services


@pytest.fixture
def s3(lab, need):
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    (lab.folder / "weed").mkdir()
    options = [
        "-dir=weed",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-s3",
        "-s3.port.iceberg=0",
        "-master.telemetry=false",
    ]
    options += ["-master.volumeSizeLimitMB=64", "-volume.max=50", *(f"-{name}={port}" for name, port in ports.items())]
    keys = {"aws_access_key_id": "tester", "aws_secret_access_key": "tester-secret"}
    server = lab.spawn(need("weed"), "server", *options, **{name.upper(): value for name, value in keys.items()})
    client = boto3.client("s3", endpoint_url=endpoint, config=Config(retries={"max_attempts": 0}), **keys)

    def ready():
        assert server.process.poll() is None, server.err[-2000:]
        with suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket="evidence")
        with suppress(BotoCoreError, ClientError):
            return client.put_object(Bucket="evidence", Key="other", Body=b"not ours")

    until(ready, "the S3 server")
    settings = {
        "STORE": "s3://evidence/team",
        "S3_ENDPOINT": endpoint,
        "S3_ACCESS_KEY": "tester",
        "S3_SECRET_KEY": "tester-secret",
    }
    yield client, {f"FAULTKEEP_{name}": value for name, value in settings.items()}
    client.close()


def test_workers_with_no_folder_in_common_hand_a_trial_over_through_s3(lab, s3, tmp_path):
    client, env = s3
    env |= {"FAULTKEEP_KEY": "k" * 32}
    lab.env |= env
    workers = []

    class Replaces(Saboteur):
        def strike(self):
            workers[-1].signal(signal.SIGKILL)

        def relieve(self):
            workers.append(
                lab.worker(MOMENTS=self.provider.moments, FAULTKEEP_HOME=str(tmp_path / f"home-{len(workers)}"))
            )

    def keys():
        return [item["Key"] for item in client.list_objects_v2(Bucket="evidence")["Contents"]]

    case, run = Case("routed", False, "after_commit", 2, flags=("huge",)), f"s3-{lab.mark}"
    with Listener() as provider:
        actor = Replaces(lab, case, provider, run)
        provider.on_moment = actor.hear
        actor.relieve()
        assert lab.cli("submit", lab.write(case.experiment(provider)), "--id", run).code == 0
        actor.commands.append(lab.start("wait", run, "--json"))
        trial = actor.outcome().trial
    assert (trial["verdict"], trial["resumes"], trial["restarts"]) == ("fail", 1, 0)
    assert {key.removeprefix(f"team/runs/{run}/").split("/")[0] for key in keys()} == {
        "other",
        "run.zip",
        "trials",
        "blobs",
    }
    assert list(tmp_path.glob("home*/runs")) == []
    with Lab(tmp_path / "reader", **env) as reader:
        assert len(reader.cli("show", trial["id"], "--json").json["steps"][1]["saw"]["text"]) > 10**7
        assert [row["name"] for row in reader.cli("list", "runs", "--json").json] == [run]
        missing = reader.cli("show", run, FAULTKEEP_STORE="s3://no-such-bucket")
        assert (missing.code, "s3://no-such-bucket cannot be used" in missing.err) == (3, True)
    assert lab.cli("prune", run).code == 0
    assert keys() == ["other"]
