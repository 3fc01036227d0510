"""Branches and heads."""

from peephole.backends.onnx.inputs import Scope
from peephole.backends.spec import Block, code_for

ACTIVATIONS = {"relu": "Relu", "tanh": "Tanh"}


def branch(block: Block, scope: Scope, rows: str) -> str:
    return code_for(block, LAYERS, "ONNX")(block, scope, rows)


def head(block: Block, scope: Scope, rows: str) -> str:
    """The block's layers, then a linear one."""
    return _linear(scope, len(block["widths"]), branch(block, scope, rows))


def _mlp(block: Block, scope: Scope, rows: str) -> str:
    for layer in range(len(block["widths"])):
        rows = scope.graph(ACTIVATIONS[block["activation"]], _linear(scope, layer, rows))
    return rows


def _linear(scope: Scope, layer: int, rows: str) -> str:
    return scope.graph("Gemm", rows, scope[f"{layer}.weight"], scope[f"{layer}.bias"])


LAYERS = {"mlp": _mlp}
