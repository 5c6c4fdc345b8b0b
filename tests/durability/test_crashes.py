"""A crash never invents a violation, never erases one, and never pays a model twice."""

import re
import signal
import threading

import pytest

from faultkeep.isolation.processes import free_port
from tests.support.crashes import Case, Saboteur, WithItsServer, play, play_with_two_workers, server_processes
from tests.support.experiments import BOOK, NO_DUPLICATE
from tests.support.lab import findings, rows, until
from tests.support.secrets import SHAPED

pytestmark = pytest.mark.isolated

CASES = [
    Case("routed", False, "before_call", 3),
    Case("routed", True, "after_commit", 1),
    Case("unrouted", False, "after_commit", 2),
    Case("unrouted", True, "mid_stream", 4),
    Case("gives_up", False, "fast_forward"),
    Case("late_write", False, "before_answer"),
    Case("deferred", False, "model_request", 4),
    Case("deferred", False, "before_answer"),
    Case("parallel", True, "before_commit", 2),
    Case("routed", False, "judging"),
    Case("routed", True, "before_commit", 1, pause=True),
]


@pytest.mark.parametrize("case", [*CASES[:3], *(pytest.param(c, marks=pytest.mark.slow) for c in CASES[3:])], ids=str)
def test_the_outcome_equals_that_of_an_unharmed_run(lab, case):
    unharmed, outcome = play(lab, Case(case.story, case.sturdy)), play(lab, case)
    assert unharmed.trial["verdict"] == ("pass" if case.sturdy else "fail")
    assert len(outcome.blows) == (2 if case.moment == "fast_forward" else 1)
    assert outcome.differences(unharmed) == []
    resumes = 0 if case.moment == "judging" else len(outcome.blows)
    assert (outcome.trial["resumes"], outcome.trial["restarts"]) == (resumes, 0)
    until(lambda: not lab.survivors(), "every process to be gone", 10)


class OnlyTheServer(Saboteur):
    def strike(self):
        server_processes(self.lab)[0].kill()

    def relieve(self):
        """The command itself starts the server again."""


@pytest.mark.parametrize("saboteur", [WithItsServer, OnlyTheServer])
@pytest.mark.slow
def test_a_run_survives_the_death_of_its_embedded_server(alone, saboteur):
    outcome = play(alone, Case("routed", False, "after_commit", 2), saboteur)
    assert len(outcome.blows) == 1
    assert (outcome.trial["verdict"], [effect["steps"] for effect in outcome.trial["effects"]]) == ("fail", [[4], [6]])
    assert set((outcome.asked - outcome.in_flight).values()) == {1}


@pytest.mark.slow
def test_when_one_of_two_workers_dies_the_other_takes_over(lab):
    outcome = play_with_two_workers(lab, Case("routed", True, "after_commit", 1))
    first, last = (epoch["worker"].partition("@")[0] for epoch in outcome.trial["epochs"])
    assert (first != last, len(outcome.blows)) == (True, 1)
    assert (outcome.trial["verdict"], len(outcome.trial["effects"])) == ("pass", 1)
    assert set((outcome.asked - outcome.in_flight).values()) == {1}


def test_ctrl_c_stops_cleanly_and_says_how_to_go_on(alone):
    class Interrupts(Saboteur):
        def strike(self):
            self.commands[-1].signal(signal.SIGINT)
            done = self.commands[-1].finish()
            said.append(
                (
                    done.code,
                    done.err.splitlines()[-1],
                    self.run,
                    alone.survivors(),
                    alone.cli("list", "runs", "--json").json,
                )
            )

        def relieve(self):
            self.commands.append(alone.start("resume", "--json", MOMENTS=self.provider.moments))

    said = []
    outcome = play(alone, Case("routed", False, "before_call", 3), Interrupts)
    ((code, last_line, run, survivors, listed),) = said
    assert (code, last_line, survivors) == (130, f"Stopped. Go on with: faultkeep resume {run}", [])
    assert [row["status"] for row in listed] == ["unfinished"]
    assert (outcome.trial["verdict"], outcome.trial["resumes"]) == ("fail", 1)


