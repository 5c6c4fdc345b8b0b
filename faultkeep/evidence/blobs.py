"""Keeping large bodies out of the history."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Self

from temporalio.api.common.v1 import Payload
from temporalio.contrib.pydantic import PydanticPayloadConverter
from temporalio.converter import DataConverter, PayloadCodec, SerializationContext, WithSerializationContext

from faultkeep.core.data import Json
from faultkeep.core.errors import Unavailable, require_format
from faultkeep.evidence.store import Store

FORMAT = 1
_NOTE = "faultkeep-blobs"
_LARGEST_TEXT = 8 * 1024
_LARGEST_PAYLOAD = 64 * 1024


@dataclass(frozen=True)
class BlobCodec(PayloadCodec, WithSerializationContext):
    """Moves the long strings of a payload to the store, so that the rest still reads in the Temporal UI.

    If the rest is large too, it follows. The payload's metadata lists the places, so no text of a user's
    can pass for a reference. Blobs are kept per run, by digest, and go when their run is deleted.
    """

    store: Store
    run: str = "unowned"

    def with_context(self, context: SerializationContext) -> Self:
        workflow = getattr(context, "workflow_id", None)
        return replace(self, run=workflow.partition("/")[0]) if workflow else self

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await asyncio.to_thread(self._shrunk, p) if _is_large(p) else p for p in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await asyncio.to_thread(self._whole, p) if _NOTE in p.metadata else p for p in payloads]

    def value(self, payload: Payload) -> Json:
        """The JSON that a payload stands for."""
        root = [json.loads(payload.data)]
        if _NOTE in payload.metadata:
            note = json.loads(payload.metadata[_NOTE])
            require_format("a blob reference", note["format"], FORMAT)
            if note["whole"]:
                root = [json.loads(self._fetch(root[0]))]
                note["places"] = root[0]["places"]
                root = [root[0]["value"]]
            for *path, last in note["places"]:
                parent: Json = root
                for key in path:
                    parent = parent[key]
                parent[last] = self._fetch(parent[last]).decode()
        return root[0]

    def _whole(self, payload: Payload) -> Payload:
        metadata = {name: value for name, value in payload.metadata.items() if name != _NOTE}
        return Payload(metadata=metadata, data=json.dumps(self.value(payload)).encode())

    def _shrunk(self, payload: Payload) -> Payload:
        places: list[list[str | int]] = []

        def shrink(value: Json, path: list[str | int]) -> Json:
            if isinstance(value, dict):
                return {key: shrink(item, [*path, key]) for key, item in value.items()}
            if isinstance(value, list):
                return [shrink(item, [*path, index]) for index, item in enumerate(value)]
            if not isinstance(value, str) or len(value) <= _LARGEST_TEXT:
                return value
            places.append(path)
            return self._keep(value.encode())

        value = shrink(json.loads(payload.data), [0])
        data = json.dumps(value, separators=(",", ":")).encode()
        if whole := len(data) > _LARGEST_PAYLOAD:
            data = json.dumps(self._keep(json.dumps({"places": places, "value": value}).encode())).encode()
        elif not places:
            return payload
        note = {"format": FORMAT, "whole": whole, "places": [] if whole else places}
        return Payload(metadata={**payload.metadata, _NOTE: json.dumps(note).encode()}, data=data)

    def _keep(self, data: bytes) -> Json:
        key = f"runs/{self.run}/blobs/{sha256(data).hexdigest()}"
        if not self.store.has(key):
            self.store.put(key, data)
        return {"blob": key, "bytes": len(data)}

    def _fetch(self, reference: Json) -> bytes:
        key = reference["blob"]
        data = self.store.get(key)
        if data is None:
            raise Unavailable(
                f"the blob {key} is missing. Every worker and client of a run needs the same FAULTKEEP_STORE"
            )
        if not key.endswith(f"/{sha256(data).hexdigest()}"):
            raise Unavailable(f"the blob {key} is damaged")
        return data


def _is_large(payload: Payload) -> bool:
    return len(payload.data) > _LARGEST_TEXT and payload.metadata.get("encoding") == b"json/plain"


def data_converter(store: Store) -> DataConverter:
    return DataConverter(payload_converter_class=PydanticPayloadConverter, payload_codec=BlobCodec(store))
