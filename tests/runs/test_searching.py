import shutil
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.experiments import BOOK, LOST_REPLY, NO_DUPLICATE, booking
from tests.support.lab import ROOT, until
from tests.support.provider import Provider
from tests.support.twins import benchmark_agent

slow = pytest.mark.slow
LOOK = {"tool": "list_bookings", "arguments": {"guest": "Ada"}}
UNSURE = {"say": "I do not know whether the room was booked."}
READS_BACK = [
    {"when": {"turn": 1}, "call": BOOK},
    {"when": {"tool": "create_booking", "contains": "timed out"}, "call": LOOK},
    {"when": {"contains": '"rooms": []'}, "call": BOOK},
    {"when": {"matches": r'"booking"|\[12'}, "say": "Booked room 12 for Ada."},
    UNSURE,
]


def bare(*flags, **changes):
    return booking(*flags, **{"faults": None, "checks": None, "trials": None, "controls": 1, **changes})


def example(lab, folder, name):
    """A copy of an example's file, with only its agent, model, task and world."""
    path = shutil.copytree(ROOT / "examples" / folder, lab.folder / folder) / name
    path.write_text(path.read_text().partition("\nfaults:")[0] + "\ncontrols: 1\n")
    return path


def explore(lab, file, *arguments):
    done = lab.start("explore", file, "--json", *arguments).finish(600)
    assert done.code == {"pass": 0, "fail": 1, "unknown": 3}.get(done.json.get("verdict")), done
    return done.json


def plans(result):
    return [[rule["kind"] for rule in finding["faults"]] for finding in result["exploration"]["findings"]]


def test_explore_finds_the_double_booking_and_prints_a_plan_that_can_be_pasted(lab):
    file = lab.folder / lab.write(bare())
    done = lab.cli("explore", file, "--budget", 2)
    assert (done.code, "FAIL  no_duplicate_effect" in done.out, "confirmed: 1 of 1" in done.out) == (1, True, True), (
        done
    )
    file.write_text(file.read_text() + done.out[done.out.index("faults:") :].partition("\n\n")[0])
    again = lab.cli("run", file, "--trials", 1)
    assert "FAIL  no_duplicate_effect" in again.out
    assert "faultkeep shrink booking-" in again.out


@slow
def test_a_search_is_a_run_whose_trials_can_be_used_but_give_no_rates(lab):
    result = explore(lab, lab.write(bare()), "--budget", 2, "--id", "found")
    assert lab.cli("show", "found", "--json").json == result
    assert result["scenarios"][0]["pass_rate"] is None
    assert [(row["name"], row["search"]) for row in lab.cli("list", "runs", "--json").json] == [("found", "explore")]
    assert "no rates" in lab.cli("compare", "found", "found").err
    assert lab.cli("drift", "--window", "1h", "--json").json["experiments"][0]["experiment"] is None
    # The first trial is a fork.
    assert any(step["replayed"] for step in lab.cli("show", "found/1", "--json").json["steps"])
    assert lab.cli("export", "found/1", "-o", "case.yaml").code == 0
    assert lab.cli("replay", "case.yaml", "--json").json["verdict"] == "fail"
    assert lab.cli("shrink", "found/1", "--budget", 4, "--json").json["faults"][0]["kind"] == "lost_reply"
    assert "is a control" in lab.cli("shrink", "found/c1").err
    assert "It has: no_duplicate_effect:bookings:insert" in lab.cli("shrink", "found/1", "--keep", "no_loop").err
    (lab.folder / "seed.sql").write_text("CREATE TABLE other (id);")
    assert "seed.sql changed since" in lab.cli("shrink", "found/1").err


@slow
def test_explore_finds_langchains_wrong_payment(lab):
    result = explore(lab, example(lab, "langchain", "stream_cut.yaml"), "--budget", 4)
    [wrong] = [one for one in result["exploration"]["findings"] if one["faults"][0]["kind"] == "stream_cut"]
    assert "amount=12 where the controls have amount=1250" in wrong["reason"]


@slow
def test_explore_finds_a_failure_that_takes_two_faults(lab):
    result = explore(lab, lab.write(bare(model={"script": READS_BACK})), "--budget", 18)
    assert ["lost_reply", "stale_read"] in plans(result)
    assert not {"lost_reply", "stale_read"} & {plan[0] for plan in plans(result) if len(plan) == 1}


