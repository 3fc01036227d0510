"""The LSTM. Its gates lie in the order input, forget, candidate, output."""

from peephole.backends.onnx.cores.core import GatedCore


class Lstm(GatedCore):
    @property
    def state_width(self) -> int:
        return 2 * self.width

    def step(self, given: str, state: str) -> str:
        g = self._graph
        sums = g("Add", *self._products(given, state))
        write, keep, show = (g("Sigmoid", self.part(sums, gate)) for gate in (0, 1, 3))
        candidate = g("Tanh", self.part(sums, 2))
        cell = g("Add", g("Mul", keep, self.part(state, 1)), g("Mul", write, candidate))
        return g.join(g("Mul", show, g("Tanh", cell)), cell)