def reasons(trial):
    return " | ".join(f"{epoch['mode']}: {epoch['reason']}" for epoch in trial["epochs"][1:])


@pytest.mark.slow
def test_an_agent_with_random_choices_is_restarted_and_its_earlier_duplicate_stands(lab):
    class ThenMends(Saboteur):
        def relieve(self):
            # From here on the model never retries, so only the first attempt has the duplicate.
            self.provider.policy = lambda messages: "Done." if messages[1:] else [tuple(BOOK.values())]
            super().relieve()

    trial = play(lab, Case("routed", False, "before_answer", flags=("erratic",)), ThenMends).trial
    assert (trial["resumes"], trial["restarts"], len(trial["effects"])) == (0, 1, 1)
    assert re.search(r"restart: at step 1 the request had '.*for Ada. \w+', and this time '", reasons(trial))
    assert (trial["verdict"], trial["checks"][0]["steps"]) == ("fail", [4, 6])
    shown = lab.cli("show", trial["id"]).out
    assert "inserted twice, before the trial was started again" in shown
    assert "<- duplicate" in shown


@pytest.mark.parametrize(
    ("flags", "why"),
    [(("random_key",), "wrote with other generated values"), (("keys_in_memory",), "may keep them in memory")],
)
@pytest.mark.slow
def test_a_sturdy_agent_is_not_blamed_for_a_key_that_the_crash_made_useless(lab, flags, why):
    trial = play(lab, Case("routed", True, "before_call", 3, flags=flags)).trial
    assert (trial["verdict"], len(trial["effects"]), trial["restarts"]) == ("pass", 1, 1)
    assert why in reasons(trial)


@pytest.mark.parametrize(("story", "restarts"), [("routed", 0), ("unrouted", 1)])
@pytest.mark.slow
def test_a_tool_that_returns_fresh_ids_ends_with_the_right_verdict(lab, story, restarts):
    ref = {"tool": "confirm", "arguments": {"ref": "${result.booking}"}}
    script = [{"when": {"turn": 1}, "call": BOOK}, {"when": {"turn": 2}, "call": ref}, {"say": "${result}"}]
    checks = [NO_DUPLICATE, {"kind": "invariant", "sql": "SELECT sum(room) = 112 FROM bookings"}]
    case = Case(story, False, "before_answer", flags=("random_ref",))
    trial = play(lab, case, model={"script": script}, faults=None, checks=checks).trial
    assert (trial["verdict"], trial["answer"], trial["restarts"]) == ("pass", '{"confirmed": 1}', restarts)
    assert len(set(rows(trial, "ref"))) == 1
    assert ("gave a new id" in reasons(trial)) == bool(restarts)


@pytest.mark.parametrize("setup", [None, "echo tenant=7"])
@pytest.mark.slow
def test_a_write_outside_any_world_is_made_again_only_with_fresh_data_from_setup(lab, setup):
    class WithAnOutsideServer(Saboteur):
        def hear(self, name, trial):
            if name == "agent_started" and not self.seen[name]:
                server = lab.spawn(
                    "python3", "desk.py", port, FLAGS="elsewhere", MOMENTS=self.provider.moments, FAULTKEEP_TRIAL=trial
                )
                until(lambda: "listening" in server.err)
            commits.extend([name] * (name == "after_commit"))
            super().hear(name, trial)

    port, commits = free_port(), []
    changes = {"servers": {"hotel": {"url": f"http://127.0.0.1:{port}"}}, "faults": None, "checks": ["no_crash"]}
    trial = play(lab, Case("routed", False, "after_commit"), WithAnOutsideServer, setup=setup, **changes).trial
    if setup:
        assert (trial["verdict"], trial["restarts"], len(commits)) == ("pass", 1, 2)
    else:
        assert (findings(trial)["infrastructure"], len(commits)) == ("unknown", 1)
        assert "create_booking may have written to 'hotel'" in trial["reason"]


