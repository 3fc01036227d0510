"""The maze and the car of docs/results/refine.md: 20 seeds of 200 episodes for each row."""

import argparse
import functools
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peephole

PROGRAMS = Path(__file__).parents[1] / "build/benchmarks"
SOLVED = {"cheese-maze": 13, "mountain-car": -130}
PAPER = {"refine_method": "paper"}
NONE = {"refine_splits": "none"}
RANDOM = {"refine_splits": "random"}
LATENT = {"refine_splits": "latent"}

# Takes a seed. Gives the returns, and from `refine` also the rest of its JSON.
Learner = Callable[[int], dict[str, Any]]


def refining(task: str, **settings: object) -> Learner:
    given = {"episodes": 200, "refine_search": "levels", **settings}
    return lambda seed: peephole.refine(task, seed=seed, **given).data


def linear(tilings: int, side: int, rate: float, velocity: float) -> Learner:
    command = [PROGRAMS / "car_baselines", *map(str, (tilings, side, rate, velocity))]
    return lambda seed: {"returns": json.loads(subprocess.check_output([*command, str(seed)]))}


def dqn(seed: int) -> dict[str, Any]:
    """The RL Zoo's settings for Mountain Car, with the paper's two layers of 64."""
    import gymnasium
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes
    from stable_baselines3.common.monitor import Monitor

    torch.set_num_threads(1)
    env = Monitor(gymnasium.make("peephole/MountainCar-v0", reveal=True))
    DQN(
        "MlpPolicy",
        env,
        learning_rate=4e-3,
        batch_size=128,
        buffer_size=10_000,
        learning_starts=1000,
        gamma=0.98,
        target_update_interval=600,
        train_freq=16,
        gradient_steps=8,
        exploration_fraction=0.2,
        exploration_final_eps=0.07,
        policy_kwargs={"net_arch": [64, 64]},
        seed=seed,
        device="cpu",
    ).learn(200 * 500, StopTrainingOnMaxEpisodes(200))
    return {"returns": env.get_episode_rewards()}


def rows() -> dict[tuple[str, str], Learner]:
    maze, car = (functools.partial(refining, task) for task in SOLVED)
    shared = {
        "trees": {"refine_search": "trees"},
        "trees, with its own budget": {"refine_search": "trees", "episodes": 0},
        "levels": {},
        "latent splits, history evaluator": LATENT,
        "no splitting": NONE,
        "random proposals": RANDOM | {"refine_merge": False},
        "paper": PAPER,
        "paper, no splitting": PAPER | NONE,
    }
    return {
        **{("cheese-maze", name): maze(**settings) for name, settings in shared.items()},
        ("cheese-maze", "paper, random proposals"): maze(**PAPER, **RANDOM),
        ("cheese-maze", "true state"): maze(refine_start="row, column", **NONE),
        ("cheese-maze", "levels, already split"): maze(refine_start="walls, row=1 and column=0"),
        **{("mountain-car", name): car(**settings) for name, settings in shared.items()},
        ("mountain-car", "true state"): car(refine_start="position, velocity", **NONE),
        ("mountain-car", "levels, from the velocity's sign"): car(refine_start="velocity > 0"),
        ("mountain-car", "levels, at most 3 splits"): car(refine_max_splits=3),
        ("mountain-car", "Q-learning, 20 x 20"): linear(1, 20, 0.5, 0.03),
        ("mountain-car", "tile coding, 2 tilings"): linear(2, 8, 0.5, 0.03),
        **{
            ("mountain-car", f"{name}, starting at 0.05"): car(task_velocity=0.05, **shared[name])
            for name in ("levels", "latent splits, history evaluator", "no splitting", "paper")
        },
        ("mountain-car", "DQN"): dqn,
    }


def measure(task: str, learner: Learner, seeds: int) -> str:
    results, seconds = [], []
    for seed in range(seeds):
        began = time.perf_counter()
        results.append(learner(seed))
        seconds.append(time.perf_counter() - began)
    medians = {
        end: [statistics.median(result["returns"][:end][-20:]) for result in results]
        for end in (None, 100)
    }
    cells = [str(sum(median >= SOLVED[task] for median in some)) for some in medians.values()]
    cells.append(f"{statistics.mean(medians[None]):.1f}")
    for count in (
        lambda result: len(result["splits"]),
        lambda result: len(result["splits"]) + len(result["merged"]),
        lambda result: result["proposals"],
    ):
        cells.append(
            f"{statistics.mean(map(count, results)):.2f}" if "splits" in results[0] else ""
        )
    return " | ".join([*cells, f"{statistics.mean(seconds):.2f}", f"{max(seconds):.2f}"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="text that the rows to run contain")
    parser.add_argument("--dqn", action="store_true", help="with the slow row that needs PyTorch")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    print("| task | method | solved | by 100 | return | kept | made | proposals | seconds | most |")
    for (task, name), learner in rows().items():
        if options.only in f"{task} {name}" and (options.dqn or learner is not dqn):
            print(f"| `{task}` | {name} | {measure(task, learner, options.seeds)} |", flush=True)
