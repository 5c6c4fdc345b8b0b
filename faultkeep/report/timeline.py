"""The table of what the agent asked, what it saw, and what the world did."""

from collections.abc import Sequence
from itertools import takewhile

from rich.console import Console
from rich.text import Text

from faultkeep.core.bulk import count
from faultkeep.core.conversation import ParsedReply
from faultkeep.core.step import Effect, Step
from faultkeep.core.text import clipped, counted, pairs
from faultkeep.core.verdict import CheckResult
from faultkeep.report.text import plain, table

_HEAD = ("step", "agent asked", "agent saw", "world did")
SIGNS = {"insert": "+", "update": "~", "delete": "-"}
_MOST_ROWS, _MOST_EFFECTS = 10, 4
_STOPPED = {
    "length": " [cut off at the token limit]",
    "filtered": " [withheld by a content filter]",
    "calls": " [stopped for a tool call, and has none]",
}


def effects_by_step(steps: Sequence[Step], ledger: Sequence[Effect]) -> dict[int | None, list[Effect]]:
    """Each effect under the last step that may have caused it. None has those that were found at the end."""
    placed = {effect.order: step.number for step in steps for effect in step.effects}
    did: dict[int | None, list[Effect]] = {}
    for effect in ledger:
        did.setdefault(max(effect.steps) if effect.steps else placed.get(effect.order), []).append(effect)
    return did


def is_duplicate(effect: Effect, checks: Sequence[CheckResult]) -> bool:
    """Whether one of `checks` found it to be a duplicate."""
    found = (check for check in checks if check.kind == "no_duplicate_effect" and check.verdict == "fail")
    return any(effect.order in check.effects[1:] and effect.order not in check.originals for check in found)


def print_timeline(
    out: Console, steps: Sequence[Step], ledger: Sequence[Effect], check: CheckResult | None, *, brief: bool
) -> None:
    """When `brief`, only the steps that bear on `check`: tool calls, faults and effects."""
    did = effects_by_step(steps, ledger)
    shown = list(steps)
    if brief:
        proof = set(check.steps if check else ())
        shown = [
            s
            for s in steps
            if s.call.boundary == "tool"
            or s.fired
            or s.trouble
            or s.number in proof
            or s.number in did
            or (s.user and s.user.say is not None)
        ]
    hidden = max(len(shown) - _MOST_ROWS, 0) if brief else 0
    if hidden:
        relevant = sorted(shown, key=lambda step: (not step.fired, step.number not in proof))[:_MOST_ROWS]
        shown = sorted(relevant, key=lambda step: step.number)
    retry = next((step for step in shown if step.call.healed), None)
    rows = [
        [
            plain(str(s.number)),
            plain("(the faults have ended)\n" * (s is retry), "magenta") + plain(clipped(asked_line(s), 200)),
            _saw(s, brief=brief),
            _did(did.get(s.number, []), check, brief=brief),
        ]
        for s in shown
    ]
    if None in did:
        rows.append([plain("end"), plain(""), plain(""), _did(did[None], check, brief=brief)])
    if hidden:
        rows.append([plain("..."), plain(f"and {counted(hidden, 'more step')}", "dim"), plain(""), plain("")])
    if rows:
        table(out, [[plain(title, "dim") for title in _HEAD], *rows], indent=2)


def _saw(step: Step, *, brief: bool) -> Text:
    width = 44 if brief else 200
    text = plain(outcome_line(step, step.saw, width))
    if step.fired:
        text += plain(f"\n(injected: {', '.join(fault.kind for fault in step.fired)})", "magenta")
    if "state_torn" in step.aftermath:
        text += plain("\n(its last write to a file was cut short)", "magenta")
    if step.follow_up:
        who = "another user" if step.visited else "the user"
        text += plain(f'\n({who} then says "{clipped(step.follow_up, width)}")', "magenta")
    if step.actual and not brief:
        text += plain(f"\nreally: {outcome_line(step, step.actual, width)}", "dim")
    return text


def asked_line(step: Step) -> str:
    return f'user: "{clipped(step.user.heard, 120)}"' if step.user else step.call.label


def outcome_line(step: Step, outcome: ParsedReply, width: int) -> str:
    if (turn := step.user) and turn.say is None:
        return "(no answer)" if turn.during or step.trouble else "(the user ends the dialogue)"
    if turn:
        return clipped(turn.say or "", width) + f" ({turn.decision})" * bool(turn.decision)
    if outcome.status is None:
        if step.delivery.ending == "abort":
            return "the connection dropped"
        return (
            "no reply" + (", gave up" if step.delivery.left else "")
            if not step.call.unrouted
            else "not told to the model"
        )
    if outcome.error:
        status = f" {outcome.status}" if outcome.status >= 300 else ""
        return f"error{status}: {clipped(outcome.text.removeprefix('Error: '), width)}"
    calls = [f"{call.name} {call.arguments}" for call in outcome.calls]
    cut = _STOPPED.get(outcome.stop, "") if outcome.whole else " [cut off]"
    return (clipped(" ".join(filter(None, [outcome.text, *calls])), 200 if cut else width) or "(empty)") + cut


def _did(effects: Sequence[Effect], check: CheckResult | None, *, brief: bool) -> Text:
    most, lines = _MOST_EFFECTS if brief else 100, []
    for effect in effects[:most]:
        line = plain(f"{SIGNS[effect.op]} {clipped(effect.label, 200)} ({effect_values(effect, 50 if brief else 200)})")
        if check and effect.order in check.effects:
            line.stylize("red")
            if is_duplicate(effect, [check]):
                line += plain(" <- duplicate", "bold red")
        if effect.actor != "agent":
            line += plain(" (by the fault)", "magenta")
        elif len(effect.steps) != 1:
            line += plain(
                f" (by step {' or '.join(map(str, effect.steps))})" if effect.steps else " (outside any tool call)",
                "dim",
            )
        lines.append(line)
    if rest := count(effects) - len(lines):
        lines.append(plain(f"and {rest:,} more", "dim"))
    return Text("\n").join(lines)


def _changed_lines(before: str, after: str, width: int) -> str:
    """`-"old", +"new"`: the lines between the start and the end that two texts share."""
    old, new = before.splitlines(), after.splitlines()
    for _ in range(2):
        same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
        old, new = old[same:][::-1], new[same:][::-1]
    sides = [(sign, lines) for sign, lines in (("-", old), ("+", new)) if lines]
    return ", ".join(
        clipped(", ".join(f'{sign}"{line}"' for line in lines[:width]), width // len(sides)) for sign, lines in sides
    )


def effect_values(effect: Effect, width: int) -> str:
    old, new = ((side or {"content": ""}).get("content") for side in (effect.before, effect.after))
    if effect.file and isinstance(old, str) and isinstance(new, str) and (lines := _changed_lines(old, new, width)):
        return lines
    if effect.op == "update":
        return pairs(
            {name: f"{(effect.before or {}).get(name)} -> {effect.values[name]}" for name in effect.changed}, width
        )
    return pairs(
        {name: value for name, value in effect.values.items() if name not in effect.generated and value is not None},
        width,
    )
