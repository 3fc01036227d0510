"""From an observation's features and scaled pixels to its encoding."""

from collections.abc import Callable

from peephole.backends.onnx.inputs import Encoding, Scope
from peephole.backends.onnx.layers import ACTIVATIONS
from peephole.backends.spec import Block


def _flatten(block: Block, tower: Scope, features: str, image: str) -> Encoding:
    return Encoding(features)


def _cnn(block: Block, tower: Scope, features: str, image: str) -> Encoding:
    g, size = tower.graph, tuple(tower.layout.image[1:])
    image = g.reshape(image, *tower.layout.image)
    for layer, (side, stride) in enumerate(zip(block["kernels"], block["strides"], strict=True)):
        matrix = tower[f"cnn.{layer}.weight"].T
        if layer == 0:
            kernel = matrix.reshape(len(matrix), -1, side, side)
        else:
            kernel = matrix.reshape(len(matrix), side, side, -1).transpose(0, 3, 1, 2)
        sums = g("Conv", image, kernel, tower[f"cnn.{layer}.bias"][0], strides=[stride] * 2)
        image = g(ACTIVATIONS[block["activation"]], sums)
        size = tuple((own - side) // stride + 1 for own in size)
    return Encoding(features, g("Transpose", g.reshape(image, 0, -1), perm=[0, 2, 1]), size)


ENCODERS: dict[str, Callable[[Block, Scope, str, str], Encoding]] = {
    "flatten": _flatten,
    "cnn": _cnn,
}
