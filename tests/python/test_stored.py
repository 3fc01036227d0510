"""Runs that an earlier release wrote act and resume as they did in it.

tests/stored/1/kinds has a run of release 0.1 for each kind of memory, which between them have every
cell and space. Beside each are that release's actions and states (played.json), and its policy
after one more update (resumed.safetensors). tests/stored/2 has the same for a policy of format 2.
"""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
import stored_tasks
from safetensors.numpy import load_file

import peephole

STORED = Path(__file__).parents[1] / "stored"
KINDS = [str(path.parent.relative_to(STORED)) for path in sorted(STORED.glob("*/*/*/played.json"))]
# Instruction sets differ by under 1e-6. The update moves every weight matrix by over 3e-3.
TOLERANCE = 3e-5


@pytest.fixture
def folder(kind, tmp_path, monkeypatch):
    """A copy of the run. `full` names its model as /proc/self/cwd/machine.pomdp."""
    monkeypatch.chdir(STORED / "1/kinds")
    return shutil.copytree(STORED / kind, tmp_path / "run")


def stored_settings(folder):
    settings = {}
    for key, value in tomllib.loads((folder / "config.toml").read_text()).items():
        if isinstance(value, dict):
            settings |= {f"{key}.{name}": own for name, own in value.items()}
        elif key != "format":
            settings[key] = value
    return settings


def arrays_missing(expected, path):
    """The names of those that the file does not hold. A later format may name them otherwise."""
    found = load_file(path).values()
    return {
        name
        for name, array in expected.items()
        if not any(
            own.size == array.size and np.allclose(own.ravel(), array.ravel(), 0, TOLERANCE)
            for own in found
        )
    }


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_policy_acts_as_it_did(folder):
    expected = json.loads((folder / "played.json").read_text())
    actions, states = stored_tasks.play(peephole.Agent.load(folder))
    np.testing.assert_allclose(actions, expected["actions"], rtol=0, atol=TOLERANCE)
    np.testing.assert_allclose(states, expected["states"], rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_run_resumes_to_the_weights_that_its_release_reached(folder):
    settings, history = stored_settings(folder), (folder / "metrics.jsonl").read_text()
    expected = load_file(folder / "resumed.safetensors")
    weights = {name for name, array in expected.items() if array.dtype == np.float32}
    assert arrays_missing(expected, folder / "policy.safetensors") >= weights

    with peephole.Agent(settings["task.id"], out=folder, resume=True) as agent:
        assert {key: agent.settings[key] for key in settings} == settings
        agent.learn(16)
    assert arrays_missing(expected, folder / "policy.safetensors") == set()
    metrics = (folder / "metrics.jsonl").read_text()
    assert metrics.startswith(history)
    assert [json.loads(line)["steps"] for line in metrics.splitlines()] == [16, 32, 48]


@pytest.mark.parametrize(("run", "task"), [("1/maze", "tmaze"), ("1/junction", "traffic")])
def test_a_run_of_each_format_resumes_with_its_history(run, task, tmp_path):
    folder = shutil.copytree(STORED / run, tmp_path / "run")
    with peephole.Agent(task, out=folder, resume=True) as agent:
        agent.learn(32)
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["steps"] for line in lines] == [16, 32, 48, 64, 80, 96]
