"""The first table of docs/results/refine.md: `refine` on Gymnasium's tasks, beside scikit-learn.

Each finished run is a line of WORK/runs.jsonl, and is not run again. Needs box2d and scikit-learn.
"""

import argparse
import dataclasses
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import MultiDiscrete
from gymnasium.wrappers import TransformObservation

import peephole

Env = gymnasium.Env[Any, Any]
# Takes an observation, and whether it is an episode's first.
Player = Callable[[Any, bool], int]
LABELLED_STEPS = 50_000


def in_parts(name: str, counts: list[int]) -> Callable[[], Env]:
    """The task, with its state number taken apart."""

    def make() -> Env:
        return TransformObservation(
            gymnasium.make(name, disable_env_checker=True),
            lambda state: np.array(np.unravel_index(state, counts)),
            MultiDiscrete(counts),
        )

    return make


@dataclasses.dataclass(frozen=True)
class Case:
    task: str | Callable[[], Env]
    episodes: int
    """Of each evaluation."""
    agent: dict[str, object]
    """The settings of the agent that scikit-learn copies, which is also the teacher."""
    taught: bool = False
    max_rules: int = 0

    def make(self) -> Env:
        if self.task == "cartpole-novel":
            return gymnasium.make("peephole/CartPoleNoVel-v0")
        return gymnasium.make(self.task) if isinstance(self.task, str) else self.task()


def memoryless(steps: int, **settings: object) -> dict[str, object]:
    return {"memory": "none", "steps": steps, **settings}


CASES = {
    "CartPole-v1": Case("CartPole-v1", 300, memoryless(300_000)),
    # From seed 0 the agent never learns to swing up.
    "Acrobot-v1": Case("Acrobot-v1", 10_000, memoryless(400_000, seed=1)),
    "Blackjack-v1": Case("Blackjack-v1", 200_000, memoryless(600_000)),
    "Blackjack-v1, at most 6": Case("Blackjack-v1", 200_000, memoryless(600_000), max_rules=6),
    "FrozenLake-v1": Case(in_parts("FrozenLake-v1", [4, 4]), 10_000, memoryless(1_000_000)),
    "cartpole-novel": Case("cartpole-novel", 300, {"steps": 500_000}),
    "cartpole-novel, taught": Case("cartpole-novel", 300, {"steps": 500_000}, taught=True),
    "cartpole-novel, taught, at most 5": Case("cartpole-novel", 300, {"steps": 500_000}, True, 5),
    "Taxi": Case(in_parts("Taxi-v4", [5, 5, 5, 4]), 10_000, memoryless(2_000_000)),
    "LunarLander-v3": Case("LunarLander-v3", 300, memoryless(1_500_000), True, max_rules=24),
    "CliffWalking-v1": Case("CliffWalking-v1", 1, memoryless(200_000)),
}


def mean_return(case: Case, player: Player) -> float:
    """In a plain loop, on episodes that no search has seen, and with no mask to fall back on."""
    env, total = case.make(), 0.0
    for episode in range(case.episodes):
        observation, _ = env.reset(seed=12345 if episode == 0 else None)
        for step in range(10_000):
            observation, reward, terminated, truncated, _ = env.step(player(observation, step == 0))
            total += float(reward)
            if terminated or truncated:
                break
    return total / case.episodes


def trained(name: str, work: Path) -> Path:
    folder = work / name.partition(",")[0]
    if not (folder / "policy.safetensors").exists():
        settings = dict(CASES[name].agent)
        steps = int(str(settings.pop("steps")))
        with peephole.Agent(CASES[name].task, threads=1, settings=settings) as agent:
            agent.learn(steps)
            agent.save(folder)
    return folder


def refined(name: str, seed: int, work: Path, known: dict[str, float]) -> dict[str, object]:
    case = CASES[name]
    teacher = trained(name, work) if case.taught else None
    began = time.process_time()
    result = peephole.refine(case.task, teacher=teacher, max_rules=case.max_rules, seed=seed)
    seconds = time.process_time() - began
    earned = known.get(str(result))
    if earned is None:
        earned = mean_return(case, lambda seen, start: result.act(seen, episode_start=start))
    return {"return": earned, "rules": len(result.rules), "seconds": seconds, "text": str(result)}


def copied(name: str, leaves: int, work: Path) -> dict[str, object]:
    """The agent's own return, and that of a tree of its actions on its own observations."""
    from sklearn.tree import DecisionTreeClassifier

    case, agent = CASES[name], peephole.Agent.load(trained(name, work))
    env, seen, actions, returns = case.make(), [], [], []
    while len(seen) < LABELLED_STEPS:
        (observation, info), state = env.reset(seed=len(returns)), None
        returns.append(0.0)
        for _ in range(10_000):
            masks = info.get("action_mask")
            action, state = agent.predict(
                observation, state, deterministic=True, action_masks=masks
            )
            seen.append(np.ravel(observation))
            actions.append(int(action))
            observation, reward, terminated, truncated, info = env.step(actions[-1])
            returns[-1] += float(reward)
            if terminated or truncated:
                break
    fitted = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(seen, actions)

    def play(observation: object, _start: bool) -> int:
        [leaf] = fitted.tree_.apply(np.array(observation, np.float32).reshape(1, -1))
        return int(fitted.classes_[fitted.tree_.value[leaf].argmax()])

    return {"agent": statistics.fmean(returns), "return": mean_return(case, play)}


def row(name: str, seeds: range, work: Path, *, peer: bool) -> str:
    log = work / "runs.jsonl"

    def stored() -> dict[object, dict[str, Any]]:
        lines = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        return {line["run"]: line for line in lines if line["name"] == name}

    def once(run: object, measure: Callable[[], dict[str, object]]) -> dict[str, Any]:
        if run not in stored():
            line = json.dumps({"name": name, "run": run, **measure()})
            with log.open("a") as file:
                print(line, file=file)
        return stored()[run]

    runs = []
    for seed in seeds:
        known = {own["text"]: own["return"] for own in stored().values() if "text" in own}
        runs.append(once(seed, lambda: refined(name, seed, work, known)))  # noqa: B023
    earned, rules, seconds = ([own[key] for own in runs] for key in ("return", "rules", "seconds"))
    cells = [
        f"{statistics.median(earned):.4g} ({min(earned):.4g} to {max(earned):.4g})",
        f"{statistics.median(rules):g} ({min(rules)} to {max(rules)})",
        f"{statistics.median(seconds):.0f} ({max(seconds):.0f})",
    ]
    if peer:
        leaves = max(statistics.median_high(rules), 2)
        copy = once(f"{leaves} leaves", lambda: copied(name, leaves, work))
        cells += [f"{copy['return']:.4g}", f"{copy['agent']:.4g}"]
    return f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the agents and the finished runs")
    parser.add_argument("--only", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 10], metavar=("FROM", "TO"))
    parser.add_argument("--no-peer", action="store_true", help="without scikit-learn's tree")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    print("| task | return | rules | processor seconds (slowest) | scikit-learn | its agent |")
    for chosen in options.only:
        print(
            row(chosen, range(*options.seeds), options.work, peer=not options.no_peer), flush=True
        )
