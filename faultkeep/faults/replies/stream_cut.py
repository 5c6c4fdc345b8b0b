from dataclasses import replace
from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Reply, StreamWire
from faultkeep.faults.base import Context
from faultkeep.faults.replies.cuts import StreamFault


class StreamCut(StreamFault):
    """The model's stream stops early.

    In `arguments` it stops inside the last value, so `"amount": 1250` arrives as `"amount": 12`.
    In `reasoning` it stops before the signature, and a provider refuses every request that brings that block back.
    A reply that has nothing of the kind to cut is passed over. To find its place the fault reads
    the whole reply first, so the part that is sent arrives at once.
    """

    kind: Literal["stream_cut"] = "stream_cut"
    style: Literal["clean", "abort"] = Field("clean", description="End the response properly, or drop the connection.")

    def then(self, reply: Reply, kept: list[bytes], wire: StreamWire, context: Context) -> Reply:
        return replace(reply.with_events(kept), ending="complete" if self.style == "clean" else "abort")
