"""The device's copy of a rollout, its advantages and its minibatches, as in ppo/rollout.h."""

import dataclasses
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from peephole.backends.torch.inputs import Bytes, Floats
from peephole.backends.torch.workspace import Workspace


@dataclasses.dataclass(frozen=True)
class Minibatch:
    """Rows are ordered by step, then by sequence. `states` has a row for each sequence."""

    inputs: Tensor
    masks: Tensor
    choices: Tensor
    valid: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor
    pixels: Tensor
    states: Tensor


class Rollout:
    """Step t of environment e is row e * horizon + t."""

    def __init__(self, workspace: Workspace, horizon: int, sequence: int) -> None:
        self._held, self._horizon, self._sequence = workspace, horizon, sequence

    def load(self, pixel_scale: tuple[float, float], starts: Bytes, **arrays: NDArray[Any]) -> None:
        self._held.put("pixel_scale", torch.tensor(pixel_scale, dtype=torch.float32))
        for name, array in arrays.items():
            self._held.put(name, torch.from_numpy(array))
        self._resets = starts.reshape(-1, self._sequence)[:, 1:].copy()
        self._history = len(arrays["frames"]) // (len(starts) // self._horizon) - self._horizon
        if self._history > 0:
            self._held.put("ages", self._steps_since_start())

    def has_resets(self, order: NDArray[np.int64]) -> list[bool]:
        """For each row of sequences, whether an episode starts after the first step of one."""
        return [bool(own.any()) for own in self._resets[order]]

    def estimate_advantages(self, gamma: float, decay: float) -> float:
        """Generalised advantage estimation. Returns the explained variance."""
        rewards, values, bootstraps, ends = (
            self._held[name].view(-1, self._horizon)
            for name in ("rewards", "values", "bootstraps", "ends")
        )
        cut = ends != 0
        cut[:, -1].fill_(True)
        advantages = rewards + gamma * torch.where(cut, bootstraps, values.roll(-1, 1)) - values
        # Each pass doubles the steps that a sum covers. No carry crosses a cut, or so wraps round.
        carry, reach = torch.full_like(values, gamma * decay).masked_fill(cut, 0), 1
        while reach < self._horizon:
            advantages = advantages + carry * advantages.roll(-reach, 1)
            carry, reach = carry * carry.roll(-reach, 1), 2 * reach
        self._held.put("advantages", advantages.flatten())
        self._held.put("returns", (advantages + values).flatten())
        errors, returns = (
            moments(self._held[name], self._held["valid"])[1] for name in ("advantages", "returns")
        )
        return torch.where(returns > 0, 1 - errors / returns, torch.nan).item()

    def download_advantages(self, advantages: Floats, returns: Floats) -> None:
        torch.from_numpy(advantages).copy_(self._held["advantages"])
        torch.from_numpy(returns).copy_(self._held["returns"])

    def gather(self, sequences: Tensor) -> Minibatch:
        steps = torch.arange(self._sequence, device=sequences.device)
        rows = (steps[:, None] + sequences * self._sequence).flatten()
        names = (
            "inputs",
            "masks",
            "choices",
            "valid",
            "log_probabilities",
            "advantages",
            "returns",
        )
        return Minibatch(
            **{name: self._held[name].index_select(0, rows) for name in names},
            pixels=self._stacks(rows),
            states=self._held["states"].index_select(0, sequences),
        )

    def _stacks(self, rows: Tensor) -> Tensor:
        """Each row's frames, oldest first, with those from before its episode's start blank."""
        frames, history = self._held["frames"], self._history
        if history == 0:
            return frames.index_select(0, rows)
        places = torch.arange(history + 1, device=rows.device)
        oldest = rows + rows // self._horizon * history
        stacks = frames.index_select(0, (oldest[:, None] + places).flatten())
        shown = history - places <= self._held["ages"].index_select(0, rows)[:, None]
        return (stacks * shown.view(-1, 1)).view(len(rows), (history + 1) * frames.shape[1])

    def _steps_since_start(self) -> Tensor:
        """At least `history` where the rollout shows no start, as older frames came blanked."""
        kept = self._held["inputs"][:, -1].reshape(-1, self._horizon)
        steps = torch.arange(self._horizon, device=kept.device)
        latest = torch.where(kept == 0, steps, -self._history).cummax(1).values
        return (steps - latest).flatten()


def moments(values: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and sample variance of the valid ones. In f64, so that equal values give 0."""
    values, count = values.double(), valid.sum()
    mean = (values * valid).sum() / count.clamp(min=1)
    return mean, ((values - mean) * valid).square().sum() / (count - 1).clamp(min=1)
