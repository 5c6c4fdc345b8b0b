"""What a trial and each of its steps used: tokens, dollars, seconds and context."""

from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

from faultkeep.core.conversation import Message, estimate_tokens
from faultkeep.core.data import Record
from faultkeep.core.evidence import Evidence, Price
from faultkeep.core.step import Delta, Step
from faultkeep.protocols import protocols
from faultkeep.protocols.model import ModelProtocol

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_TOKENS_PER_PRICE = 10**6


def tokens(trial: Evidence) -> int:
    return sum(step.tokens for step in trial.steps)


def latency(trial: Evidence) -> float | None:
    """Seconds on the agent's clock, which leaves out Faultkeep's own delays. None if the trial was cut short."""
    return trial.closing.took if trial.closing else None


def cost(trial: Evidence) -> float | None:
    """Dollars, or None if a model that used tokens has no price."""
    costs = [step_cost(step, trial) for step in trial.steps]
    return None if None in costs else round(sum(filter(None, costs), 0.0), 10)


def dollars(amount: float) -> str:
    """Format an amount as `$12.50` or `$0.00021`."""
    return f"${amount:.2f}" if amount >= 1 else f"${amount:.8f}".rstrip("0").rstrip(".")


def step_cost(step: Step, trial: Evidence) -> float | None:
    """A step's cost in dollars, from the file's `prices` or else the list price when the trial started."""
    if not step.tokens:
        return 0.0
    (read, written), price = token_split(step), _configured_price(step, trial)
    cached = min(step.happened.cache_read_tokens, read) if step.happened else 0
    stored = min(step.happened.cache_write_tokens, read - cached) if step.happened else 0
    own_input = 0.0
    if price.input is not None:
        discount = 0 if price.cached_input is None else price.input - price.cached_input
        own_input = (read * price.input - cached * discount) / _TOKENS_PER_PRICE
        if price.output is not None:
            return own_input + written * price.output / _TOKENS_PER_PRICE
    # A model that is listed with no price for tokens is billed in some other way, and is not known to be free.
    listed = _list_price(step.wire, model_of(step), read, written, trial.started, cached, stored)
    if listed is None or not listed.total_price:
        return None
    input_cost = float(listed.input_price) if price.input is None else own_input
    output_cost = float(listed.output_price) if price.output is None else written * price.output / _TOKENS_PER_PRICE
    return input_cost + output_cost


def context_window(step: Step, trial: Evidence) -> int | None:
    """The tokens that fit in one request to this step's model."""
    if window := _configured_price(step, trial).context_window:
        return window
    listed = _list_price(step.wire, model_of(step), 0, 0, 0)
    return listed.model.context_window if listed else None


def token_split(step: Step) -> tuple[int, int]:
    """A step's tokens as input and output."""
    if not step.tokens or (reply := step.happened) is None:
        return 0, 0
    written = reply.output_tokens if reply.input_tokens or reply.output_tokens else estimate_tokens([reply]) - 1
    return step.tokens - written, written


def model_of(step: Step) -> str:
    """The model that the agent asked for."""
    return str(step.call.arguments.get("model") or step.call.name)


def _configured_price(step: Step, trial: Evidence) -> Price:
    """The entry for the provider's name of the model, else a glob of it, else the entry for its name in the file."""
    model, prices = model_of(step), trial.prices
    names = [model, *(pattern for pattern in prices if fnmatchcase(model, pattern)), step.call.name]
    return next((prices[name] for name in names if name in prices), Price())


@lru_cache(maxsize=1024)
def _list_price(
    wire: str, model: str, read: int, written: int, moment: float, cached: int = 0, stored: int = 0
) -> "PriceCalculation | None":
    # Its table takes a while to load. Only `UpdatePrices` fetches a newer one, and that is never started.
    from genai_prices import Usage, calc_price

    provider, name = protocols().get(wire, ModelProtocol).price_key(model)
    cache = {"cache_read_tokens": max(cached, 0) or None, "cache_write_tokens": max(stored, 0) or None}
    usage = Usage(input_tokens=max(read, 0), output_tokens=max(written, 0), **cache)
    when = datetime.fromtimestamp(moment, UTC)
    try:
        return calc_price(usage, name, provider_id=provider or None, genai_request_timestamp=when)
    except (LookupError, ValueError):
        return None


class StepMeasures(Record):
    """`first_token` is in seconds. The rest, but for a tool's `output_bytes`, are of a model request, in tokens.

    `context_jump` is the growth since the request that this one continues. `instruction_distance` is an estimate
    of what stands between the system prompt, or else the first message, and the end of the request.
    """

    step: int
    first_token: float | None = None
    output_bytes: int | None = None
    context_tokens: int | None = None
    context_share: float | None = None
    context_jump: int | None = None
    instruction_distance: int | None = None


@dataclass(frozen=True)
class _Request:
    """`stored` are the messages that the provider keeps from earlier requests, and `sent` those in this one."""

    stored: tuple[Message, ...]
    sent: tuple[Message, ...]
    estimate: int
    tokens: int


def measure_steps(trial: Evidence) -> list[StepMeasures]:
    requests: dict[int, _Request] = {}
    replies: dict[str, Step] = {}
    found = []
    for step in trial.steps:
        measures = StepMeasures(step=step.number, first_token=step.first_event)
        if step.request is not None:
            # The place of a model call is `model/previous reply/...`.
            chained = replies.get(step.call.place.partition("/")[2].partition("/")[0])
            requests[step.number], before = _request(step, step.request, requests, chained)
            measures = measures.replace(**_context(requests[step.number], before, context_window(step, trial)))
            if step.saw.id:
                replies[step.saw.id] = step
        elif step.call.boundary == "tool":
            measures = measures.replace(output_bytes=len(step.saw.text.encode(errors="replace")))
        found.append(measures)
    return found


def _request(
    step: Step, delta: Delta, requests: dict[int, _Request], chained: Step | None
) -> tuple[_Request, _Request | None]:
    """A step's whole request, and the one that it continues."""
    before = requests.get(delta.base) if delta.kept else None
    sent = (*(before.sent[: delta.kept] if before else ()), *delta.messages)
    stored: tuple[Message, ...] = ()
    if chained:
        before = requests[chained.number]
        reply = Message("assistant", chained.saw.text, chained.saw.calls)
        stored = (*before.stored, *(message for message in before.sent if message.role != "system"), reply)
    estimate = estimate_tokens((*stored, *sent))
    # A call that failed has no count. The last one knows of what an estimate leaves out, such as the tools.
    counted = token_split(step)[0] if step.happened and step.happened.input_tokens else 0
    unseen = max(before.tokens - before.estimate, 0) if before else 0
    return _Request(stored, sent, estimate, counted or estimate + unseen), before


def _context(request: _Request, before: _Request | None, window: int | None) -> dict[str, float | None]:
    messages = (*request.stored, *request.sent)
    dialogue = [message for message in messages if message.role != "system"]
    return {
        "context_tokens": request.tokens,
        "context_share": request.tokens / window if window else None,
        "context_jump": request.tokens - before.tokens if before else None,
        "instruction_distance": estimate_tokens(dialogue if len(dialogue) < len(messages) else dialogue[1:]) - 1,
    }
