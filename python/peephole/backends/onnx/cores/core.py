"""The interface of a recurrent core, and what the gated ones share."""

import abc

from peephole.backends.onnx.inputs import Scope
from peephole.backends.spec import Block


class Core(abc.ABC):
    def __init__(self, block: Block, scope: Scope) -> None:
        self.width: int = block["width"]
        self._scope, self._graph = scope, scope.graph

    @property
    def state_width(self) -> int:
        return self.width

    @abc.abstractmethod
    def step(self, given: str, state: str) -> str:
        """The next state, which starts with the output."""

    def part(self, value: str, number: int = 0) -> str:
        """One gate of a product, or one part of a state: a column for each unit."""
        return self._graph.columns(value, number * self.width, self.width)


class GatedCore(Core):
    def _products(self, given: str, state: str) -> tuple[str, str]:
        """Of the input, with the bias, and of the last output."""
        from_input = self._graph("Gemm", given, self._scope["input_weight"], self._scope["bias"])
        return from_input, self._graph("MatMul", self.part(state), self._scope["hidden_weight"])
