from typing import Literal

from faultkeep.core.data import parsed_object
from faultkeep.core.exchange import Ability, Boundary, Call, Failure, Forward, Reply
from faultkeep.faults.base import Context, Fault


class ResponseExpired(Fault):
    """The provider no longer has the reply that `previous_response_id` names, and says so with a 400.

    A request with no such id is passed over. An agent that only drops the id asks its model without the history, and
    one that keeps it is refused in every later turn.
    """

    kind: Literal["response_expired"] = "response_expired"

    boundaries = ("model",)

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.CHAINING}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if previous := parsed_object(call.request.body).get("previous_response_id"):
            return call.fail(Failure(f"Previous response with id '{previous}' not found.", 400, "expired"))
        context.miss("the request had no previous_response_id")
        return await forward(call)
