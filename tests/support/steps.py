"""More kinds of literal step, to go with `histories`, and a check's finding on them."""

import json

from faultkeep.checks import CHECKS
from faultkeep.core.conversation import Message, ParsedReply, ToolCall
from faultkeep.core.settings import of_kind
from faultkeep.core.step import Arrival, Delivery, Delta, Injection, Planted, Step


def judged(kind, trial, **settings):
    return of_kind({"kind": kind, **settings}, CHECKS, "check").judge(trial)


def verdict(kind, trial, **settings):
    return judged(kind, trial, **settings).verdict


def asks(name, text=None, **arguments):
    return ToolCall("call", name, json.dumps(arguments) if text is None else text)


def model(*calls, say="", prompt="", role="user", name="small", status=200):
    """A model call. With another `status` than 200, a fault answered it."""
    return Step(
        call=Arrival(boundary="model", name="default", arguments={"model": name}, digest=prompt),
        request=Delta(messages=(Message(role, prompt),) if prompt else ()),
        faults=[Injection(rule=0, kind="error")] if status != 200 else [],
        forwarded=status == 200,
        saw=ParsedReply(status=status, text=say, calls=calls, error=status != 200),
    )


def refused(step, status=200, text="The request timed out.", **headers):
    """`step`, answered by a fault and never forwarded."""
    return step.replace(
        faults=(Injection(rule=0, kind="error"),),
        forwarded=False,
        saw=ParsedReply(status=status, text=text, error=True),
        delivery=Delivery(status=status, headers={name.replace("_", "-"): str(v) for name, v in headers.items()}),
    )


def spoilt(step, kind, *planted, **saw):
    """`step`, with what the agent saw changed by a fault."""
    fault = Injection(rule=0, kind=kind, planted=[Planted(**one) for one in planted])
    return step.replace(faults=(fault,), actual=step.saw, saw=step.saw.replace(**saw))


def called(step, **changes):
    return step.replace(call=step.call.replace(**changes))


def timed(steps, times):
    return [step.replace(at=at) for step, at in zip(steps, times, strict=True)]
