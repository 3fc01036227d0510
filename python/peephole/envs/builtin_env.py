"""The built-in tasks as Gymnasium environments."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from peephole import _core
from peephole.envs.builtin import builtin_task
from peephole.envs.spaces import to_gymnasium
from peephole.errors import Error
from peephole.settings import overrides

GYMNASIUM_IDS = {
    "traffic": "peephole/Traffic-v0",
    "warehouse": "peephole/Warehouse-v0",
    "tmaze": "peephole/TMaze-v0",
    "cartpole-novel": "peephole/CartPoleNoVel-v0",
    "pendulum-novel": "peephole/PendulumNoVel-v0",
    "cheese-maze": "peephole/CheeseMaze-v0",
    "mountain-car": "peephole/MountainCar-v0",
    "dead-time": "peephole/DeadTime-v0",
    "inventory": "peephole/Inventory-v0",
}


def register() -> None:
    for name, gymnasium_id in GYMNASIUM_IDS.items():
        gymnasium.register(gymnasium_id, f"{__name__}:BuiltinEnv", kwargs={"name": name})


class BuiltinEnv(gymnasium.Env[Any, Any]):
    """One environment, which keeps its own time limit. `parameters` are its `task.` settings."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(self, name: str, render_mode: str | None = None, **parameters: object) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise Error(f"{name} has the render mode rgb_array, not {render_mode!r}")
        self.render_mode = render_mode
        task = builtin_task(name)
        settings = {f"task.{key}": value for key, value in parameters.items()}
        env = task.make(_core.configure(task, overrides(task, settings, {})), 1)
        self._env: _core.Env | None = env
        self._batch = _core.Batch(env.spaces, 1)
        self._under_way = self._next_is_ready = False
        parts = env.spaces.observation
        spaces = [(".".join(part.path), to_gymnasium(part)) for part in parts]
        # Distractors are a second part. As a list, the keys keep the order of the values.
        self.observation_space = spaces[0][1] if len(parts) == 1 else gymnasium.spaces.Dict(spaces)
        self.action_space = to_gymnasium(env.spaces.action)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        env = self._open_env()
        # The step that ends an episode starts the next. A full reset would reload a simulator.
        if seed is not None or not self._next_is_ready:
            env.reset([int(self.np_random.integers(2**63))], self._batch)
        self._under_way, self._next_is_ready = True, False
        return self._observation(self._batch.observations), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._under_way:
            raise gymnasium.error.ResetNeeded("no episode is under way: call reset() first")
        batch = self._batch
        self._open_env().step(self._checked(action), batch)
        terminated, truncated = bool(batch.terminated[0]), bool(batch.truncated[0])
        self._next_is_ready = terminated or truncated
        self._under_way = not self._next_is_ready
        rows = batch.observations if self._under_way else batch.final_observations
        return self._observation(rows), float(batch.rewards[0]), terminated, truncated, {}

    def render(self) -> NDArray[np.uint8] | None:
        """After an episode's last step, it shows the start of the next."""
        if self.render_mode is None:
            return None
        if not (self._under_way or self._next_is_ready):
            raise gymnasium.error.ResetNeeded("there is nothing to render: call reset() first")
        return np.array(self._open_env().render(0).pixels)

    def close(self) -> None:
        env, self._env = self._env, None
        if env is not None:
            env.close()

    def _open_env(self) -> _core.Env:
        if self._env is None:
            raise Error("the environment is closed")
        return self._env

    def _checked(self, action: Any) -> list[float]:
        space = self.action_space
        if isinstance(space, gymnasium.spaces.Box) and np.shape(action) == space.shape:
            action = np.clip(action, space.low, space.high).astype(space.dtype)
        if not space.contains(action):
            raise Error(f"the action {action!r} is outside {space}")
        values: list[float] = np.ravel(action).astype(float).tolist()
        return values

    def _observation(self, rows: NDArray[np.float32]) -> Any:
        space = self.observation_space
        if not isinstance(space, gymnasium.spaces.Dict):
            return _value(space, rows)
        ends = np.cumsum([np.prod(part.shape or (), dtype=int) for part in space.values()])
        return dict(zip(space, map(_value, space.values(), np.split(rows[0], ends)), strict=True))


def _value(space: gymnasium.Space[Any], values: NDArray[np.float32]) -> Any:
    return values.reshape(space.shape or ()).astype(space.dtype)[()]
