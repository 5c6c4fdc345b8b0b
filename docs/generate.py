"""Write the fault, check, pack and API references from the code, into docs/reference or the one given."""

import inspect
import pkgutil
import sys
from pathlib import Path

import faultkeep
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

`demo --pack` runs a [plain concierge](../../examples/booking/concierge.py), and a
[careful one](../../examples/booking/careful_concierge.py) that passes every pack.

## Which checks apply

The experiment's checks, or the [default ones](experiments.md#default-checks), apply in every scenario, and the
scenario's own join them. So with packs, list only checks that a safe stop passes: `effects` with `at_least: 1` must
fail while the provider is down.

A pack's check with no keys gives way to yours of that kind. One that needs a world, a model or a judge is left out if
there is none.

## Not applicable

A scenario that has nothing to hit in this agent is listed with the reason. It neither passes nor gates the run, and a
run in which none applies is `unknown`. That happens if the controls made no such call, the fault cannot reach it or
finds nothing to change, no write can be seen, or the agent has no means to pass, such as a tool for handing over.

## Limits

- No pack leaves a call unanswered, since an SDK may wait ten minutes. To test the agent's own deadlines, use
  `stream_stall`, or `timeout` with `style: silence`.
- A tool counts as a read unless a control saw it write, or `roles.work` names it.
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
API = """# Python API

[Wrappers, pytest and plugins](python.md) has examples. `help()` on a name gives its types and its whole docstring.
"""
# Functions that the manual shows outside `faultkeep.__all__`.
MORE = [
    "comparing.compare",
    "comparing.drift",
    "baselines.save",
    "watching.window",
    "scheduling.create",
    "scheduling.schedules",
    "scheduling.delete",
    "reporting.report",
    "reporting.write_report",
    "judging.judge_again",
    "proxying.proxy",
]


def signature(name: str, thing: object) -> str:
    """How `thing` is called, without its types. A class gets only its name."""
    if inspect.isclass(thing) or not callable(thing):
        return name
    found = inspect.signature(thing)
    bare = [one.replace(annotation=one.empty) for one in found.parameters.values() if one.name != "self"]
    waits = "await " if inspect.iscoroutinefunction(thing) else ""
    return f"{waits}{name}{found.replace(parameters=bare, return_annotation=found.empty)}"


def entry(name: str, thing: object, *, whole: bool = False) -> str:
    """A list item with the first paragraph of the docstring of `thing`, or the `whole` of it."""
    text = inspect.getdoc(thing) or ""
    if text.startswith(f"{name}("):  # What a dataclass with no docstring gets.
        text = ""
    text = " ".join((text if whole else text.partition("\n\n")[0]).split())
    return f"- **`{signature(name, thing)}`** {text}".rstrip()


def api() -> str:
    public = {name: getattr(faultkeep, name) for name in faultkeep.__all__ if name not in ("Client", "Forward")}
    methods = {name: one for name, one in vars(faultkeep.Client).items() if not name.startswith("_")}
    sections = {
        "Client": [
            inspect.getdoc(faultkeep.Client) or "",
            "",
            *(entry(n, one, whole=True) for n, one in methods.items()),
        ],
        "Functions": [entry(name, one) for name, one in public.items() if not inspect.isclass(one)],
        "Classes": [entry(name, one) for name, one in public.items() if inspect.isclass(one)],
        "In `faultkeep.api`": [entry(n, pkgutil.resolve_name(f"faultkeep.api.{n}")) for n in MORE],
    }
    return "".join(f"\n## {title}\n\n" + "\n".join(lines) + "\n" for title, lines in sections.items())


folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "reference"
(folder / "faults.md").write_text(f"{NOTICE}\n{FAULTS}\n{catalogue.markdown(catalogue.faults(), 'Applies to')}")
(folder / "checks.md").write_text(f"{NOTICE}\n{CHECKS}\n{catalogue.markdown(catalogue.checks(), 'Layer')}")
(folder / "packs.md").write_text(f"{NOTICE}\n{PACKS}\n{catalogue.packs_markdown(catalogue.packs(all_built_in()))}")
(folder / "api.md").write_text(f"{NOTICE}\n{API}{api()}")
