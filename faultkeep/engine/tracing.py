"""Whether what one fault did to a reply is still there after other faults have had it."""

import re
from collections import Counter

from faultkeep.core.conversation import Outcome


def survives(before: Outcome, after: Outcome, final: Outcome) -> bool:
    """A fault turned `before` into `after`. Most of what it added must be in `final`; or half of what it left."""
    if before == after or after == final:
        return True
    was, made, seen = map(_words, (before, after, final))
    if added := made - was:
        return (added & (seen - (was & made))).total() >= 0.8 * added.total()
    return (made & seen).total() >= 0.5 * made.total() and bool(made or not seen)


def _words(outcome: Outcome) -> Counter[str]:
    text = " ".join([outcome.text, *(f"{call.name} {call.id or 'no_id'} {call.arguments}" for call in outcome.calls)])
    marks = {"<error>": outcome.error, "<cut>": not outcome.whole, f"<{outcome.stop}>": outcome.stop}
    return Counter([*re.findall(r"\w+", text), *(mark for mark, present in marks.items() if present)])
