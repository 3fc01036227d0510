"""A user's own module in place of the CNN and the flattening."""

import contextlib
import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Dict
from torch import Tensor

from peephole import _core
from peephole.backends.torch import device as devices
from peephole.errors import Error, blamed


class OwnEncoder:
    """It is made and called as a features extractor of Stable-Baselines3 is.

    The module stays in evaluation mode, as an update must see what the rollout saw. Only its
    trainable parameters are the policy's: the rest are as `make` leaves them.
    """

    def __init__(
        self, make: Callable[..., Any], spaces: _core.Spaces, device: torch.device
    ) -> None:
        self._make, self._device = make, device
        self._parts = {".".join(part.path): _as_given(part) for part in spaces.observation}
        self._module = self._made(0).to(device)
        self._recurrent = any(isinstance(own, torch.nn.RNNBase) for own in self._module.modules())
        self._shapes = {name: own.shape for name, own in _trainable(self._module).items()}
        self.size = sum(map(math.prod, self._shapes.values()))
        widths = [0, 0]
        for box in self._parts.values():
            widths[box.dtype == np.uint8] += math.prod(box.shape)
        with torch.no_grad(), devices.computing_on(device):
            sample = self.encode(None, *(torch.zeros(2, width, device=device) for width in widths))
        self.outputs = list(sample.shape[1:])

    def first_weights(self, seed: int) -> Tensor:
        return torch.nn.utils.parameters_to_vector(_trainable(self._made(seed)).values()).detach()

    def encode(self, weights: Tensor | None, features: Tensor, pixels: Tensor) -> Tensor:
        given, rest = {}, [features, pixels / 255]
        for name, box in self._parts.items():
            source, width = int(box.dtype == np.uint8), math.prod(box.shape)
            given[name] = rest[source][:, :width].reshape(-1, *box.shape)
            rest[source] = rest[source][:, width:]
        parameters = {}
        if weights is not None:
            pieces = weights[0].split([math.prod(shape) for shape in self._shapes.values()])
            for (name, shape), piece in zip(self._shapes.items(), pieces, strict=True):
                parameters[name] = piece.view(shape)
        # cuDNN's cells have no backward pass in evaluation mode, and would move their weights.
        plain = devices.without_cudnn(self._device) if self._recurrent else contextlib.nullcontext()
        with plain, blamed("the encoder"):
            output = torch.func.functional_call(self._module, parameters, (given.get("", given),))
        sizes = tuple(output.shape) if isinstance(output, Tensor) else ()
        if len(sizes) not in (2, 4) or sizes[0] != len(features) or 0 in sizes:
            raise Error(
                f"for {len(features)} observations the encoder gave {sizes or type(output)}. It "
                "must give a tensor of (batch, features) or (batch, channels, height, width)."
            )
        result: Tensor = output.float()
        return result

    def _made(self, seed: int) -> torch.nn.Module:
        with torch.random.fork_rng(devices=[]), blamed("the encoder"):
            torch.default_generator.manual_seed(seed)
            module = self._make(self._parts.get("", Dict([*self._parts.items()])))
        if not isinstance(module, torch.nn.Module):
            raise Error(f"the encoder must be a torch.nn.Module, not {type(module).__name__}")
        # `make` may hand every backend the same module, and each swaps its parameters.
        return copy.deepcopy(module).eval()


def _trainable(module: torch.nn.Module) -> dict[str, Tensor]:
    return {name: own for name, own in module.named_parameters() if own.requires_grad}


def _as_given(part: _core.Part) -> Box:
    """Images have their channels first, and discrete values are one-hot."""
    if part.kind == _core.Kind.IMAGE:
        return Box(0, 255, part.geometry[:3], np.uint8)
    if part.kind in (_core.Kind.DISCRETE, _core.Kind.MULTI_DISCRETE):
        return Box(0, 1, (int(sum(part.high) - sum(part.low)) + len(part.low),))
    return Box(-np.inf, np.inf, part.shape or (1,))
