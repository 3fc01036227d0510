"""What the first core reads. `hidden` is that core's last output."""

import itertools
from collections.abc import Callable

import numpy as np

from peephole import _core
from peephole.backends.onnx.inputs import Encoding, Scope
from peephole.backends.spec import Block


def _all(block: Block, tower: Scope, encoding: Encoding, hidden: str) -> str:
    return encoding.after_map(tower.graph, encoding.features)


def _manual(block: Block, tower: Scope, encoding: Encoding, hidden: str) -> str:
    if not (listed := tower.layout.features_of(block["inputs"])):
        return ""
    return tower.graph("Gather", _all(block, tower, encoding, hidden), listed, axis=1)


def _linear(block: Block, tower: Scope, encoding: Encoding, hidden: str) -> str:
    return tower.graph("MatMul", _all(block, tower, encoding, hidden), tower["selector.weight"])


def _attention(block: Block, tower: Scope, encoding: Encoding, hidden: str) -> str:
    g, own, patches = tower.graph, tower.within("attention."), encoding.patches
    query = g("Gemm", hidden, own["query_weight"], own["bias"])
    units = g("Tanh", g("Add", g("MatMul", patches, own["key_weight"]), g.reshape(query, 1, -1)))
    scores = g("Transpose", g("MatMul", units, own["heads"].T), perm=[0, 2, 1])
    shares = g("Softmax", scores, axis=2)
    sums = g.reshape(g("MatMul", shares, patches), -1)
    if block["position"] == "none":
        return g.join(sums, encoding.features)
    axes = [np.linspace(-1, 1, count) * (count > 1) for count in encoding.size]
    coordinates = np.array([*itertools.product(*axes)])
    if block["position"] == "code":
        shares = g("MatMul", shares, coordinates)
    elif block["position"] == "moments":
        by_axis = g("Mul", g.reshape(shares, 0, 1, -1), _core.MOMENTS_REACH * coordinates.T)
        shares = g("MatMul", g.reshape(by_axis, -1, len(coordinates)), patches)
    return g.join(sums, g.reshape(shares, -1), encoding.features)


SELECTORS: dict[str, Callable[[Block, Scope, Encoding, str], str]] = {
    "all": _all,
    "manual": _manual,
    "linear": _linear,
    "attention": _attention,
}
