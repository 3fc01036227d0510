"""The GRU. Its gates lie in the order reset, update, candidate."""

from peephole.backends.onnx.cores.core import GatedCore


class Gru(GatedCore):
    def step(self, given: str, state: str) -> str:
        g = self._graph
        from_input, from_hidden = self._products(given, state)
        sums = g("Add", from_input, from_hidden)
        reset, keep = (g("Sigmoid", self.part(sums, gate)) for gate in (0, 1))
        remembered = g("Mul", reset, self.part(from_hidden, 2))
        candidate = g("Tanh", g("Add", self.part(from_input, 2), remembered))
        return g("Add", candidate, g("Mul", keep, g("Sub", state, candidate)))
