from dataclasses import replace
from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json
from faultkeep.core.exchange import Call, Failure, Forward, Reply
from faultkeep.faults.base import Context, Fault

_PAGE = b"<!DOCTYPE html><html><head><title>Sign in</title></head><body>Please sign in to continue.</body></html>"


class BadEnvelope(Fault):
    """The call is never forwarded, and the agent gets status 200 with something that is no reply.

    Proxies and gateways do this, and a client that looks only at the status takes it for success.
    A wrapped function raises nothing: it returns the page, an object with an `error`, or None.
    """

    kind: Literal["bad_envelope"] = "bad_envelope"
    mode: Literal["html", "error", "empty"] = Field(
        "html", description="A sign-in page, an error body, or a reply with no choices, content or events."
    )
    body: Json = Field(
        None, description="For `error` on a REST service, the whole body to send, such as `{ok: false}`."
    )

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if self.mode == "html":
            return Reply.of(200, _PAGE, {"content-type": "text/html"})
        if self.mode == "error":
            return replace(call.fail(Failure("The upstream service failed.", 502, body=self.body)), status=200)
        return call.wire.hollow(call.request)
