"""Asking a judge or a paraphraser that is a model."""

import asyncio
import json
import os
from urllib.parse import urlsplit

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Request
from faultkeep.core.text import clipped, seconds
from faultkeep.experiment.judge_model import JudgeModel
from faultkeep.gateway.client import Pool
from faultkeep.gateway.models.upstream import Upstream
from faultkeep.isolation.environment import Environment
from faultkeep.protocols.chat import Chat
from faultkeep.protocols.messages import Messages

_KEYS = {
    "api.openai.com": ("OPENAI_API_KEY", "authorization", "Bearer "),
    "api.anthropic.com": ("ANTHROPIC_API_KEY", "x-api-key", ""),
}
_LONGEST_REPLY = 2048
# Statuses that are worth another try, and the seconds before each.
_PASSING, _PAUSES = {429, 500, 502, 503, 504, 529}, (0.5, 2)


async def consult(aide: JudgeModel, instructions: str, text: str, environment: Environment, pool: Pool) -> str:
    """The model's reply to `text`. A provider's key goes only to that provider's own host. Raises Unavailable."""
    url = environment.fill(aide.upstream or "")
    headers = {name: environment.fill(value) for name, value in aide.headers.items()}
    environment.masks.add_url("aide", url)
    environment.masks.add_credentials("header", headers)
    sent, turn = {"content-type": "application/json"}, {"role": "user", "content": text}
    if key := _KEYS.get(urlsplit(url).hostname or ""):
        sent[key[1]] = key[2] + os.environ.get(key[0], "")
    wire: Chat | Messages
    if (aide.protocol or ("messages" if "anthropic" in url.lower() else "chat")) == "messages":
        wire, sent = Messages(), {**sent, "anthropic-version": "2023-06-01"}
        body = {"model": aide.model, "system": instructions, "messages": [turn], "max_tokens": _LONGEST_REPLY}
    else:
        wire, body = Chat(), {"model": aide.model, "messages": [{"role": "system", "content": instructions}, turn]}
    try:
        async with asyncio.timeout(aide.timeout):
            request = Request("POST", f"/v1{wire.endpoint}", sent, json.dumps(body).encode())
            for pause in (*_PAUSES, None):
                reply = await Upstream(url, headers, pool).send(request)
                outcome = wire.outcome(reply.status, b"".join(await reply.read()))
                if pause is None or reply.status not in _PASSING:
                    break
                await asyncio.sleep(pause)
    except TimeoutError:
        raise Unavailable(f"{aide.model} had not answered after {seconds(aide.timeout)}") from None
    except BrokenReply as error:
        raise Unavailable(f"the reply of {aide.model} broke off") from error
    if not outcome.ok:
        raise Unavailable(
            f"{aide.model} answered {outcome.status}: {clipped(environment.masks.hide(outcome.text), 160)}"
        )
    return outcome.text