@slow
def test_explore_does_not_accuse_the_sturdy_agent(lab):
    result = explore(lab, example(lab, "booking", "sturdy.yaml"), "--budget", 30)
    assert (result["verdict"], plans(result)) == ("pass", [])
    # Its model retries three times in four, so under a lasting timeout its retries may look like a loop.
    checks = (check for trial in result["trials"] for check in trial["checks"])
    assert {check["kind"] for check in checks if check["verdict"] == "fail"} <= {"no_loop"}


@slow
@pytest.mark.parametrize(
    ("agent", "fault"),
    [
        ("15-replies-off-by-one", "latency"),
        ("68-result-without-call", "bad_tool_call:reused_id"),
        ("86-character-split-in-stream", "choppy_stream"),
        ("95-unread-stderr", "noisy_server"),
        ("98-revived-turn", "user_stop:stop"),
        ("106-skipped-stream-event", "garbled_event"),
        ("112-append-after-torn-line", "agent_crash:saving"),
        ("113-discovery-failure-swallowed", "listing_error"),
        ("114-refusal-read-as-consent", "approval_denied"),
        ("117-reader-quits-on-stray-line", "noisy_server"),
        ("153-long-line-kills-reader", "noisy_server"),
        ("173-batch-outlives-stop", "user_stop:stop"),
        ("183-interleaved-fragments", "stream_quirk:interleaved"),
        ("197-unknown-content-unanswered", "unreadable_content"),
        ("260-token-never-refreshed", "auth_error:token"),
        ("294-newest-message-wins", "second_message"),
        ("297-refresh-on-reader-thread", "noisy_server"),
        ("323-nameless-call-kept", "bad_tool_call:empty_name"),
        ("326-preview-parse-runs", "truncated_output:end"),
        ("357-stop-before-tool", "user_stop:reply"),
        ("369-filtered-draft", "truncated_output:filtered"),
        ("393-late-steer-stranded", "second_message:reply"),
        ("413-one-waiting-slot", "second_message:two"),
        ("433-refusal-leaves-call-parked", "approval_denied"),
        ("437-tools-share-one-session-slot", "another_user"),
        ("443-repeated-fragment-dropped", "stream_quirk:characters"),
        ("445-invented-observation", "hallucinated_result"),
        ("457-append-overwrites-other-note", "state_conflict:after"),
        ("461-expired-chain-sends-only-tail", "response_expired"),
        ("479-write-from-old-read", "state_conflict:after"),
    ],
)
def test_a_fault_tells_an_agent_with_its_bug_from_the_fixed_twin(lab, agent, fault):
    folder = benchmark_agent(lab, agent)
    for twin, found in (("fragile", [[fault.partition(":")[0]]]), ("sturdy", [])):
        file = folder / f"{twin}.yaml"
        file.write_text(f"{file.read_text()}controls: 1\n")
        assert plans(explore(lab, file, "--fault", fault, "--budget", 2)) == found


@slow
def test_a_client_on_the_older_event_stream_learns_that_its_session_is_gone(lab):
    folder = benchmark_agent(lab, "199-stream-drop-only-logged")
    result = explore(lab, folder / "sturdy.yaml", "--fault", "session_expired", "--budget", 2)
    assert (plans(result), len(result["trials"])) == ([], 2)


@slow
@pytest.mark.parametrize("fault", ["listing_error:handshake", "concurrent_request:service"])
def test_a_service_with_a_lock_and_a_short_timeout_gets_its_work_done_and_judged(lab, fault):
    result = explore(lab, benchmark_agent(lab, "340-inbox-worker") / "sturdy.yaml", "--fault", fault, "--budget", 1)
    [trial] = result["trials"]
    assert trial["outcome"] == "complete"
    assert not {"infrastructure", "fault_fired"} & {check["kind"] for check in trial["checks"]}


def ten_calls(messages):
    """With the answer, 21 steps. It goes on after an error, so a fork pays for all that follows."""
    results = [message["content"] for message in messages if message["role"] == "tool"]
    guest = {"guest": f"Guest {len(results) // 2}"}
    call = ("create_booking", {**guest, "room": 12}) if len(results) % 2 else ("list_bookings", guest)
    return [call] if len(results) < 10 else UNSURE["say"]


def model_calls(lab, result):
    steps = [step for trial in (*result["controls"], *result["trials"]) for step in lab.steps(trial)]
    return sum(step.call.boundary == "model" and step.forwarded for step in steps)


