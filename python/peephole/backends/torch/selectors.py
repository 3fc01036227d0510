"""What the first core reads."""

import dataclasses
from collections.abc import Callable

import torch
from torch import Tensor

from peephole import _core
from peephole.backends.spec import Block
from peephole.backends.torch.inputs import Encoding, Tower
from peephole.backends.torch.layers import joined


class Attention:
    def __init__(self, block: Block, tower: Tower, patches: Tensor, sequences: int) -> None:
        key, bias, self._query, heads = (
            tower.weights[f"{tower.prefix}attention.{name}"]
            for name in ("key_weight", "bias", "query_weight", "heads")
        )
        vectors = patches.flatten(1, 2)
        self._vectors, self._keys = (
            vectors.split(sequences),
            (vectors @ key + bias).split(sequences),
        )
        self._heads, self._position = heads.T, block["position"]
        if self._position in ("code", "moments"):
            reach = _core.MOMENTS_REACH if self._position == "moments" else 1
            axes = [
                torch.linspace(-reach, reach, n, device=patches.device) * (n > 1)
                for n in patches.shape[1:3]
            ]
            self._coordinates = torch.cartesian_prod(*axes)

    def read(self, step: int, hidden: Tensor) -> Tensor:
        scores = torch.tanh(self._keys[step] + (hidden @ self._query)[:, None]) @ self._heads
        shares = scores.mT.softmax(2)
        sums: Tensor = (shares @ self._vectors[step]).flatten(1)
        if self._position == "none":
            return sums
        if self._position == "code":
            shares = shares @ self._coordinates
        elif self._position == "moments":
            shares = (shares[:, :, None] * self._coordinates.T).flatten(1, 2) @ self._vectors[step]
        return joined(sums, shares.flatten(1))


@dataclasses.dataclass(frozen=True)
class Selection:
    rows: Tensor
    attention: Attention | None = None
    """What the core reads step by step, before `rows`."""


def _all(block: Block, tower: Tower, encoding: Encoding, sequences: int) -> Selection:
    return Selection(encoding.after_map(encoding.features))


def _manual(block: Block, tower: Tower, encoding: Encoding, sequences: int) -> Selection:
    return Selection(encoding.after_map(encoding.features).index_select(1, tower.listed))


def _linear(block: Block, tower: Tower, encoding: Encoding, sequences: int) -> Selection:
    matrix = tower.weights[f"{tower.prefix}selector.weight"]
    return Selection(encoding.after_map(encoding.features) @ matrix)


def _attention(block: Block, tower: Tower, encoding: Encoding, sequences: int) -> Selection:
    assert encoding.patches is not None
    return Selection(encoding.features, Attention(block, tower, encoding.patches, sequences))


SELECTORS: dict[str, Callable[[Block, Tower, Encoding, int], Selection]] = {
    "all": _all,
    "manual": _manual,
    "linear": _linear,
    "attention": _attention,
}
