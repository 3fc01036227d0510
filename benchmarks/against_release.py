"""Trains each kind of memory here and on an earlier release, and compares their speed.

    python benchmarks/against_release.py OTHER/.venv/bin/python [--pairs 5] [--only TASK]
        [--defaults] [--memory KIND]

The release goes first, and this checkout repeats its config.toml. Runs alternate, on one thread.
With --defaults, this checkout takes its own defaults instead.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ON_VECTORS = ("none", "stack", "full", "manual", "linear")
# The steps of a run, its kinds of memory, and what `manual` reads where no preset says.
TASKS = {
    "cartpole-novel": (100_000, ON_VECTORS, "0,1"),
    "warehouse": (60_000, ON_VECTORS, "49-72"),
    "tmaze": (40_000, ON_VECTORS, "0"),
    "pendulum-novel": (60_000, ON_VECTORS, "0,1"),
    "ALE/Pong-v5": (4096, (*ON_VECTORS, "attention"), "21-27"),
}


def train(python: str, task: str, out: Path, flags: list[str]) -> float:
    """Steps a second."""
    words = [python, "-P", "-m", "peephole", "train", task, "--out", str(out), "--json", *flags]
    printed = subprocess.run(words, check=True, capture_output=True).stdout
    return float(json.loads(printed)["steps_per_second"])


def pair(release: str, task: str, flags: list[str], *, defaults: bool) -> float:
    """Our speed over the release's."""
    with tempfile.TemporaryDirectory() as scratch:
        theirs, ours = Path(scratch, "theirs"), Path(scratch, "ours")
        before = train(release, task, theirs, flags)
        stored = ["--config", str(theirs / "config.toml")]
        now = train(sys.executable, task, ours, flags if defaults else stored)
        return now / before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", help="The Python of an environment that has the release.")
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--only", choices=TASKS)
    parser.add_argument("--defaults", action="store_true")
    parser.add_argument("--memory", choices=(*ON_VECTORS, "attention"))
    asked = parser.parse_args()
    print("| task | memory | speed over the release's: median (range) |")
    print("|---|---|---|")
    for task in [asked.only] if asked.only else TASKS:
        steps, kinds, listed = TASKS[task]
        for kind in [asked.memory] if asked.memory else kinds:
            flags = [f"--memory={kind}", f"--steps={steps}", "--threads=1"]
            flags += [f"--remember={listed}"] if kind == "manual" else []
            ratios = [
                pair(asked.release, task, [*flags, f"--seed={n}"], defaults=asked.defaults)
                for n in range(asked.pairs)
            ]
            spread = f"{statistics.median(ratios):.3f} ({min(ratios):.2f} to {max(ratios):.2f})"
            print(f"| {task} | {kind} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
