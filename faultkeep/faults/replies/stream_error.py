from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Failure, Reply, StreamWire
from faultkeep.core.settings import Text
from faultkeep.faults.base import Context
from faultkeep.faults.replies.cuts import StreamFault


class StreamError(StreamFault):
    """An error event arrives inside a stream whose status was 200. The provider SDKs do not retry it."""

    kind: Literal["stream_error"] = "stream_error"
    message: Text = Field("The server is overloaded.", description="The error's text.")

    def then(self, reply: Reply, kept: list[bytes], wire: StreamWire, context: Context) -> Reply:
        return reply.with_events([*kept, wire.error_event(Failure(self.message, 529), len(kept))])
