"""Blobs, which keep large values out of histories, and the Temporal data converter that uses them."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from hashlib import sha256
from operator import getitem
from typing import Self, cast

from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure
from temporalio.contrib.pydantic import PydanticPayloadConverter
from temporalio.converter import (
    DataConverter,
    DefaultFailureConverter,
    PayloadCodec,
    PayloadConverter,
    SerializationContext,
    WithSerializationContext,
)

from faultkeep.core.data import Json, Record
from faultkeep.core.errors import Unavailable, require_format
from faultkeep.core.settings import Place
from faultkeep.evidence.store import Store
from faultkeep.payloads.runs import LONGEST_TEXT
from faultkeep.payloads.trials import PayloadRef

FORMAT = 1
# In the metadata of a payload that is only a reference.
MARK = "faultkeep-blob"
_LARGEST_REF = 64 * 1024
_LARGEST_PAYLOAD = 128 * 1024


def _is_small(value: Json) -> bool:
    return len(value) <= LONGEST_TEXT if isinstance(value, str) else not isinstance(value, dict | list)


@dataclass(frozen=True)
class Blobs:
    """Content by digest. Blobs are kept per `run`, and go when it is deleted. Its methods block."""

    store: Store
    run: str = "unowned"

    def pack(self, record: Record) -> PayloadRef:
        """Move a record's long strings to the store, so that the rest still reads in the Temporal UI."""
        places: list[Place] = []

        def shrink(value: Json, place: Place) -> Json:
            if isinstance(value, dict):
                return {key: shrink(item, (*place, key)) for key, item in value.items()}
            if isinstance(value, list):
                return (
                    value if all(map(_is_small, value)) else [shrink(one, (*place, n)) for n, one in enumerate(value)]
                )
            if not isinstance(value, str) or len(value) <= LONGEST_TEXT:
                return value
            places.append(place)
            return self.keep(value.encode())

        value = shrink(record.model_dump(mode="json"), ())
        ref = PayloadRef(value=value, blobs=tuple(places))
        data = ref.model_dump_json().encode()
        return ref if len(data) <= _LARGEST_REF else PayloadRef(value=self.keep(data), whole=True)

    def unpack(self, packed: Json) -> Json:
        ref = PayloadRef.model_validate(packed)
        if ref.whole:
            return self.unpack(json.loads(self.fetch(ref.value)))
        for *path, last in ref.blobs:
            parent = reduce(getitem, path, ref.value)
            parent[last] = self.fetch(parent[last]).decode()
        return ref.value

    def keep(self, data: bytes) -> Json:
        """Store `data`, and return the reference that `fetch` takes."""
        key = f"runs/{self.run}/blobs/{sha256(data).hexdigest()}"
        if not self.store.has(key):
            self.store.put(key, data)
        return {"format": FORMAT, "blob": key, "bytes": len(data)}

    def fetch(self, reference: Json) -> bytes:
        require_format("a blob", reference["format"], FORMAT)
        key = reference["blob"]
        data = self.store.get(key)
        if data is None:
            raise Unavailable(f"the blob {key} is missing. Workers and clients of a run need the same FAULTKEEP_STORE")
        if not key.endswith(f"/{sha256(data).hexdigest()}"):
            raise Unavailable(f"the blob {key} is damaged")
        return data

    def content(self, payload: Payload) -> bytes:
        return self.fetch(json.loads(payload.data)) if MARK in payload.metadata else payload.data


@dataclass(frozen=True)
class BlobCodec(PayloadCodec, WithSerializationContext):
    """Stores any other payload that is large, such as an experiment with a long script, as one blob."""

    blobs: Blobs

    def with_context(self, context: SerializationContext) -> Self:
        workflow = getattr(context, "workflow_id", None)
        return replace(self, blobs=replace(self.blobs, run=workflow.partition("/")[0])) if workflow else self

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await asyncio.to_thread(self._stored, p) if len(p.data) > _LARGEST_PAYLOAD else p for p in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await asyncio.to_thread(self._fetched, p) if MARK in p.metadata else p for p in payloads]

    def _stored(self, payload: Payload) -> Payload:
        reference = json.dumps(self.blobs.keep(payload.data)).encode()
        return Payload(metadata={**payload.metadata, MARK: b"1"}, data=reference)

    def _fetched(self, payload: Payload) -> Payload:
        metadata = {name: value for name, value in payload.metadata.items() if name != MARK}
        return Payload(metadata=metadata, data=self.blobs.content(payload))


class _WithoutStacks(DefaultFailureConverter):
    """Drops stack traces, which would put a worker's paths into the evidence."""

    def to_failure(self, exception: BaseException, payload_converter: PayloadConverter, failure: Failure) -> None:
        super().to_failure(exception, payload_converter, failure)
        failure.ClearField("stack_trace")


def data_converter(store: Store) -> DataConverter:
    return DataConverter(
        # The SDK makes a converter anew for each context, several times a step, and then throws it away.
        payload_converter_class=cast("type[PayloadConverter]", cache(PydanticPayloadConverter)),
        payload_codec=BlobCodec(Blobs(store)),
        failure_converter_class=_WithoutStacks,
    )
