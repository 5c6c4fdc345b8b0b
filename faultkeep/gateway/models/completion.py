"""Asking a judge or a paraphraser that is a model."""

import asyncio
import os
from dataclasses import replace

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply
from faultkeep.core.text import clipped, seconds
from faultkeep.experiment.judge_model import JudgeModel
from faultkeep.gateway.client import Pool
from faultkeep.gateway.models.upstream import Upstream
from faultkeep.isolation.environment import Environment
from faultkeep.protocols import protocols, provider_at, upstream_url

_LONGEST_REPLY = 2048
# Statuses that are worth another try, and the seconds before each.
_RETRIED, _PAUSES = {429, 500, 502, 503, 504, 529}, (0.5, 2)


async def consult(
    settings: JudgeModel, instructions: str, text: str, environment: Environment, pool: Pool
) -> ParsedReply:
    """The model's reply to `text`. A provider's key goes only to that provider's own host. Raises Unavailable."""
    url = environment.fill(settings.upstream or "")
    headers = {name: environment.fill(value) for name, value in settings.headers.items()}
    environment.masks.add_url("aide", url)
    environment.masks.add_credentials("header", headers)
    provider = provider_at(url)
    usual = next(one for one in protocols().values() if provider in one.providers)
    protocol = protocols()[settings.protocol] if settings.protocol else usual
    request = protocol.prompt(provider, settings.name, instructions, text, _LONGEST_REPLY)
    wire, upstream = protocol(request.path), Upstream(url, headers, pool, os.environ)
    try:
        async with asyncio.timeout(settings.timeout):
            if provider.owns(url):
                keys = await asyncio.to_thread(provider.authorize, request, upstream_url(url, request.path), os.environ)
                request = replace(request, headers={**request.headers, **keys})
            for pause in (*_PAUSES, None):
                reply = await upstream.send(request)
                outcome = wire.outcome(reply.status, b"".join(await reply.read()))
                if pause is None or reply.status not in _RETRIED:
                    break
                await asyncio.sleep(pause)
    except TimeoutError:
        raise Unavailable(f"{settings.model} had not answered after {seconds(settings.timeout)}") from None
    except BrokenReply as error:
        raise Unavailable(f"the reply of {settings.model} broke off") from error
    if not outcome.ok:
        raise Unavailable(
            f"{settings.model} answered {outcome.status}: {clipped(environment.masks.hide(outcome.text), 160)}"
        )
    return outcome
