"""Waiting for what an agent or a tool server does after the last reply.

A control watches for a while, and records how late the last call or write came. Trials wait only if one did come,
or if a service answers while or right after a fault hits it.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import Evidence, Exit, Gap
from faultkeep.core.text import seconds
from faultkeep.core.verdict import Remedy
from faultkeep.gateway.servers.stdio import StdioServer
from faultkeep.isolation.supervisor import LINGER
from faultkeep.trial.state import EpochState
from faultkeep.verdicts.coverage import is_waived

# How many quiet seconds show that an agent, or a tool server, has finished.
_AGENT_QUIET, _SERVER_QUIET = 3.0, 1.5
# Writes that go on for so many quiet periods with no call between them are not going to end.
_MOST_PERIODS = 5
_BACKGROUND, _LATE, _WORKFLOWS = "background", "late_writes", "workflows"


def lateness(controls: Iterable[Evidence]) -> float | None:
    """How many seconds after the last reply these controls still acted, or None if none of them can say."""
    return max((control.closing.late for control in controls if control.closing), default=None)


class Linger:
    """The waits at the end of one epoch. `learned` is the controls' `lateness`, and `late` becomes this trial's."""

    def __init__(self, epoch: EpochState, learned: float | None, *, control: bool) -> None:
        self._epoch, self._learned, self._control = epoch, learned, control
        self._experiment = experiment = epoch.experiment
        own = experiment.agent.http.linger if experiment.agent.http else None
        self._setting = experiment.linger if own is None else own
        self.late = 0.0
        self.gaps: list[Gap] = []

    @property
    def variables(self) -> dict[str, str]:
        """What tells a command's supervisor to wait for the processes that it leaves running."""
        agent, quiet = self._experiment.agent, self._quiet(_AGENT_QUIET, None)
        wanted = quiet and (agent.command or agent.python) and not is_waived(_BACKGROUND, self._experiment.waive)
        return {LINGER: str(quiet)} if wanted else {}

    def note_exit(self, done: Exit) -> None:
        """Record a gap if a process that the agent left behind had to be killed."""
        if done.left_running:
            self._add_gap(_BACKGROUND, "a process that the agent left behind was still running", done.lingered)

    async def for_service(self, done: Exit, interrupted: asyncio.Event) -> None:
        """Watch a service that has given its last reply, until it is quiet or `interrupted`.

        A Temporal worker is a service too, and its workflows are waited for while they have a task pending.
        """
        agent, clock, limit = self._experiment.agent, self._epoch.clock, self._experiment.limits.time
        serving = agent.http or (agent.temporal and agent.temporal.worker)
        while serving and clock.elapsed < limit and not interrupted.is_set() and await self._unfinished(done):
            await asyncio.sleep(0.25)
        if serving and (self._epoch.last_order or not done.code):
            # One that answers with a faulted call open, or right after one, may still be at it, unlike its controls.
            learned = None if self._epoch.last_call_faulted else self._learned
            await self._watch(self._quiet(_AGENT_QUIET, learned), time.monotonic(), interrupted)
        if work := await self._unfinished(done):
            reason = f"{work} when the trial ended, so its writes would go unseen"
            advice = (
                "" if serving else ". If a program of its own runs the worker, name it under the agent's 'temporal'"
            )
            self.gaps.append(Gap(kind="late", name=_WORKFLOWS, reason=reason + advice))

    async def _unfinished(self, done: Exit) -> str:
        """What the workflows of an agent that answered have yet to do."""
        if done.code or not (server := self._epoch.trial_env.temporal) or is_waived(_WORKFLOWS, self._experiment.waive):
            return ""
        try:
            return await server.unfinished()
        except Unavailable as error:
            self._epoch.doubts.append(str(error))
            return ""

    async def for_servers(self) -> None:
        """Watch the tool servers that may have writes pending. One on stdio shows that it has none by exiting."""
        epoch, quiet = self._epoch, self._quiet(_SERVER_QUIET, self._learned)
        called = {epoch.trial_env.servers[name]: at for name, at in epoch.ledger.last_writing_call.items()}
        # With no controls, the trials would all have to wait.
        unasked = self._setting is None and self._learned is None and not self._control
        if not (quiet and called and epoch.trial_env.worlds.every) or unasked:
            return
        piped = [server for server in called if isinstance(server, StdioServer)]
        if self._setting or self._learned or len(piped) < len(called) or not epoch.ledger.writes_seen:
            await self._watch(quiet, max(called.values()), asyncio.Event())
        before, began = epoch.ledger.writes_seen, time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(server.finish() for server in piped)), max(quiet, _AGENT_QUIET))
        await epoch.ledger.observe()
        if epoch.ledger.writes_seen > before:
            self.late = max(self.late, time.monotonic() - began)

    def _quiet(self, default: float, learned: float | None) -> float:
        if self._setting is not None:
            return self._setting
        if not self._experiment.sees_effects or learned == 0:
            return 0
        return max(default, (learned or 0) + 1)

    async def _watch(self, quiet: float, since: float, interrupted: asyncio.Event) -> None:
        """Wait until there has been no call and no write for `quiet` seconds, counted from the time `since`."""
        if not quiet:
            return
        epoch, ledger = self._epoch, self._epoch.ledger
        active = called = since
        deadline = time.monotonic() + max(self._experiment.limits.time - epoch.clock.elapsed, 2 * quiet)
        # The call that brought the last reply may not be recorded yet.
        earlier, order, writes = set(epoch.open), epoch.last_order, ledger.writes_seen
        while (now := time.monotonic()) < active + quiet:
            if now > min(deadline, called + _MOST_PERIODS * quiet) or interrupted.is_set():
                self._add_gap(_LATE, "calls or writes were still coming", now - since)
                return
            await asyncio.sleep(min(0.25, active + quiet - now))
            await ledger.observe()
            now, calling = time.monotonic(), bool(epoch.open - earlier) or order != epoch.last_order
            if calling or writes != ledger.writes_seen:
                # Trials need to outwait only the longest pause.
                self.late, active = max(self.late, min(now - active, quiet)), now
            if calling or epoch.open:
                active = called = now
            order, writes = epoch.last_order, ledger.writes_seen

    def _add_gap(self, name: str, what: str, waited: float) -> None:
        longer = Remedy(when="that ends by itself", add={"linger": seconds(max(round(waited) * 10, 30))})
        reason = f"{what} {seconds(max(round(waited), 1))} after the last reply, so later writes would go unseen"
        self.gaps.append(Gap(kind="late", name=name, reason=reason, remedies=(longer,)))
