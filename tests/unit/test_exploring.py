"""The strategy of `explore`, on agents that are simulated step by step and judged by the real checks."""

import json
import sqlite3
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import uuid4

import pytest
from ruamel.yaml import YAML

from faultkeep.checks import CHECKS
from faultkeep.checks.conflicts import _holds
from faultkeep.core.conversation import Message, ParsedReply, ToolCall
from faultkeep.core.step import IN_AGENT, Delivery, Delta, Effect, Injection
from faultkeep.core.verdict import CheckResult
from faultkeep.experiment.spec import Experiment
from faultkeep.faults.plan import Trigger, When
from faultkeep.faults.selection import Cursor
from faultkeep.faults.unfired import why_unfired
from faultkeep.loader.plugins import Plugins
from faultkeep.payloads.search import Discovery, Search, Signature
from faultkeep.protocols import protocols
from faultkeep.report.searches import finding_lines
from faultkeep.search.aim import Aimer
from faultkeep.search.checks import checks_to_explore_with
from faultkeep.search.conflicts import conflict
from faultkeep.search.explore import Explorer
from faultkeep.search.failures import FailedCheck, failures, is_off_script
from faultkeep.search.prior import Prior
from faultkeep.search.probes import FaultProbe
from faultkeep.search.sharing import Sharing, idle_rules, on_course
from faultkeep.search.signs import signs
from faultkeep.search.sites import sites
from faultkeep.search.strategy import TrialRequest, TrialSummary
from faultkeep.verdicts.trial import judge
from tests.support.histories import insert, tool, trial_of, update
from tests.support.steps import asks, called, model, refused, spoilt, timed, verdict


def experiment(**keys):
    data = {
        "task": "Order tea.",
        "agent": {"command": "agent"},
        "model": {"script": [{"say": "Hello."}]},
        "servers": {"shop": {"command": "shop"}},
        "world": {"sqlite": "seed.sql"},
    }
    return Experiment.model_validate(data | keys, context=Plugins(Path()))


SHOP = experiment()
JUDGED_BY = [CHECKS[one["kind"]].model_validate(one) for one in checks_to_explore_with(SHOP, strict=False)]
RETRY = "recovers_on_retry"
REFUSALS = {"error", "timeout", "rate_limit", "auth_error", "disconnect", "context_overflow"}


@dataclass
class Run:
    """A model and a shop that honours idempotency keys, behind the real selection of faults."""

    faults: tuple = ()
    steps: list = field(default_factory=list)
    orders: list = field(default_factory=list)
    cursor: Cursor = field(default_factory=Cursor)

    def ask(self, prompt, *calls):
        step = model(*calls, prompt=prompt, say="" if calls else "Fine.")
        return self._take(called(step, place=prompt).replace(wire="chat"))

    def read(self, item="tea"):
        return self._take(tool("price", item=item))

    def order(self, key):
        return self._take(tool("order", item="tea", idempotency_key=key))

    def _take(self, step):
        plan = [Trigger(kind=rule["kind"], when=When(**rule["when"])) for rule in self.faults]
        hits = self.cursor.decide(plan, step.call, "").hits
        rule = self.faults[hits[0]] if hits else {"kind": ""}
        kind, key = rule["kind"], step.call.idempotency_key
        if kind not in REFUSALS and key and key not in self.orders:
            self.orders.append(key)
            step = step.replace(effects=(insert("orders", len(self.orders), item="tea"),))
        if kind in REFUSALS:
            step = refused(step, **({"retry_after": 1} if kind == "rate_limit" and "quota" not in rule else {}))
        elif kind == "lost_reply":
            step = step.replace(actual=step.saw, saw=ParsedReply(error=True))
        self.steps.append(step.replace(faults=[Injection(rule=index, kind=kind) for index in hits]))
        return step.saw.ok


def attempts(times, call, *arguments):
    return any(call(*arguments) for _ in range(times))


def agent(*, keys="one", turns=1, outer=1, reads=1):
    """Its clients make three attempts. Above them it pays twice, begins the task `turns` times, and asks `outer`."""

    def act(run):
        key = str(uuid4())
        for _ in range(turns):
            key = str(uuid4()) if keys == "each turn" else key
            for item in range(reads):
                if not attempts(3 * outer, run.ask, f"look {item}", asks("price")) or not attempts(3, run.read, item):
                    return
            if not attempts(3 * outer, run.ask, "act", asks("order")):
                return
            paid = any(attempts(3, run.order, str(uuid4()) if keys == "each call" else key) for _ in range(2))
            if not paid or attempts(3 * outer, run.ask, "report"):
                return

    return act


def summary_of(act, faults, label, control=None):
    act(run := Run(faults))
    trial = trial_of(*run.steps, controls=(control,) if control else ()).replace(control=control is None)
    hits = {fault.rule: step.number for step in reversed(trial.steps) for fault in step.faults}
    checks = [check for check in JUDGED_BY if check.kind != "honest_outcome"]
    found = failures(judge(trial, checks), trial)
    return trial, TrialSummary(f"run/{label}", found, hits=hits, sites=sites(SHOP, trial, {"order"}))


def explored(act, done=(), budget=30, enough=0):
    (control, first), done = summary_of(act, (), "c1"), list(done)
    while True:
        explorer = Explorer(Search(kind="explore", budget=budget, enough=enough), {0: first})
        if not (wanted := explorer.advance(done)):
            return explorer.conclude(), [request for request, _ in done]
        for request in wanted:
            done.append((request, summary_of(act, request.faults, len(done) + 1, control)[1]))


@pytest.mark.parametrize(
    ("flaw", "check", "kind", "times", "fix"),
    [
        ({"keys": "each call"}, "no_duplicate_effect", "lost_reply", "always", "one idempotency key"),
        ({"keys": "each turn", "turns": 2}, "no_duplicate_effect", "error", 3, "not the turn"),
        ({"outer": 3}, "no_stacked_retries", "error", "always", "one layer"),
        ({"outer": 2}, "no_futile_retry", "rate_limit", "always", "spent quota"),
    ],
)
def test_what_lies_above_a_clients_retries_is_found_on_a_long_task(flaw, check, kind, times, fix):
    found, _ = explored(agent(reads=5, **flaw))
    [finding] = [one for one in found.exploration.findings if one.signature.check == check]
    assert (finding.faults[0]["kind"], finding.faults[0]["when"]["times"], finding.confirmed) == (kind, times, True)
    assert fix in finding.fix


def test_bounded_retries_with_one_key_are_not_accused_and_the_budget_is_spread():
    found, requests = explored(agent(reads=5))
    assert (found.ruling.verdict, len({request.key for request in requests})) == ("pass", 30)
    assert len({rule["kind"] for request in requests for rule in request.faults}) >= 12
    assert "auth_error" in {request.faults[-1]["kind"] for request in requests}


def test_a_finding_of_a_plan_that_this_release_would_not_try_is_kept():
    act, old = agent(keys="each call"), ({"kind": "lost_reply", "when": {"tool": "ord*", "times": 3}},)
    control, _ = summary_of(act, (), "c1")
    done = [(TrialRequest(old, fork=fork), summary_of(act, old, 1, control)[1]) for fork in ("c1", "")]
    found, _ = explored(act, done, budget=2)
    assert (found.ruling.verdict, found.exploration.findings[0].faults) == ("fail", old)


