"""Coverage: the writes that a trial was seen to make, those that a fault could reach, and what went unseen."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from glob import escape

from faultkeep.checks.retries import repeats
from faultkeep.checks.roles import names_write
from faultkeep.core.bulk import count
from faultkeep.core.data import Json, JsonObject, Record, canonical, leaves, parsed, parsed_object
from faultkeep.core.evidence import Evidence, Gap
from faultkeep.core.generated import object_ids_in
from faultkeep.core.own_records import has_other_state, place_of, repeated_entries
from faultkeep.core.patterns import named
from faultkeep.core.step import PROJECT, Effect, Step, in_project
from faultkeep.core.verdict import CheckResult, Finding, Remedy, undecided
from faultkeep.verdicts.state_files import state_gaps

_ANY = "*"
_MOST_WORDS = 12
_REQUEST_ID = re.compile(r"<(requestId)>[^<]*</\1>", re.IGNORECASE)
_HOW_TO_REACH = (
    "To reach it, make the write in a tool: name its function under the agent's 'wrap', or route it under 'servers'"
)


class Coverage(Record):
    """`reachable` counts the `writes` that were made in a tool call, where a fault can be aimed."""

    writes: int = 0
    reachable: int = 0
    unseen: tuple[Gap, ...] = ()

    @classmethod
    def of(cls, trial: Evidence) -> "Coverage":
        tools = {step.number for step in trial.steps if step.call.boundary == "tool"}
        outside = [effect for effect in trial.ledger if tools.isdisjoint(effect.steps)]
        gaps = [*_recorded(trial), *_ambiguous(trial), *_unobserved_writes(trial), *_unreachable(trial, outside)]
        gaps += [*_only_records(trial), *_repeated_records(trial), *state_gaps(trial, _faulted_or_retried(trial))]
        gaps += [
            Gap(kind="unobservable", name=name, reason=f"changes to {name} could not be observed")
            for name in (trial.closing.unobserved if trial.closing else ())
        ]
        unseen = tuple(_with_waiver(gap, trial) for gap in gaps)
        return cls(writes=count(trial.ledger), reachable=count(trial.ledger) - count(outside), unseen=unseen)

    @classmethod
    def total(cls, parts: Iterable["Coverage"]) -> "Coverage":
        """The sum over trials, with each gap once."""
        listed = list(parts)
        gaps = {(gap.kind, gap.name): gap.replace(steps=()) for part in listed for gap in part.unseen}
        writes, reachable = sum(part.writes for part in listed), sum(part.reachable for part in listed)
        return cls(writes=writes, reachable=reachable, unseen=tuple(gaps.values()))

    @property
    def unreachable(self) -> list[Gap]:
        """The gaps that keep an exploration from passing."""
        return [gap for gap in self.unseen if gap.kind == "unreachable" and not gap.waived]

    @property
    def findings(self) -> list[CheckResult]:
        """An `unknown` for each gap that keeps its trial from passing."""
        return [
            CheckResult(kind="coverage", verdict="unknown", reason=gap.reason, steps=gap.steps, remedies=gap.remedies)
            for gap in self.unseen
            if not gap.waived and gap.kind not in {"unreachable", "unobservable"}
        ]


def is_waived(name: str, patterns: Iterable[str]) -> bool:
    """Whether one of the experiment's `waive` patterns selects the gap called `name`."""
    return any(pattern.rstrip("/") == name or named(pattern, name) for pattern in patterns)


def denials(trial: Evidence) -> list[CheckResult]:
    """An `unknown` for each attempt that isolation made fail, unless it is waived."""
    gaps = (_with_waiver(gap, trial) for gap in (trial.closing.gaps if trial.closing else ()) if gap.denied)
    return Coverage(unseen=tuple(gaps)).findings


