"""From an observation to its features, and the last map of its image."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from peephole.backends.spec import Block
from peephole.backends.torch.inputs import Encoding, Inputs, Tower
from peephole.backends.torch.layers import ACTIVATIONS


def _flatten(block: Block, tower: Tower, inputs: Inputs) -> Encoding:
    return Encoding(inputs.features)


def _cnn(block: Block, tower: Tower, inputs: Inputs) -> Encoding:
    factor, offset = inputs.pixel_scale.unbind()
    image = inputs.pixels * factor + offset
    return Encoding(
        inputs.features, _convolve(block, tower, image, block["kernels"], block["strides"])
    )


def _module(block: Block, tower: Tower, inputs: Inputs) -> Encoding:
    assert tower.own_encoder is not None
    weights = tower.weights.get(f"{tower.prefix}encoder.weights")
    output = tower.own_encoder.encode(weights, inputs.features, inputs.pixels)
    if output.ndim == 2:
        return Encoding(output)
    return Encoding(inputs.features[:, :0], _convolve(block, tower, output, [1], [1]))


def _convolve(
    block: Block, tower: Tower, image: Tensor, kernels: Sequence[int], strides: Sequence[int]
) -> Tensor:
    image = image.reshape(-1, *tower.layout.image).contiguous(memory_format=torch.channels_last)
    for layer, (side, stride) in enumerate(zip(kernels, strides, strict=True)):
        name = f"{tower.prefix}cnn.{layer}"
        matrix = tower.weights[f"{name}.weight"].T
        if layer == 0:
            kernel = matrix.unflatten(1, (-1, side, side))
        else:
            kernel = matrix.unflatten(1, (side, side, -1)).permute(0, 3, 1, 2)
        sums = functional.conv2d(image, kernel, tower.weights[f"{name}.bias"][0], stride)
        image = ACTIVATIONS[block["activation"]](sums)
    return image.permute(0, 2, 3, 1)


ENCODERS: dict[str, Callable[[Block, Tower, Inputs], Encoding]] = {
    "flatten": _flatten,
    "cnn": _cnn,
    "module": _module,
}
