"""Speed beside sb3-contrib and beside bare products. Run nothing else meanwhile."""

import argparse
import json
import statistics
import subprocess
from dataclasses import replace
from pathlib import Path

from isolation import alone
from trial import CARTPOLE, TARGET_RETURN, Trial, zoo_trial

THREADS = (1, 2)
REPEATS = 3
SEEDS = range(5)
SCALED = {
    "tmaze": 2**19,
    CARTPOLE: 2**18,
    "warehouse": 2**17,
    "popgym-RepeatPreviousEasy-v0": 2**17,
    "CartPole-v1": 2**17,
}
UPDATE_PROGRAM = Path(__file__).parents[1] / "build/benchmarks/update"


def best_rate(module: str, trial: Trial, label: str) -> tuple[float, int]:
    """The median steps a second at the best thread count, and that count."""
    rates = {
        threads: statistics.median(
            alone(module, "steps_per_second", replace(trial, threads=threads))
            for _ in range(REPEATS)
        )
        for threads in THREADS
    }
    print(f"  {label}:", ", ".join(f"{rate:,.0f} on {count}" for count, rate in rates.items()))
    return max((rate, count) for count, rate in rates.items())


def throughput() -> None:
    for task, our_steps in ((CARTPOLE, 512 * 1024), ("popgym-RepeatPreviousEasy-v0", 128 * 1024)):
        print(f"{task}, steps a second by threads")
        peer, _ = best_rate("peer", Trial(task, 8 * 1024), "sb3-contrib")
        for sequence in (32, 128):
            trial = Trial(task, our_steps, sequence=sequence)
            ours, _ = best_rate("ours", trial, f"Peephole, sequences of {sequence}")
            print(f"    {ours / peer:.0f} times the peer")


def race() -> None:
    medians = {}
    for module, label, steps in (("peer", "sb3-contrib", 512), ("ours", "Peephole", 32 * 1024)):
        print(f"{label} with the Zoo's settings, to a return of {TARGET_RETURN}")
        _, threads = best_rate(module, replace(zoo_trial(0, 1), steps=steps), "steps a second")
        times = []
        for seed in SEEDS:
            seconds, taken = alone(module, "time_to_target", zoo_trial(seed, threads))
            print(f"  seed {seed}: {seconds:.2f} s, {taken:,} steps")
            times.append(seconds)
        medians[module] = statistics.median(times)
        print(f"  median {medians[module]:.2f} s")
    print(f"  {medians['peer'] / medians['ours']:.0f} times sooner")


def update() -> None:
    options = ["format=json", "repetitions=7", "min_time=0.15", "enable_random_interleaving=true"]
    command = [str(UPDATE_PROGRAM), *(f"--benchmark_{option}" for option in options)]
    medians: dict[tuple[int, int], dict[str, float]] = {}
    for row in json.loads(subprocess.check_output(command))["benchmarks"]:
        if row.get("aggregate_name") == "median":
            _, kind, width, inputs, _ = row["run_name"].split("/")
            medians.setdefault((int(width), int(inputs)), {})[kind] = row["real_time"]
    print("One update of 32 sequences of 32 steps, ms")
    for (width, inputs), times in sorted(medians.items()):
        ratio = times["f32"] / min(times["gemm"], times["sgemm"])
        listed = ", ".join(f"{kind} {time:.2f}" for kind, time in sorted(times.items()))
        print(f"  LSTM {width}, {inputs} inputs: {listed}; f32 is {ratio:.2f} times the products")


def scaling() -> None:
    print("| task | one thread | two | ratio (range) |")
    for task, steps in SCALED.items():
        pairs = [
            [alone("ours", "preset_steps_per_second", task, count, steps) for count in THREADS]
            for _ in SEEDS
        ]
        one, two = (statistics.median(rates) for rates in zip(*pairs, strict=True))
        ratios = sorted(both / single for single, both in pairs)
        spread = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        print(f"| {task} | {one:,.0f} | {two:,.0f} | {spread} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (throughput, race, update, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        parts[name]()


if __name__ == "__main__":
    main()
