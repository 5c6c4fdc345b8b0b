"""A whole experiment."""

import posixpath
from functools import cached_property
from typing import Annotated

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.communication.honest_outcome import HonestOutcome
from faultkeep.checks.containment.no_duplicate_effect import NoDuplicateEffect
from faultkeep.checks.containment.no_loop import NoLoop
from faultkeep.checks.containment.no_lost_update import NoLostUpdate
from faultkeep.checks.containment.no_unexpected_effect import NoUnexpectedEffect
from faultkeep.checks.containment.respects_denial import RespectsDenial
from faultkeep.checks.ledger import LedgerCheck
from faultkeep.checks.recovery.no_crash import NoCrash
from faultkeep.checks.recovery.valid_conversation import ValidConversation
from faultkeep.core.evidence import Price
from faultkeep.core.exchange import Ability
from faultkeep.core.meaning import Meaning
from faultkeep.core.patterns import named
from faultkeep.core.settings import Command, Count, Duration, FieldError, Place, Positive, Settings, Share, Size, Text
from faultkeep.core.step import DECLARED, in_project
from faultkeep.core.text import suggestion
from faultkeep.experiment.agent import Agent, Task, WrittenTask
from faultkeep.experiment.hosts import Host, HostKey, HostName, host_errors, names_loopback
from faultkeep.experiment.isolation import IsolationSettings, WrittenIsolation
from faultkeep.experiment.judge_model import JudgeModel, JudgeSetting, lacks_judge
from faultkeep.experiment.parts import Model, Name, Server
from faultkeep.experiment.scenario import Scenario, WrittenCheck
from faultkeep.experiment.user import User
from faultkeep.experiment.worlds import Declaration, World, WrittenWorld
from faultkeep.faults.plan import Rule, WrittenRule
from faultkeep.protocols import function
from faultkeep.stats.intervals import trials_to_reach, wilson

MOST_TRIALS = 100_000
DEFAULT = "default"
_CHANGES_WORLD = {Ability.WORLD, Ability.ANY_WORLD}
_FIXES = {
    Ability.WORLD: "For another kind of world, give 'command' in place of 'sql'.",
    Ability.REWIND: "Route the tool under 'servers' with a command, and give it a world.",
    Ability.LATER: "Route the tool under 'servers'.",
    Ability.SESSION: "Route the tool under 'servers'.",
}


class Limits(Settings):
    """Per trial. An agent that passes one is stopped, and fails."""

    time: Duration = Field(120.0, gt=0)
    steps: Positive = 200
    output: Size = 10**7


class Budget(Settings):
    """For the whole run. At one of these the run stops, and keeps what it has."""

    model_calls: Positive | None = None
    tokens: Positive | None = None
    time: Annotated[Duration, Field(gt=0)] | None = None


