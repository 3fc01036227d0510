"""A forked child can work on its own, and leaves alone what is its parent's."""

import subprocess
import sys

import pytest
from conftest import HERE
from simulator_task import fates

PRELUDE = """
import multiprocessing, os, signal, sys, peephole
from conftest import small_agent
from simulator_task import ID, fates
from pathlib import Path
folder = Path(sys.argv[1])
forking = multiprocessing.get_context("fork")
"""


def printed_by(program, folder, status=0):
    """In an interpreter of its own, as pytest's is no place to fork."""
    words = [sys.executable, "-u", "-c", PRELUDE + program, folder]
    done = subprocess.run(words, cwd=HERE, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout.splitlines()


def test_a_pool_trains_and_audits_as_its_parent_did(tmp_path):
    program = """
peephole.record("tmaze", folder / "log.csv", episodes=100)
def work(name):
    small_agent("tmaze", threads=2).learn(320).save(folder / name)
    roles = {role: role for role in ("action", "reward", "episode", "propensity")}
    audit = peephole.audit(folder / "log.csv", **roles, time="step", threads=2)
    return (folder / name / "policy.safetensors").read_bytes(), str(audit)
own = work("parent")
with forking.Pool(2) as pool:
    print(pool.map(work, ["first", "second"]) == [own, own])
if os.fork() == 0:
    sys.exit(work("third") != own)
print(os.wait()[1])
"""
    assert printed_by(program, tmp_path) == ["True", "0"]


@pytest.mark.parametrize("processes", [0, 1])
def test_a_child_neither_writes_to_nor_closes_what_is_its_parents(processes, tmp_path):
    program = f"""
agent = small_agent(ID, out=folder / "run", task_marks=str(folder), task_processes={processes})
agent.learn(32)
if os.fork() == 0:
    for change in (lambda: agent.learn(32), lambda: agent.save(folder / "run")):
        try:
            change()
        except peephole.Error as error:
            print("forked" in str(error))
    print(agent.predict([0.0])[0] in (0, 1))
    agent.close()
    sys.exit()
print(os.wait()[1], fates(folder), agent.learn(32).metrics["steps"])
"""
    assert printed_by(program, tmp_path)[:4] == ["True", "True", "True", "0 ['', ''] 64"]
    assert fates(tmp_path) == ["closed"] * 2


def test_the_child_of_a_killed_process_keeps_no_lock_and_no_worker(tmp_path):
    program = """
from conftest import wait_until
agent = small_agent(ID, out=folder / "run", task_marks=str(folder), task_processes=1)
if os.fork() == 0:
    wait_until(lambda: fates(folder) == ["closed"] * 2)
    print(peephole.Agent(ID, out=folder / "run", resume=True).learn(32).metrics["steps"])
else:
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert "32" in printed_by(program, tmp_path, status=-9)


def test_training_on_two_threads_starts_one_and_leaves_openmp_as_it_was(tmp_path):
    program = """
import ctypes
openmp = ctypes.CDLL(peephole._core.__file__)
openmp.omp_set_num_threads(3)
before = len(os.listdir("/proc/self/task"))
peephole.Agent("warehouse", threads=2).learn(1)
print(len(os.listdir("/proc/self/task")) - before, openmp.omp_get_max_threads())
"""
    assert printed_by(program, tmp_path) == ["1 3"]
