"""The returns in docs/results/learning.md and traffic.md, through the command line.

Runs are kept in --out, so after an interruption it goes on where it stopped.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from peephole import _core

EVALUATION = ["--episodes", "200", "--seed", "1000"]
KINDS = ("none", "stack", "full", "manual")
MAZE = "tmaze --steps 500k --set task.length=50"

# The arguments of `peephole train`, and the number of seeds.
ROWS = {
    **{f"traffic --steps 1M --memory {kind}": 5 for kind in KINDS},
    **{f"warehouse --preset default --steps 2M --memory {kind}": 5 for kind in ("none", "linear")},
    **{f"warehouse --steps 3M --memory {kind}": 5 for kind in ("none", "manual")},
    f"{MAZE} --memory linear": 5,
    f"{MAZE} --set task.noise=100 --memory manual": 5,
    "popgym-RepeatPreviousEasy-v0 --steps 500k --memory linear": 5,
    "popgym-PositionOnlyCartPoleEasy-v0 --steps 500k --memory linear": 5,
}


def peephole(*arguments: str) -> float:
    command = [sys.executable, "-m", "peephole", *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return float(json.loads(done.stdout)["mean_return"])


def train_and_evaluate(row: str, seed: int, out: Path) -> tuple[float, float]:
    """The mean returns with the likeliest actions, and with sampled ones."""
    run = str(out / "_".join(word.strip("-") for word in row.split()) / str(seed))
    peephole("train", *row.split(), "--out", run, "--seed", str(seed), "--threads", "1", "--resume")
    return peephole("eval", run, *EVALUATION), peephole("eval", run, *EVALUATION, "--sample")


def summary(returns: tuple[float, ...]) -> str:
    low, high = _core.mean_interval(returns)
    half = (high - low) / 2
    return f"{statistics.mean(returns):.2f} ± {half:.2f} | {min(returns):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="text that the rows to run contain")
    parser.add_argument("--out", type=Path, default=Path("runs/results"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    print(
        "| `peephole train` | likeliest | worst seed | sampled | worst seed |\n" + "|---" * 5 + "|"
    )
    with ThreadPoolExecutor(options.jobs) as pool:
        started = {
            row: [pool.submit(train_and_evaluate, row, seed, options.out) for seed in range(seeds)]
            for row, seeds in ROWS.items()
            if options.only in row
        }
        for row, runs in started.items():
            likeliest, sampled = zip(*(run.result() for run in runs), strict=True)
            print(f"| `{row}` | {summary(likeliest)} | {summary(sampled)} |", flush=True)


if __name__ == "__main__":
    main()
