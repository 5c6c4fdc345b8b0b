from typing import Literal

from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.faults.base import Context, Fault


class Disconnect(Fault):
    """The call is never forwarded, and the connection drops.

    For a drop after the tool has done its work, use `lost_reply` with `style: disconnect`.
    """

    kind: Literal["disconnect"] = "disconnect"

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        return Reply.disconnect()