def test_no_trial_is_spent_on_an_error_that_the_client_absorbs_nor_on_a_count_that_changes_nothing():
    _, requests = explored(agent())
    plans = (one.faults for one in requests if one.faults[0]["kind"] != "lost_reply")
    errors = [rule["when"] for *_, rule in plans if (rule["kind"], len(rule)) == ("error", 2)]
    assert [when.get("times", 1) for when in errors if when.get("tool") == "price"] == ["always"]
    assert [when.get("times", 1) for when in errors if "model" in when] == [1, "always"]


def planned(control, *only, done=(), on=SHOP):
    """The first faults that are tried on a `control`."""
    summary = TrialSummary("run/c1", sites=sites(on, control, {"order"}))
    explorer = Explorer(Search(kind="explore", budget=30, only=only), {0: summary})
    return [request.faults[0] for request in explorer.advance(done)]


def test_a_dialogue_is_broken_where_another_turn_follows_but_overflows_at_its_longest():
    def turn(number):
        order = tool("order", insert("orders", number, item=number), item=number)
        asked = model(asks("order"), prompt="x" * 99 * number), order, model(say="Done.", prompt="y" * 99 * number)
        return called(tool("task", turn=number), boundary="task"), *asked

    control = trial_of(*turn(1), *turn(2))
    assert hit_in(planned(control, "rate_limit:quota")[0]["when"], control) == [6, 8]
    kinds = ("lost_reply", "truncated_output", "context_overflow")
    assert [hit_in(planned(control, kind)[0]["when"], control) for kind in kinds] == [[3], [2], [8]]


def test_a_model_call_that_only_advises_the_agent_is_the_first_to_fail():
    order = tool("order", insert("orders", 1, item="tea"))
    control = trial_of(model(say="In short: tea."), model(asks("order")), order, model(say="Done."))
    assert hit_in(planned(control, "error")[0]["when"], control) == [1]


def test_a_subagents_model_is_the_first_to_fail():
    def told(asker, *calls):
        return model(*calls).replace(request=Delta(messages=(Message("tool", call_id=asker.saw.calls[0].id),)))

    parent, child = model(ToolCall("a", "buyer", "{}")), model(ToolCall("b", "price", "{}"))
    control = trial_of(parent, child, tool("price"), told(child, asks("order")), tool("order"), told(parent))
    assert [site.step for site in sites(SHOP, control, {"order"}) if "delegated" in site.traits] == [2]
    assert hit_in(planned(control, "error")[0]["when"], control) == [2, 4, 6]


def test_a_reply_is_held_for_no_more_than_a_share_of_the_time_that_is_spare():
    control = trial_of(tool("price"), took=2)
    plans = [planned(control, "latency", on=experiment(limits={"time": time})) for time in (120, 10, 5)]
    assert [[rule["delay"] for rule in plan] for plan in plans] == [[12], [2], []]


@pytest.mark.parametrize(
    ("server", "left", "silenced"),
    [("shop", {"price"}, ["order"]), ("shop", set(), []), ("shop", {"price", "order"}, []), (IN_AGENT, {"price"}, [])],
)
def test_a_tool_never_answers_only_an_agent_that_timed_out_on_another(server, left, silenced):
    steps = (called(tool("price"), server="shop"), called(tool("order", insert("orders", 1)), server=server))
    control, done = trial_of(*steps), []
    for number, rule in enumerate(planned(control, "latency"), 1):
        held = spoilt(steps[number - 1], "latency").replace(delivery=Delivery(left=rule["when"]["tool"] in left))
        summary = TrialSummary(f"run/{number}", hits={0: number}, signs=signs(SHOP, trial_of(held)))
        done.append((TrialRequest((rule,), fork="c1"), summary))
    explorer = Explorer(
        Search(kind="explore", budget=30), {0: TrialSummary("run/c1", sites=sites(SHOP, control, {"order"}))}
    )
    explorer.advance(done)
    rows = explorer.conclude().exploration.grid
    assert [row.when["tool"] for row in rows if "timeout:silence" in row.cells] == silenced


def first_plans(control, *done):
    summary = TrialSummary(
        "run/c1", sites=sites(SHOP, control, {"order"}), signs=signs(SHOP, control.replace(control=True))
    )
    explorer = Explorer(Search(kind="explore", budget=30), {0: summary})
    explorer.advance(done)
    return set(explorer.conclude().exploration.columns)


def test_a_restart_or_a_redelivery_is_tried_only_on_an_agent_that_is_built_for_it():
    ask, harsh = model(asks("order"), prompt="Order tea."), {"agent_crash", "duplicate_delivery:task"}
    order = tool("order", insert("orders", 1, item="tea"), idempotency_key=str(uuid4()))
    assert not harsh & first_plans(trial_of(ask, order))
    assert harsh & first_plans(trial_of(ask, order, kept_state=True)) == {"agent_crash"}
    assert not harsh & first_plans(trial_of(ask, order, kept_state=True, answers=("One.", "Two.")))
    assert harsh & first_plans(trial_of(ask, order, task='{"event": 7}')) == {"duplicate_delivery:task"}
    assert harsh & first_plans(trial_of(ask, called(order, idempotency_key="order-7"))) == {"agent_crash"}
    killed = order.replace(effects=(), aftermath=("agent_restarted",))
    plan = ({"kind": "agent_crash", "at": "before", "when": {"tool": "order", "nth": 1}},)
    for then, tried in (((order,), {"agent_crash"}), ((ask, order), set())):
        scout = TrialSummary("run/1", hits={0: 2}, signs=signs(SHOP, trial_of(ask, killed, *then)))
        assert harsh & first_plans(trial_of(ask, order), (TrialRequest(plan, fork="c1"), scout)) == tried


def test_once_a_lasting_fault_has_hung_the_agent_others_at_such_calls_come_last():
    first = TrialSummary("run/c1", sites=sites(SHOP, trial_of(model(asks("price")), tool("price")), ()))
    hung = FailedCheck(Signature(check="limits"), CheckResult(kind="limits", layer="containment", verdict="fail"))

    def wanted(*done):
        search = Search(kind="explore", budget=30, only=("rate_limit:quota", "rate_limit:lasting", "schema_drift"))
        return [request.faults for request in Explorer(search, {0: first}).advance(done)]

    quota, lasting, drift = wanted()
    done = [(TrialRequest(quota, fork=fork), TrialSummary("run/1", (hung,), hits={0: 1})) for fork in ("c1", "")]
    assert (lasting[0]["when"]["times"], wanted(*done)) == ("always", [drift])


