"""The interface of a recurrent core, and what the gated ones share."""

import abc

import torch
from torch import Tensor

from peephole.backends.spec import Block
from peephole.backends.torch.inputs import Weights
from peephole.backends.torch.selectors import Selection


class Core(abc.ABC):
    def __init__(self, block: Block, weights: Weights, name: str) -> None:
        self.width: int = block["width"]
        self._weights, self._name = weights, name

    @property
    def state_width(self) -> int:
        """A state starts with the last output."""
        return self.width

    @abc.abstractmethod
    def forward(self, given: Selection, kept: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The output at every step, and the state at the end. `kept` is 0 at a start."""

    def _weight(self, name: str) -> Tensor:
        return self._weights[f"{self._name}.{name}"]


class GatedCore(Core):
    @abc.abstractmethod
    def step(self, from_input: Tensor, from_hidden: Tensor, state: Tensor) -> Tensor:
        """The next state, from the input's product with the bias, and the last output's product."""

    def forward(self, given: Selection, kept: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        matrix, columns, sequences = self._weight("input_weight"), given.rows.shape[1], len(state)
        for_attention, for_rows = matrix.split([len(matrix) - columns, columns])
        products = (given.rows @ for_rows + self._weight("bias")).split(sequences)
        outputs = []
        for step, keep in enumerate(kept.split(sequences)):
            state = state * keep
            hidden, from_input = state[:, : self.width], products[step]
            if given.attention is not None:
                from_input = torch.addmm(
                    from_input, given.attention.read(step, hidden), for_attention
                )
            state = self.step(from_input, hidden @ self._weight("hidden_weight"), state)
            outputs.append(state[:, : self.width])
        return torch.cat(outputs), state
