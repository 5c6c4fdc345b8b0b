"""The user's side of a trial: putting each turn to the agent, and starting it again after a crash."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from faultkeep.agents.runner import AgentRunner, Turn
from faultkeep.core.data import JsonObject
from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import Exit
from faultkeep.trial.state import EpochState

# Takes a turn and its number, and gives its text as it is to arrive, and how many times.
Deliver = Callable[[str, int], Awaitable[tuple[str, int]]]


class Dialogue:
    """`exit` is how the latest turn ended: of several copies of it, the first that failed."""

    def __init__(self, agent: AgentRunner, scene: EpochState) -> None:
        self._agent, self._scene = agent, scene
        self._changing = asyncio.Lock()
        self._started: int | None = None
        self._unready: Exit | None = None
        self._asking, self._over = 0, False
        self.exit = Exit()
        self.answers: list[str] = []

    async def hold(self, turns: Sequence[str], deliver: Deliver) -> None:
        history: list[JsonObject] = []
        try:
            await self._life()
            for number, said in enumerate(turns, 1):
                text, copies = await deliver(said, number)
                turn = Turn(text, tuple(history), more=number < len(turns))
                ends = await asyncio.gather(*(self._ask(turn) for _ in range(copies)))
                self.exit = next((end for end in ends if end.code or end.flooded), ends[0])
                self.answers += [end.answer for end in ends]
                if self.exit.code or self.exit.flooded or self._over:
                    return
                history = [*turn.messages, {"role": "assistant", "content": self.exit.answer}]
            await self._linger()
        except Unavailable as error:
            self._scene.doubts.append(str(error))

    async def crash(self) -> bool:
        """Kill the agent. The turns that were open are put to it again."""
        async with self._changing:
            if self._over or not self._asking:
                return False
            self._scene.life += 1
            await self._agent.stop()
        return True

    async def stop(self, holding: asyncio.Task[None]) -> None:
        self._over = True
        if not self._asking:
            holding.cancel()
        await self._agent.stop()
        await asyncio.wait([holding])

    async def _linger(self) -> None:
        """A service may answer first and work on. It is done once it has made no call for a while."""
        scene, seen = self._scene, None
        service = scene.stage.experiment.agent.http
        while service and service.linger and (scene.open or seen != scene.turns):
            seen = scene.turns
            await asyncio.sleep(service.linger)

    async def _ask(self, turn: Turn) -> Exit:
        self._asking += 1
        try:
            while True:
                life = await self._life()
                if self._unready or self._over:
                    return self._unready or self.exit
                done = await self._agent.ask(turn)
                if life == self._scene.life or self._over:
                    return done
        finally:
            self._asking -= 1

    async def _life(self) -> int:
        """Which of its lives the agent is in, once it is ready. Its start-up is not its time on the task."""
        scene = self._scene
        async with self._changing:
            if self._started != scene.life and not self._over:
                scene.clock.pause()
                try:
                    self._unready = await self._agent.start(scene.stage.environment, scene.stage.agent_variables())
                finally:
                    scene.clock.resume()
                if self._started is None:
                    # What a service wrote on its way up is the starting state.
                    await scene.ledger.forget_loose()
                self._started = scene.life
            return scene.life