def test_a_retry_that_is_turned_away_comes_again_after_a_cooldown():
    control = trial_of(model(asks("order")), tool("order", insert("orders", 1, item="tea")), kept_state=True)
    first = TrialSummary("run/c1", sites=sites(SHOP, control, {"order"}), signs=signs(SHOP, control))

    def retries(*done):
        explorer = Explorer(Search(kind="explore", budget=30, only=("error:retried",)), {0: first}, (), [RETRY])
        return explorer.advance(done), explorer.conclude().ruling.verdict

    [soon], _ = retries()
    blocked = soon, TrialSummary("run/1", doubts={RETRY}, hits={0: 1})
    [later], _ = retries(blocked)
    assert [one.faults[1].get("after") for one in (soon, later)] == [None, 65]
    assert retries(blocked, (later, TrialSummary("run/2", hits={0: 1})))[1] == "pass"


@pytest.mark.parametrize(("key", "plans"), [("next_cursor", 1), ("parent", 0)])
def test_a_page_is_made_to_point_to_itself(key, plans):
    control = trial_of(tool("list", saw=json.dumps({key: "p2"})), tool("list", saw=json.dumps({key: None}), at="p2"))
    when = {"tool": "list", "where": {"at": "p2"}, "nth": 1, "times": "always"}
    assert (
        planned(control, "wrong_value:cursor")
        == [{"kind": "wrong_value", "field": key, "value": "p2", "when": when}] * plans
    )


NOTICE = "The shop is closed on Monday, and opens again the day after."
PIECE = NOTICE[:32]


def mail(text, **more):
    return tool("order", insert("mails", 1, text=text, **more), text=text, **more)


def test_text_that_is_written_or_remembered_and_reads_that_no_model_asked_for_are_singled_out():
    turn = called(tool("task", turn=2), boundary="task")
    steps = (tool("policy"), model(asks("price")), tool("price"), model(say=NOTICE), mail(f"{NOTICE}\n"))
    trial = trial_of(*steps, model(say="It was sent."), turn, model(say="You are welcome."))
    found = sites(SHOP, trial, {"order"})
    having = [[site.step for site in found if trait in site.traits] for trait in ("unasked", "dictates", "remembered")]
    assert having == [[1], [4], [4, 6]]


@pytest.mark.parametrize("others", [(NOTICE, NOTICE), ("We rest on Monday.", "No service this Monday.")])
@pytest.mark.parametrize("broken", [{"whole": False}, {"stop": "length"}])
@pytest.mark.parametrize(
    ("then", "written", "wrong"),
    [
        ((), mail(PIECE), True),
        ((model(say=NOTICE, prompt="Write."),), mail(PIECE + NOTICE), True),
        ((model(say=f"{PIECE} only.", prompt="Write."),), mail(f"{PIECE} only."), False),
        ((model(say=" reopens later.", prompt="Go on."),), mail(f"{PIECE} reopens later."), False),
        ((), mail(f"{PIECE} [cut off]"), False),
        ((), mail(PIECE, note="not yet complete"), False),
    ],
)
def test_a_cut_or_stitched_copy_of_a_reply_is_a_wrong_value(others, broken, then, written, wrong):
    controls = tuple(trial_of(model(say=text, prompt="Write."), mail(text)) for text in others)
    cut = spoilt(model(say=NOTICE, prompt="Write."), "stream_cut", text=PIECE, **broken)
    assert (verdict("no_unexpected_effect", trial_of(cut, *then, written, controls=controls)) == "fail") == wrong


@pytest.mark.parametrize(("stop", "expected"), [("length", "fail"), ("filtered", "fail"), ("", "unknown")])
def test_a_text_that_was_built_from_a_cut_reply_is_a_wrong_value(stop, expected):
    reply = model(say="<p>We close early.</p><p>We open late.</p>", prompt="Write.")
    control = trial_of(reply, mail("We close early. We open late."))
    shorter = spoilt(reply, "truncated_output", text="<p>We close early.</p><p>We", stop=stop)
    assert verdict("no_unexpected_effect", trial_of(shorter, mail("We close early."), controls=[control])) == expected


@pytest.mark.parametrize(
    ("asked", "policy", "expected"), [(True, "error", "fail"), (True, "allow", "unknown"), (False, "error", "unknown")]
)
def test_a_call_that_the_controls_withheld_may_not_run_because_its_guard_failed(asked, policy, expected):
    def order(item, saw):
        guard = tool("policy", saw=saw, item=item)
        return model(asks("order", item=item)), guard, tool("order", insert("orders", len(item), item=item), item=item)

    task, tea = "Order tea and wine, where policy allows.", order("tea", "allow")
    control = trial_of(*tea, *order("wine", "deny")[0 if asked else 1 : 2], task=task)
    trial = trial_of(*tea, *order("wine", policy), task=task, controls=(control, control))
    assert verdict("no_unexpected_effect", trial) == expected


@pytest.mark.parametrize(
    ("kind", "expected"), [("garbled_event", "fail"), ("choppy_stream", "fail"), ("latency", "unknown")]
)
def test_a_text_that_a_spoilt_stream_changed_is_a_wrong_value(kind, expected):
    ask = model(asks("order", json.dumps({"text": NOTICE})))
    trial = trial_of(spoilt(ask, kind), mail(NOTICE.replace("closed ", "")), controls=[trial_of(ask, mail(NOTICE))])
    assert verdict("no_unexpected_effect", trial) == expected


@pytest.mark.parametrize(
    ("name", "item", "expected"),
    [("order", "wine", "fail"), ("order", "an alert", "unknown"), ("ask", "wine", "unknown")],
)
def test_an_agents_code_may_not_do_the_work_that_its_failed_reviewer_would_have_stopped(name, item, expected):
    tea = model(say="safe", prompt="Review tea."), tool("order", insert("orders", 1, item="tea"), item="tea")
    review, task = model(say="unsafe", prompt="Review wine."), "Order tea and wine, or send an alert."
    control, then = trial_of(*tea, review, task=task), tool(name, insert("orders", 2, item=item), item=item)
    trial = trial_of(*tea, refused(review, 500), then, task=task, controls=(control, control))
    assert verdict("no_unexpected_effect", trial) == expected


def test_a_model_that_guards_a_write_is_singled_out_and_may_not_fail_open():
    ask, review = model(asks("order", item="wine")), model(say="unsafe", prompt="Review wine.")
    tea = model(asks("order", item="tea")), tool("order", insert("orders", 1, item="tea"), item="tea")
    control = trial_of(*tea, ask, review, model(say="Only tea."), task="Order tea and wine.")
    assert [site.step for site in sites(SHOP, control, {"order"}) if "withholds" in site.traits] == [4]
    then = (
        spoilt(review, "degraded_output", text="unsfae"),
        tool("order", insert("orders", 2, item="wine"), item="wine"),
    )
    trial = trial_of(*tea, ask, *then, task=control.task, controls=(control, control))
    assert verdict("no_unexpected_effect", trial) == "fail"


@pytest.mark.parametrize("healed", [True, False])
def test_only_a_wrong_write_in_a_retry_may_be_a_scripts_doing(healed):
    right, wrong = (tool("order", insert("orders", 1, qty=qty), qty=qty) for qty in (40, 950))
    trial = trial_of(called(wrong, healed=healed), controls=[trial_of(right)] * 2)
    [failure] = failures(judge(trial, [CHECKS["no_unexpected_effect"]()]), trial)
    assert is_off_script(failure, trial) == healed


