"""The tables in docs/results/found.md: what `found` memory finds, how soon, and at what cost.

Each run's result is appended to --out, so after an interruption it goes on where it stopped.
"""

import argparse
import json
import math
import os
import statistics
import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import peephole
from peephole import _core

MODELS = Path(os.environ.get("PEEPHOLE_TEST_DATA", "."), "pomdp")
Result = dict[str, Any]


@dataclass(frozen=True)
class Row:
    task: str
    steps: int
    settings: Mapping[str, object] = field(default_factory=dict)
    # A run stops when the mean of its last 100 training episodes reaches this.
    level: float = math.inf
    # What `manual` is told.
    answer: str = ""
    memories: tuple[str, ...] = ("found", "full", "manual")


def maze(steps: int, answer: str = "first(cue)", **settings: object) -> Row:
    keys = {key.replace("_", "."): value for key, value in settings.items()}
    return Row("tmaze", steps, keys, 0.9, answer)


def xor(noise: int) -> Row:
    return maze(400_000, "first(cue),probe", task_xor=True, task_noise=noise)


def pole(distractors: int) -> Row:
    return Row("cartpole-novel", 400_000, {"task.distractors": distractors}, 450, "0,1")


def cards(name: str, steps: int, answer: str) -> Row:
    return Row(f"popgym-{name}-v0", steps, level=0.95, answer=answer)


def plant(task: str, answer: str) -> Row:
    return Row(task, 2_000_000, answer=answer, memories=("found", "full", "manual", "none"))


def beside_full(task: str, steps: int) -> Row:
    return Row(task, steps, memories=("found", "full"))


ROWS = {
    "tmaze, 1,000 noise inputs": maze(120_000, task_noise=1000),
    "tmaze, 10,000 noise inputs": maze(120_000, task_noise=10_000),
    "tmaze of 1,500": maze(5_000_000, task_length=1500, ppo_gamma=0.5),
    "tmaze of 10,000": maze(10_000_000, task_length=10_000, ppo_gamma=0.5),
    "RepeatPreviousMedium": cards("RepeatPreviousMedium", 300_000, "lag(0,31)"),
    "RepeatPreviousHard": cards("RepeatPreviousHard", 300_000, "lag(0,63)"),
    "RepeatFirstHard": cards("RepeatFirstHard", 1_000_000, "first(0)"),
    "cartpole-novel": pole(0),
    "cartpole-novel, 1,000 distractors": pole(1000),
    "XOR maze, 10 noise inputs": xor(10),
    "XOR maze, 100 noise inputs": xor(100),
    "XOR maze, 1,000 noise inputs": xor(1000),
    "CartPole-v1, 1,000 distractors": Row(
        "CartPole-v1", 1_000_000, {"task.distractors": 1000}, memories=("found",)
    ),
    "inventory": plant("inventory", "stock,demand,cell(action)"),
    "dead-time": plant("dead-time", "measurement,setpoint,cell(action)"),
    "traffic": beside_full("traffic", 500_000),
    "warehouse": beside_full("warehouse", 1_000_000),
    **{
        name: beside_full(str(MODELS / f"{name}.POMDP"), 300_000)
        for name in ("cheese.95", "4x3.95", "shuttle.95", "paint.95", "tmaze5")
    },
}
COSTS = {
    "tmaze": Row("tmaze", 400_000),
    "cartpole-novel": Row("cartpole-novel", 300_000),
    "warehouse": Row("warehouse", 300_000),
    "cartpole-novel, 120 distractors": Row("cartpole-novel", 200_000, {"task.distractors": 120}),
    "inventory": Row("inventory", 200_000),
    "tmaze, 1,000 noise inputs": Row("tmaze", 60_000, {"task.noise": 1000}),
    "cartpole-novel, 1,000 distractors": Row("cartpole-novel", 60_000, {"task.distractors": 1000}),
    "tmaze, 10,000 noise inputs": Row("tmaze", 12_000, {"task.noise": 10_000}),
}


