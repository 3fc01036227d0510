"""Ids that another package registers are found, or name that package."""

import importlib.util
import json

import gymnasium
import pytest
from conftest import small_flags

import peephole


@pytest.mark.parametrize("task", ["PongNoFrameskip-v4", "Pong-v4", "MiniGrid-MemoryS7-v0"])
def test_an_id_trains_in_a_process_that_has_not_imported_its_package(task, run, tmp_path):
    done = run("train", task, "--steps=32", "--out", tmp_path, "--json", *small_flags())
    assert json.loads(done.stdout)["steps"] == 32
    assert done.stderr.count("is left out of the observation") == task.startswith("MiniGrid")


@pytest.mark.parametrize(
    ("task", "package"),
    [
        ("PongNoFrameskip-v4", "ale-py"),
        ("Pong-v4", "ale-py"),
        ("MiniGrid-MemoryS7-v0", "minigrid"),
        ("BabyAI-GoToObj-v0", "minigrid"),
    ],
)
def test_without_its_package_an_id_gives_the_install_line(task, package, monkeypatch):
    monkeypatch.delitem(gymnasium.registry, task, raising=False)
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(peephole.Error, match=f"pip install {package}"):
        peephole.Agent(task)
