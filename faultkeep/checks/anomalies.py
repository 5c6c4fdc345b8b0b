"""Naming the writes that an account leaves over, and telling what is proven against them from what is in doubt."""

from collections.abc import Hashable
from dataclasses import replace

from faultkeep.checks.account import Account
from faultkeep.checks.changes import Change, by_execution
from faultkeep.checks.departures import Departures
from faultkeep.checks.links import cancelled_by, strength
from faultkeep.checks.questions import MOST_QUESTIONS, Anomaly
from faultkeep.checks.repeats import Repeats


def find_anomalies(account: Account) -> None:
    """Add an anomaly to the account for each write that it cannot account for.

    An exact repeat comes first, since no meaning excuses it unless the user asked for it.
    One in other words comes after the writes that are
    missing have been paired, since it may be one of those.
    """
    repeats, departures = Repeats(account), Departures(account)
    repeats.excuse_what_was_asked_for()
    repeats.find(repeats.by_content, by_call=False)
    repeats.find(repeats.by_request, by_call=True)
    account.excuse()
    departures.find_differences()
    repeats.find(repeats.by_data, by_call=True)
    departures.find_extras()
    _doubt_what_may_be_undone(account)
    repeats.find_double_executions()


def _doubt_what_may_be_undone(account: Account) -> None:
    """Link each call of unknown meaning to what it may cancel. Nothing is proven against those writes meanwhile."""
    proven = {write for one in account.anomalies if not one.doubt for write in one.writes}
    doubted = [one.writes[-1] for one in account.anomalies if one.doubt and one.kind != "repeated"]
    unexplained = doubted if account.compared else [write for write in account.unexpected if write not in proven]
    tied, cancels = dict[Change, Change](), dict[Hashable, tuple[Change, ...]]()
    for call in by_execution(unexplained)[:MOST_QUESTIONS]:
        earlier = [w for w in account.before(call[0]) if w.execution not in cancels or w.tools != call[0].tools]
        # With no expected change, every write is unexplained, and shared values say nothing.
        earlier = [w for w in earlier if account.compared or (w in proven and strength(call[0], w)[0])]
        targets = cancels[call[0].execution] = tuple(cancelled_by(call, earlier, tied))
        if not all(write.table in account.journals for write in call):
            tied |= dict.fromkeys(targets, call[0])
        if targets and not account.compared:
            account.note(Anomaly("extra", tuple(call), str(call[0]), "which may take a write back"))
    for index, one in enumerate(account.anomalies):
        if one.doubt:
            last = one.writes[-1].execution
            account.anomalies[index] = replace(one, cancels=cancels.get(last, ()), misfit=account.misfits.get(last, ""))
        elif not one.grade and (later := next((tied[write] for write in one.writes if write in tied), None)):
            doubt = f"but the later write to {later.label} may take that back"
            account.anomalies[index] = replace(one, doubt=doubt, depends_on=later)
