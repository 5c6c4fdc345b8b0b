"""Finding, starting and ending child processes."""

import asyncio
import fcntl
import os
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from faultkeep.evidence.home import Home
from faultkeep.gateway.servers.stdio import StdioChannel
from faultkeep.isolation import processes, supervisor
from faultkeep.isolation.environment import python_command
from faultkeep.isolation.processes import Launch, Process, find_program, project_python, run_to_end
from faultkeep.runtime.runs import run_lock
from tests.support.lab import until

DAEMON = "import subprocess; print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid, flush=True)"


def test_a_port_that_the_system_offers_twice_goes_to_one_trial_at_a_time(monkeypatch):
    with ExitStack() as both:
        first, second = (processes.reserve_port(both) for _ in range(2))
    offers = iter([first, first, second, first])
    monkeypatch.setattr(processes, "free_port", lambda: next(offers))
    with ExitStack() as both:
        assert [processes.reserve_port(both) for _ in range(2)] == [first, second]
    with ExitStack() as later:
        assert processes.reserve_port(later) == first


def python(code, folder):
    return Launch([sys.executable, "-c", code], os.environ, folder)


async def test_a_stdio_server_is_ready_only_once_it_reads(tmp_path, monkeypatch):
    # On macOS, FIONREAD says 0 of a pipe's writing end.
    monkeypatch.setattr(fcntl, "ioctl", lambda *_: bytes(4))
    code = "import sys, time; time.sleep(0.3); open('started', 'w').close(); sys.stdin.read()"
    channel = await StdioChannel.open("shop", await Process.start(python(code, tmp_path), stdin=True))
    started = (tmp_path / "started").exists()
    await channel.close()
    assert started


async def test_a_process_ends_though_one_that_escaped_holds_its_output(tmp_path):
    process = await Process.start(python(f"{DAEMON}; import os; os.kill(os.getppid(), 9)", tmp_path))
    done = await asyncio.wait_for(process.exit(), 60)
    psutil.Process(int(done.answer)).kill()
    assert done.code == -9


@pytest.mark.parametrize(("handler", "code"), [("lambda *_: sys.exit(7)", 7), ("signal.SIG_IGN", -9)])
async def test_an_interrupt_is_a_sigint_and_then_a_kill(tmp_path, handler, code):
    program = f"import signal, sys, time; signal.signal(signal.SIGINT, {handler}); print(flush=True); time.sleep(600)"
    process = await Process.start(python(program, tmp_path), stdin=True)
    await process.child.stdout.readline()
    process.interrupt(grace=60 if code > 0 else 0.1)
    assert (await asyncio.wait_for(process.exit(), 30)).code == code


def test_with_no_subreaper_a_descendant_in_its_own_session_is_killed():
    watched, lifeline = os.pipe()
    as_macos = f"import runpy, sys; sys.platform = 'darwin'; runpy.run_path({supervisor.__file__!r}, None, '__main__')"
    agent = [sys.executable, "-c", f"{DAEMON}; import time; time.sleep(600)"]
    command = [sys.executable, "-c", as_macos, str(watched), *agent]
    with subprocess.Popen(command, pass_fds=[watched], stdout=subprocess.PIPE) as watching:
        daemon = int(watching.stdout.readline())
        os.close(watched)
        os.close(lifeline)
    until(lambda: not psutil.pid_exists(daemon) or psutil.Process(daemon).status() == psutil.STATUS_ZOMBIE, "its end")


def test_a_tool_install_runs_the_users_code_in_the_users_environment(tmp_path, monkeypatch):
    tool, project = tmp_path / "tool", tmp_path / "project"
    active, near, on_path = tmp_path / "active/bin/python", project / ".venv/bin/python", tmp_path / "bin/python3"
    for program in (active, near, on_path, tool / "bin/python"):
        program.parent.mkdir(parents=True)
        program.touch(0o700)
    monkeypatch.setattr(sys, "prefix", str(tool))
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    monkeypatch.setenv("PATH", str(on_path.parent))
    assert project_python(project) == sys.executable
    (tool / "pipx_metadata.json").touch()
    assert project_python(tool / "examples") == sys.executable
    for expected in (active, near, on_path):
        assert project_python(project / "tests") == str(expected)
        expected.unlink()
    assert project_python(project) == sys.executable


def test_a_relative_folder_on_the_path_starts_from_the_programs_own_folder(tmp_path):
    (program := tmp_path / "env/bin/sh").parent.mkdir(parents=True)
    program.touch(0o700)
    assert find_program("sh", tmp_path, "env/bin:/bin") == str(program)


@pytest.mark.parametrize(
    ("body", "answer", "errors"),
    [
        ("return {'status': enum.Enum('Status', {'DONE': 'done'}).DONE}", '{"status": "done"}', ""),
        ("return {datetime.date(2026, 5, 1): 2}", "{datetime.date(2026, 5, 1): 2}", ""),
        ("run = types.SimpleNamespace(); run.own = run; return run", "namespace(own=namespace(...))", ""),
        ("yield 'Done.'", "", "agent:run is a generator, so its code did not run. Name a function that returns."),
    ],
)
async def test_whatever_a_python_agent_returns_is_its_answer(tmp_path, body, answer, errors):
    (tmp_path / "agent.py").write_text(f"import datetime, enum, types\ndef run(task):\n    {body}")
    launch = Launch(python_command(sys.executable, "agent", "agent:run"), {"FAULTKEEP_TASK": "Go."}, tmp_path)
    done = await run_to_end(launch, 60)
    assert (done.answer, done.errors, bool(done.code)) == (answer, errors, bool(errors))


async def test_one_command_at_a_time_holds_a_run_though_each_removes_the_lock(tmp_path):
    inside, most = [], []

    async def command(delay):
        await asyncio.sleep(delay)
        async with run_lock(Home(tmp_path), "queue", lambda _: None):
            inside.append(delay)
            most.append(len(inside))
            await asyncio.sleep(0.3)
            inside.remove(delay)

    await asyncio.gather(*map(command, (0, 0.1, 0.5)))
    assert (most, list((tmp_path / "commands").iterdir())) == ([1, 1, 1], [])
