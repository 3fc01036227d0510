"""A Gymnasium vector environment, made ready for the binding that steps it."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper

from peephole.envs.env_list import has_mask
from peephole.envs.spaces import from_gymnasium
from peephole.errors import blamed


class Vector:
    """Evens out what Gymnasium's own vector classes and native ones do differently."""

    def __init__(self, env: Any, *, owned: bool, counts_lives: bool = False) -> None:
        self.env = env
        self.counts_lives = counts_lives  # in info["lives"]
        self._owned = owned
        with blamed("the vector environment, at its start"):
            self._holds_envs = isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
            self.autoreset_mode = AutoresetMode(
                env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
                if not self._holds_envs
                else env.unwrapped.autoreset_mode  # their metadata may be shared with others
            )
            observation, action = env.single_observation_space, env.single_action_space
            from_gymnasium(observation, action, masked=False)
            self.action_dtype = action.dtype
            self._mask_method = self._find_mask_method()
            masked = not isinstance(action, Box) and (
                self._mask_method is not None or has_mask(env.reset(seed=0))
            )
            self.spaces = from_gymnasium(observation, action, masked=masked)

    def __len__(self) -> int:
        return int(self.env.num_envs)

    def reset(self, seeds: list[int]) -> object:
        """The vector interface promises to take one seed. Only two classes take a list."""
        return self.env.reset(seed=seeds if self._holds_envs else seeds[0])

    def reset_some(self, ended: list[bool]) -> object:
        return self.env.reset(options={"reset_mask": np.array(ended)})

    def masks(self, info: dict[str, Any]) -> object:
        """One for each environment."""
        return info["action_mask"] if self._mask_method is None else self._mask_method()

    def close(self) -> None:
        if self._owned:
            self.env.close()

    def _find_mask_method(self) -> Any:
        layer = self.env
        while not hasattr(layer, "action_masks") and isinstance(layer, VectorWrapper):
            layer = layer.env
        if hasattr(layer, "action_masks"):
            return layer.action_masks
        if self._holds_envs and all(layer.call("has_wrapper_attr", "action_masks")):
            return lambda: layer.call("action_masks")
        return None
