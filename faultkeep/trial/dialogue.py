"""The user's side of a trial: putting each turn to the agent, and starting it again after a crash."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence

from faultkeep.agents.runner import AgentRunner, Turn
from faultkeep.core.data import JsonObject
from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import Exit
from faultkeep.trial.state import EpochState

# Takes a turn and its number. Gives its text as it is to arrive, and for each delivery how many copies come at once.
Deliver = Callable[[str, int], Awaitable[tuple[str, list[int]]]]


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
        self.exit = Exit()
        self.answers: list[str] = []

    async def run(self, turns: Sequence[str], deliver: Deliver) -> None:
        """Start the agent and ask it each of `turns`, as `deliver` changes them, until one fails."""
        history: list[JsonObject] = []
        try:
            await self._ensure_started()
            for number, said in enumerate(turns, 1):
                text, deliveries = await deliver(said, number)
                for count, copies in enumerate(deliveries, 1):
                    turn = Turn(text, tuple(history), more=number < len(turns) or count < len(deliveries))
                    ends = await asyncio.gather(*(self._ask(turn) for _ in range(copies)))
                    self.exit = next((end for end in ends if end.code or end.flooded), ends[0]).replace(
                        lingered=self.exit.lingered + max(end.lingered for end in ends),
                        left_running=any(end.left_running for end in (self.exit, *ends)),
                    )
                    self.answers += [end.answer for end in ends]
                    if self.exit.code or self.exit.flooded or self._over:
                        return
                history = [*turn.messages, {"role": "assistant", "content": self.exit.answer}]
        except Unavailable as error:
            self._epoch.doubts.append(str(error))

    async def restart(self) -> bool:
        """Kill the agent. The turns that were open are put to it again."""
        async with self._restart_lock:
            if self._over or not self._asking:
                return False
            self._epoch.restarts += 1
            await self._agent.stop()
        return True

    async def stop(self, dialogue_task: asyncio.Task[None]) -> None:
        self._over = True
        if not self._asking:
            dialogue_task.cancel()
        await self._agent.stop()
        await asyncio.wait([dialogue_task])

    async def _ask(self, turn: Turn) -> Exit:
        self._asking += 1
        try:
            while True:
                restarts = await self._ensure_started()
                if self._failed_start or self._over:
                    return self._failed_start or self.exit
                done = await self._agent.ask(turn)
                if restarts == self._epoch.restarts or self._over:
                    return done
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
