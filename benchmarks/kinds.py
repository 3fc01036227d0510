"""Compares the kinds of memory on the built-in tasks, and draws the curves.

Runs are kept in --out, so after an interruption it goes on where it stopped.
"""

import argparse
from pathlib import Path

from matplotlib import pyplot, ticker

import peephole

RATES = {"ppo.learning_rate": [0.0007, 0.002, 0.005]}
MAZE_KINDS = "full,linear,manual"
# The task, the kinds, the settings, and the return that counts as learned.
CONTESTS = {
    "traffic-image": (
        "traffic",
        "none,stack,full,manual,attention",
        {"preset": "traffic-image", "steps": "500k"},
        -7,
    ),
    "tmaze-0": ("tmaze", MAZE_KINDS, {"task.noise": 0, "steps": "100k"}, 0.9),
    "tmaze-100": ("tmaze", MAZE_KINDS, {"task.noise": 100, "steps": "300k"}, 0.9),
    "tmaze-1000": ("tmaze", MAZE_KINDS, {"task.noise": 1000, "steps": "1M"}, 0.9),
    "traffic-cells": ("traffic", "full,linear", {"steps": "500k"}, -7),
    "warehouse": ("warehouse", "full,linear", {"steps": "1M"}, 35),
}
COLOURS = {"none": "C7", "stack": "C3", "full": "C2", "manual": "C0", "linear": "C4"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="text that the contests' names contain")
    parser.add_argument("--out", type=Path, default=Path("runs/kinds"))
    parser.add_argument("--jobs", type=int, default=0)
    options = parser.parse_args()
    figure, panels = pyplot.subplots(2, 3, figsize=(12, 6), layout="constrained")
    for panel, (name, (task, kinds, settings, goal)) in zip(
        panels.flat, CONTESTS.items(), strict=True
    ):
        if options.only not in name:
            continue
        result = peephole.compare(
            task, kinds, out=options.out / name, tune=RATES, jobs=options.jobs, settings=settings
        )
        print(f"{name}\n{result}")
        for kind, own in result.kinds.items():
            curve, colour = own["curves"]["steps"], COLOURS.get(kind, "C1")
            reached = [x for x, y in zip(curve["x"], curve["mean"], strict=True) if y >= goal]
            print(f"{kind} reaches {goal}", f"at {reached[0]:,.0f} steps" if reached else "never")
            panel.plot(curve["x"], curve["mean"], color=colour, label=kind)
            panel.fill_between(
                curve["x"], curve["low"], curve["high"], color=colour, alpha=0.15, lw=0
            )
        panel.set(title=name, xlabel="steps", ylabel="mean return")
        if task == "traffic":
            panel.set_ylim(-16, -3)
        panel.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    lines = {line.get_label(): line for panel in panels.flat for line in panel.lines}
    figure.legend(handles=lines.values(), loc="outside upper center", ncols=6, frameon=False)
    figure.savefig(options.out / "kinds.png", dpi=90)


if __name__ == "__main__":
    main()
