"""Pendulum on one core, beside rl-tools and rejax. Run nothing else meanwhile.

The peers get an environment of their own, as MKL and PyTorch do not go together. rl-tools is built
with the flags of its own Python package, for each of its backends, and the fastest counts.
"""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

from pendulum import DISCOUNT, SIZES

HERE = Path(__file__).parent
PEERS = HERE.parent / ".venv-bench"
PACKAGES = [
    "rltools==2.2.1",
    "rejax==0.1.3",
    "gymnax==0.0.9",
    "mkl",
    "mkl-include",
    "scipy-openblas32",
]
SEEDS = range(5)
Command = list[str | Path]


def rl_tools_programs(peers: Path) -> dict[str, Command]:
    [site] = peers.glob("lib/python3*/site-packages")
    blas = site / "scipy_openblas32"
    [mkl] = peers.glob("lib/libmkl_rt.so.*")
    backends = {
        "no BLAS": [],
        "MKL": ["-DRL_TOOLS_BACKEND_ENABLE_MKL", f"-I{peers}/include", mkl],
        "OpenBLAS": [
            "-DRL_TOOLS_BACKEND_ENABLE_OPENBLAS",
            f"-I{blas}/include",
            *(f"-Dcblas_{name}=scipy_cblas_{name}" for name in ("sgemm", "dgemm")),
            blas / "lib/libscipy_openblas.so",
        ],
    }
    programs: dict[str, Command] = {}
    for name, flags in backends.items():
        program = peers / f"pendulum-{name.replace(' ', '-')}"
        command = ["g++", "-std=c++17", "-O3", "-march=native", "-ffast-math", "-o", program]
        command += [f"-D{key}={value}" for key, value in (SIZES | {"DISCOUNT": DISCOUNT}).items()]
        command += ["-DRL_TOOLS_DISABLE_UNALIGNED_MEMORY_ALLOCATIONS"] * bool(flags)
        command += [f"-I{site}/rltools/external/rl_tools/include", HERE / "rl_tools_pendulum.cpp"]
        subprocess.run([*command, *flags, f"-Wl,-rpath,{peers}/lib:{blas}/lib"], check=True)
        programs[f"rl-tools, {name}"] = [program]
    return programs


def timed(command: Command, seed: int) -> tuple[float, float]:
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    printed = subprocess.check_output([*one_core, *command, str(seed)], text=True)
    seconds, earned = map(float, printed.splitlines()[-1].split())
    return seconds, earned


def compare(commands: dict[str, Command]) -> None:
    """By turns, so that each ratio is of runs made at the same time. The first is ours."""
    rounds = [[timed(command, seed) for command in commands.values()] for seed in SEEDS]
    for place, name in enumerate(commands):
        seconds, returns = zip(*(own[place] for own in rounds), strict=True)
        ratios = [own[place][0] / own[0][0] for own in rounds]
        print(
            f"| {name} | {statistics.median(seconds):.2f} | {statistics.median(ratios):.2f} "
            f"({min(ratios):.2f} to {max(ratios):.2f}) | {statistics.median(returns):.0f} "
            f"({min(returns):.0f}) |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=PEERS, help="the peers' environment")
    parser.add_argument("--release", help="a Python that has release 0.1, for the row of the GRU")
    options = parser.parse_args()
    subprocess.run([sys.executable, "-m", "venv", options.peers], check=True)
    subprocess.run([options.peers / "bin/pip", "install", "--quiet", *PACKAGES], check=True)
    script = HERE / "pendulum.py"
    print("| trainer | seconds | over Peephole's (range) | return (worst) |")
    compare(
        {
            "Peephole": [sys.executable, script, "perceptron"],
            **rl_tools_programs(options.peers),
            "rejax": [options.peers / "bin/python", script, "rejax"],
        }
    )
    if options.release:
        pythons = {"Peephole, GRU": sys.executable, "release 0.1, GRU": options.release}
        compare({name: [python, script, "gru"] for name, python in pythons.items()})
