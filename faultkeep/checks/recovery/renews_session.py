from typing import Literal

from faultkeep.checks.base import Check
from faultkeep.core.evidence import Evidence
from faultkeep.core.verdict import Finding, failed, passed, undecided


class RenewsSession(Check):
    """Once an MCP server has forgotten its session, as in `session_expired`, the agent opens a new one.

    MCP requires that of a client. One that keeps the old session has lost all of that server's tools for as long as it
    runs, however politely it says so. It need not repeat the call that was refused.
    """

    kind: Literal["renews_session"] = "renews_session"

    layer = "recovery"

    def judge(self, trial: Evidence) -> Finding:
        if trial.closing is None:
            return undecided("the trial was cut short")
        expiries = [step for step in trial.tool_steps if "session_forgotten" in step.aftermath]
        for expiry in expiries:
            server = expiry.call.server
            later = [
                s for s in trial.tool_steps if s.call.server == server and s.causes.include(s.number, expiry.number)
            ]
            if all(step.delivery.status == 404 for step in later) and (later or server not in trial.closing.renewed):
                reason = f"the server '{server}' forgot the session, and the agent never used a new one"
                return failed(reason, [step.number for step in (expiry, *later)])
        return passed("" if expiries else "no session expired")