def train(row: Row, memory: str, seed: int) -> Result:
    admitted: set[str] = set()
    remember = row.answer if memory == "manual" else None
    with peephole.Agent(
        row.task, memory=memory, remember=remember, seed=seed, threads=1, settings=row.settings
    ) as agent:

        def reached(metrics: Mapping[str, float]) -> bool:
            return metrics["episodes"] >= 100 and metrics["mean_return"] >= row.level

        def watch(metrics: Mapping[str, float]) -> bool:
            admitted.update(str(piece["text"]) for piece in agent.remembers)
            return not reached(metrics)

        began = time.process_time()
        agent.learn(row.steps, watch)
        return {
            "seconds": time.process_time() - began,
            "steps": agent.metrics["steps"],
            "reached": reached(agent.metrics),
            "return": agent.metrics["mean_return"],
            "remembers": [piece["text"] for piece in agent.remembers],
            "admitted": sorted(admitted),
        }


def summary(row: Row, runs: list[Result]) -> str:
    returns = [run["return"] for run in runs]
    low, high = _core.mean_interval(returns)
    half = (high - low) / 2
    mean = f"{statistics.mean(returns):.4g} ± {half:.2g}"
    steps = sorted(run["steps"] / 1000 for run in runs if run["reached"])
    if not steps:
        return mean if row.level == math.inf else f"never: {mean}"
    if len(steps) < len(runs):
        return f"{len(steps)} of {len(runs)}: {steps[0]:,.0f}k to {steps[-1]:,.0f}k"
    return f"{statistics.median(steps):,.0f}k ({steps[0]:,.0f}k to {steps[-1]:,.0f}k)"


def learn_all(only: list[str], memories: list[str], seeds: range, out: Path, jobs: int) -> None:
    rows = {name: row for name, row in ROWS.items() if any(text in name for text in only)}
    lines = out.read_text().splitlines() if out.exists() else []
    done = {tuple(key): result for key, result in map(json.loads, lines)}
    out.parent.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(jobs) as pool, out.open("a") as file:
        started = {
            pool.submit(train, row, memory, seed): (name, memory, seed)
            for name, row in rows.items()
            for memory in row.memories
            for seed in seeds
            if memory in memories and (name, memory, seed) not in done
        }
        for future in as_completed(started):
            done[started[future]] = future.result()
            print(json.dumps([started[future], future.result()]), file=file, flush=True)
    for name, row in rows.items():
        runs = {m: [done[name, m, seed] for seed in seeds] for m in row.memories if m in memories}
        print(f"| {name} |", *(f"{m} {summary(row, own)} |" for m, own in runs.items()))
        if "found" in runs:
            print(f"    slowest run: {max(run['seconds'] for run in runs['found']):.0f} s")
            for key in ("remembers", "admitted"):
                counts = Counter(piece for run in runs["found"] for piece in run[key])
                print(f"    {key}:", *(f"{piece} x{n}" for piece, n in counts.most_common()))


def time_steps(only: list[str]) -> None:
    for name, row in COSTS.items():
        if not any(text in name for text in only):
            continue
        pairs = [(train(row, "found", seed), train(row, "full", seed)) for seed in range(3)]
        ratios = sorted(found["seconds"] / full["seconds"] for found, full in pairs)
        full = statistics.median(1e6 * full["seconds"] / full["steps"] for _, full in pairs)
        print(f"| {name} | {full:.1f} µs | {ratios[1]:.2f} ({ratios[0]:.2f} to {ratios[2]:.2f}) |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="texts that the rows contain")
    parser.add_argument("--memories", nargs="+", default=["found", "full", "manual", "none"])
    parser.add_argument("--seeds", type=int, choices=range(2, 6), default=5)
    parser.add_argument("--cost", action="store_true", help="time a step beside one of `full`")
    parser.add_argument("--out", type=Path, default=Path("runs/finding.jsonl"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if options.cost:
        time_steps(options.only)
    else:
        learn_all(options.only, options.memories, range(options.seeds), options.out, options.jobs)


if __name__ == "__main__":
    main()