def in_doubt(finding: Finding, trial: Evidence) -> Finding:
    """A ledger check's `finding`, as `unknown` if it is a failure that counts a call which may have been refused."""
    for gap in _ambiguous(trial) if finding.verdict == "fail" else ():
        doubtful = {effect.order for effect in trial.ledger if effect.presumed and set(effect.steps) & set(gap.steps)}
        if doubtful.intersection(finding.effects) and not is_waived(gap.name, trial.meaning.waive):
            return undecided(f"{finding.reason}, unless a call was refused", finding.steps, remedies=gap.remedies)
    cited = [effect for effect in trial.ledger if effect.order in finding.effects]
    if finding.verdict == "fail" and cited and all(one.unsure and not _seen_to_write(one, trial) for one in cited):
        names = list(dict.fromkeys(effect.resource for effect in cited))
        remedies = (
            Remedy(when="it only reads", add={"roles": {"reads": names}}),
            Remedy(when="it writes", add={"effects": [{"tool": name} for name in names]}),
        )
        return undecided(f"{finding.reason}, unless that call only reads", finding.steps, remedies=remedies)
    return finding


def _seen_to_write(effect: Effect, trial: Evidence) -> bool:
    """Whether equal calls for an `unsure` effect got different replies, as when each has an id. Controls count."""
    steps = [step for one in (trial, *trial.controls) for step in one.tool_steps if step.call.name == effect.resource]
    replies = (step.happened for step in steps if step.call.arguments == effect.after)
    return len({_without_request_id(reply.text) for reply in replies if reply and reply.ok}) > 1


def _without_request_id(reply: str) -> str:
    """JSON-RPC and AWS's XML number each request in its reply."""
    body = parsed_object(reply)
    return canonical(body.get("result")) if "jsonrpc" in body else _REQUEST_ID.sub("", reply)


def _with_waiver(gap: Gap, trial: Evidence) -> Gap:
    if gap.waived or is_waived(gap.name, trial.meaning.waive):
        return gap.replace(waived=True, remedies=())
    waiver = Remedy(when="that needs no testing", add={"waive": [gap.name]})
    return gap.replace(remedies=(*gap.remedies, waiver))


def _recorded(trial: Evidence) -> list[Gap]:
    """The gaps found while the trial ran. A reply without the fields of `succeeds` is a refusal if others had them."""
    succeeded = {effect.resource for control in trial.controls for effect in control.ledger}
    gaps = trial.closing.gaps if trial.closing else ()
    return [gap for gap in gaps if not (gap.kind == "unread" and gap.name in succeeded)]


def _ambiguous(trial: Evidence) -> Iterator[Gap]:
    """Equal calls to a declared tool that got different kinds of reply, so that some may have been refusals.

    An unrouted tool's error is often plain text with nothing to mark it, so there the wording is the kind.
    """
    resources = {number: effect.resource for effect in trial.ledger if effect.presumed for number in effect.steps}
    for group in repeats(step for step in trial.tool_steps if step.number in resources):
        replies = {canonical(shape): shape for shape in map(_reply_shape, group)}
        wordings = dict.fromkeys(filter(None, map(_wording, group)))
        if len(replies) > 1 or len(wordings) > 1:
            tool, name, steps = group[0].call.name, resources[group[0].number], tuple(s.number for s in group)
            common = [
                item for item in _reply_shape(group[0]).items() if all(item in r.items() for r in replies.values())
            ]
            telling = [{k: v for k, v in one.items() if v != _ANY and (k, v) not in common} for one in replies.values()]
            remedies = tuple(
                Remedy(
                    when="that is success (put it in the tool's own entry)",
                    add={"effects": [{"tool": tool, "resource": name, "succeeds": one}]},
                )
                for one in (*telling, *wordings)
                if one
            )
            reason = f"equal calls to {tool} got different kinds of reply, and it has no 'succeeds' to say which worked"
            yield Gap(kind="ambiguous", name=name, reason=reason, steps=steps, remedies=remedies)


def _wording(step: Step) -> str:
    """A pattern for the first line of an unrouted tool's plain reply, with any word in place of an id or a figure."""
    if not (step.call.unrouted and step.happened) or isinstance(parsed(step.happened.text), dict | list):
        return ""
    words = step.happened.text.strip().partition("\n")[0].split(" ")[:_MOST_WORDS]
    return "^" + " ".join(r"\S+" if re.search(r"\d", one) or object_ids_in(one) else re.escape(one) for one in words)


def _reply_shape(step: Step) -> JsonObject:
    """The top-level fields of a JSON reply, with the values that may be a status: flags, nulls and single words."""
    reply, given = parsed(step.happened.text) if step.happened else None, leaves(step.call.arguments)

    def is_status(value: Json) -> bool:
        word = isinstance(value, str) and value.replace("_", "").isalpha() and value not in given
        return (word and not object_ids_in(value)) or value is None or isinstance(value, bool)

    return {key: value if is_status(value) else _ANY for key, value in reply.items()} if isinstance(reply, dict) else {}


