import json
import os
import shlex
import signal
import socket
import subprocess
import sys

import pytest
from conftest import HERE, small_flags, wait_until

WORDS = ["compare", "toy_tasks:Once-v0", "--memory=full,linear", "--seeds=2", "--steps=64"]


@pytest.fixture
def cluster(monkeypatch):
    with subprocess.Popen(
        [sys.executable, HERE.parents[1] / "examples/local_ray.py", "2"],
        env=os.environ | {"PYTHONPATH": str(HERE)},
        stdout=subprocess.PIPE,
        text=True,
    ) as head:
        try:
            for assignment in shlex.split(head.stdout.readline())[1:]:
                monkeypatch.setenv(*assignment.split("=", 1))
            assert os.environ["RAY_ADDRESS"].startswith("127.0.0.1:")
            yield os.environ["RAY_ADDRESS"]
        finally:
            head.send_signal(signal.SIGTERM)


def test_a_killed_worker_changes_no_result(cluster, start, run, tmp_path):
    words = [*WORDS, *small_flags(), f"--set=task.mark={tmp_path / 'mark'}", "--json"]
    process = start(*words, "--ray", cluster, "--out", tmp_path / "ray")
    wait_until(lambda: (tmp_path / "mark").exists() and (tmp_path / "mark").read_text())
    os.kill(int((tmp_path / "mark").read_text()), signal.SIGKILL)
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    here = json.loads(run(*words, "--jobs=1", "--out", tmp_path / "here").stdout)
    assert [k["returns"] for k in json.loads(out)["kinds"]] == [k["returns"] for k in here["kinds"]]
    policy = "linear/seed-1/policy.safetensors"
    assert (tmp_path / "ray" / policy).read_bytes() == (tmp_path / "here" / policy).read_bytes()

    faulty = ["compare", "toy_tasks:Faulty-v0", "--memory=full", "--set=task.fault=raise"]
    said = run(*faulty, *small_flags(), "--ray", cluster, "--out", tmp_path / "bad", status=2)
    assert "snapped" in said.stderr
    said = run(*WORDS, "--set=threads=3", "--ray", cluster, "--out", tmp_path / "wide", status=2)
    assert "needs 3 CPUs" in said.stderr


def test_an_address_without_a_cluster_is_refused_at_once(run, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "local"):
            said = run(*WORDS, "--ray", address, "--out", tmp_path, status=2)
            assert f"cannot join Ray at {address}" in said.stderr
