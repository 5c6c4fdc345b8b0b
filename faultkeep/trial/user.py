"""The simulated user of one epoch.

Each time that they are asked, a step records what they heard and what they made of it. So a resume, a fork or a replay
has their turns from the record, and pays for none again. Their words then reach the agent as any turn of the task does.
"""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from faultkeep.core.data import JsonObject, parsed_object
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Call, Reply
from faultkeep.core.step import PausedCall, Step, UserTurn
from faultkeep.core.verdict import AgentModel
from faultkeep.experiment.judge_model import JudgeModel
from faultkeep.experiment.parts import Model
from faultkeep.experiment.user import User
from faultkeep.gateway.models.judge import default_judge
from faultkeep.gateway.models.upstream import Upstream
from faultkeep.gateway.models.user import Situation, by_model, by_script
from faultkeep.gateway.servers.elicitation import is_form
from faultkeep.protocols.mcp import Rpc
from faultkeep.trial.calls import TrialCall
from faultkeep.trial.intake import Intake
from faultkeep.trial.state import EpochState
from faultkeep.trial.step import TrialPipeline

# Takes a call that no agent made, and returns its step once that is recorded.
Record = Callable[[TrialCall], Awaitable[Step | None]]


class SimulatedUser:
    """Answers the agent's replies and its servers' elicitations. `earlier` are the steps that a resume starts from.

    `dialogue` is what has been said, up to the user's latest turn.
    """

    def __init__(
        self, settings: User, epoch: EpochState, intake: Intake, record: Record, earlier: Sequence[Step]
    ) -> None:
        self.settings, self._epoch, self._intake, self._record = settings, epoch, intake, record
        self._forms = [step.user for step in earlier if step.user and step.user.during]
        # An elicitation outlives a crash that its call does not, and that call will ask again.
        self._unused = list(self._forms)
        self._situations: dict[TrialCall, Situation] = {}
        self.dialogue: list[JsonObject] = []

    async def reply(self, answer: str) -> UserTurn:
        """The user's turn after the agent's `answer`. It has no `say` if they end the dialogue."""
        paused = tuple(PausedCall(name=call.name, arguments=call.values) for call in self._epoch.transcript.waiting())
        place = f"user/{len(self.dialogue) // 2 + 1}"
        return await self._ask(Situation(UserTurn(heard=answer, paused=paused), [*self.dialogue], self._forms), place)

    async def elicit(self, call: TrialCall, request: Rpc) -> JsonObject | None:
        """The result for a server's `request` during `call`. None if it is for the agent to answer."""
        if not is_form(request) or self._epoch.expired.is_set():
            return None
        heard, form = str(request.params.get("message", "")), request.params.get("requestedSchema")
        known = (call.number, self._epoch.masks.hide(heard))
        if turn := next((one for one in self._unused if (one.during, one.heard) == known), None):
            self._unused.remove(turn)
            turn = self._epoch.masks.reveal(turn)
        else:
            paused = (PausedCall(name=call.call.name, arguments=call.call.arguments),)
            turn = UserTurn(heard=heard, paused=paused, during=call.number, form=form if isinstance(form, dict) else {})
            with call.overhead.counted():
                turn = await self._ask(Situation(turn, [*self.dialogue], self._forms), f"user/in/{call.number}", call)
            self._forms.append(turn)
        return None if turn.say is None else parsed_object(turn.say)

    def pipeline(self, pending: TrialCall) -> TrialPipeline:
        """What carries out a step of the user's."""
        return _UserPipeline(pending, self._epoch, self._situations[pending], self._decide)

    async def _ask(self, now: Situation, place: str, during: TrialCall | None = None) -> UserTurn:
        pending = self._intake.question(now.turn.heard, place, by_model=self.settings.goal is not None)
        if during:
            during.questions.append(pending)
        self._situations[pending] = now
        try:
            step = await self._record(pending)
        finally:
            if pending.state.closed.is_set():
                del self._situations[pending]
        return step.user if step and step.user else now.turn

    async def _decide(self, pending: TrialCall, now: Situation) -> UserTurn:
        settings, trial_env, player = self.settings, self._epoch.trial_env, self._epoch.player
        if settings.script:
            return by_script(settings.script, now, trial_env.environment.values["trial"])
        if player and (recorded := player.user_turn(pending, now.turn)):
            return recorded
        return await by_model(self._model(), settings.goal or "", now, trial_env.environment, trial_env.pool)

    def _model(self) -> JudgeModel:
        """The model that plays the user. Unless one is named, it is the last that the agent called."""
        settings, last = self.settings, self._epoch.last_model_call
        if settings.upstream:
            return JudgeModel.model_validate(settings.model_dump(exclude={"goal", "script", "max_turns"}))
        if last is None or not (name := settings.model or last.arrival.arguments.get("model") or last.arrival.alias):
            raise Unavailable("the agent had called no model yet. Name one, as in user: {upstream: URL, model: NAME}")
        used = AgentModel(name=str(name), protocol=last.call.wire.name, credential=last.arrival.credential)
        trial_env = self._epoch.trial_env
        # A well-known provider need not be declared.
        upstream = trial_env.models[last.call.name]
        assert isinstance(upstream, Upstream)
        provider = trial_env.experiment.all_models.get(last.call.name) or Model(upstream=upstream.url)
        own = default_judge(provider, used, trial_env.environment)
        return own.model_copy(update={"timeout": settings.timeout})


class _UserPipeline(TrialPipeline):
    """The user thinks while the agent's clock stands still. If they cannot answer, that is the step's trouble."""

    def __init__(
        self,
        pending: TrialCall,
        epoch: EpochState,
        now: Situation,
        decide: Callable[[TrialCall, Situation], Awaitable[UserTurn]],
    ) -> None:
        super().__init__(pending, epoch)
        self._now, self._decide, self._turn, self._trouble = now, decide, now.turn, ""

    async def forward(self, call: Call) -> Reply:
        with self.pending.overhead.counted():
            try:
                self._turn = await self._decide(self.pending, self._now)
            except Unavailable as error:
                self._trouble = f"the simulated user could not answer: {error}"
            await self._epoch.ledger.observe()
        self._turn = self._turn.replace(after_effect=self._epoch.ledger.last_order)
        body = json.dumps({"message": self._turn.say or ""}).encode()
        return await super().forward(replace(call, request=replace(call.request, body=body)))

    def complete(self, step: Step) -> Step:
        return super().complete(step.replace(user=self._turn, trouble=self._trouble))