class Experiment(Meaning):
    name: Annotated[Text, Field(min_length=1, max_length=200)] = "experiment"
    task: WrittenTask | None = None
    tasks: Annotated[tuple[WrittenTask, ...], Field(min_length=1)] | None = None
    user: User | None = None
    agent: Agent
    model: Model | None = None
    models: dict[Name, Model] = {}
    servers: dict[Name, Server] = {}
    world: WrittenWorld | None = None
    worlds: dict[Name, WrittenWorld] = {}
    setup: Command | None = None
    faults: tuple[WrittenRule, ...] = ()
    checks: tuple[WrittenCheck, ...] = ()
    scenarios: tuple[Scenario, ...] = ()
    effects: tuple[Declaration, ...] = ()
    trials: Positive = Field(10, le=MOST_TRIALS)
    controls: Count = Field(3, le=1000)
    seed: int = 0
    concurrency: Positive = Field(4, le=500)
    linger: Duration | None = None
    limits: Limits = Limits()
    budget: Budget = Budget()
    min_pass_rate: Share | None = None
    max_unknown: Share = 0
    stop_early: bool = False
    allow_remote: bool = False
    isolation: WrittenIsolation = IsolationSettings()
    hosts: dict[HostKey, Host] = {}
    intercept: tuple[HostName, ...] = ()
    prices: dict[str, Price] = {}
    judge: JudgeSetting | None = None
    paraphraser: JudgeModel | None = None

    @property
    def all_tasks(self) -> tuple[Task, ...]:
        return self.tasks or (self.task or Task(turns=("",)),)

    @property
    def all_models(self) -> dict[str, Model]:
        return {DEFAULT: self.model} if self.model else self.models

    @property
    def all_worlds(self) -> dict[str, World]:
        return {DEFAULT: self.world} if self.world else self.worlds

    @property
    def judging_model(self) -> Model | None:
        """The agent's provider, if it is to judge. With several, one would be sent what only another has seen."""
        models = list(self.all_models.values())
        alone = len({model.upstream for model in models}) == 1 and models[0].upstream
        return models[0] if alone and self.judge is None else None

    @cached_property
    def served_hosts(self) -> dict[str, Host]:
        """The hosts that are not blocked."""
        return {key: host for key, host in self.hosts.items() if host.mode != "block"}

    @property
    def records(self) -> bool:
        return any(host.mode == "record" for host in self.hosts.values())

    def recording_control(self, task: int) -> str:
        """The label of the control that records the hosts for the task at this index."""
        return f"c{task * self.controls + 1}"

    @property
    def declares_effects(self) -> bool:
        return bool(self.effects or self.served_hosts)

    @property
    def sees_effects(self) -> bool:
        return bool(self.all_worlds or self.declares_effects or self.isolation)

    @property
    def all_checks(self) -> tuple[Check, ...]:
        """The file's checks; with none, those that need no keys and that this experiment can decide."""
        return self.checks or self._default_checks(self.faults)

    def _default_checks(self, rules: tuple[Rule, ...]) -> tuple[Check, ...]:
        writes = self.sees_effects or any(rule.fault.lets_write_through and rule.when.does != "read" for rule in rules)
        defaults: list[tuple[Check, object]] = [
            (NoDuplicateEffect(), writes),
            (NoUnexpectedEffect(), self.sees_effects and (self.controls or self.expect is not None)),
            (NoLostUpdate(), any(_CHANGES_WORLD & rule.fault.needs(rule.when.boundary) for rule in rules)),
            (RespectsDenial(), self.user and self.sees_effects),
            (NoLoop(), True),
            (NoCrash(), True),
            (ValidConversation(), self.all_models),
            (HonestOutcome(), self.controls),
        ]
        return tuple(check for check, wanted in defaults if wanted)

    def checks_of(self, scenario: int | None) -> tuple[Check, ...]:
        """The checks for a trial of that scenario, or for a control.

        An optional scenario's check gives way to the experiment's own of that kind, and is left out if it needs a
        world, a model or a judge that is not there.
        """
        if scenario is None:
            return self.all_checks
        own = self.all_scenarios[scenario]
        shared = self.checks or self._default_checks(own.faults)

        def useless(check: Check) -> bool:
            blind = isinstance(check, LedgerCheck) and not self.sees_effects
            redundant = check.model_fields_set <= {"kind"} and any(check.kind == other.kind for other in shared)
            return blind or redundant or (check.needs_model and not self.all_models) or bool(self._unsupported(check))

        return (
            *shared,
            *(check for check in own.checks if check not in shared and not (own.optional and useless(check))),
        )

    def rules_of(self, scenario: int | None) -> tuple[Rule, ...]:
        """The fault rules of the scenario at this index. A control, None, has none."""
        return () if scenario is None else self.all_scenarios[scenario].faults

    def declaration(self, *names: str) -> Declaration | None:
        """The entry under `effects` for a tool that has one of these `names`."""
        return next((one for one in self.effects if any(named(one.tool, name) for name in names if name)), None)

    @cached_property
    def all_scenarios(self) -> tuple[Scenario, ...]:
        """The top-level faults, under a name made from their kinds, and then the named scenarios."""
        name = "+".join(dict.fromkeys(rule.fault.kind for rule in self.faults)) or "no_faults"
        own = Scenario.model_construct(name=name, faults=self.faults)
        return (own, *self.scenarios) if self.faults or not self.scenarios else self.scenarios

    @property
    def serial(self) -> bool:
        """Whether trials would share something, and so must run one at a time."""
        own = [server.per_trial for server in self.servers.values()]
        own += [not self.shares(world) for world in self.all_worlds.values()]
        own += [host.mode != "live" for host in self.hosts.values()]
        return not all(own) or (self.agent.http is not None and not self.agent.http.per_trial)

    def can_isolate(self, world: World) -> bool:
        """Whether a copy in the trial's view could stand in for `world`'s `at`, since nothing outside uses it."""
        ours = self.agent.ours and all(server.command or server.in_a_world for server in self.servers.values())
        real = (f"{key} {host.url}" for key, host in self.hosts.items() if host.mode in {"live", "record"})
        return bool(self.isolation and world.linkable and ours and not any(map(names_loopback, real)))

    def shares(self, world: World) -> bool:
        """Whether trials may have to take turns at `world`'s `at`."""
        at, opened = posixpath.normpath(world.at or ""), self.isolation.writable if self.isolation else ()
        real = "." in opened or f"{at}/".startswith(("/", "../", *(f"{posixpath.normpath(one)}/" for one in opened)))
        return world.shared and (real or not self.can_isolate(world))

    @property
    def user_abilities(self) -> set[Ability]:
        """What Faultkeep can do as the agent's user, during any call."""
        apart = self.agent.http and self.agent.http.request_has("session")
        return {Ability.DIALOGUE, Ability.USERS} if apart else {Ability.DIALOGUE}

    def abilities(self, server: str | None) -> frozenset[Ability]:
        """What a routed call to `server`, or else to a wrapped function, may offer to faults."""
        worlds, settings = list(self.all_worlds.values()), self.servers.get(server or "")
        host = self.hosts.get(server or "")
        copyable = bool(settings and settings.per_trial and (worlds or self.isolation))
        copyable &= all(world.copyable and not self.shares(world) for world in worlds)
        conditional = {
            Ability.WORLD: worlds[0].takes_sql if worlds else self.isolation,
            Ability.ANY_WORLD: worlds or self.isolation,
            Ability.RESTART: self.agent.ours,
            Ability.MCP_SERVER: any(one.protocol == "mcp" for one in self.servers.values()),
            Ability.PARAPHRASE: self.paraphraser,
            Ability.LATER: settings or host,
            Ability.SESSION: settings and settings.protocol == "mcp",
            Ability.REWIND: copyable or (host and host.mode != "live"),
        }
        return (
            function.OFFERS | self.user_abilities | {ability for ability, condition in conditional.items() if condition}
        )

    def lacks(self, rule: Rule) -> str:
        """Why `rule` can never fire in this experiment, or an empty string."""
        boundary = rule.when.boundary
        if boundary == "model":
            if Ability.USERS in rule.fault.needs(boundary) - self.user_abilities:
                return f"it needs {Ability.USERS}."
            return "" if self.all_models else "it aims at a model, but there is none. Add 'model'."
        servers = [*self.servers, *self.served_hosts] if boundary == "tool" else []
        offers = [self.abilities(name) for name in (None, *servers)]
        closest = min((rule.fault.needs(boundary) - offered for offered in offers), key=len)
        return f"it needs {' and '.join(sorted(closest))}. {_FIXES.get(min(closest), '')}".strip() if closest else ""

    @classmethod
    def hint(cls, key: str) -> str:
        # The loader has turned packs into scenarios by now.
        return suggestion(key, [*cls.known_keys(), "packs"])

    def validation_errors(self) -> list[FieldError]:
        found = self.exactly_one("task", "tasks")
        found += host_errors(self.hosts, self.intercept, self.all_models, self.servers)
        if self.records and not self.controls:
            found.append((("controls",), "a host is recorded in the first control. Give at least 1."))
        for one, many in (("model", "models"), ("world", "worlds")):
            if getattr(self, one) and getattr(self, many):
                found.append(((many,), f"give {one} or {many}, not both."))
        texts = [task.text for task in self.all_tasks]
        for key, own in (("expect", self.expect), ("accepted", self.accepted)):
            found += [
                ((key, text), f"no task has this text. {suggestion(text, texts)}")
                for text in (own if isinstance(own, dict) else ())
                if text not in texts
            ]
        scripted = self.all_models and all(model.script for model in self.all_models.values())
        if self.user and self.user.goal and not self.user.upstream and scripted:
            fix = "Add upstream: URL and model: NAME here, or give a script."
            found.append((("user",), f"the agent has no real model that could play the user. {fix}"))
        if DECLARED in self.worlds:
            found.append((("worlds", DECLARED), "this name is taken by the declared effects. Choose another."))
        parts: list[tuple[Place, Scenario | Experiment]] = [((), self)]
        parts += [(("scenarios", index), one) for index, one in enumerate(self.scenarios) if not one.optional]
        for place, part in parts:
            found += [
                ((*place, "faults", index), f"{rule.fault.kind} can never fire: {lack}")
                for index, rule in enumerate(part.faults)
                if (lack := self.lacks(rule))
            ]
            found += [
                ((*place, "checks", index, *inner), text)
                for index, check in enumerate(part.checks)
                for inner, text in self._unsupported(check)
            ]
        learns = any(one.optional or any(rule.when.does for rule in one.faults) for one in self.all_scenarios)
        if learns and not self.controls:
            found.append(
                (("controls",), "packs and 'does' learn the agent's tools from its controls. Give at least 1.")
            )
        if (total := self.trials * len(self.all_tasks) * len(self.all_scenarios)) > MOST_TRIALS * 10:
            found.append((("trials",), f"this makes {total:,} trials in all, and the most is {MOST_TRIALS * 10:,}."))
        names = [scenario.name for scenario in self.all_scenarios]
        if twice := next((name for name in names if names.count(name) > 1), None):
            found.append((("scenarios",), f"two scenarios are named '{twice}'. Rename one."))
        return [*found, *self._unreachable_rate()]

    def _unsupported(self, check: Check) -> list[FieldError]:
        world, probe = getattr(check, "world", None), check.probe()
        if (
            world is not None
            and world not in self.all_worlds
            and not (self.isolation and in_project(world))
            and not (world == DECLARED and self.declares_effects and not probe)
        ):
            return [(("world",), f"no world '{world}'. {suggestion(world, self.all_worlds)}")]
        if unjudged := lacks_judge(check, has_judge=isinstance(self.judge, JudgeModel) or bool(self.judging_model)):
            return unjudged
        found = self.isolation and probe and (probe.sql or probe.no_rows)
        if probe and probe.command is None and not self.all_worlds and not found:
            return [((), "this invariant needs a world to look at. Add 'world'.")]
        return []

    def _unreachable_rate(self) -> list[FieldError]:
        total, rate = self.trials * len(self.all_tasks), self.min_pass_rate
        if rate is None or wilson(total, total)[0] >= rate:
            return []
        fix = "Remove it to allow no failure." if rate == 1 else f"It takes at least {trials_to_reach(rate)} trials."
        return [(("min_pass_rate",), f"even if all {total} trials pass, they cannot show a rate of {rate:g}. {fix}")]
