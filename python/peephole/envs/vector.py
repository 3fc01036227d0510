"""A Gymnasium vector environment, made ready for the binding that steps it."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper

from peephole.envs.env_list import MaskMethod, has_mask
from peephole.envs.spaces import from_gymnasium
from peephole.errors import blamed
from peephole.process import closing

AnyVectorEnv = VectorEnv[Any, Any, Any]


class Vector:
    """Evens out what Gymnasium's own vector classes and native ones do differently."""

    def __init__(self, env: AnyVectorEnv, *, owned: bool, counts_lives: bool = False) -> None:
        self.env = env
        self.counts_lives = counts_lives  # in info["lives"]
        self._owned = owned
        with blamed("the vector environment, at its start"):
            inner = env.unwrapped
            self._holds_envs = isinstance(inner, SyncVectorEnv | AsyncVectorEnv)
            self.autoreset_mode = AutoresetMode(
                inner.autoreset_mode  # their metadata may be shared with others
                if isinstance(inner, SyncVectorEnv | AsyncVectorEnv)
                else env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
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
        return self.env.reset(seed=seeds if self._holds_envs else seeds[0])  # type: ignore[arg-type]

    def reset_some(self, ended: list[bool]) -> object:
        return self.env.reset(options={"reset_mask": np.array(ended)})

    def masks(self, info: dict[str, Any]) -> object:
        """One for each environment."""
        return info["action_mask"] if self._mask_method is None else self._mask_method()

    def close(self) -> None:
        closing.close([self.env] if self._owned else [])

    def _find_mask_method(self) -> MaskMethod | None:
        layer: Any = self.env  # a user's class, with methods of its own
        while not hasattr(layer, "action_masks") and isinstance(layer, VectorWrapper):
            layer = layer.env
        if hasattr(layer, "action_masks"):
            method: MaskMethod = layer.action_masks
            return method
        if self._holds_envs and all(layer.call("has_wrapper_attr", "action_masks")):
            return lambda: layer.call("action_masks")
        return None