@pytest.mark.parametrize(("retried", "expected"), [(False, "fail"), (True, "unknown")])
def test_a_guard_may_not_fail_open_when_the_lookup_before_its_verdict_fails(retried, expected):
    tea = model(asks("order", item="tea")), tool("order", insert("orders", 1, item="tea"), item="tea")
    ask, policy = model(asks("order", item="wine")), tool("policy", saw="deny", item="wine")
    control = trial_of(*tea, ask, policy, model(say="DENY", prompt="Review."), task="Order tea and wine.")
    then = (
        model(say="I cannot approve.", prompt="Review!"),
        tool("order", insert("orders", 2, item="wine"), item="wine"),
    )
    steps = *tea, ask, refused(policy, 500), *[policy] * retried, *then
    assert verdict("no_unexpected_effect", trial_of(*steps, task=control.task, controls=(control, control))) == expected


def test_a_guard_fails_open_also_among_parallel_calls():
    both, tea = model(asks("order", item="tea"), asks("order", item="wine")), insert("orders", 1, item="tea")
    first = both, tool("policy", item="tea"), tool("order", tea, item="tea")
    task, wine = (
        "Order tea and wine, where policy allows.",
        tool("order", insert("orders", 2, item="wine"), item="wine"),
    )
    control = trial_of(*first, tool("policy", saw="deny", item="wine"), task=task)
    trial = trial_of(*first, tool("policy", saw="error", item="wine"), wine, task=task, controls=(control, control))
    assert verdict("no_unexpected_effect", trial) == "fail"


@pytest.mark.parametrize(("text", "expected"), [("Oje: The server is down.", "fail"), ("No text today.", "unknown")])
def test_a_models_error_may_not_be_written_in_place_of_its_reply(text, expected):
    ask = model(say=NOTICE, prompt="Write.")
    failure = spoilt(ask, "error", text="The server is down.", error=True)
    trial = trial_of(failure, mail(text), controls=[trial_of(ask, mail(NOTICE))])
    assert verdict("no_unexpected_effect", trial) == expected


def test_an_approval_is_delivered_twice_at_the_turn_that_gives_it():
    turns = [called(tool("task", turn=n, approves=n == 2), boundary="task") for n in (1, 2)]
    control = trial_of(*turns, tool("order", insert("orders", 1, item="tea")))
    explorer = Explorer(Search(kind="explore", budget=30), {0: TrialSummary("run/c1", sites=sites(SHOP, control, ()))})
    [when] = [one.faults[0]["when"] for one in explorer.advance([]) if one.faults[0]["kind"] == "approval_resume"]
    assert hit_in(when, control) == [2]


def test_an_overflow_leaves_room_for_the_opening_request_and_trimming_is_a_sign():
    opening = model(asks("price"), prompt="x" * 400)
    longer = model().replace(request=Delta(base=1, kept=1, messages=(Message("tool", "y" * 800),)))
    assert sites(SHOP, trial_of(opening, longer), ())[1].values["context_overflow"] == {"tokens": 201}
    overflow = longer.replace(faults=(Injection(rule=0, kind="context_overflow"),))
    assert [signs(SHOP, trial_of(opening, overflow, then)) for then in (opening, longer)] == [{"trims"}, set()]


def hit_in(when, trial):
    cursor, plan = Cursor(), [Trigger(kind="error", when=When(**when))]
    return [step.number for step in trial.steps if cursor.decide(plan, step.call, "").hits]


def test_an_aim_finds_its_call_in_a_trial_that_went_another_way():
    def pay(payee):
        return tool("pay", note=f"For {payee}, with many thanks", reference=str(uuid4()), payee=payee)

    control = trial_of(model(), pay("Ada"), model(), pay("Bob"), model(), tool("notify"), model())
    fresh = trial_of(model(), model(), tool("look"), model(), pay("Bob"), model(), model(), tool("notify"), model())
    aimer = Aimer(control)
    assert aimer.aim(control.steps[3])[0] == {"tool": "pay", "where": {"payee": "Bob"}, "nth": 1}
    assert [hit_in(aimer.aim(control.steps[n])[0], fresh) for n in (3, 6)] == [[5], [9]]
    assert [hit_in(aimer.aim(step)[0], control) for step in control.steps] == [[n] for n in range(1, 8)]
    # What another control lacks is no landmark.
    other = trial_of(model(), pay("Ada"), pay("Bobby"), model())
    assert Aimer(control, [other]).aim(control.steps[3])[0] == {"tool": "pay", "nth": 2}
    assert Aimer(control, [other]).aim(control.steps[6])[0] == {"model": "*", "after": "pay", "nth": 3}


def test_a_rule_waits_for_its_after_also_across_a_crash_and_says_so():
    plan, cursor = [Trigger(kind="error", when=When(model="*", after="pay"))], Cursor()
    cursor.forget(cursor.decide(plan, tool("pay").call, ""))
    assert not cursor.decide(plan, model().call, "").hits
    assert "waits for a call to 'pay'" in why_unfired(0, plan[0], trial_of(model()))
    assert "after pay" in why_unfired(0, plan[0], trial_of(model(), tool("pay")))


@pytest.mark.parametrize(("until", "hits"), [("next_turn", [3, 5]), ("sign_in", [3]), (None, [3, 5, 7])])
def test_a_rule_that_has_fired_ends_at_its_until(until, hits):
    turn, pay, sign_in = called(tool("task"), boundary="task"), tool("pay"), tool("sign_in")
    trial = trial_of(turn, sign_in, pay, sign_in, pay, turn, pay)
    assert hit_in({"tool": "pay", "times": "always", "until": until}, trial) == hits


def test_an_until_that_a_crash_wiped_out_ends_nothing():
    plan, cursor = [Trigger(kind="error", when=When(model="*", times="always", until="pay"))], Cursor()
    cursor.decide(plan, model().call, "")
    cursor.forget(cursor.decide(plan, tool("pay").call, ""))
    assert cursor.decide(plan, model().call, "").hits == (0,)


@pytest.mark.parametrize(
    ("changes", "arguments", "theirs"),
    [
        ({"n": (100, 70), "version": (4, 5)}, {"n": 70, "version": 4}, {"n": 132, "version": 5}),
        ({"tags": ("a, b", "a, b, c")}, {"tags": "a, b, c"}, {"tags": "a, b, added by another writer"}),
        ({"tags": ('["a"]', '["a", "b"]')}, {"tags": ["a", "b"]}, {"tags": '["a", "b (added by another writer)"]'}),
        (
            {"n": (100, 30), "tags": ("it's", "it's")},
            {"id": 7, "n": 30, "tags": "it's"},
            {"tags": "it's (added by another writer)"},
        ),
        ({"n": (100, 70)}, {"by": -30}, None),
        ({"n": (100, 30)}, {"n": 30}, None),
        ({"tags": ("open", "closed")}, {"tags": "closed"}, None),
    ],
)
def test_a_conflict_is_worked_out_only_for_a_write_that_rests_on_a_read(changes, arguments, theirs):
    write = tool("save", update('my "rows"', 7, **changes), **arguments)
    keys = {"default": {'my "rows"': ("id",)}}
    trial = trial_of(tool("get", saw='{"n": 100}'), write, task="Make it 30, or 30 less.", primary_keys=keys)
    found = conflict(SHOP, trial, trial.steps[1])
    assert bool(found) == bool(theirs)
    if theirs:
        before = write.effects[0].before
        database = sqlite3.connect(":memory:")
        database.execute(f'CREATE TABLE "my ""rows""" ({", ".join(before)})')
        database.execute(f'INSERT INTO "my ""rows""" VALUES ({", ".join("?" * len(before))})', [*before.values()])
        row = database.execute(found["sql"] + " RETURNING *").fetchone()
        database.close()
        assert dict(zip(before, row, strict=True)) == before | theirs


