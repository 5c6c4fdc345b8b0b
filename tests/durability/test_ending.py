"""Every run ends, and load alone costs no epoch."""

import asyncio
import os
import signal
import sys
import time

import psutil
import pytest
from temporalio.service import RPCError, RPCStatusCode

from faultkeep import Check, passed
from faultkeep.checks import CHECKS
from faultkeep.core.evidence import Evidence, Exit, TrialEnd
from faultkeep.evidence.archive import Archive
from faultkeep.evidence.home import Home
from faultkeep.evidence.store import FolderStore
from faultkeep.isolation.forks import run_check, stoppable
from faultkeep.runtime.connection import connect
from faultkeep.trial.clock import Clock, Lease
from faultkeep.verdicts.trial import judge
from tests.support.experiments import BOOKED_ONCE, booking, program
from tests.support.lab import findings, until

TRIAL = Evidence(task="Pay.", closing=TrialEnd(exit=Exit(code=0, answer="a" * 60 + "!")))
PLUGINS = """
import ctypes, pathlib, time
from faultkeep import Check, passed
from faultkeep.faults.base import Fault

class Endless(Check):
    layer = "communication"
    def judge(self, trial):
        pathlib.Path("judging").touch()
        ctypes.PyDLL(None).sleep(3600)

class Busy(Fault):
    async def apply(self, call, forward, context):
        ctypes.PyDLL(None).sleep(13)
        return await forward(call)
"""


def plugin(work):
    class Own(Check):
        layer = "communication"

        def judge(self, trial):
            return work()

    return Own(kind="own")


def results(*checks):
    return [(one.verdict, one.reason) for one in judge(TRIAL, checks, run=run_check).checks]


@pytest.mark.parametrize(
    "check",
    [plugin(lambda: time.sleep(3600)), CHECKS["answer"](kind="answer", matches="^(a+)+$")],
    ids=["code", "regex"],
)
def test_a_users_endless_check_is_stopped_and_the_others_stand(check, monkeypatch):
    monkeypatch.setenv("FAULTKEEP_CHECK_TIMEOUT", "0.3")
    (verdict, reason), (other, _) = results(check, CHECKS["answer"](kind="answer", contains="b"))
    assert (verdict, other) == ("unknown", "fail")
    assert "stopped after" in reason


def test_a_check_that_kills_its_process_is_unknown():
    [(verdict, reason)] = results(plugin(lambda: os.kill(os.getpid(), signal.SIGKILL)))
    assert (verdict, "its process" in reason) == ("unknown", True)


def test_only_a_users_check_gets_a_process():
    def where(check):
        return int(run_check(check, lambda: passed(str(os.getpid()))).reason)

    assert where(CHECKS["answer"](kind="answer", contains="a")) == os.getpid()
    assert where(CHECKS["no_pii"](kind="no_pii", patterns=["x"])) != os.getpid()


async def test_cancelling_judging_kills_the_check(tmp_path):
    note = tmp_path / "pid"
    check = plugin(lambda: (note.write_text(str(os.getpid())), time.sleep(3600)))
    judging = asyncio.create_task(stoppable(results, check))
    pid = int(await asyncio.to_thread(until, lambda: note.exists() and note.read_text()))
    judging.cancel()
    await asyncio.to_thread(until, lambda: not psutil.pid_exists(pid), "the check to be killed", 20)


def test_a_stop_signal_is_a_pause_and_holding_the_gil_is_not(alone):
    code = (
        "import ctypes, os, signal; from faultkeep.isolation.pauses import pauses; pauses();"
        "ctypes.PyDLL(None).sleep(2); print(pauses()); ctypes.CDLL(None).usleep(400000);"
        "os.kill(os.getpid(), signal.SIGSTOP); print(pauses())"
    )
    command = alone.spawn(sys.executable, "-c", code)
    until(lambda: psutil.Process(command.process.pid).status() == psutil.STATUS_STOPPED)
    time.sleep(2)
    command.signal(signal.SIGCONT)
    assert command.finish().out.split() == ["0", "1"]


