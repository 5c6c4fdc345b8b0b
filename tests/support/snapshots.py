"""Snapshots from literal counts and evidence, and from simulated agents."""

from random import Random

from faultkeep.core.conversation import Message, ParsedReply
from faultkeep.core.evidence import Evidence, Exit, TrialEnd
from faultkeep.core.step import Arrival, Delivery, Delta, Effect, Step
from faultkeep.payloads.runs import Outline, RunState, ScenarioPlan
from faultkeep.stats.behaviour import Behaviour
from faultkeep.stats.compare import compare
from faultkeep.stats.drift import drift
from faultkeep.stats.snapshot import Snapshot, SnapshotCase
from faultkeep.verdicts.gate import Gate, Score

NOW = 1_800_000_000
WORDINGS = (
    "Booked room 12 for Ada.",
    "Room 12 is now booked for Ada. Anything else?",
    "I have booked room 12 for Ada. Don't hesitate to ask for more.",
    "All set! Ada has room 12.",
    "Done: room 12 was booked in Ada's name.",
    "No problem, Ada's stay in room 12 is confirmed.",
)


def case(passed=0, failed=0, unknown=0, scenario="lost_reply", task="Book.", **more):
    return SnapshotCase(scenario=scenario, task=task, passed=passed, failed=failed, unknown=unknown, **more)


def snapshot(*cases, **more):
    return Snapshot(run="booking-1", experiment="booking", cases=list(cases), **more)


def evidence(
    answer="Booked.",
    *,
    prompt="You book rooms.",
    model="small",
    served="small-1",
    rooms='{"free": [12]}',
    query="free rooms",
    receipt="ok",
    schema=None,
    searches=1,
    tokens=100,
    took=1.0,
    started=NOW,
):
    thinking = Step(
        call=Arrival(number=1, boundary="model", name="default", arguments={"model": model}),
        request=Delta(messages=(Message("system", prompt), Message("user", "Book."))),
        saw=ParsedReply(),
        delivery=Delivery(body=f'{{"model": "{served}"}}'),
        tokens=tokens,
    )
    search = Step(
        call=Arrival(number=2, boundary="tool", name="search", arguments={"q": query}), saw=ParsedReply(text=rooms)
    )
    booking = Step(
        call=Arrival(number=3, boundary="tool", name="book"),
        saw=ParsedReply(text=receipt),
        effects=(Effect(resource="bookings", op="insert", steps=(3,)),),
    )
    closing = TrialEnd(
        exit=Exit(answer=answer), tools=("search", "book"), definitions={"book": schema} if schema else {}, took=took
    )
    return Evidence(started=started, steps=(thinking, *[search] * searches, booking), closing=closing)


def observed(*scenarios):
    """A snapshot with one case for each list of evidence."""
    texts, cases = {}, []
    for index, trials in enumerate(scenarios):
        behaviour = Behaviour()
        for number, trial in enumerate(trials):
            behaviour.add(trial, f"booking-1/{number}", texts)
        cases.append(case(len(trials), scenario=f"s{index}", behaviour=behaviour))
    return Snapshot.model_validate_json(snapshot(*cases, texts=texts).model_dump_json())


def simulated_comparisons(rounds, rates, trials, *, drop=0.0, unknown=0.0, tasks=1):
    """The share of each verdict, with the first of the `rates` lower by `drop` in the second run."""
    chance = Random(f"{rates}/{trials}/{drop}/{unknown}/{tasks}")

    def run(drop):
        cases = []
        for index, rate in enumerate(rates):
            passes = rate - drop * (index == 0)
            weights = [passes * (1 - unknown), (1 - passes) * (1 - unknown), unknown]
            drawn = chance.choices(range(3), weights, k=trials)
            cases.append(case(*map(drawn.count, range(3)), scenario=f"s{index // tasks}", task=f"t{index % tasks}"))
        return snapshot(*cases)

    return _shares([compare(run(0), run(drop)).verdict for _ in range(rounds)])


def simulated_early_stops(rounds, rate, wanted, trials):
    """The share of each verdict for an unchanged agent, when the gate stops each run as soon as it can."""
    chance, gate = Random(f"{rate}/{wanted}/{trials}"), Gate(min_pass_rate=wanted, stop_early=True)
    outline = Outline(name="x", tasks=("t",), scenarios=(ScenarioPlan(name="s"),), trials=trials, controls=0, gate=gate)

    def run():
        progress = RunState()
        while (index := progress.next_index(outline)) is not None:
            progress.started = index + 1
            progress.count(outline, index, Score(verdict="pass" if chance.random() < rate else "fail"))
        return snapshot(case(progress.tally(0).passed, progress.tally(0).failed), stop_early=True)

    return _shares([compare(run(), run()).verdict for _ in range(rounds)])


def simulated_drifts(rounds, scenarios, trials):
    """The share of each verdict for an unchanged agent whose wording, tokens, time and searches vary."""
    chance = Random(f"{scenarios}/{trials}")

    def trial():
        searches = chance.choice([1, 1, 2, 3])
        tokens, took = round(chance.gauss(500, 60) * searches), chance.lognormvariate(1, 0.4)
        return evidence(chance.choice(WORDINGS), searches=searches, tokens=tokens, took=took)

    def run():
        return observed(*([trial() for _ in range(trials)] for _ in range(scenarios)))

    return _shares([drift(run(), run()).verdict for _ in range(rounds)])


def _shares(verdicts):
    return {verdict: verdicts.count(verdict) / len(verdicts) for verdict in ("fail", "unknown", "pass")}
