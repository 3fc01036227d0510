"""Playing the next rollout of a Python task while the last is learned from."""

import shutil
import tomllib

import pytest
from conftest import small_agent

import peephole


def settings_of(folder):
    return tomllib.loads((folder / "config.toml").read_text())


@pytest.mark.parametrize(
    ("task", "threads", "overlaps"),
    [("CartPole-v1", 2, True), ("CartPole-v1", 1, False), ("tmaze", 2, False)],
)
def test_it_is_the_default_for_a_python_task_on_several_threads(tmp_path, task, threads, overlaps):
    small_agent(task, threads=threads).save(tmp_path)
    assert settings_of(tmp_path)["ppo"]["overlap"] == overlaps


def test_a_run_that_was_stored_without_it_goes_on_without_it(tmp_path):
    small_agent("CartPole-v1", threads=2).save(tmp_path / "old")
    config = tmp_path / "old/config.toml"
    lines = config.read_text().splitlines()
    config.write_text("\n".join(line for line in lines if "overlap" not in line))
    peephole.Agent.load(tmp_path / "old").learn(1).save(tmp_path / "new")
    assert settings_of(tmp_path / "new")["ppo"]["overlap"] is False


def test_a_run_that_stopped_with_a_rollout_ahead_resumes_the_same_each_time(tmp_path):
    with small_agent("CartPole-v1", threads=2, out=tmp_path / "one") as agent:
        agent.learn(10_000, lambda metrics: metrics["updates"] < 3)
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    before = (tmp_path / "one/policy.safetensors").read_bytes()
    for name in ("one", "two"):
        with small_agent("CartPole-v1", threads=2, out=tmp_path / name, resume=True) as agent:
            agent.learn(1000)
    one, two = ((tmp_path / name / "policy.safetensors").read_bytes() for name in ("one", "two"))
    assert one == two != before
