"""Many trials at once on a slow model, against one bare agent."""

import sys
from collections.abc import Iterator

from benchmarks.speed.bench import Bench, require, single_booking
from benchmarks.speed.figures import Figure

TRIALS, SECONDS = 50, 10


def measure(bench: Bench) -> Iterator[Figure]:
    with bench.serving(sys.executable, "provider.py", SECONDS) as url:
        alone = bench.time(sys.executable, "plain.py", OPENAI_BASE_URL=f"{url}/v1", HOTEL_DB="alone.db")
        require(alone.output.startswith("Booked"), f"the agent to book: {alone.output}")
        experiment = single_booking({"command": "${python} plain.py"}, url, trials=TRIALS, at_once=TRIALS)
        ours = bench.run(experiment, "pass").command
    name = f"{TRIALS} trials at once, {SECONDS} s a model call"
    floor = alone.seconds + (ours.seconds - alone.seconds) * ours.usage.share_of_others()
    yield Figure(name, ours.seconds, "the agent by itself", alone.seconds, "s", 1.25, usage=ours.usage, floor=floor)
