"""Whether `ppo.overlap` learns as well for each step, on the Python tasks of finding.py."""

import argparse
import dataclasses
import statistics

from finding import ROWS, Row, train

TASKS = {
    "RepeatPreviousMedium": ROWS["RepeatPreviousMedium"],
    "RepeatPreviousHard": ROWS["RepeatPreviousHard"],
    "RepeatFirstHard": ROWS["RepeatFirstHard"],
    "CartPole-v1": Row("CartPole-v1", 400_000, level=450),
    "CartPole-v1, 100 distractors": Row("CartPole-v1", 600_000, {"task.distractors": 100}, 450),
}


def cell(row: Row, seeds: int, *, overlap: bool) -> str:
    own = dataclasses.replace(row, settings={**row.settings, "ppo.overlap": overlap})
    runs = [train(own, "found", seed) for seed in range(seeds)]
    steps = sorted(run["steps"] / 1000 for run in runs)
    reached = sum(run["reached"] for run in runs)
    admitted = statistics.fmean(len(run["admitted"]) for run in runs)
    spread = f"{statistics.median(steps):.0f}k ({steps[0]:.0f} to {steps[-1]:.0f})"
    return f"{reached} | {spread} | {admitted:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=list(TASKS), choices=list(TASKS))
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    print("| task | without: reached | steps | admitted | with: reached | steps | admitted |")
    for name in options.only:
        cells = (cell(TASKS[name], options.seeds, overlap=own) for own in (False, True))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
