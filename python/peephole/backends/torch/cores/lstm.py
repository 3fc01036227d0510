"""The LSTM. Its gates lie in the order input, forget, candidate, output."""

import torch
from torch import Tensor

from peephole.backends.torch.cores.core import GatedCore


class Lstm(GatedCore):
    @property
    def state_width(self) -> int:
        return 2 * self.width

    def step(self, from_input: Tensor, from_hidden: Tensor, state: Tensor) -> Tensor:
        write, keep, candidate, show = (from_input + from_hidden).chunk(4, 1)
        cell = keep.sigmoid() * state[:, self.width :] + write.sigmoid() * candidate.tanh()
        return torch.cat([show.sigmoid() * cell.tanh(), cell], 1)

    def fused(self, steps: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        halves = [half.contiguous() for half in state[None].chunk(2, 2)]
        outputs, hidden, cell = torch.lstm(steps, halves, *self._fused_arguments())
        return outputs, torch.cat([hidden[0], cell[0]], 1)
