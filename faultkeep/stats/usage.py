"""What a trial used: tokens, dollars and seconds."""

from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

from faultkeep.core.conversation import estimate_tokens
from faultkeep.core.evidence import Evidence
from faultkeep.core.prices import Price
from faultkeep.core.step import Step
from faultkeep.protocols import protocols
from faultkeep.protocols.model import ModelProtocol

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_PER = 10**6


def tokens(trial: Evidence) -> int:
    return sum(step.tokens for step in trial.steps)


def latency(trial: Evidence) -> float | None:
    """Seconds on the agent's clock, which leaves out Faultkeep's own delays. None if the trial was cut short."""
    return trial.closing.took if trial.closing else None


def cost(trial: Evidence) -> float | None:
    """Dollars, or None if a model that used tokens has no price. Cached input is priced as any other."""
    costs = [step_cost(step, trial) for step in trial.steps]
    return None if None in costs else round(sum(filter(None, costs), 0.0), 10)


def dollars(amount: float) -> str:
    """`$12.50`, or `$0.00021`."""
    return f"${amount:.2f}" if amount >= 1 else f"${amount:.8f}".rstrip("0").rstrip(".")


def step_cost(step: Step, trial: Evidence) -> float | None:
    """By the file's `prices`, and for what they leave out, by the list price when the trial started."""
    if not step.tokens:
        return 0.0
    (read, written), price = token_split(step), _given(step, trial)
    if price.input is not None and price.output is not None:
        return (read * price.input + written * price.output) / _PER
    # A model that is listed with no price for tokens is billed in some other way, and is not known to be free.
    if (listed := _listed(step.wire, model_of(step), read, written, trial.started)) is None or not listed.total_price:
        return None
    reading = float(listed.input_price) if price.input is None else read * price.input / _PER
    return reading + (float(listed.output_price) if price.output is None else written * price.output / _PER)


def context_window(step: Step, trial: Evidence) -> int | None:
    """The tokens that fit in one request to this step's model."""
    if window := _given(step, trial).context_window:
        return window
    listed = _listed(step.wire, model_of(step), 0, 0, 0)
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


def _given(step: Step, trial: Evidence) -> Price:
    """The entry for the provider's name of the model, else a glob of it, else the entry for its name in the file."""
    model, prices = model_of(step), trial.prices
    names = [model, *(pattern for pattern in prices if fnmatchcase(model, pattern)), step.call.name]
    return next((prices[name] for name in names if name in prices), Price())


@lru_cache(maxsize=1024)
def _listed(wire: str, model: str, read: int, written: int, moment: float) -> "PriceCalculation | None":
    # Its table takes a while to load. Only `UpdatePrices` fetches a newer one, and that is never started.
    from genai_prices import Usage, calc_price

    provider, name = protocols().get(wire, ModelProtocol).price_key(model)
    try:
        return calc_price(
            Usage(input_tokens=max(read, 0), output_tokens=max(written, 0)),
            name,
            provider_id=provider or None,
            genai_request_timestamp=datetime.fromtimestamp(moment, UTC),
        )
    except (LookupError, ValueError):
        return None
