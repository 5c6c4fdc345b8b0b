"""An S3 bucket as the store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from faultkeep.core.errors import Unavailable


class S3Store:
    """The usual `AWS_*` settings apply. `FAULTKEEP_S3_*` ones come first, and are kept from agents."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/" if prefix.strip("/") else ""
        with self._as_unavailable():
            self._client = boto3.client(
                "s3",
                endpoint_url=os.environ.get("FAULTKEEP_S3_ENDPOINT") or None,
                aws_access_key_id=os.environ.get("FAULTKEEP_S3_ACCESS_KEY") or None,
                aws_secret_access_key=os.environ.get("FAULTKEEP_S3_SECRET_KEY") or None,
                config=Config(connect_timeout=5, retries={"mode": "standard"}, max_pool_connections=32),
            )

    def get(self, key: str) -> bytes | None:
        with self._as_unavailable():
            try:
                return bytes(self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)["Body"].read())
            except self._client.exceptions.NoSuchKey:
                return None

    def put(self, key: str, data: bytes) -> None:
        with self._as_unavailable():
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=data)

    def has(self, key: str) -> bool:
        # A listing, unlike HEAD, tells a missing bucket from a missing key.
        return any(item["Key"] == self._prefix + key for item in self._listed(key, "Contents"))

    def names(self, folder: str) -> list[str]:
        files = [item["Key"] for item in self._listed(f"{folder}/", "Contents", Delimiter="/")]
        folders = [item["Prefix"] for item in self._listed(f"{folder}/", "CommonPrefixes", Delimiter="/")]
        names = (key.removeprefix(f"{self._prefix}{folder}/").rstrip("/") for key in files + folders)
        return sorted(filter(None, names))

    def size(self, folder: str) -> int:
        return sum(item["Size"] for item in self._listed(f"{folder}/", "Contents", Delimiter="/"))

    def delete(self, folder: str) -> None:
        with self._as_unavailable():
            for item in self._listed(f"{folder}/", "Contents"):
                self._client.delete_object(Bucket=self._bucket, Key=item["Key"])

    def _listed(self, prefix: str, field: str, **options: Any) -> list[Any]:
        with self._as_unavailable():
            paginator: Any = self._client.get_paginator("list_objects_v2")
            pages = paginator.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix, **options)
            return [item for page in pages for item in page.get(field, ())]

    @contextmanager
    def _as_unavailable(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            raise Unavailable(f"the store {self._url} cannot be used: {error}") from error
