"""The GRU. Its gates lie in the order reset, update, candidate."""

import torch
from torch import Tensor

from peephole.backends.torch.cores.core import GatedCore


class Gru(GatedCore):
    def step(self, from_input: Tensor, from_hidden: Tensor, state: Tensor) -> Tensor:
        reset, keep = (from_input + from_hidden)[:, : -self.width].sigmoid().chunk(2, 1)
        candidate = torch.tanh(from_input[:, -self.width :] + reset * from_hidden[:, -self.width :])
        return candidate + keep * (state - candidate)

    def fused(self, steps: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        outputs, hidden = torch.gru(steps, state[None].contiguous(), *self._fused_arguments())
        return outputs, hidden[0]
