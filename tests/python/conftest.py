import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import peephole

# ONNX Runtime reports to its makers unless it is told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

HERE = Path(__file__).parent
# A rollout of 32 steps and a tiny network, so that an update takes under a millisecond.
SMALL = {
    "threads": 1,
    "ppo.horizon": 16,
    "ppo.sequence": 8,
    "ppo.epochs": 1,
    "net.memory": 8,
    "net.hidden": 8,
    "net.head": 8,
}


def small_agent(task, **keywords):
    instance = hasattr(task, "unwrapped") and not isinstance(task, type)
    settings = SMALL if instance else {**SMALL, "ppo.envs": 2}
    return peephole.Agent(task, settings=settings, **keywords)


def small_flags():
    return [f"--set={key}={value}" for key, value in {**SMALL, "ppo.envs": 2}.items()]


@pytest.fixture
def seed():
    """For tests that learn. Rounding differs between processors and acts as another seed, so
    `make test-seeds` checks that each test with this fixture passes from ten."""
    return int(os.environ.get("PEEPHOLE_TEST_SEED", "0"))


def pytest_itemcollected(item):
    if "seed" in item.fixturenames:
        item.add_marker("seeded")


@pytest.fixture
def data():
    folder = Path(os.environ.get("PEEPHOLE_TEST_DATA", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("PEEPHOLE_TEST_DATA names no folder of public data sets")
    return folder.absolute()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def start():
    """Starts the command as a shell would, in the folder of toy_tasks.py."""
    processes = []

    def start_command(*words, **options):
        processes.append(
            subprocess.Popen(
                [Path(sys.executable).with_name("peephole"), *map(str, words)],
                cwd=HERE,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                process_group=0,
                **options,
            )
        )
        return processes[-1]

    yield start_command
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def run(start):
    def run_command(*words, status=0, **options):
        process = start(*words, **options)
        out, err = process.communicate(timeout=120)
        assert process.returncode == status, err
        assert "Traceback" not in err
        return subprocess.CompletedProcess(words, status, out, err)

    return run_command
