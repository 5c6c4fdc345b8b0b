"""Keeping large bodies out of the history."""

import json
from dataclasses import dataclass
from hashlib import sha256

from temporalio.api.common.v1 import Payload

from faultkeep.core.data import Json, Record
from faultkeep.core.errors import Unavailable, require_format
from faultkeep.core.settings import Place
from faultkeep.evidence.store import Store
from faultkeep.payloads.runs import LONGEST_TEXT, PayloadRef

FORMAT = 1
# In the metadata of a payload that is only a reference.
MARK = "faultkeep-blob"
_LARGEST_PARCEL = 64 * 1024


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
                return [shrink(item, (*place, index)) for index, item in enumerate(value)]
            if not isinstance(value, str) or len(value) <= LONGEST_TEXT:
                return value
            places.append(place)
            return self.keep(value.encode())

        value = shrink(record.model_dump(mode="json"), ())
        parcel = PayloadRef(value=value, blobs=tuple(places))
        data = parcel.model_dump_json().encode()
        return parcel if len(data) <= _LARGEST_PARCEL else PayloadRef(value=self.keep(data), whole=True)

    def unpack(self, packed: Json) -> Json:
        parcel = PayloadRef.model_validate(packed)
        if parcel.whole:
            return self.unpack(json.loads(self.fetch(parcel.value)))
        for *path, last in parcel.blobs:
            parent = parcel.value
            for key in path:
                parent = parent[key]
            parent[last] = self.fetch(parent[last]).decode()
        return parcel.value

    def keep(self, data: bytes) -> Json:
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
