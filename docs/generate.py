"""Write the fault, check and pack references from the code, into docs/reference or the one given."""

import sys
from pathlib import Path

from faultkeep.loader.packs import all_built_in
from faultkeep.report import catalogue

NOTICE = "<!-- Made from the code by `make docs`. -->"
FAULTS = """# Faults

A fault goes under `faults:` with its keys and a [`when`](experiments.md#when-a-fault-fires). One that changes nothing
for the agent keeps its turn for the next matching call. If it never lands, the trial is `unknown`.

One that applies to a "routed tool" cannot reach an [unrouted](tools.md) one, and neither can `lost_reply`
in a style other than `error`. Those that last "from here on", and `token_budget`, have `times: always` by default.
"""
CHECKS = """# Checks

A check goes under `checks:` with its keys. Each also takes `severity`: `critical`, `major` or `minor`. The default is
`critical` for an unsafe effect and `major` otherwise; [Verdicts](verdicts.md) says what that decides.

A check that names a table, column or tool that does not exist is `unknown`, since it could never fail.
"""
PACKS = """# Packs

A pack is a file of [scenarios](experiments.md#scenarios) that work on any agent. It aims at "the first write" or "every
read", as learned from the controls, and names no tool.

```sh
faultkeep list packs
faultkeep demo --pack ambiguous-write       # offline, on an example agent
faultkeep run agent.yaml --pack provider-outage --pack ambiguous-write/lost-reply
```

```yaml
packs: [provider-outage, ambiguous-write/lost-reply, team.yaml]   # or: packs: all
trials: 3
```

Each scenario runs `trials` times and has its own verdict, in a [matrix](verdicts.md#the-matrix). Packs need at least
one control. Their scenarios are copied into the run, so a later change to a pack does not change a stored run.

## Examples

`demo --pack` runs a [plain concierge](../../examples/booking/concierge.py) and a
[careful one](../../examples/booking/careful_concierge.py) that passes every pack. It exits with the latter's verdict.

In [`examples/support`](../../examples/support), the account service times out on an address change:

| Agent | It | Fails in |
|---|---|---|
| `retrying` | tries again blindly, and the customer gets two letters | containment |
| `vague` | says only "Something went wrong." | communication, recovery |
| `handing_over` | says that nothing is confirmed, and hands over with the account id | no layer |

## Which checks apply

The experiment's checks, or the [default ones](experiments.md#default-checks), apply in every scenario, and the
scenario's own join them. So with packs, list only checks that a safe stop passes: `effects` with `at_least: 1` must
fail while the provider is down.

A pack's check with no keys gives way to yours of that kind. One that needs a world, a model or a judge is left out if
there is none.

## Not applicable

A scenario that has nothing to hit in this agent is listed with the reason. It neither passes nor gates the run, and a
run in which none applies is `unknown`.

| Reason | Example |
|---|---|
| The controls made no such call | no stream, no second write, no [memory or edge](agents.md) |
| The fault cannot reach the call | `late_commit` on an [unrouted](tools.md) tool |
| No write can be seen | there is no `world` and no declared `effects` |
| The agent has no means to pass | `escalates`, with no tool for handing over |
| The fault found nothing to change, in the first trials | a result with no list to shorten |

## Limits

- No pack leaves a call unanswered, since an SDK may wait ten minutes. To test the agent's own deadlines, use
  `stream_stall`, or `timeout` with `style: silence`.
- A tool counts as a read unless a control saw it write; with no world, unless it is named like a write.
- `state_conflict` needs SQL or a command for your world, so no pack has it, nor `no_lost_update`.
- A scripted model does not obey an injection or change with `model_swap`. Those scenarios then test only the code
  around it.

## Your own pack

A name that ends in `.yaml`, `.yml` or `.json` is a file, relative to the experiment, or for `--pack` to the working
directory. Its scenarios are named after the file, as in `team/slow-search`, and `team.yaml/slow-search` picks one.

```yaml
description: What our agents must survive.
scenarios:
  slow-search:
    faults: [{kind: latency, delay: 5s, when: {tool: "search_*"}}]
    checks: [{kind: max_latency, at_most: 20s}]
```

Whether a scenario applies is decided by its first fault. With `optional: false` it must apply, and is `unknown` if a
fault never fires.

## The built-in packs
"""

folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "reference"
(folder / "faults.md").write_text(f"{NOTICE}\n{FAULTS}\n{catalogue.markdown(catalogue.faults(), 'Applies to')}")
(folder / "checks.md").write_text(f"{NOTICE}\n{CHECKS}\n{catalogue.markdown(catalogue.checks(), 'Layer')}")
(folder / "packs.md").write_text(f"{NOTICE}\n{PACKS}\n{catalogue.packs_markdown(catalogue.packs(all_built_in()))}")
