"""A Python function as an agent."""

from collections.abc import Sequence

from faultkeep.agents.command import CommandRunner
from faultkeep.host.environment import python_command


class PythonRunner(CommandRunner):
    """Calls `module:function` with the task, in a child process. Its answer is what it returns."""

    def command(self) -> Sequence[str]:
        return python_command(self.agent.interpreter, "agent", self.agent.python or "")