def test_a_threads_first_wait_for_a_processor_is_not_a_pause(alone):
    """A new thread has waited for exactly 0 seconds, as on a system that does not count."""
    code = (
        "import time; from faultkeep.isolation import pauses; waits = iter([0]); time.process_time = lambda: 9;"
        "pauses.cpu_wait = lambda process='': 1 if process else next(waits, 0.001);"
        "pauses.pauses(); time.sleep(0.5); print(pauses.pauses())"
    )
    assert alone.spawn(sys.executable, "-c", code).finish().out.split() == ["0"]


def test_a_short_delay_that_no_signal_explains_is_not_a_pause(alone):
    """With SIGCONT ignored, a stop looks as a hypervisor's delay does."""
    code = (
        "import os, signal, time; from faultkeep.isolation.pauses import pauses;"
        "signal.signal(signal.SIGCONT, signal.SIG_IGN); pauses(); time.sleep(0.4);"
        "os.kill(os.getpid(), signal.SIGSTOP); print(pauses())"
    )
    command = alone.spawn(sys.executable, "-c", code)
    until(lambda: psutil.Process(command.process.pid).status() == psutil.STATUS_STOPPED)
    time.sleep(1.6)
    command.signal(signal.SIGCONT)
    assert command.finish().out.split() == ["0"]


def test_a_stall_is_not_the_agents_time():
    lease = Lease()
    clock, began = Clock(lease.now), time.monotonic()
    time.sleep(0.6)
    read = time.monotonic()
    sent, stalled = lease.stalls(read, read + 1)
    assert sent < read - 0.5
    assert stalled >= 0.6
    assert clock.elapsed < time.monotonic() - began - 0.5


@pytest.mark.slow
def test_a_worker_that_misses_heartbeats_keeps_its_epoch(lab):
    (lab.folder / "own.py").write_text(PLUGINS)
    faults = [{"kind": "own:Busy", "when": {"tool": "create_booking"}}]
    [trial] = lab.run(booking(faults=faults, checks=[BOOKED_ONCE], limits={"time": "12s"}))["trials"]
    assert (trial["verdict"], len(trial["epochs"])) == ("pass", 1)


@pytest.mark.slow
def test_an_endless_check_is_unknown_in_a_run_and_in_judge(lab):
    (lab.folder / "own.py").write_text(PLUGINS)
    result = lab.run(
        program("print(1)", checks=[{"kind": "own:Endless"}]), "--id", lab.mark, FAULTKEEP_CHECK_TIMEOUT="1"
    )
    again = lab.cli("judge", lab.mark, "experiment.yaml", "--json", FAULTKEEP_CHECK_TIMEOUT="1").json
    assert [list(findings(one["trials"][0]).values()) for one in (result, again)] == [["unknown"]] * 2


@pytest.mark.slow
def test_cancel_ends_judging(lab):
    (lab.folder / "own.py").write_text(PLUGINS)
    file = lab.write(program("print(1)", checks=[{"kind": "own:Endless"}]))
    run = lab.start("run", file, "--json", "--id", lab.mark, FAULTKEEP_CHECK_TIMEOUT="3600")
    until((lab.folder / "judging").exists)
    lab.cli("cancel", lab.mark)
    [trial] = run.finish().json["trials"]
    assert trial["verdict"] == "unknown"
    assert "could not be judged: the run was cancelled" in trial["reason"]
    until(lambda: not lab.survivors(), "every process to be gone", 10)


@pytest.mark.slow
def test_the_time_budget_ends_setup(lab):
    [trial] = lab.run(program("print(1)", setup="sleep 3600", budget={"time": "2s"}))["trials"]
    assert (trial["verdict"], "budget.time" in trial["reason"]) == ("unknown", True)
    until(lambda: not lab.survivors(), "every process to be gone", 10)


@pytest.mark.parametrize("registered", [True, False])
async def test_search_attributes_are_found_without_the_operator_service(registered, temporal, tmp_path, monkeypatch):
    async def refuse(*_, **__):
        raise RPCError("Request unauthorized.", RPCStatusCode.PERMISSION_DENIED, b"")

    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal)
    if not registered:
        monkeypatch.setattr("faultkeep.runtime.connection.VERDICT_ATTRIBUTE", "NeverRegistered")
    async with connect(Home(tmp_path), Archive(FolderStore(tmp_path)), print) as connection:
        for call in ("list_search_attributes", "add_search_attributes"):
            monkeypatch.setattr(connection.client.operator_service, call, refuse)
        assert await connection.searchable() == registered
