"""A real run in which the test itself is the agent."""

import json

from tests.support.experiments import booking
from tests.support.lab import until


class Puppet:
    def __init__(self, lab, env=None, **changes):
        self._lab, self._note = lab, lab.signals / "puppet.json"
        agent = {"command": ["${python}", "puppet.py", str(self._note)], "env": env or {}}
        experiment = booking(agent=agent, **{"limits": {"time": "15m", "steps": 1000}, **lab.signalling, **changes})
        self._run = lab.start("run", lab.write(experiment), "--json")
        until(lambda: self._note.exists() or self._run.process.poll() is not None, "the agent")
        assert self._note.exists(), self._run.finish()
        self.env = json.loads(self._note.read_text())

    def finish(self):
        """The trial's result."""
        self._note.unlink()
        return self._run.finish().json["trials"][0]
