"""Acts on a device, for bindings/torch_backend.cpp."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from peephole import _core
from peephole.backends.torch import device as devices
from peephole.backends.torch.inputs import Bytes, Floats
from peephole.backends.torch.network import Network
from peephole.backends.torch.own_encoder import OwnEncoder
from peephole.backends.torch.workspace import Workspace


class Backend:
    """The arrays that its methods get are lent for the call. Results are written into them."""

    def __init__(
        self, device: str, encoder: Callable[..., Any] | None, spaces: _core.Spaces
    ) -> None:
        self._device = devices.named(device)
        self._encoder = None if encoder is None else OwnEncoder(encoder, spaces, self._device)
        self.encoder_size = self._encoder.size if self._encoder else 0
        self.encoder_outputs = self._encoder.outputs if self._encoder else []
        self._pixel_scale: tuple[float, float] | None = None

    def draw_encoder(self, seed: int, weights: Floats) -> None:
        assert self._encoder is not None
        torch.from_numpy(weights)[0] = self._encoder.first_weights(seed)

    def build(self, layout: _core.NetworkLayout, input_widths: tuple[int, int, int]) -> None:
        self.network = Network(layout, input_widths, self._encoder, self._device)
        self._workspace = Workspace(self._device, capturable=self.network.capturable)

    def allocate_weights(self, size: int) -> Tensor:
        """The flat weights that it acts with, for the library to fill."""
        flat = torch.empty(size, dtype=torch.float32, device=self._device)
        self._weights = self.network.matrices(flat)
        return flat

    def act(
        self, given: Floats, pixels: Bytes, pixel_scale: tuple[float, float], out: Floats
    ) -> None:
        """`given` has the encoded inputs and the state; `out` the parameters, value and state."""
        if pixel_scale != self._pixel_scale:
            self._workspace.put("pixel_scale", torch.tensor(pixel_scale, dtype=torch.float32))
            self._pixel_scale = pixel_scale
        self._workspace.put("given", torch.from_numpy(given))
        self._workspace.put("pixels", torch.from_numpy(pixels))
        torch.from_numpy(out).copy_(self._workspace.run(self._step))

    def _step(self) -> Tensor:
        held, network = self._workspace, self.network
        encoded, state = held["given"].tensor_split([network.encoded_width], 1)
        inputs = network.inputs(encoded, held["pixels"], held["pixel_scale"])
        with torch.no_grad():
            return torch.cat(network.forward(self._weights, inputs, state), 1)
