import os
import signal
from pathlib import Path

import pytest
from conftest import small_agent, small_flags, wait_until

import peephole


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_workers_train_the_same_weights_as_one_process(tmp_path):
    policies = []
    for processes in (0, 2):
        with small_agent("toy_tasks:Walk-v0", ppo_envs=3, task_processes=processes) as agent:
            agent.learn(200).save(tmp_path)
        policies.append((tmp_path / "policy.safetensors").read_bytes())
    assert policies[0] == policies[1]


def test_a_worker_that_dies_is_reported_and_replaced():
    with small_agent("toy_tasks:Faulty-v0", task_fault="die", task_processes=1) as agent:
        with pytest.raises(peephole.Error, match="environments 0 to 1 ended with status 7"):
            agent.learn(1000)
        assert agent.learn(32).metrics["steps"] == 96


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_hanging_worker_ends_quietly_with_its_run(number, start, tmp_path):
    marks = tmp_path / "marks"
    marks.mkdir()
    process = start(
        *("train", "toy_tasks:Faulty-v0", "--out", tmp_path / "run", *small_flags()),
        *("--set=task.fault=hang", f"--set=task.marks={marks}", "--set=task.processes=1"),
    )
    wait_until(lambda: any(marks.iterdir()))
    os.killpg(process.pid, number)
    _, errors = process.communicate(timeout=60)
    assert "Traceback" not in errors
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    [worker] = marks.iterdir()
    wait_until(lambda: not is_running(worker.name))