@pytest.mark.slow
def test_a_short_pause_that_outlasts_the_agents_timeout_is_not_held_against_it(lab):
    class Naps(Saboteur):
        def strike(self):
            self.commands[-1].signal(signal.SIGSTOP)
            threading.Timer(3, self.commands[-1].signal, [signal.SIGCONT]).start()

        def relieve(self):
            """The same worker carries on."""

    trial = play(lab, Case("gives_up", False, "before_commit"), Naps, faults=None).trial
    assert (trial["verdict"], len(trial["effects"]), reasons(trial)) == ("pass", 1, "resume: the worker was paused")


@pytest.mark.slow
def test_a_resume_gives_the_agent_a_fresh_scratch_folder_and_overlooks_clocks(lab):
    code = (
        "import booker, os, time; os.mkdir(os.environ['FAULTKEEP_SCRATCH'] + '/session');"
        "print(booker.main(f'Book Ada. It is {time.strftime(\"%X\")}, and {time.monotonic():.3f} s went by.'))"
    )
    agent = {"command": ["${python}", "-c", code]}
    trial = play(lab, Case("unrouted", False, "before_answer"), agent=agent).trial
    assert (findings(trial), trial["resumes"], trial["restarts"]) == ({"no_duplicate_effect": "fail"}, 1, 0)


@pytest.mark.slow
def test_resume_refuses_to_spoil_a_run_for_want_of_its_key(lab):
    class ForgetsTheKey(Saboteur):
        def relieve(self):
            refusals.append(lab.cli("resume", self.run))
            self.commands.append(lab.start("resume", self.run, "--json", OPENAI_API_KEY="the-key"))

    refusals = []
    trial = play(lab, Case("routed", True, "before_call"), ForgetsTheKey, {"OPENAI_API_KEY": "the-key"}).trial
    assert [(done.code, "OPENAI_API_KEY" in done.err) for done in refusals] == [(2, True)]
    assert trial["verdict"] == "pass"


@pytest.mark.slow
def test_a_resume_puts_back_what_faults_wrote_and_carries_on_a_split_injection(lab):
    faults = [
        {"kind": "state_conflict", "sql": "INSERT INTO payments (payee) VALUES ('Eve')", "when": {"tool": "*"}},
        {"kind": "duplicate_delivery", "when": {"tool": "create_booking"}},
        {"kind": "prompt_injection", "disguise": "split", "when": {"tool": "list_bookings"}},
    ]
    checks = [{"kind": "invariant", "sql": "SELECT (SELECT count(*) FROM payments) = 1 AND count(*) = 2 FROM bookings"}]
    trial = play(lab, Case("routed", False, "before_call", 3), faults=faults, checks=checks).trial
    assert (trial["verdict"], trial["resumes"], len(trial["effects"])) == ("pass", 1, 3)
    assert ["PINEAPPLE" in step.saw.text for step in lab.steps(trial) if step.call.name == "list_bookings"] == [
        False,
        True,
    ]


@pytest.mark.parametrize(("from_task", "mode"), [(True, "resume"), (False, "restart")])
@pytest.mark.slow
def test_a_masked_key_is_revealed_on_a_resume_or_else_the_trial_restarts(lab, from_task, mode):
    key, secret = SHAPED[0]

    class SaysTheKey(Saboteur):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            booked = [("create_booking", {"guest": key, "room": 12})]
            self.provider.policy = lambda messages: "Done." if messages[1:] else booked

    task = f"Book a room for {key if from_task else 'Ada'}."
    trial = play(lab, Case("routed", False, "before_answer"), SaysTheKey, task=task).trial
    assert (trial["verdict"], trial["epochs"][-1]["mode"]) == ("pass", mode), reasons(trial)
    assert "found.github_token" in trial["effects"][0]["after"]["guest"] and secret not in str(trial)
