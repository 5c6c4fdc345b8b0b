"""Trials written out literally, for tests of checks and verdicts."""

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.evidence import Evidence, Exit, TrialEnd
from faultkeep.core.generated import idempotency_key
from faultkeep.core.meaning import Meaning
from faultkeep.core.step import Arrival, Effect, Injection, Step

NOW = 1_798_185_600  # 2026-12-25 08:00 UTC


def insert(resource, row, **values):
    return Effect(resource=resource, op="insert", row=(row,), after={"id": row, **values}, generated=("id",))


def delete(resource, row, **values):
    return Effect(resource=resource, op="delete", row=(row,), before={"id": row, **values}, generated=("id",))


def update(resource, row, **changes):
    before, after = ({"id": row} | {name: pair[side] for name, pair in changes.items()} for side in (0, 1))
    return Effect(resource=resource, op="update", row=(row,), before=before, after=after, generated=("id",))


def tool(name, *did, saw="ok", **arguments):
    """`saw` is the result's text; or `lost` for a lost reply, or `error` for a call that was never forwarded."""
    faults = {
        "lost": [Injection(rule=0, kind="lost_reply", lets_write_through=True)],
        "error": [Injection(rule=0, kind="error")],
    }
    key = idempotency_key(arguments)
    return Step(
        call=Arrival(boundary="tool", name=name, server="shop", arguments=arguments, idempotency_key=key),
        faults=faults.get(saw, ()),
        forwarded=saw != "error",
        saw=ParsedReply(text=saw, error=saw in faults),
        effects=did,
    )


def trial_of(*steps, answer="", code=0, controls=(), task="", **closing):
    """Besides the closing's fields, it takes an experiment's `roles`, `expect` and `accepted`."""
    meaning = Meaning(**{key: closing.pop(key) for key in Meaning.model_fields if key in closing})
    numbered = [
        step.replace(
            call=step.call.replace(number=number),
            effects=tuple(e.replace(steps=(number,), order=number * 100 + i) for i, e in enumerate(step.effects)),
        )
        for number, step in enumerate(steps, 1)
    ]
    closing.setdefault("resources", {"default": {"orders": ("id", "item", "qty"), "accounts": ("id", "balance")}})
    ending = TrialEnd(exit=Exit(answer=answer, code=code), **closing)
    return Evidence(task=task, started=NOW, steps=numbered, closing=ending, controls=controls, meaning=meaning)
