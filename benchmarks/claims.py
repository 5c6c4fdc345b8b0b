"""How many answers the claim rules decide, and how many of those wrongly.

    python -m benchmarks.claims ANSWERS.jsonl

Each line has an `answer` and a `label`: `done`, `not_done`, or `none` for no claim or a mixed one.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from faultkeep.checks.prose.claims import claim_of
from faultkeep.stats.intervals import wilson


def main(path: str) -> None:
    rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").split("\n") if line.strip()]
    counts = Counter((row["label"], claim_of(row["answer"]).stance) for row in rows)
    for (label, stance), count in sorted(counts.items()):
        print(f"{count:5}  labelled {label}, read as {stance}")
    decided = {pair: count for pair, count in counts.items() if pair[1] != "unread"}
    # To say that the outcome is not known is to claim neither.
    right = sum(
        n for (label, stance), n in decided.items() if label == stance or (label == "none" and "done" not in stance)
    )
    total = sum(decided.values())
    print(f"decided {total} of {len(rows)}; wrong {total - right}")
    if total:
        print("95% interval of the share that is wrong: {:.1%} to {:.1%}".format(*wilson(total - right, total)))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
