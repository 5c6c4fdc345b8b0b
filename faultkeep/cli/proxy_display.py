"""The proxy's live output on a terminal."""

from functools import partial
from typing import IO

from faultkeep.api.proxying import Proxy, ProxyResult, ProxyWatcher
from faultkeep.checks.outages import target
from faultkeep.checks.retries import signature, told_to_wait
from faultkeep.core.step import Step
from faultkeep.core.text import clipped, counted, seconds
from faultkeep.proxy.clients import exported
from faultkeep.proxy.scheduler import NO_FAULTS
from faultkeep.proxy.window import is_answer
from faultkeep.report.text import badge, console, plain, say

# The steps after a fault that are shown as the agent's reaction.
_STEPS_AFTER_FAULT = 5


class ProxyDisplay(ProxyWatcher):
    """Prints the first step, each fault and the steps after it. It prints the names of calls, never their content."""

    def __init__(self, stream: IO[str]) -> None:
        self._say, self._stopped = partial(say, console(stream)), False
        self._fault: Step | None = None
        self._steps_to_show = 1

    def print_start(self, proxy: Proxy) -> None:
        for upstream, lines in proxy.pointers.items():
            self._say(plain(f"To reach {upstream} through the proxy:", "bold"))
            width = max(len(client) for client, _ in lines)
            for client, line in lines:
                self._say(plain(f"  {client:{width}}  ", "dim"), line)
        self._say(plain("For a client that takes only HTTPS_PROXY (every other host is refused):", "bold"))
        self._say(f"  {exported(proxy.variables)}\n")
        self._not_applicable(proxy.not_applicable)
        self._say(f"playing: {', '.join(proxy.scenarios) or 'no faults'}\njournal: {proxy.journal}")
        self._say(f"Listening on {proxy.url}. Ctrl-C stops it and judges the session.\n")

    def step(self, scenario: str, step: Step) -> None:
        if not (step.fired or step.trouble or (self._steps_to_show and step.call.counts)):
            return
        parts = [plain(f"{step.number:>5}  ", "dim"), plain(f"{clipped(target(step), 60)}: {_reply_summary(step)}")]
        if (fault := self._fault) and self._steps_to_show and signature(fault) == signature(step):
            waited = seconds(round(max(step.at - fault.at - fault.took, 0), 2))
            parts.append(plain(f"  <- repeats step {fault.number} after {waited}", "cyan"))
        if step.fired:
            kinds = "+".join(fault.kind for fault in step.fired)
            where = "" if kinds == scenario else f", {scenario}"
            how = ", in what the model is told" if step.call.unrouted else ""
            parts.append(plain(f"  (injected: {kinds}{where}{how})", "magenta"))
            self._fault, self._steps_to_show = step, _STEPS_AFTER_FAULT
        else:
            self._steps_to_show = 0 if is_answer(step) else max(self._steps_to_show - 1, 0)
        self._say(*parts, plain(f"  (real: {step.trouble})" if step.trouble else "", "yellow"))

    def notice(self, message: str) -> None:
        if not self._stopped:
            self._say(plain(f"note: {message}", "yellow"))

    def stopping(self) -> None:
        """Stop printing notices. Later problems are in the result."""
        self._stopped = True

    def print_result(self, result: ProxyResult) -> None:
        self._say("")
        for one in result.scenarios:
            fired = ", ".join(f"{kind} fired {counted(times, 'time')}" for kind, times in one.firings.items())
            name = "the steps before any fault" if one.name == NO_FAULTS else one.name
            self._say(badge(one.verdict), f"  {name}", plain(f"  {fired}", "dim"))
            for check in (check for check in one.checks if check.verdict != "pass"):
                steps = f" (steps {clipped(', '.join(map(str, check.steps)), 40)})" if check.steps else ""
                self._say("  ", badge(check.verdict), f"  {check.kind}: {check.reason}", steps)
            if passed := [check.kind for check in one.checks if check.verdict == "pass"]:
                self._say(plain(f"  held: {', '.join(passed)}", "dim"))
            if one.firings and one.not_judged:
                self._say(plain(f"  not judged: {'; '.join(one.not_judged)}", "dim"))
        self._not_applicable(result.not_applicable)
        for doubt in result.doubts:
            self._say(badge("unknown"), f"  {doubt}")
        self._say("\n", badge(result.verdict), f"  {counted(result.step_count, 'step')}, no world observed")
        self._say(f"journal: {result.journal}")

    def _not_applicable(self, reasons: dict[str, str]) -> None:
        for name, reason in reasons.items():
            self._say(plain(f"not applicable: {name}: {reason}", "dim"))


def _reply_summary(step: Step) -> str:
    saw = step.saw
    if saw.status is None:
        return "the connection dropped" if step.delivery.ending == "abort" else "no reply"
    if saw.error:
        wait = told_to_wait(step)
        return "error" + (f" {saw.status}" if saw.status >= 300 else "") + (f", wait {seconds(wait)}" if wait else "")
    if not saw.whole:
        return "cut off"
    return f"asks for {clipped(', '.join(call.name for call in saw.calls), 60)}" if saw.calls else "ok"
