"""The network, from encoded observations to its heads, as ONNX operators."""

import itertools

import numpy as np

from peephole import _core
from peephole.backends.onnx.graph import Graph


class Network:
    def __init__(self, graph: Graph, policy: _core.Policy) -> None:
        self._graph, self._plan = graph, policy.blueprint
        self._activation = self._plan.activation.capitalize()
        self.weights = {
            name: policy.weights[first : first + rows * columns].reshape(rows, columns)
            for name, (first, rows, columns) in self._plan.slots.items()
        }

    def step(self, features: str, image: str, feedback: str, state: str) -> tuple[str, str, str]:
        """The policy head's output, the value and the next state. `state` is 0 at a start."""
        g, plan = self._graph, self._plan
        patches, size = self._convolve(image) if image else ("", [])
        flat = patches and g.reshape(patches, -1)
        if plan.memory in ("none", "stack"):
            stack = g.join(state, features, feedback)
            summary = self._layers("branch", g.join(flat, stack))
            frame = plan.state_width // max(plan.frames - 1, 1)
            state = state and g.columns(stack, frame, plan.state_width)
        else:
            whole = g.join(flat, features)
            hidden = g.columns(state, 0, len(self.weights["cell.hidden_weight"]))
            if plan.memory == "attention":
                read = g.join(self._attend(patches, size, hidden), features)
            else:
                read = self._select(whole)
            summary, state = self._cell(g.join(read, feedback), hidden, state)
            if plan.memory != "full":
                summary = g.join(summary, self._layers("branch", whole))
        policy, value = (self._layers(n, summary, linear_end=True) for n in ("policy", "value"))
        return policy, value, state

    def _layers(self, name: str, rows: str, *, linear_end: bool = False) -> str:
        count = sum(key.startswith(name) and key.endswith(".weight") for key in self.weights)
        for layer in range(count):
            own = f"{name}.{layer}"
            rows = self._graph(
                "Gemm", rows, self.weights[f"{own}.weight"], self.weights[f"{own}.bias"]
            )
            if layer < count - 1 or not linear_end:
                rows = self._graph(self._activation, rows)
        return rows

    def _convolve(self, image: str) -> tuple[str, list[int]]:
        """The last map as (batch, positions, channels), and its height and width."""
        g, size = self._graph, list(self._plan.image[1:])
        image = g.reshape(image, *self._plan.image)
        for layer, side in enumerate(self._plan.kernels):
            matrix, stride = self.weights[f"cnn.{layer}.weight"].T, self._plan.strides[layer]
            if layer == 0:
                kernel = matrix.reshape(len(matrix), -1, side, side)
            else:
                kernel = matrix.reshape(len(matrix), side, side, -1).transpose(0, 3, 1, 2)
            bias = self.weights[f"cnn.{layer}.bias"][0]
            image = g(self._activation, g("Conv", image, kernel, bias, strides=[stride] * 2))
            size = [(own - side) // stride + 1 for own in size]
        return g("Transpose", g.reshape(image, 0, -1), perm=[0, 2, 1]), size

    def _select(self, features: str) -> str:
        if self._plan.memory == "linear":
            return self._graph("MatMul", features, self.weights["selector.weight"])
        if self._plan.memory == "manual":
            listed = self._plan.listed
            return self._graph("Gather", features, listed, axis=1) if listed else ""
        return features

    def _attend(self, patches: str, size: list[int], hidden: str) -> str:
        g, weights = self._graph, self.weights
        query = g("Gemm", hidden, weights["attention.query_weight"], weights["attention.bias"])
        keys = g("MatMul", patches, weights["attention.key_weight"])
        units = g("Tanh", g("Add", keys, g.reshape(query, 1, -1)))
        scores = g("Transpose", g("MatMul", units, weights["attention.heads"].T), perm=[0, 2, 1])
        shares = g("Softmax", scores, axis=2)
        sums = g.reshape(g("MatMul", shares, patches), -1)
        if self._plan.position == "none":
            return sums
        axes = [np.linspace(-1, 1, count) * (count > 1) for count in size]
        coordinates = np.array([*itertools.product(*axes)])
        if self._plan.position == "code":
            shares = g("MatMul", shares, coordinates)
        elif self._plan.position == "moments":
            by_axis = g("Mul", g.reshape(shares, 0, 1, -1), self._plan.reach * coordinates.T)
            shares = g("MatMul", g.reshape(by_axis, -1, len(coordinates)), patches)
        return g.join(sums, g.reshape(shares, -1))

    def _cell(self, read: str, hidden: str, state: str) -> tuple[str, str]:
        g, width = self._graph, len(self.weights["cell.hidden_weight"])
        given = g("Gemm", read, self.weights["cell.input_weight"], self.weights["cell.bias"])
        recurrent = g("MatMul", hidden, self.weights["cell.hidden_weight"])
        sums = g("Add", given, recurrent)

        def gate(number: int, of: str = sums) -> str:
            return g.columns(of, number * width, width)

        first, keep = g("Sigmoid", gate(0)), g("Sigmoid", gate(1))
        if self._plan.cell == "gru":
            candidate = g("Tanh", g("Add", gate(2, given), g("Mul", first, gate(2, recurrent))))
            hidden = g("Add", candidate, g("Mul", keep, g("Sub", hidden, candidate)))
            return hidden, hidden
        cell = g("Add", g("Mul", keep, gate(1, state)), g("Mul", first, g("Tanh", gate(2))))
        hidden = g("Mul", g("Sigmoid", gate(3)), g("Tanh", cell))
        return hidden, g.join(hidden, cell)
