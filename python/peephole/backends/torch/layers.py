"""Branches and heads."""

from collections.abc import Callable

import torch
from torch import Tensor

from peephole.backends.spec import Block, code_for
from peephole.backends.torch.inputs import Weights

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"relu": torch.relu, "tanh": torch.tanh}


def joined(*parts: Tensor) -> Tensor:
    return torch.cat(parts, 1)


def branch(block: Block, weights: Weights, name: str, rows: Tensor) -> Tensor:
    return code_for(block, LAYERS, "PyTorch")(block, weights, name, rows)


def head(block: Block, weights: Weights, name: str, rows: Tensor) -> Tensor:
    """The block's layers, then a linear one."""
    hidden = branch(block, weights, name, rows)
    return _linear(weights, f"{name}.{len(block['widths'])}", hidden).float()


def _mlp(block: Block, weights: Weights, name: str, rows: Tensor) -> Tensor:
    for layer in range(len(block["widths"])):
        rows = ACTIVATIONS[block["activation"]](_linear(weights, f"{name}.{layer}", rows))
    return rows


def _linear(weights: Weights, name: str, rows: Tensor) -> Tensor:
    return torch.addmm(weights[f"{name}.bias"], rows, weights[f"{name}.weight"])


LAYERS = {"mlp": _mlp}