def _unreachable(trial: Evidence, outside: list[Effect]) -> Iterator[Gap]:
    for name, effect in {effect.resource: effect for effect in outside}.items():
        reason = f"{name} was written outside any tool call, where no fault can reach. {_HOW_TO_REACH}"
        yield Gap(
            kind="unreachable", name=name, reason=reason, waived=names_write(trial.meaning.roles.logs, effect, ())
        )


def _only_records(trial: Evidence) -> Iterator[Gap]:
    """Files that were taken for the agent's own records, if nothing else was written. They may be its work."""
    if (records := [effect for effect in trial.observed if effect.undeclared]) and not any(
        one.ledger or has_other_state(one) for one in (trial, *trial.controls)
    ):
        tools = {step.number for step in trial.tool_steps}
        telling = (e for e in records if not e.ignored or (e.undeclared == "log" and tools.intersection(e.steps)))
        for name in dict.fromkeys(map(place_of, telling)):
            reason = f"{name} is all that was written, and it may be a log or the agent's work"
            yield Gap(kind="unreachable", name=name, reason=reason, remedies=_to_observe(trial, PROJECT, name))


def _repeated_records(trial: Evidence) -> Iterator[Gap]:
    """Files that were taken for the agent's own records, and that got an entry once too often after a fault."""
    if any(step.fired for step in trial.steps) and (names := list(repeated_entries(trial, trial.controls))):
        judged = {place_of(effect) for effect in trial.all_effects if effect.unobserved or not effect.ignored}
        for name in (name for name in names if name not in judged):
            reason = f"after a fault, {name} got the same entry more often than in any control. It may be no mere log"
            log = Remedy(when="it is a log", add={"isolation": {"ignore": [escape(name)]}})
            yield Gap(kind="unobserved", name=name, reason=reason, remedies=(*_to_observe(trial, PROJECT, name), log))


def _unobserved_writes(trial: Evidence) -> Iterator[Gap]:
    """The places out of the ledger's sight that a faulted call or a retry wrote to.

    A place that was written just as often as in a control is accounted for.
    """
    markers = [effect for effect in trial.all_effects if effect.unobserved]
    if not markers:
        return
    suspects, usual = _faulted_or_retried(trial), [_counts(control) for control in trial.controls]
    for (world, name), times in _counts(trial).items():
        own = (effect for effect in markers if (effect.world, effect.resource) == (world, name))
        steps = sorted(suspects.intersection(number for effect in own for number in effect.steps))
        if steps and all(control[world, name] != times for control in usual):
            reason = f"a faulted call or its retry wrote to {name} (step {steps[0]}), where changes are not observed"
            remedies = _to_observe(trial, world, name)
            yield Gap(kind="unobserved", name=name, reason=reason, steps=tuple(steps), remedies=remedies)


def _counts(trial: Evidence) -> Counter[tuple[str, str]]:
    counts = Counter[tuple[str, str]]()
    for effect in (effect for effect in trial.all_effects if effect.unobserved):
        counts[effect.world, effect.resource] += effect.unobserved
    return counts


def _faulted_or_retried(trial: Evidence) -> set[int]:
    """Each faulted tool call, the next call to its tool, and after a fault anywhere the calls that were repeated."""
    if not any(step.fired for step in trial.steps):
        return set()
    found = {step.number for group in repeats(trial.tool_steps) if group[1:] for step in group}
    faulted: dict[str, bool] = {}
    for step in trial.tool_steps:
        if step.fired or faulted.get(step.call.name):
            found.add(step.number)
        faulted[step.call.name] = bool(step.fired)
    return found


def _to_observe(trial: Evidence, world: str, name: str) -> tuple[Remedy, ...]:
    """Ignored files can be brought back. A repository's commits and a virtual table's rows cannot."""
    if not trial.closing or name in trial.closing.unobserved or name.endswith(".git"):
        return ()
    keys = {"ignore": [f"!{name if '*' in name else escape(name)}"]}
    block = {"isolation" if in_project(world) else "world": keys}
    named = world != "default" and not in_project(world)
    return (Remedy(when="it is part of the task", add={"worlds": {world: keys}} if named else block),)
