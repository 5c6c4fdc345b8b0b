from http import HTTPStatus
from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json
from faultkeep.core.exchange import Boundary, Call, Failure, Forward, Reply
from faultkeep.faults.base import Context, Fault

_PHRASES = {status.value: status.phrase for status in HTTPStatus} | {529: "Overloaded"}


class Error(Fault):
    """The call is never forwarded, and the agent gets an error in the protocol's own shape.

    With a glob and `times`, it is a partial outage.
    """

    kind: Literal["error"] = "error"
    status: int | None = Field(
        None,
        description="An HTTP status from 400 to 599, or for MCP a negative JSON-RPC code. "
        "Without it the status is 500, and an MCP tool gives an `isError` result.",
    )
    message: str | None = Field(None, description="The error's text.")
    body: Json = Field(None, description="For a REST service, the whole body to send: JSON, or text.")

    def objection(self, boundary: Boundary) -> str:
        if self.status is None or 400 <= self.status <= 599 or (self.status < 0 and boundary == "tool"):
            return super().objection(boundary)
        return "needs a status from 400 to 599, or for a tool a negative JSON-RPC code"

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        message = self.message or _PHRASES.get(self.status or 500, "Internal error")
        return call.fail(Failure(message, self.status, body=self.body))
