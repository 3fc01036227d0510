"""What the blocks of a network are built from. A value is its name in the graph, or "" for none."""

import dataclasses
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from peephole import _core
from peephole.backends.onnx.graph import Graph


@dataclasses.dataclass(frozen=True)
class Scope:
    """The graph, and the weights whose names start with `prefix`."""

    graph: Graph
    layout: _core.NetworkLayout
    weights: Mapping[str, NDArray[np.float32]]
    prefix: str = ""

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self.weights[self.prefix + name]

    def within(self, prefix: str) -> "Scope":
        return dataclasses.replace(self, prefix=self.prefix + prefix)


@dataclasses.dataclass(frozen=True)
class Encoding:
    features: str
    patches: str = ""
    """The last map, as (batch, positions, channels)."""
    size: tuple[int, ...] = ()
    """Its height and width."""

    def after_map(self, graph: Graph, features: str) -> str:
        """The map, position by position, and then these."""
        return graph.join(self.patches and graph.reshape(self.patches, -1), features)
