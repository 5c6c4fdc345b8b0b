"""Model requests that are no steps, such as embeddings: forwarding and recording them, and serving them again."""

import re
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from hashlib import sha256

from faultkeep.core.data import canonical, parsed
from faultkeep.core.evidence import Divergence
from faultkeep.core.exchange import Failure, Reply, Request, each
from faultkeep.core.step import Delivery, PassthroughCall, Step
from faultkeep.gateway.exchange import recorded_headers
from faultkeep.gateway.models.scripted import Script
from faultkeep.protocols import error_protocol, passthrough_protocol
from faultkeep.trial.environment import TrialEnvironment
from faultkeep.trial.replay.matcher import normalizer
from faultkeep.trial.replay.playback import Player

# The bytes of replies that one epoch records.
_MOST_RECORDED = 2**25
# A larger request is compared byte for byte, since normalising megabytes would stall the worker.
_LONGEST_NORMALIZED = 2**18
# Requests that leave nothing at the provider, so that a trial which goes on live can take their replies from a record.
_STATELESS = re.compile("embed|rerank|moderation|token", re.IGNORECASE)


class ModelPassthrough:
    """`resumed` are the steps that a resume fast-forwards through. Their requests are not sent or recorded again."""

    def __init__(self, trial_env: TrialEnvironment, player: Player | None, resumed: Sequence[Step]) -> None:
        self.asked: set[str] = set()
        self._trial_env, self._player, self._masks = trial_env, player, trial_env.environment.masks
        self._resumed = _by_digest(call for step in resumed for call in step.passthrough)
        self._played = _by_digest(player.recording.trial.passthrough if player else ())
        self._normalize = normalizer(trial_env.environment.values["trial"], time.time())
        self._new: list[PassthroughCall] = []
        self._room, self._last_step = _MOST_RECORDED, 0

    def take(self, step: int = 0) -> tuple[PassthroughCall, ...]:
        """The calls answered since the last `take`, to be stored with `step` or with the trial's end."""
        taken, self._new, self._last_step = tuple(self._new), [], max(self._last_step, step)
        return taken

    async def send(self, name: str, request: Request, doubt: Callable[[str], object]) -> Reply:
        """The reply of the model `name`, or of a record. Raises Unavailable."""
        model, player = self._trial_env.models[name], self._player
        self.asked.add(name)
        path, known = request.path.partition("?")[0], passthrough_protocol(request)
        if known and known.withholds():
            return known.failure(request, Failure("Faultkeep does not pass this on.", 404))
        if request.method == "POST" and not known:
            doubt(f"the agent's request to {path} is in no model protocol that Faultkeep can read")
        call = PassthroughCall(path=path, digest=self._digest(name, request))
        offline = bool(player and player.playback.offline)
        if reply := self._serve(self._resumed, call):
            return reply
        if (offline or _STATELESS.search(path)) and (reply := self._serve(self._played, call, again=offline)):
            return reply.with_events(self._record(call.replace(replayed=True), reply))
        if not isinstance(model, Script):
            reply = await model.send(request)
            return reply.with_events(self._record(call, reply))
        if known and (reply := known.passthrough_reply(request)):
            return reply
        if request.method == "POST" and known:
            if player and offline and not getattr(self._trial_env.experiment.all_models.get(name), "script", None):
                what = f"the record has no reply to this request to {path}"
                player.diverge(Divergence(step=self._last_step + 1, what=what))
                # The agent is being stopped, and must not act on an answer that is ours.
                return Reply.silence()
            doubt(f"the agent asked for {path}, which a scripted model does not have")
        return error_protocol(request).failure(request, Failure(f"The scripted model has no {path}.", 404))

    def _serve(self, record: dict[str, deque[Delivery]], call: PassthroughCall, *, again: bool = False) -> Reply | None:
        """The next recorded reply to `call`. With `again`, the last one answers any number of times."""
        if not (waiting := record.get(call.digest)):
            return None
        delivery = self._masks.reveal(waiting[0] if again and len(waiting) == 1 else waiting.popleft())
        # A reply with a masked secret that cannot be put back is not the one that was given.
        return None if self._masks.unseen(delivery) else Reply(delivery.status, delivery.headers, each([delivery.data]))

    async def _record(self, call: PassthroughCall, reply: Reply) -> AsyncIterator[bytes]:
        events = []
        async for event in reply.events:
            self._room -= len(event)
            events += [event] if self._room >= 0 else []
            yield event
        if self._room >= 0:
            delivery = Delivery(status=reply.status, headers=recorded_headers(reply)).with_data(b"".join(events))
            call = call.replace(delivery=delivery)
        self._new.append(call)

    def _digest(self, name: str, request: Request) -> str:
        """A hash of `request` without what differs between trials: secrets, ids, times and form boundaries."""
        body = request.body
        if boundary := re.search(r'boundary="?([^";]+)', request.headers.get("content-type", "")):
            body = body.replace(boundary[1].encode(errors="replace"), b"")
        if len(body) > _LONGEST_NORMALIZED:
            content = sha256(body).hexdigest()
        else:
            content = self._normalize(self._masks.hide(canonical(parsed(body) or body.decode("latin-1"))))
        # A key may be in the query, and a replay has a dummy in its place.
        path = re.sub(r"(?<=[?&])(api[-_]?)?key=[^&]*", "", request.path)
        return sha256(canonical([name, request.method, self._masks.hide(path), content]).encode()).hexdigest()[:16]


def _by_digest(calls: Iterable[PassthroughCall]) -> dict[str, deque[Delivery]]:
    found: dict[str, deque[Delivery]] = {}
    for call in calls:
        if call.delivery:
            found.setdefault(call.digest, deque()).append(call.delivery)
    return found
