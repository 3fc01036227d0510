"""The tasks of the runs in tests/stored/1/kinds. They are frozen, as a change would alter the runs.

They take no chance from NumPy, whose streams may change between versions.
"""

import math
import zlib

import gymnasium
import numpy as np
from gymnasium import spaces

EPISODE_STEPS = 5


def chance(*key):
    """A number from 0 to 1 that depends on `key` alone."""
    return (zlib.crc32(repr(key).encode()) * 2654435761 % 2**32) / 2**32


def value_in(space, *key):
    if isinstance(space, spaces.Dict):
        return {name: value_in(part, *key, name) for name, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(value_in(part, *key, place) for place, part in enumerate(space))
    shares = np.reshape([chance(*key, n) for n in range(math.prod(space.shape))], space.shape)
    if isinstance(space, spaces.Discrete):
        values = space.start + np.floor(shares * space.n)
    elif isinstance(space, spaces.MultiDiscrete):
        values = space.start + np.floor(shares * space.nvec)
    elif isinstance(space, spaces.MultiBinary):
        values = shares < 0.5
    elif space.dtype == np.uint8:
        values = np.where(shares < 0.3, shares * 800, 40)  # specks on a grey background
    else:
        values = space.low + shares * (space.high - space.low)
    return values.astype(space.dtype)[()]


class Scripted(gymnasium.Env):
    """Observations follow from the seed, and rewards from the action too.

    With `counts`, the number of values of each action element, one of each is often illegal.
    """

    def __init__(self, observation_space, action_space, counts=()):
        self.observation_space, self.action_space = observation_space, action_space
        self._counts = counts
        self._seed = self._episode = self._step = 0

    def reset(self, *, seed=None, options=None):
        self._seed, self._episode = (self._seed, self._episode + 1) if seed is None else (seed, 0)
        self._step = 0
        return self._shown()

    def step(self, action):
        self._step += 1
        reward = float(np.sum(action)) * (chance(*self._key(), "reward") - 0.3)
        observation, info = self._shown()
        ended, cut_off = self._step == EPISODE_STEPS, self._episode % 2 == 1
        return observation, reward, ended and not cut_off, ended and cut_off, info

    def _key(self):
        return int(self._seed), self._episode, self._step

    def _shown(self):
        key = self._key()
        legal = [
            np.arange(count) != int(chance(*key, "mask", element) * 2 * count)
            for element, count in enumerate(self._counts)
        ]
        info = {"action_mask": np.concatenate(legal).astype(np.int8)} if legal else {}
        return value_in(self.observation_space, *key), info


def _image(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


_VECTOR = spaces.Box(-2, 3, (2,))
_CODES = spaces.MultiDiscrete([2, 3], start=[0, -1])
_TASKS = {
    "DiscreteToBits": (spaces.Discrete(3, start=1), spaces.MultiBinary(2), (2, 2)),
    "GreyAndBoxToDiscrete": (
        spaces.Dict(frame=_image(8, 8), gauge=_VECTOR),
        spaces.Discrete(3, start=-1),
    ),
    "TupleToBox": (
        spaces.Tuple([_image(2, 8, 8), _CODES, spaces.MultiBinary(2), _VECTOR]),
        spaces.Box(np.float32([-1, 0]), np.float32([1, 4])),
    ),
    "NestedToCodes": (
        spaces.Dict(arm=spaces.Tuple([_VECTOR, spaces.Discrete(2)]), codes=_CODES),
        _CODES,
        (2, 3),
    ),
    "ColourToDiscrete": (_image(8, 10, 3), spaces.Discrete(3), (3,)),
}
for _name, _arguments in _TASKS.items():
    gymnasium.register(f"Stored{_name}-v0", lambda own=_arguments: Scripted(*own))


def play(agent):
    """The agent's actions and states over the end of an episode and the start of the next."""
    task = agent.settings["task.id"]
    if task.endswith(".pomdp"):
        env = Scripted(spaces.Discrete(2), spaces.Discrete(2))
    else:
        env = Scripted(*_TASKS[task.removeprefix("stored_tasks:Stored").removesuffix("-v0")])
    (observation, info), state, reward, start = env.reset(seed=7), None, 0.0, True
    actions, states = [], []
    for _ in range(EPISODE_STEPS + 3):
        action, state = agent.predict(
            observation, state, start, True, info.get("action_mask"), reward
        )
        actions.append(np.ravel(action).tolist())
        states.append(np.ravel(state).tolist())
        observation, reward, terminated, truncated, info = env.step(action)
        if start := terminated or truncated:
            observation, info = env.reset()
    return actions, states