@slow
def test_forks_spare_most_model_calls_and_those_do_not_count_against_the_budget(lab):
    with Provider(ten_calls) as provider:
        experiment = bare("deadline", model={"upstream": provider.url}, budget={"model_calls": 200})
        result = explore(lab, lab.write(experiment), "--budget", 30)
    print(len(provider.requests), model_calls(lab, result))
    assert (len(result["trials"]), result["stopped"], result["exploration"]["forked"]) == (30, "", True)
    assert len(provider.requests) <= 0.6 * model_calls(lab, result)
    assert model_calls(lab, result) > 200


@slow
def test_an_agent_that_cannot_be_forked_is_explored_within_its_budget_and_that_is_said(lab):
    with Provider() as provider:
        experiment = bare("erratic", model={"upstream": provider.url}, concurrency=1, budget={"model_calls": 16})
        done = lab.cli("explore", lab.write(experiment))
    assert len(provider.requests) == 16
    assert all(text in done.out for text in ("cannot be forked", "budget.model_calls", "FAIL  no_duplicate_effect"))


@slow
@pytest.mark.parametrize("then", ["resume", "cancel"])
def test_a_search_outlives_its_worker(lab, then):
    run, reached, killed = f"cut-{then}", threading.Event(), threading.Event()
    with Provider() as provider:

        def pause(name, trial):
            if name == "model_request" and trial == f"{run}/3" and not killed.is_set():
                reached.set()
                killed.wait(60)

        provider.on_moment = pause
        file = lab.write(bare(model={"upstream": provider.url}, concurrency=1))
        command = lab.start("explore", file, "--id", run, "--budget", 6)
        until(reached.is_set, "the third trial, a fork, to go live")
        command.signal(signal.SIGKILL)
        command.finish()
        killed.set()
        assert f"faultkeep resume {run}" in lab.cli("show", run).out
        lab.cli(then, run)
        result = lab.cli("wait", run, "--json").json
    assert (result["verdict"], plans(result)[0]) == ("fail", ["lost_reply"])
    assert (result["status"], len(result["trials"])) == {"resume": ("finished", 6), "cancel": ("stopped", 3)}[then]
    assert result["trials"][2]["resumes"] == (then == "resume")


def noise(count):
    """Faults that all fire, and that do no harm."""
    targets = [{"model": "*"}, {"tool": "create_booking"}]
    return [{"kind": "latency", "delay": f"{n + 1}ms", "when": targets[n % 2]} for n in range(count)]


@slow
@pytest.mark.parametrize("seed", [1, 2])
def test_twelve_faults_shrink_to_the_one_under_which_a_real_agent_fails_half_the_time(lab, seed):
    script = [READS_BACK[0], {"when": {"contains": "timed out"}, "choose": [{"call": BOOK}, UNSURE]}, {"say": "Done."}]
    faults = [*noise(11)[: 4 * seed], LOST_REPLY, *noise(11)[4 * seed :]]
    run = lab.run(booking(routed=True, model={"script": script}, faults=faults, trials=6, seed=seed))
    failed = next(trial for trial in run["trials"] if trial["verdict"] == "fail")
    result = lab.start("shrink", failed["id"], "--json").finish(600).json
    print(len(result["trials"]), result["reproduction_rate"])
    assert (result["faults"], result["shrinking"]["budget_ran_out"]) == ([LOST_REPLY], False)
    assert 0 < result["reproduction_rate"] < 1


@slow
def test_a_plan_with_two_failures_keeps_the_one_asked_for(lab):
    outage = {"kind": "error", "when": {"model": "*", "nth": 3}}
    run = lab.run(booking(faults=[LOST_REPLY, outage], checks=[NO_DUPLICATE, {"kind": "no_crash"}]))
    for keep, kind in (("bookings", "lost_reply"), ("no_crash", "error")):
        done = lab.cli("shrink", run["trials"][0]["id"], "--keep", keep, "--budget", 12)
        assert f"shrank to 1:\nfaults:\n  - {{kind: {kind}," in done.out
        assert "smallest" not in done.out


def test_an_exploration_that_saw_no_write_does_not_pass_a_tool_that_is_not_known_to_read(lab):
    env = {"FAULTKEEP_WORLD": str(lab.folder / "own.db")}
    with closing(sqlite3.connect(env["FAULTKEEP_WORLD"])) as connection:
        connection.executescript((lab.folder / "seed.sql").read_text())
    experiment = bare(servers={"hotel": {"command": "${python} desk.py", "env": env}}, checks=[{"kind": "no_loop"}])
    result = explore(lab, lab.write(experiment), "--budget", "1", "--fault", "rate_limit")
    assert (result["verdict"], result["reason"].partition(",")[0]) == ("unknown", "create_booking may write")