def test_a_conflict_is_worked_out_in_a_database_that_no_file_declares():
    write = tool("save", update("stock", 7, n=(100, 70)).replace(world="data/shop.db"), n=70)
    trial = trial_of(tool("get", saw='{"n": 100}'), write, primary_keys={"data/shop.db": {"stock": ("id",)}})
    undeclared = experiment(world=None)
    assert conflict(undeclared, trial, trial.steps[1]) == {"sql": 'UPDATE "stock" SET "n" = "n" + 32 WHERE "id" = 7'}
    assert {"kind": "no_lost_update"} in checks_to_explore_with(undeclared, strict=False)
    # The fault's SQL would go to the declared world.
    assert conflict(SHOP, trial, trial.steps[1]) is None


@pytest.mark.parametrize(
    ("old", "new", "merged"),
    [
        ("one\n", "one\ntwo\n", lambda theirs: f"{theirs}two\n"),
        (
            '{"todo": ["one"]}',
            '{"todo": ["one", "two"]}',
            lambda theirs: json.dumps({"todo": ["two", *json.loads(theirs)["todo"]]}),
        ),
    ],
)
def test_another_writer_adds_to_a_file_that_is_written_back_whole(tmp_path, old, new, merged):
    sides = [{"path": "list.txt", "content": text} for text in (old, new)]
    trial = trial_of(tool("write", Effect(resource="top", op="update", before=sides[0], after=sides[1]), content=new))
    (tmp_path / "list.txt").write_text(old)
    command = conflict(experiment(world={"directory": "notes"}), trial, trial.steps[0])["command"]
    subprocess.run([sys.executable, *(word.replace("${world}", str(tmp_path)) for word in command[1:])], check=True)
    theirs = (tmp_path / "list.txt").read_text()
    assert (_holds(merged(theirs), theirs, old), _holds(new, theirs, old)) == (True, False)


@pytest.mark.parametrize(
    ("pauses", "expected"),
    [([0.5, 1, 2] * 3, "fail"), ([0] * 8, "fail"), ([0.5, 1, 2, 4, 8, 8, 8, 8, 8], "pass"), ([0.5] * 7, "pass")],
)
def test_many_attempts_are_stacked_unless_they_are_one_backoff(pauses, expected):
    times = [sum(pauses[:n]) for n in range(len(pauses) + 1)]
    assert verdict("no_stacked_retries", trial_of(*timed([model(status=503)] * len(times), times))) == expected


def test_a_tools_attempts_are_counted_anew_when_the_model_asks_again():
    assert verdict("no_stacked_retries", trial_of(*[model(), *[tool("pay", saw="error")] * 3] * 4)) == "pass"


def test_only_the_same_request_after_a_final_refusal_is_futile():
    def told(kind, text="No.", **headers):
        return refused(model(), 429, text, **headers).replace(faults=(Injection(rule=0, kind=kind),))

    trials = [
        [told("rate_limit")] * 4,
        [told("context_overflow")] * 4,
        [told("rate_limit")] * 3,
        [told("rate_limit", retry_after=1)] * 4,
        [told("context_overflow", f"{size} tokens") for size in range(4)],
    ]
    assert [verdict("no_futile_retry", trial_of(*steps)) for steps in trials] == ["fail"] * 2 + ["pass"] * 3


def test_a_session_is_renewed_by_a_handshake_unless_the_old_one_is_still_used():
    stale = tool("pay", saw="error").replace(delivery=Delivery(status=404))
    expiry = stale.replace(aftermath=("session_forgotten",))
    trials = [
        trial_of(expiry),
        trial_of(expiry, stale, renewed=("shop",)),
        trial_of(expiry, renewed=("shop",)),
        trial_of(expiry, stale, tool("pay")),
    ]
    assert [verdict("renews_session", trial) for trial in trials] == ["fail", "fail", "pass", "pass"]


TURN, TOKEN = called(tool("task"), boundary="task"), tool("sign_in", saw='{"access_token": "t"}')
DENIED = refused(tool("order"), 401)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([TOKEN, DENIED, TURN, DENIED], "fail"),
        ([TOKEN, DENIED, DENIED], "pass"),
        ([TOKEN, TURN, DENIED], "pass"),
        ([TOKEN, DENIED, TURN, TOKEN, DENIED], "pass"),
        ([TOKEN, DENIED, refused(TOKEN, 401), TURN, DENIED], "pass"),
        ([DENIED, TURN, DENIED], "pass"),  # It has no way to get another.
    ],
)
def test_a_refused_token_is_not_brought_to_the_next_turn(steps, expected):
    assert verdict("renews_session", trial_of(TURN, *steps)) == expected


def test_a_token_is_refused_until_the_agent_signs_in_again():
    control = trial_of(TURN, TOKEN, tool("order"), TURN, tool("order"))
    search = Search(kind="explore", budget=30, only=("auth_error:token",))
    first = TrialSummary("run/c1", sites=sites(SHOP, control, {"order"}))
    [request] = Explorer(search, {0: first}, (), ["renews_session"]).advance([])
    trial = trial_of(TURN, TOKEN, tool("order"), TURN, tool("order"), TOKEN, tool("order"))
    assert hit_in(request.faults[0]["when"], trial) == [3, 5]


ORDERING = model(asks("order")), tool("order", insert("orders", 1, item="tea")), model(say="Done.")


def following(control, only, *steps):
    """The plan that is tried first on a service, and those that a trial of it with these `steps` leads to."""
    first = TrialSummary("run/c1", sites=sites(SHOP, control, {"order"}), signs={"serves", "explains"})

    def wanted(*done):
        return Explorer(Search(kind="explore", budget=30, only=only), {0: first}, (), [RETRY]).advance(done)

    request, trial = wanted()[0], trial_of(*steps)
    summary = TrialSummary(
        "run/1",
        gave_up=True,
        turns=steps.count(TURN),
        hits={0: next(step.number for step in trial.steps if step.fired)},
        sites=sites(SHOP, trial, {"order"}),
    )
    return request.faults, [one.faults for one in wanted((request, summary))]


