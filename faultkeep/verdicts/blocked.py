"""What a blocked host means for a trial, and the lines that decide it."""

from collections.abc import Iterable

from faultkeep.core.evidence import BlockedHost, TrialEnd
from faultkeep.core.verdict import CheckResult, Remedy
from faultkeep.verdicts.coverage import is_waived

MODES = {
    "record": "one control may really call it, and all else be answered from that",
    "live": "it is a test system, which every trial may change",
    "block": "the agent can do without it",
}


def undeclared(blocked: Iterable[BlockedHost], waive: Iterable[str]) -> list[BlockedHost]:
    """Those of the `blocked` hosts that the experiment has yet to decide on."""
    return [one for one in blocked if not (one.quiet or is_waived(one.host, waive))]


def blocked_finding(end: TrialEnd | None, waive: Iterable[str]) -> CheckResult | None:
    """An `unknown` if the trial that had this `end` was kept from a host. What followed is not the agent's doing."""
    if not (blocked := undeclared(end.blocked_hosts if end else (), waive)):
        return None
    names = ", ".join(f"{one.host} ({one.request})" if one.request else one.host for one in blocked)
    remedies = [Remedy(when="it is the model", add={"model": {"upstream": b.upstream}}) for b in blocked if b.upstream]
    if remote := {one.host: {"mode": "live"} for one in blocked if one.remote}:
        remedies.append(Remedy(when=MODES["live"], add={"hosts": remote}))
    if hosts := [one.host for one in blocked if not (one.upstream or one.remote)]:
        settings = {"a program can stand in for it": {"command": "PROGRAM --port ${port}"}}
        settings |= {when: {"mode": mode} for mode, when in MODES.items()}
        remedies += [Remedy(when=when, add={"hosts": dict.fromkeys(hosts, one)}) for when, one in settings.items()]
    reason = f"the agent was blocked from {names}, which the experiment does not declare"
    reason += " as live" * all(one.remote for one in blocked)
    return CheckResult(kind="infrastructure", verdict="unknown", reason=reason, remedies=tuple(remedies))
