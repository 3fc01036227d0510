"""Acts with a policy one call at a time, for `Agent.predict`."""

import logging
import operator
import os
import random
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peephole import _core
from peephole.errors import Error


class Prediction:
    """Keeps what outlasts a change of weights: the source of seeds, and what has been warned of."""

    def __init__(self) -> None:
        self._predictor: _core.Predictor | None = None
        self._needs_masks = self._warned = False
        # Without a seed they come from the system, and anew in a forked process.
        self._seeds: random.Random = random.SystemRandom()
        self._seeded = False
        self._process = os.getpid()

    def forget_policy(self) -> None:
        self._predictor = None

    def predict(
        self,
        policy: _core.Policy,
        observation: Any,
        state: ArrayLike | None,
        episode_start: ArrayLike | None,
        *,
        deterministic: bool,
        action_masks: ArrayLike | None,
        reward: ArrayLike | None,
        seed: int | None,
    ) -> tuple[Any, NDArray[np.float32]]:
        if seed is not None:
            self._seeds, self._seeded = random.Random(_checked(seed)), True
        if self._predictor is None:
            self._predictor = _core.Predictor(policy, self._seeds.getrandbits(64))
            self._needs_masks = policy.spaces.masked and policy.observed_mask is None
        elif seed is not None or (not self._seeded and self._process != os.getpid()):
            self._predictor.seed(self._seeds.getrandbits(64))
            self._process = os.getpid()
        if self._needs_masks and action_masks is None and not self._warned:
            self._warned = True
            logging.getLogger("peephole").warning(
                "This policy was trained with action masks, and predict was given none, so it may "
                "choose illegal actions. Pass action_masks=."
            )
        return self._predictor.predict(
            observation, state, episode_start, deterministic, action_masks, reward
        )


def _checked(seed: Any) -> int:
    if not hasattr(seed, "__index__") or operator.index(seed) < 0:
        raise Error(f"the seed is {seed!r:.100}; it must be a whole number from 0")
    return operator.index(seed)
