"""The interface of a recurrent core, and what the gated ones share."""

import abc

import torch
from torch import Tensor

from peephole.backends.spec import Block
from peephole.backends.torch.inputs import Inputs, Weights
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
    def forward(self, given: Selection, inputs: Inputs, state: Tensor) -> tuple[Tensor, Tensor]:
        """The output at every step, and the state at the end."""

    def _weight(self, name: str) -> Tensor:
        return self._weights[f"{self._name}.{name}"]


class GatedCore(Core):
    @abc.abstractmethod
    def step(self, from_input: Tensor, from_hidden: Tensor, state: Tensor) -> Tensor:
        """The next state, from the input's product with the bias, and the last output's product."""

    def fused(self, steps: Tensor, state: Tensor) -> tuple[Tensor, Tensor] | None:
        """PyTorch's own cell, which is cuDNN's on a GPU, over (steps, sequences, inputs)."""
        return None

    def forward(self, given: Selection, inputs: Inputs, state: Tensor) -> tuple[Tensor, Tensor]:
        if inputs.fused and given.attention is None and given.rows.shape[1] > 0:
            steps = given.rows.unflatten(0, (-1, len(state))).contiguous()
            if result := self.fused(steps, state * inputs.kept[: len(state)]):
                return result[0].flatten(0, 1), result[1]
        return self._step_by_step(given, inputs.kept, state)

    def _fused_arguments(self) -> tuple[list[Tensor], bool, int, float, bool, bool, bool]:
        """What follows the state in torch.lstm and torch.gru, whose gates are ordered as ours."""
        bias = self._weight("bias")[0]
        parts = [self._weight(name).T for name in ("input_weight", "hidden_weight")]
        parts += [bias, torch.zeros_like(bias)]
        # cuDNN wants them in one block of memory, in this order.
        block = torch.cat([part.flatten() for part in parts]).split([own.numel() for own in parts])
        weights = [own.view(part.shape) for own, part in zip(block, parts, strict=True)]
        # Biases, one layer, no dropout, a backward pass to come, one direction, steps first.
        return weights, True, 1, 0.0, True, False, False

    def _step_by_step(self, given: Selection, kept: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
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
