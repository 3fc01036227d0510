import json
import os
import subprocess
import sys

import pytest
from conftest import HERE, small_flags
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import peephole

# mpirun listens on every interface whatever it is told, so it gets a network of loopback alone.
ON_LOOPBACK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && "$@"', "-"]
MPIRUN = (
    "mpirun -n 2 --oversubscribe --bind-to none --allow-run-as-root --mca plm isolated "
    "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1"
)
TOGETHER = """
import sys, peephole
from mpi4py import MPI
world = MPI.COMM_WORLD
out, seed = sys.argv[1], int(sys.argv[2])
agent = peephole.Agent("cartpole-novel", ranks=world, out=out, seed=seed, eval_every=10_000)
agent.learn("1M", lambda metrics: world.rank == 0 or metrics["updates"] < 20)
acts = agent.predict([0.1, 0.05], deterministic=True)[1].tolist()
everyone = world.gather((acts, agent._current_policy().weights.tobytes(), agent.metrics["steps"]))
if world.rank == 0:
    assert everyone[0] == everyone[1]
    print(agent.metrics["steps"], agent.metrics["mean_return"])
"""
# After every update, it compares the ranks' weights, and their states after two observations.
FINDING = """
import sys, numpy, peephole
from mpi4py import MPI
world = MPI.COMM_WORLD
agent = peephole.Agent("tmaze", ranks=world, out=sys.argv[1], resume=True)
first, second = numpy.random.default_rng(0).choice([0, 1], (2, 202))
agreed = []
def compare(metrics):
    state = agent.predict(second, agent.predict(first, None, None, True)[1], None, True)[1]
    own = state.tobytes() + agent._current_policy().weights.tobytes()
    agreed.append(len(set(world.allgather(own))))
agent.learn(int(sys.argv[2]), compare)
assert set(agreed) == {1}, agreed
"""
# Each rank has rollouts of its own, so only the sum of their gradients gives the native weights.
ON_DEVICES = """
import numpy, peephole
from mpi4py import MPI
settings = {"ppo.envs": 2, "ppo.horizon": 16, "ppo.sequence": 8, "ppo.minibatch": 16}
native, other = (
    peephole.Agent("cartpole-novel", ranks=MPI.COMM_WORLD, device=device, settings=settings)
    for device in ("cpu", "torch")
)
first = native._current_policy().weights.copy()
ours, theirs = (own.learn(128)._current_policy().weights for own in (native, other))
assert numpy.linalg.norm(theirs - ours) < 2e-3 * numpy.linalg.norm(ours - first)
for name in ("value_loss", "gradient_norm"):
    assert abs(other.metrics[name] / native.metrics[name] - 1) < 1e-3, name
"""


def mpirun(*words, status=0):
    done = subprocess.run(
        [*ON_LOOPBACK, *MPIRUN.split(), sys.executable, *map(str, words)],
        cwd=HERE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def test_ranks_learn_one_policy_and_stop_when_one_asks(tmp_path, seed):
    steps, mean_return = mpirun("-c", TOGETHER, tmp_path, seed).stdout.split()
    assert int(steps) == 20 * 2 * 16 * 128
    assert float(mean_return) > 60  # random play gets 22


def test_ranks_that_learn_in_pytorch_get_the_native_weights():
    mpirun("-m", "mpi4py", "-c", ON_DEVICES)


def test_a_run_goes_on_with_any_number_of_ranks(run, tmp_path):
    words = ["train", "cartpole-novel", "--out", tmp_path, "--json", "--resume"]
    run(*words, "--steps=64", *small_flags())
    assert json.loads(mpirun("-m", "peephole", *words, "--steps=192").stdout)["updates"] == 4
    assert json.loads(run(*words, "--steps=224").stdout)["updates"] == 5
    lines = (tmp_path / "metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["steps"] for line in lines] == [32, 64, 128, 192, 224]


def remembered(folder):
    with safe_open(folder / "policy.safetensors", "numpy") as file:
        return {piece["variable"] for piece in json.loads(file.metadata()["remembered"])}


def test_ranks_agree_on_admissions_and_releases_and_resume_with_them(tmp_path, seed):
    settings = {"task.length": 3, "task.noise": 200, "ppo.horizon": 32, "ppo.sequence": 8}
    settings |= {"memory": "found", "net.pieces": "lag(noise_7,2)", "ppo.learning_rate": 0.003}
    peephole.Agent("tmaze", seed=seed, threads=1, settings=settings).save(tmp_path)
    mpirun("-m", "mpi4py", "-c", FINDING, tmp_path, 30_000)
    assert {"cue", "noise_7"} <= remembered(tmp_path)

    # Make the idle piece one that was admitted by mistake, as only those are released.
    checkpoint = tmp_path / "checkpoint.safetensors"
    with safe_open(checkpoint, "numpy") as file:
        texts = {key: text for key, text in file.metadata().items() if key != "checksum"}
    pieces = [piece | {"named": False} for piece in json.loads(texts["remembered"])]
    save_file(load_file(checkpoint), checkpoint, texts | {"remembered": json.dumps(pieces)})
    mpirun("-m", "mpi4py", "-c", FINDING, tmp_path, 30_000)
    assert "noise_7" not in remembered(tmp_path)

    with peephole.Agent("tmaze", out=tmp_path, resume=True) as alone:
        assert alone.learn(512).evaluate().mean_return == 1


@pytest.mark.parametrize("cause", ["not written by Peephole", "snapped"])
def test_a_rank_that_fails_ends_them_all(tmp_path, cause):
    if cause != "snapped":
        (tmp_path / "config.toml").touch()
    words = ["train", "toy_tasks:Faulty-v0", "--set=task.fault=raise", "--out", tmp_path]
    assert cause in mpirun("-m", "peephole", *words, *small_flags(), status=2).stderr
