"""A Python function as an agent."""

import json

from faultkeep.agents.runner import CommandRunner, Turn
from faultkeep.core.evidence import Exit
from faultkeep.experiment.agent import Agent
from faultkeep.isolation.environment import python_command
from faultkeep.isolation.processes import Process


class PythonRunner(CommandRunner):
    """Calls `module:function` with each turn, in a child process that lasts the dialogue. It answers by returning."""

    def __init__(self, agent: Agent, most_output: int) -> None:
        super().__init__(agent, most_output)
        self._between_turns: list[Process] = []

    async def ask(self, turn: Turn) -> Exit:
        interpreter, function = self.agent.interpreter, self.agent.python or ""
        if not turn.more and not turn.history:
            return await (await self.run(python_command(interpreter, "agent", function), turn)).exit()
        if self._between_turns:
            process = self._between_turns.pop(0)
        else:
            process = await self.run(python_command(interpreter, "dialogue", function), turn, stdin=True)
        pipe_in, pipe_out = process.child.stdin, process.child.stdout
        assert pipe_in and pipe_out
        pipe_in.write(json.dumps(turn.text).encode() + b"\n")
        line = await pipe_out.readline()
        done = Exit(answer=json.loads(line).strip()) if line.endswith(b"\n") else None
        if done and len(line) > self._most_output:
            done = Exit(flooded=True)
        elif done and turn.more:
            self._between_turns.append(process)
            return done
        pipe_in.close()
        ended = await process.exit()
        return ended.replace(answer=done.answer, flooded=done.flooded or ended.flooded) if done else ended

    async def cancel(self) -> None:
        await self.stop()

    async def finish(self) -> Exit | None:
        waiting, self._between_turns = self._between_turns, []
        for process in waiting:
            assert process.child.stdin
            process.child.stdin.close()
        return max([await process.exit() for process in waiting], key=lambda done: bool(done.code), default=None)

    async def stop(self) -> None:
        for process in self._between_turns:
            assert process.child.stdin
            process.child.stdin.close()
        self._between_turns = []
        await super().stop()
