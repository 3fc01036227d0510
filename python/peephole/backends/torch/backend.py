"""Carries the library's arrays to PyTorch and back. bindings/torch_backend.cpp calls it."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from peephole import _core
from peephole.backends.torch.inputs import Inputs
from peephole.backends.torch.network import Network
from peephole.backends.torch.own_encoder import OwnEncoder
from peephole.errors import Error

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]


class Backend:
    """The arrays that its methods get are lent for the call. Results are written into them."""

    def __init__(
        self, device: str, encoder: Callable[..., Any] | None, spaces: _core.Spaces, learning: bool
    ) -> None:
        self._device, self._learning = _device(device), learning
        self._encoder = None if encoder is None else OwnEncoder(encoder, spaces, self._device)
        self.encoder_size = self._encoder.size if self._encoder else 0
        self.encoder_outputs = self._encoder.outputs if self._encoder else []

    def draw_encoder(self, seed: int, weights: Floats) -> None:
        assert self._encoder is not None
        torch.from_numpy(weights)[0] = self._encoder.first_weights(seed)

    def build(self, layout: _core.NetworkLayout) -> None:
        self._layout, self._network = layout, Network(layout, self._encoder)

    def load(self, weights: Floats) -> None:
        flat = self._here(weights).flatten()
        self._weights = {
            name: flat[first : first + rows * columns].view(rows, columns).detach()
            for name, (first, rows, columns) in self._layout.slots.items()
        }
        for matrix in self._weights.values():
            matrix.requires_grad_(self._learning)
        self._gradient = torch.zeros_like(flat) if self._learning else flat[:0]

    def forward(
        self,
        features: Floats,
        feedback: Floats,
        pieces: Floats,
        pixels: Bytes,
        pixel_scale: tuple[float, float],
        starts: Bytes,
        state: Floats,
        parameters: Floats,
        values: Floats,
    ) -> None:
        rounded = torch.autocast(self._device.type, torch.bfloat16, self._layout.bf16)
        with torch.set_grad_enabled(self._learning), rounded:
            kept = 1 - self._here(starts).float()
            inputs = Inputs(
                self._here(features),
                self._here(pixels),
                pixel_scale,
                self._here(feedback),
                self._here(pieces),
                kept,
            )
            outputs = self._network.forward(self._weights, inputs, self._here(state))
        self._outputs = outputs[:2]
        for array, tensor in zip((parameters, values, state), outputs, strict=True):
            torch.from_numpy(array).copy_(tensor.detach())

    def backward(self, parameter_gradient: Floats, value_gradient: Floats, out: Floats) -> None:
        slopes = [self._here(parameter_gradient), self._here(value_gradient)]
        gradients = torch.autograd.grad(
            self._outputs, [*self._weights.values()], slopes, materialize_grads=True
        )
        for (first, _, _), gradient in zip(self._layout.slots.values(), gradients, strict=True):
            self._gradient[first : first + gradient.numel()] = gradient.flatten()
        torch.from_numpy(out)[:, 0] = self._gradient

    def _here(self, array: NDArray[Any]) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, copy=True)


def _device(name: str) -> torch.device:
    if name in ("cpu", "torch"):
        return torch.device("cpu")
    if not (match := re.fullmatch(r"cuda(?::([0-9]{1,3}))?", name)):
        raise Error(f'the device must be cpu, torch, cuda or cuda:N, not "{name}"')
    number, count = int(match[1] or 0), torch.cuda.device_count()
    if number >= count:
        raise Error(
            f"the device is {name}, and PyTorch {torch.__version__} finds {count or 'no'} "
            f"GPU{'s' * (count > 1)}. Use --device cpu."
        )
    return torch.device("cuda", number)