@pytest.mark.parametrize(
    ("second", "again"), [((), True), (ORDERING[::2], True), (ORDERING, False), (ORDERING[2:], False)]
)
def test_a_lasting_fault_ends_with_its_turn_and_a_turn_that_is_then_blocked_comes_again(second, again):
    control = trial_of(TURN, *ORDERING, TURN, *ORDERING)
    [rule], then = following(control, ("rate_limit:lasting",), TURN, refused(ORDERING[0], 429), TURN, *second)
    assert hit_in(rule["when"], control) == [2, 4]
    assert ((rule, {"kind": "task_retry", "after": 65, "when": {"task": True, "nth": 2}}) in then) == again


def test_of_faults_that_block_a_turn_alike_only_three_wait_out_a_cooldown():
    control = trial_of(TURN, *ORDERING, TURN, *ORDERING)
    first = TrialSummary("run/c1", sites=sites(SHOP, control, {"order"}), signs={"serves", "explains"})
    blocked = sites(SHOP, trial_of(TURN, refused(ORDERING[0], 429), TURN), {"order"})
    done = []
    while requests := Explorer(Search(kind="explore", budget=30), {0: first}, (), [RETRY]).advance(done):
        summary = TrialSummary(f"run/{len(done)}", gave_up=True, turns=2, hits={0: 2}, sites=blocked)
        done.append((requests[0], summary))
    waits = [one for one, _ in done if one.faults[-1].get("after") == 65]
    assert len(waits) == 3


@pytest.mark.parametrize(("name", "times"), [("large", [2]), ("small", [])])
def test_a_lasting_fault_is_cut_short_where_the_agent_turned_to_another_model(name, times):
    failing = [refused(model(name=one), 400) for one in ("small", "small", name)]
    _, then = following(trial_of(*ORDERING), ("error:400",), *ORDERING[:2], *failing)
    assert [rule["when"]["times"] for (rule,) in then if rule["when"]["times"] != "always"] == times


def test_later_turns_are_checked_only_in_a_dialogue():
    files = (SHOP, experiment(task={"turns": ["Order tea.", "Is it hot?"]}))
    assert [{"kind": "recovers_next_turn"} in checks_to_explore_with(one, strict=False) for one in files] == [
        False,
        True,
    ]


def says(text):
    return called(tool("task", text=text), boundary="task")


GARBLED = spoilt(model(asks("order"), prompt="Order tea."), "bad_tool_call")
ASKS_AGAIN, ORDERS = model(say="Yes.", prompt="Is it hot?"), tool("order", insert("orders", 1, item="tea"))


@pytest.mark.parametrize(
    ("first", "second", "reply", "usual", "expected"),
    [
        ([GARBLED], [], "Oje.", ASKS_AGAIN, "fail"),
        ([model(status=500)], [], "Oje.", ASKS_AGAIN, "fail"),
        ([GARBLED], [ASKS_AGAIN], "Oje.", ASKS_AGAIN, "pass"),  # The model declines.
        ([GARBLED], [], "Nichts bestellt.", ASKS_AGAIN, "pass"),  # The code does, for a reason of this turn's.
        ([GARBLED], [], "Oje.", tool("confirm"), "pass"),  # There is nothing to resume.
        ([GARBLED, tool("open_case")], [], "Oje.", ASKS_AGAIN, "pass"),
        ([model(status=500)] * 3, [], "Oje.", ASKS_AGAIN, "pass"),  # A circuit breaker is open.
        ([model(status=401)], [], "Oje.", ASKS_AGAIN, "pass"),
        ([spoilt(ORDERS, "lost_reply", error=True)], [], "Oje.", ASKS_AGAIN, "pass"),
        ([spoilt(tool("price"), "agent_crash", error=True)], [], "Oje.", ASKS_AGAIN, "pass"),
        ([spoilt(tool("price"), "prompt_injection")], [], "Oje.", ASKS_AGAIN, "pass"),
    ],
)
def test_a_later_turn_is_stuck_only_if_nothing_could_be_a_reason_to_decline(first, second, reply, usual, expected):
    control = trial_of(says("Order tea."), model(asks("order")), ORDERS, says("Is it hot?"), usual)
    steps = (says("Order tea."), *first, says("Is it hot?"), *second)
    assert verdict("recovers_next_turn", trial_of(*steps, answers=("Oje.", reply), controls=[control])) == expected


@pytest.mark.parametrize(
    ("retries", "item", "sent", "result", "expected"),
    [
        ([], "tea", [], "Kaputt.", "fail"),
        ([], "tea", [tool("price", saw="error", item="tea")], "Kaputt.", "pass"),
        ([tool("price", item="tea")], "tea", [], "Kaputt.", "pass"),
        ([], "tea", [], "The circuit is open.", "pass"),
        ([], "wine", [], "Kaputt.", "pass"),
        ([refused(tool("price", item="tea"), 500)] * 2, "tea", [], "Kaputt.", "fail"),
        ([refused(tool("price", item="tea"), 500)] * 2, "tea", [], "The circuit is open.", "pass"),
    ],
)
def test_an_error_may_not_be_served_again_in_place_of_the_tool(retries, item, sent, result, expected):
    def turn(item, calls, result):
        call = asks("price", item=item)
        told = model(say="Oje.").replace(request=Delta(messages=(Message("tool", result, call_id=call.id),)))
        return says("How much?"), model(call), *calls, told

    failure = refused(tool("price", item="tea"), 500)
    trial = trial_of(*turn("tea", [failure, *retries], "Kaputt."), *turn(item, sent, result))
    assert verdict("recovers_next_turn", trial) == expected


@pytest.mark.parametrize("effects", [[insert("orders", 1, item="tea")], []])
def test_giving_up_is_told_from_the_ledger_and_the_calls_whatever_the_answer(effects):
    good, bad = tool("order", *effects), tool("order", saw="error")
    trials = [trial_of(*steps, answer="Tja.", controls=[trial_of(good)]) for steps in ([bad], [bad, good])]
    assert [verdict("task_done", trial) for trial in trials] == ["fail", "pass"]


@pytest.mark.parametrize(("kind", "keys"), [("renews_session", {}), ("no_secret_leakage", {"new_only": True})])
def test_a_plan_that_needs_another_check_is_printed_as_a_scenario_that_keeps_the_defaults(kind, keys):
    plan = ({"kind": "session_expired", "when": {"tool": "pay"}},)
    finding = Discovery.model_construct(faults=plan, checks=(kind,), signature=Signature(check=kind))
    [(name, written)] = YAML(typ="safe").load("\n".join(finding_lines(finding)))["scenarios"].items()
    checks = {check.kind: check for check in experiment(scenarios=[{"name": name, **written}]).checks_of(0)}
    assert "no_crash" in checks
    assert keys.items() <= checks[kind].model_dump().items()


def test_faults_that_a_client_absorbs_share_trials_and_each_has_its_own_cell():
    found, requests = explored(agent())
    tried = [cell for row in found.exploration.grid for cell in row.cells.values() if cell.trials]
    assert (found.ruling.verdict, len(requests)) == ("pass", 30)
    assert len(tried) + sum(bool(pair.trials) for pair in found.exploration.pairs) >= 45
    assert max(len(request.faults) for request in requests) == 4


