"""However a process is told to end, it saves, closes each environment and leaves no child."""

import fcntl
import os
import pty
import signal
import subprocess
import sys
import termios

import pytest
from conftest import HERE, SMALL, small_agent, small_flags, wait_until
from safetensors.numpy import load_file
from simulator_task import ID, OnlyOne, Simulated, fates, stepping
from test_stopping import logged_steps, wait_for_updates
from test_workers import is_running

import peephole


@pytest.fixture
def marks(tmp_path):
    (tmp_path / "marks").mkdir()
    return tmp_path / "marks"


def training(marks, *settings):
    endless = ("--steps=1e12", "--set=checkpoint.every=1e12", f"--set=task.marks={marks}")
    more = [f"--set={setting}" for setting in settings]
    return ["train", ID, "--out", marks.parent / "run", *small_flags(), *endless, *more]


def assert_saved(folder):
    steps = load_file(folder / "checkpoint.safetensors")["trainer.counts"][0]
    assert steps == logged_steps(folder)[-1] >= 64


@pytest.mark.parametrize(
    ("number", "send", "processes", "fault"),
    [
        (signal.SIGHUP, os.kill, 0, ""),
        (signal.SIGTERM, os.killpg, 2, ""),
        (signal.SIGINT, os.killpg, 1, "hang"),
        (signal.SIGTERM, os.kill, 1, "deaf"),
        (signal.SIGTERM, os.kill, 0, "swallow"),
        (signal.SIGTERM, os.kill, 0, "fail"),
        (signal.SIGINT, os.kill, 0, "bad-close"),
        (signal.SIGHUP, os.killpg, 0, "slow-close"),
    ],
)
def test_a_signal_saves_and_closes_every_environment(number, send, processes, fault, marks, start):
    process = start(*training(marks, f"task.processes={processes}", f"task.fault={fault}"))
    wait_until(lambda: stepping(marks))
    send(process.pid, number)
    send(process.pid, number)
    _, errors = process.communicate(timeout=60)
    assert "Traceback" not in errors
    assert process.returncode == 128 + number
    assert fates(marks) == ["closed"] * 2
    assert not any(map(is_running, stepping(marks)))
    assert_saved(marks.parent / "run")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_close_their_environments_if_stopped_or_orphaned(number, marks, start):
    process = start(*training(marks, "task.processes=1"))
    wait_until(lambda: stepping(marks))
    [worker] = stepping(marks)
    if number == signal.SIGTERM:
        os.kill(worker, signal.SIGSTOP)
    process.send_signal(number)
    wait_until(lambda: not is_running(worker))
    assert fates(marks) == ["closed"] * 2


@pytest.mark.parametrize("nohup", [False, True])
def test_a_closing_terminal_stops_a_run_unless_hangups_are_ignored(nohup, marks):
    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY)
        signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else signal.SIG_DFL)

    terminal, device = pty.openpty()
    words = [sys.executable, "-m", "peephole", *training(marks)]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    with subprocess.Popen(
        words, cwd=HERE, start_new_session=True, preexec_fn=take_terminal, **streams
    ) as process:
        try:
            wait_until(lambda: stepping(marks))
            os.close(device)
            os.close(terminal)
            if nohup:  # for long enough that the bar is drawn again
                folder = marks.parent / "run"
                wait_for_updates(folder, len(logged_steps(folder)) + 1500)
                process.terminate()
            assert process.wait(60) == (143 if nohup else 129)
        finally:
            process.kill()
    assert fates(marks) == ["closed"] * 2
    assert_saved(marks.parent / "run")


def test_a_comparison_ends_its_jobs_even_a_stopped_one(marks, start):
    out = marks.parent / "compared"
    _, task, _, _, *flags = training(marks)
    process = start("compare", task, "--out", out, "--memory=none,full", "--jobs=2", *flags)
    wait_until(lambda: len(stepping(marks)) == 2)
    os.kill(stepping(marks)[0], signal.SIGSTOP)
    os.killpg(process.pid, signal.SIGHUP)
    assert process.wait(60) == 129
    assert set(fates(marks)) == {"closed"}
    assert not any(map(is_running, stepping(marks)))
    runs = [path.parent for path in out.rglob("metrics.jsonl")]
    assert len(runs) == 2
    for run in runs:
        assert_saved(run)


@pytest.mark.parametrize(
    ("number", "task"),
    [
        (signal.SIGTERM, "lambda: Simulated(marks)"),
        (signal.SIGHUP, "Simulated(marks)"),
        (signal.SIGINT, "lambda: Simulated(marks)"),
    ],
)
def test_a_program_with_no_handler_saves_and_closes_and_then_dies(number, task, marks):
    program = f"""
import signal, peephole
from simulator_task import Simulated
signal.signal(signal.SIGINT, signal.default_int_handler)
marks, settings = {str(marks)!r}, {SMALL | {"ppo.envs": 1, "ppo.horizon": 32}}
agent = peephole.Agent({task}, out=marks + "/../run", settings=settings, checkpoint_every=1e12)
agent.learn(1e12, lambda metrics: metrics["steps"] < 96 or signal.raise_signal({int(number)}))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=HERE, capture_output=True, timeout=60
    )
    assert done.returncode == -number
    assert fates(marks) == ["closed"]
    assert_saved(marks.parent / "run")


def test_a_programs_own_handler_is_left_alone():
    heard = []
    before = signal.signal(signal.SIGTERM, lambda number, _: heard.append(number))
    hangup = signal.getsignal(signal.SIGHUP)
    try:
        small_agent("tmaze").learn(64, lambda _: signal.raise_signal(signal.SIGTERM))
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert heard == [signal.SIGTERM] * 3
    assert signal.getsignal(signal.SIGHUP) == hangup


def test_environments_are_closed_when_a_later_one_cannot_be_made(marks):
    def make():
        return Simulated(marks) if len(fates(marks)) < 2 else 1 / 0

    with pytest.raises(peephole.Error, match="environment 2 could not be made"):
        small_agent(make, ppo_envs=3)
    assert fates(marks) == ["closed"] * 2


def test_a_task_that_allows_one_instance_is_told_ways_out_that_work():
    with pytest.raises(peephole.Error, match=r"one is running.*task\.processes"):
        small_agent(OnlyOne)
    agent = small_agent(OnlyOne, ppo_envs=1).learn(32)
    with agent, pytest.raises(peephole.Error, match=r"close\(\) the Agent"):
        agent.evaluate(2)
    assert [agent.evaluate(2).episodes for _ in range(2)] == [2, 2]
    with small_agent(OnlyOne, task_processes=2) as agent:
        assert agent.learn(32).evaluate(2).episodes == 2
