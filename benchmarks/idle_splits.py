"""How often `refine` ends with a split that is worth nothing, for docs/results/refine.md."""

import argparse
import re
import statistics
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

import peephole
from peephole.envs.tasks import TaskLike


class Lottery(gymnasium.Env[Any, Any]):
    """One decision among three, on six values that mean nothing. Each pays a normal draw."""

    observation_space = Box(-np.inf, np.inf, (6,))
    action_space = Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed, options=options)
        self.shown = self.np_random.normal(size=6).astype(np.float32)
        return self.shown, {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.shown, self.np_random.normal(), True, False, {}


NOISE = {"task.distractors": 8}
DISTRACTOR = r"(slow|white|lookalike)_\d"
# Each has the pattern of an idle question. The empty one matches all.
CASES: dict[str, tuple[TaskLike, dict[str, object], str]] = {
    "the maze, already split": ("cheese-maze", {"refine.start": "walls, column = 0"}, ""),
    "a lottery, 200 episodes": (Lottery, {"episodes": 200}, ""),
    "a lottery": (Lottery, {}, ""),
    "the maze among distractors": ("cheese-maze", NOISE, DISTRACTOR),
    "the car among distractors": ("mountain-car", NOISE, DISTRACTOR),
    "`tmaze` among distractors": ("tmaze", NOISE, DISTRACTOR),
    "`cartpole-novel` among distractors": ("cartpole-novel", NOISE, DISTRACTOR),
}


def row(name: str, seeds: int) -> str:
    task, settings, mark = CASES[name]
    runs = [peephole.refine(task, seed=seed, settings=settings) for seed in range(seeds)]
    idle = [sum(bool(re.search(mark, own["question"])) for own in run.splits) for run in runs]
    kept = sum(count > 0 for count in idle)
    asked = statistics.fmean(idle) + statistics.fmean(len(run.data["merged"]) for run in runs)
    earned = statistics.median(run.final_return for run in runs)
    return f"| {name} | {kept} of {seeds} | {asked:.2f} | {earned:.4g} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="text that the rows to run contain")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    print("| task | runs with an idle split | idle questions a run | median return |")
    for chosen in CASES:
        if options.only in chosen:
            print(row(chosen, options.seeds), flush=True)
