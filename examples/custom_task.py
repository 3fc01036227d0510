"""Trains an agent on a Gymnasium task of your own, then plays an episode with it."""

from typing import Any

import gymnasium
from gymnasium import spaces

import peephole


class Doors(gymnasium.Env):
    """A light shows for one step which of three doors will pay, `delay` steps later."""

    observation_space = spaces.Dict(light=spaces.Discrete(4), at_doors=spaces.Discrete(2))
    action_space = spaces.Discrete(3)
    DARK = 3

    def __init__(self, delay: int) -> None:
        self.delay = delay

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        self.door = self.np_random.integers(3)
        self.left = self.delay
        return {"light": self.door, "at_doors": 0}, {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, Any]:
        opened = self.left == 0
        self.left -= 1
        reward = float(opened and action == self.door)
        return {"light": self.DARK, "at_doors": int(self.left == 0)}, reward, opened, False, {}


agent = peephole.Agent(Doors, task_delay=4, threads=1).learn(40_000, progress=True)
print(f"Mean return {agent.evaluate(episodes=100).mean_return:.2f}; guessing gives 0.33")

env = Doors(delay=4)
observation, _ = env.reset()
state, ended = None, False
while not ended:
    action, state = agent.predict(observation, state, deterministic=True)
    observation, _, ended, _, _ = env.step(action)
print(f"The light showed door {env.door}, and the agent opened door {action}")