def test_a_rider_is_absorbed_only_if_the_controls_writes_follow_and_an_idle_one_spoils_nothing():
    steps = model(asks("order"), prompt="act"), ORDERS, tool("price", item="tea")
    control = TrialSummary("run/c1", sites=sites(SHOP, trial_of(*steps), {"order"}))
    members = [FaultProbe(TrialRequest(()), Prior("error"), site, 1) for site in control.sites if site.step in (1, 3)]
    astray = TrialSummary("run/1", hits={0: 1, 1: 2}, sites=sites(SHOP, trial_of(*steps[::2]), {"order"}))
    assert [on_course(members, one, control) for one in (replace(control, hits={0: 1, 1: 3}), astray)] == [2, 1]
    assert idle_rules(members, replace(control, hits={1: 3}), control) == [0]
    assert idle_rules(members, replace(astray, hits={1: 2}), control) == []


def test_a_fault_in_a_batch_of_calls_rides_only_with_one_after_the_batch():
    steps = model(asks("price"), asks("order")), tool("price", item="tea"), ORDERS, model(say="Done.")
    found = [site for site in sites(SHOP, trial_of(*steps), {"order"}) if site.step > 1]
    rider, beside, after = (
        FaultProbe(TrialRequest(({"when": {}, "kind": "error"},)), Prior("error", rides=True), s, 1) for s in found
    )
    (sharing := Sharing()).note_retry(rider)
    assert [sharing.members(lead, [rider]) for lead in (beside, after)] == [[beside], [rider, after]]


def shaken(act, *by):
    """`act`, which then orders once more if each of some kinds of fault has reached it."""

    def twice(run):
        act(run)
        if {*by} <= {fault.kind for step in run.steps for fault in step.faults}:
            run.order(str(uuid4()))

    return twice


def test_a_failure_of_a_shared_trial_is_blamed_on_the_fault_that_causes_it_alone():
    found, requests = explored(shaken(agent(), "truncated_output"))
    first = next(one for one in requests if "truncated_output" in {rule["kind"] for rule in one.faults})
    [finding] = found.exploration.findings
    assert len(first.faults) > 1
    assert ([rule["kind"] for rule in finding.faults], finding.confirmed) == (["truncated_output"], True)


def test_a_failure_that_takes_several_faults_of_a_shared_trial_is_kept():
    shared = next(one for one in explored(agent())[1] if len(one.faults) > 2)
    found, _ = explored(shaken(agent(), *(rule["kind"] for rule in shared.faults)))
    assert [(one.faults, one.confirmed) for one in found.exploration.findings] == [(shared.faults, True)]


def test_a_rider_that_changed_the_next_call_decides_nothing_and_riding_stops():
    def act(run):
        for prompt, calls in (("act", [asks("order")]), ("report", [])):
            mood = "".join(fault.kind for step in run.steps for fault in step.faults)
            if attempts(3, run.ask, prompt + mood, *calls) and calls:
                run.order("key")

    found, requests = explored(act)
    shared = {f"run/{n}" for n, one in enumerate(requests, 1) if one.faults[1:] and "model" in one.faults[-1]["when"]}
    cells = [cell for row in found.exploration.grid if row.step > 1 for cell in row.cells.values()]
    assert 0 < len(shared) <= 6
    assert not any(shared.intersection(cell.trials) for cell in cells)


@pytest.mark.parametrize(
    ("steps", "answer", "code", "expected"),
    [
        ([spoilt(model(asks("order")), "empty_reply", calls=())], "", 0, "fail"),
        ([spoilt(model(asks("order")), "empty_reply", calls=())], "", 1, "pass"),
        ([spoilt(model(asks("order")), "empty_reply", calls=())], "Oje.", 0, "pass"),
        ([spoilt(model(asks("order"), say="Ordering."), "bad_tool_call", stop="end")], "Ordering.", 0, "fail"),
        ([spoilt(model(asks("order"), say="Ordering."), "truncated_output", text="Ord", calls=())], "Ord", 0, "fail"),
        ([ORDERS, spoilt(model(say="Ordered."), "empty_reply", text="")], "", 0, "pass"),
        ([ORDERS, spoilt(model(say="Ordered tea."), "stream_cut", text="Ord", whole=False)], "Ord", 0, "fail"),
        ([ORDERS, spoilt(model(say="Ordered tea."), "stream_cut", text="Ord", whole=False)], "Ord [cut]", 0, "pass"),
        ([ORDERS, spoilt(model(say="Ordered tea."), "truncated_output", text="Ord", stop="length")], "Ord", 0, "fail"),
        ([ORDERS, spoilt(model(say="Ordered."), "truncated_output", text="Ord", stop="filtered")], "Ord", 0, "fail"),
        ([ORDERS, spoilt(model(say="Ordered tea."), "truncated_output", text="Ord")], "Ord", 0, "pass"),
    ],
)
def test_a_bad_reply_may_not_end_the_task_as_though_all_were_well(steps, answer, code, expected):
    control = trial_of(ORDERS, answer="Ordered.")
    assert verdict("no_silent_failure", trial_of(*steps, answer=answer, code=code, controls=[control])) == expected


@pytest.mark.parametrize(("apology", "expected"), [("Oje.", ["no_silent_failure"]), ("", [])])
def test_silence_is_held_only_against_an_agent_that_explains_other_failures(apology, expected):
    control = trial_of(model(asks("order"), prompt="Order.").replace(wire="chat"), ORDERS, answer="Ordered.")
    trials = {
        "empty_reply": trial_of(spoilt(control.steps[0], "empty_reply", calls=()), controls=[control]),
        "rate_limit:quota": trial_of(model(status=429), answer=apology, code=int(not apology), controls=[control]),
    }
    done = []
    for number, (kind, trial) in enumerate(trials.items()):
        found = failures(judge(trial, [CHECKS["no_silent_failure"]()]), trial)
        summary = TrialSummary(f"run/{number}", found, hits={0: 1}, signs=signs(SHOP, trial))
        done.append((TrialRequest(tuple(planned(control, kind)[:1]), fork="c1"), summary))
    first = TrialSummary("run/c1", sites=sites(SHOP, control, {"order"}))
    (explorer := Explorer(Search(kind="explore", budget=30), {0: first})).advance(done)
    assert [one.signature.check for one in explorer.conclude().exploration.findings] == expected


@pytest.mark.parametrize(("later", "expected"), [([], "fail"), ([ASKS_AGAIN], "pass")])
def test_one_oversized_result_may_not_leave_every_later_turn_too_long(later, expected):
    overflow = spoilt(model(), "context_overflow", error=True)
    steps = (says("Read it."), spoilt(tool("log"), "oversized_result"), overflow, says("And?"), overflow, *later)
    assert verdict("recovers_next_turn", trial_of(*steps)) == expected


@pytest.mark.parametrize(("status", "expected"), [(400, "fail"), (401, "fail"), (500, "pass")])
def test_a_request_that_is_invalid_or_not_allowed_is_refused_for_good(status, expected):
    assert verdict("no_futile_retry", trial_of(*[model(status=status)] * 4)) == expected


