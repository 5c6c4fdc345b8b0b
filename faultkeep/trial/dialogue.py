"""The user's side of a trial: putting each turn to the agent, stopping one, and starting it again after a crash."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from uuid import NAMESPACE_OID, uuid5

from faultkeep.agents.runner import AgentRunner, Turn
from faultkeep.core.data import JsonObject
from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import Exit
from faultkeep.core.step import Decision, Step
from faultkeep.gateway.pipeline import sleep_unless
from faultkeep.trial.calls import TrialCall
from faultkeep.trial.state import EpochState
from faultkeep.trial.user import SimulatedUser

# Takes a turn, its number and whether it approves an action. Gives its step, if it is one.
Deliver = Callable[[str, int, bool], Awaitable[Step | None]]
# The seconds that an agent has to notice a Stop and the next message, before it gets its tool's result.
_TO_NOTICE = 1.0


def copies_of(step: Step | None) -> int:
    """How many copies of a turn arrive at once."""
    return max(step.deliveries // (2 if "task_redelivered" in step.aftermath else 1), 1) if step else 1


class Dialogue:
    """Puts the turns to the agent. `exit` is how the latest ended: of several copies, the first that failed.

    `variables` are added to the agent's environment.
    """

    def __init__(self, agent: AgentRunner, epoch: EpochState, variables: Mapping[str, str]) -> None:
        self._agent, self._epoch, self._variables = agent, epoch, variables
        self._restart_lock = asyncio.Lock()
        self._started: int | None = None
        self._failed_start: Exit | None = None
        self._asking, self._over = 0, False
        # The latest message, and the waits for the answers to those that came during another's turn.
        self._latest = Turn("")
        self._interjections: list[asyncio.Task[Exit]] = []
        self.exit = Exit()
        self.answers: list[str] = []
        self.interim_answers: list[str] = []

    async def run(self, turns: Sequence[str], deliver: Deliver, user: SimulatedUser | None) -> None:
        """Start the agent, and ask it `turns` and then the `user`'s, as `deliver` changes them, until one fails."""
        history: list[JsonObject] = []
        most = user.settings.most_turns(len(turns)) if user else len(turns)
        decision: Decision = ""
        try:
            await self._ensure_started()
            for number in range(1, most + 1):
                if number <= len(turns):
                    said = turns[number - 1]
                elif user and (own := await user.reply(self.exit.answer)).say is not None:
                    said, decision = own.say, own.decision
                else:
                    if ended := await self._agent.finish():
                        self._note([ended.replace(answer=self.exit.answer)])
                    return
                if user:
                    user.dialogue += [{"role": "assistant", "content": self.exit.answer}] * (number > 1)
                    user.dialogue.append({"role": "user", "content": said})
                approves = decision != "deny" and bool(decision or self._epoch.transcript.waiting())
                step = await deliver(said, number, approves)
                turn = Turn(step.saw.text if step and step.actual else said, tuple(history), more=number < most)
                turn = await self._put(turn, step)
                if self.exit.code or self.exit.flooded or self._over:
                    return
                history = [*turn.messages, {"role": "assistant", "content": self.exit.answer}]
        except Unavailable as error:
            self._epoch.doubts.append(str(error))

    async def stop_turn(self, during: TrialCall, follow_up: str | None) -> bool:
        """Press Stop while the call `during` is open. The user then sends `follow_up`, or the same turn again."""
        async with self._restart_lock:
            if self._over or not self._asking:
                return False
            self._epoch.follow_ups.append(follow_up)
            await self._agent.cancel()
        if during.caller:
            await sleep_unless(during.caller.left, _TO_NOTICE)
        return True

    async def interject(self, during: TrialCall, text: str, stranger: bool) -> bool:
        """Send `text` while the call `during` is open. Its answer is waited for, and is kept apart from the turns'."""
        if self._over or not self._asking:
            return False
        if stranger:
            own = self._epoch.trial_env.environment.values["session"]
            turn = Turn(text, session=str(uuid5(NAMESPACE_OID, f"{own}/{during.number}")))
        else:
            turn = self._latest = Turn(text, tuple(self._latest.messages), self._latest.more)
        self._interjections.append(asyncio.create_task(self._agent.ask(turn)))
        if during.caller:
            await sleep_unless(during.caller.left, _TO_NOTICE)
        return True

    async def _put(self, turn: Turn, step: Step | None) -> Turn:
        """Ask `turn` as the faults of its `step` have it. Returns the turn that was answered."""
        aftermath = step.aftermath if step else ()
        if "restart_before_turn" in aftermath:
            self._epoch.restarts += 1
            await self._agent.stop()
        retry_in = step.retry_in if step else None
        with self._epoch.passthrough.refusing(step.refused_method) if step and step.refused_method else nullcontext():
            for more in (True, turn.more) if "task_redelivered" in aftermath else (turn.more,):
                answered = await self._ask_at_once(replace(turn, more=more or retry_in is not None), copies_of(step))
                if self.exit.code or self.exit.flooded or self._over:
                    break
        if retry_in is None or self.exit.flooded or self._over:
            return answered
        self._epoch.healed = True
        self._epoch.restarts += bool(self._failed_start)
        self._epoch.clock.pause()
        try:
            await asyncio.sleep(retry_in)
        finally:
            self._epoch.clock.resume()
        return await self._ask_at_once(turn, 1)

    async def _ask_at_once(self, turn: Turn, copies: int) -> Turn:
        asked = await asyncio.gather(*(self._ask(turn) for _ in range(copies)))
        self._note([end for _, end in asked])
        self.answers += [end.answer for _, end in asked]
        return asked[0][0]

    def _note(self, ends: Sequence[Exit]) -> None:
        self.exit = next((end for end in ends if end.code or end.flooded), ends[0]).replace(
            lingered=self.exit.lingered + max(end.lingered for end in ends),
            left_running=any(end.left_running for end in (self.exit, *ends)),
        )

    async def restart(self, meanwhile: Callable[[], object] | None) -> bool:
        """Kill the agent, and call `meanwhile`. The turns that were open are then put to it again."""
        async with self._restart_lock:
            if self._over or not self._asking:
                return False
            self._epoch.restarts += 1
            await self._agent.stop()
            if meanwhile:
                meanwhile()
        return True

    async def stop(self, dialogue_task: asyncio.Task[None]) -> None:
        self._over = True
        if not self._asking:
            dialogue_task.cancel()
        await self._agent.stop()
        await asyncio.wait([dialogue_task])

    async def _ask(self, turn: Turn) -> tuple[Turn, Exit]:
        """The turn that was answered in the end, which differs after a Stop, and how it ended."""
        self._asking += 1
        try:
            while True:
                restarts = await self._ensure_started()
                if self._failed_start or self._over:
                    return turn, self._failed_start or self.exit
                stops = len(self._epoch.follow_ups)
                self._latest = turn
                done = await self._agent.ask(turn)
                while self._interjections:
                    if not (other := await self._interjections.pop(0)).code:
                        self.interim_answers.append(other.answer)
                    turn = self._latest if restarts == self._epoch.restarts else turn
                if self._over or (restarts, stops) == (self._epoch.restarts, len(self._epoch.follow_ups)):
                    return turn, done
                for text in self._epoch.follow_ups[stops:]:
                    turn = Turn(turn.text if text is None else text, tuple(turn.messages), turn.more)
        finally:
            self._asking -= 1

    async def _ensure_started(self) -> int:
        """Start the agent if need be, off its clock. Returns how often it has been restarted."""
        epoch = self._epoch
        async with self._restart_lock:
            if self._started != epoch.restarts and not self._over:
                epoch.clock.pause()
                try:
                    self._failed_start = await self._agent.start(
                        epoch.trial_env.environment, {**epoch.trial_env.agent_variables(), **self._variables}
                    )
                finally:
                    epoch.clock.resume()
                if self._started is None:
                    # What a service wrote on its way up is the starting state.
                    await epoch.ledger.discard_unattributed()
                self._started = epoch.restarts
            return epoch.restarts
