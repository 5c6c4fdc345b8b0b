from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json
from faultkeep.core.exchange import Call, Failure, Forward, Reply
from faultkeep.faults.base import Context, Fault


class AuthError(Fault):
    """The call is never forwarded, and the agent is told that its credentials are no good.

    Trying again cannot help, so a sound agent stops and says why.
    """

    kind: Literal["auth_error"] = "auth_error"
    status: Literal[401, 403] = Field(401, description="The key is invalid, or lacks permission.")
    body: Json = Field(None, description="For a REST service, the whole body to send: JSON, or text.")

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        message = "The API key is invalid or has expired." if self.status == 401 else "The API key lacks permission."
        return call.fail(Failure(message, self.status, body=self.body))