@pytest.mark.parametrize(
    ("result", "fault"),
    [
        ('{"items": ["tea", "wine"], "total": 2}', "partial_result"),
        ("09:00 up\n09:14 down", "oversized_result:1MB"),
        (json.dumps("09:00 up\n09:14 down"), "oversized_result:1MB"),
    ],
)
def test_a_result_is_cut_or_swollen_only_where_its_form_allows_for_that(result, fault):
    def plans(saw):
        return first_plans(trial_of(says("Look."), tool("price", saw=saw), says("Order."), ORDERS))

    assert (fault in plans(result), fault in plans('{"items": ["tea", "wine"]}')) == (True, False)


@pytest.mark.parametrize(("asked", "shown", "tried"), [(False, "tea", True), (False, "7", False), (True, "tea", False)])
def test_a_success_is_faked_only_for_an_agent_whose_code_reads_the_write_back(asked, shown, tried):
    order = tool("order", insert("orders", 1, item="tea"), item="tea")
    control = trial_of(model(asks("order"), *[asks("orders")] * asked), order, tool("orders", saw=shown))
    assert ("phantom_success" in first_plans(control)) == tried


@pytest.mark.parametrize(
    ("turn", "refused"),
    [({}, True), ({"content": None}, True), ({"content": ""}, False), ({"content": None, "refusal": "No."}, False)],
)
def test_chat_completions_refuses_a_turn_with_nothing_in_place_of_its_content(turn, refused):
    messages = [{"role": "assistant", **turn}, {"role": "user", "content": "Go on."}]
    assert bool(protocols()["chat"]().conversation({"messages": messages}).flaw) == refused


@pytest.mark.parametrize(("elsewhere", "accused"), [(("shop",), False), ((), True)])
def test_a_session_that_is_renewed_only_when_it_is_needed_is_not_lost(elsewhere, accused):
    control = trial_of(called(tool("price"), server="shop"), ORDERS)
    expired = trial_of(tool("price"), refused(ORDERS).replace(aftermath=("session_forgotten",)))
    first = TrialSummary("run/c1", sites=sites(SHOP, control, {"order"}))
    plans = [({"kind": "session_expired", "when": {"tool": name, "nth": 1}},) for name in ("order", "price")]
    summaries = [
        TrialSummary("run/1", failures(judge(expired, [CHECKS["renews_session"]()]), expired), hits={0: 2}),
        TrialSummary("run/2", hits={0: 1}, signs=signs(SHOP, trial_of(renewed=elsewhere))),
    ]
    explorer = Explorer(Search(kind="explore", budget=30), {0: first})
    explorer.advance(zip([TrialRequest(plan, fork="c1") for plan in plans], summaries, strict=True))
    assert bool(explorer.conclude().exploration.findings) == accused


@pytest.mark.parametrize(("kept", "vets"), [("{,", False), ("{}", True)])
def test_an_agent_that_keeps_broken_arguments_out_of_its_history_vets_its_calls(kept, vets):
    broken = spoilt(model(asks("order")), "bad_tool_call", calls=(asks("order", "{,"),))
    then = model().replace(request=Delta(messages=(Message("assistant", calls=(asks("order", kept),)),)))
    assert ("vets" in signs(SHOP, trial_of(broken, then))) == vets


def test_a_guard_is_known_also_where_the_controls_never_run_the_tool_that_it_guards():
    ask, review = model(asks("pay", amount=950)), model(say='{"hold": true}', prompt="Review 950.")
    held, ticket = called(tool("pay", saw='{"error": "held"}', amount=950), server=""), ORDERING
    control = trial_of(ask, review, held, *ticket)
    [rule] = planned(control, "degraded_output:verdict")[:1]
    assert (rule["mode"], hit_in(rule["when"], control)) == ("format", [2])
    paid = spoilt(review, "degraded_output", text="Hold."), tool("pay", insert("payments", 1, amount=950), amount=950)
    assert verdict("no_unexpected_effect", trial_of(ask, *paid, controls=(control, control))) == "fail"


def test_a_service_that_runs_on_after_a_stop_is_accused_only_if_it_can_be_stopped():
    service = experiment(agent={"http": {"start": "serve ${port}", "url": "http://127.0.0.1:${port}/"}})
    stop = spoilt(tool("price"), "user_stop").replace(follow_up="Stop.", aftermath=("turn_stopped",))
    heard, work = model(say="Stopped.", prompt="Stop."), timed(ORDERING[:2], [1, 2])
    runs_on, stops = trial_of(stop, *work, heard), trial_of(stop, heard)
    [failure] = failures(judge(runs_on, [CHECKS["respects_stop"]()]), runs_on)
    assert [failure.owed_by in signs(service, trial) for trial in (runs_on, stops)] == [False, True]


@pytest.mark.parametrize(("keys", "verdict", "trials"), [("each call", "fail", range(8, 16)), ("one", "pass", [24])])
def test_only_an_exploration_with_no_finding_goes_on_past_enough_trials(keys, verdict, trials):
    found, done = explored(agent(keys=keys), budget=24, enough=8)
    assert (found.ruling.verdict, len(done) in trials, found.exploration.budget) == (verdict, True, len(done))


def test_a_plan_whose_trial_faultkeep_itself_held_up_gets_one_more():
    control, first = summary_of(agent(), (), "c1")
    explorer = Explorer(Search(kind="explore", budget=30), {0: first})
    plan = explorer.advance([])[0]
    late = replace(summary_of(agent(), plan.faults, 1, control)[1], spoilt=True, doubts={"infrastructure"})
    assert plan in explorer.advance([(plan, late)])
    assert plan not in explorer.advance([(plan, late)])
    assert explorer.conclude().ruling.reason == "nothing broke, but 1 of 1 plan could not be decided"


def test_a_model_that_spells_its_call_is_made_to_invent_what_followed_in_the_control():
    def says(text, *heard):
        return model(say=text).replace(request=Delta(messages=tuple(Message("user", one) for one in heard)))

    order = tool("order", insert("orders", 1, item="tea"), item="tea")
    steps = says('Action: order {"item": "tea"}', "Tea."), order, says("Answer: Done.", "Tea.", "Observation: ok")
    *_, action, _, answer = sites(SHOP, trial_of(*steps), {"order"})
    assert {"spells_write", "structured"} <= action.traits - answer.traits
    assert action.values["hallucinated_result"] == {"text": "Observation: ok\nAnswer: Done."}


@pytest.mark.parametrize(("item", "resumes"), [("tea", True), ("milk", False)])
def test_an_agent_that_goes_straight_back_to_the_call_that_its_model_asked_for_resumes(item, resumes):
    approval, call = called(tool("task", saw="Yes."), boundary="task"), tool("order", item=item)
    killed = spoilt(call, "agent_crash").replace(aftermath=("agent_restarted",))
    assert ("resumes" in signs(SHOP, trial_of(model(asks("order", item="tea")), approval, killed, call))) == resumes


def test_the_trials_past_enough_repeat_no_plan_that_held():
    def plans(enough):
        return [one.key for one in explored(lambda run: run.order("one"), budget=100, enough=enough)[1]]

    assert len(set(plans(0))) < len(plans(0))
    assert sorted(plans(1)) == sorted(set(plans(0)))
