"""The registers of a policy's state and the pieces that they give, as in the library's Slots."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from peephole import _core
from peephole.backends.onnx.graph import Graph


class State(NamedTuple):
    """The parts of one register, in the order of the library's Register::Place."""

    pushes: str
    first: str
    last: str
    since: str
    sums: str
    recent: str


class Registers:
    def __init__(self, graph: Graph, policy: _core.Policy) -> None:
        self.width, self._registers = _core.registers_of(policy)
        self._graph, self._reward_units = graph, policy.reward_units
        self._means, self._factors, self._limit = policy.standardization

    def step(
        self, sources: Mapping[str, str], start: str, state: str, slots: int
    ) -> tuple[str, str]:
        """A column for each slot, and the next state. `state` is 0 at a start."""
        g, end = self._graph, 0
        states: list[str] = []
        # An empty slot reads the first of the features, which is 0.
        features, columns, count = [g("Mul", g.cast(start), 0.0)], np.zeros(slots, np.int64), 1
        for register in self._registers:
            widths = [1, 1, 1, 1, max(register.levels, 1), register.depth]
            *firsts, end = np.cumsum([register.offset, *widths]).tolist()
            before = State(*(g.columns(state, *own) for own in zip(firsts, widths, strict=True)))
            after = self._push(register, before, self._stored(register, sources[register.source]))
            if register.source != "observation":  # a first step has no action or reward before it
                after = State(*(g("Where", start, 0.0, part) for part in after))
            states += after
            for piece in register.pieces:
                width = 1 if piece.kind == "since" else max(register.levels, 1)
                features.append(self._read(register, after, piece))
                columns[piece.first_slot : piece.first_slot + width] = range(count, count + width)
                count += width
        unused = g.columns(state, end, self.width - end) if end < self.width else ""
        return g("Gather", g.join(*features), columns, axis=1), g.join(*states, unused)

    def _stored(self, register: _core.RegisterLayout, source: str) -> str:
        """A level, an observation's value as it is, or a scaled action or reward."""
        g, (centre, unit, bounded) = self._graph, register.scale
        value = g.columns(source, register.element, 1)
        if register.levels:
            return g("Sub", value, centre)
        if register.source == "action":
            scaled = g("Div", g("Sub", value, centre), unit)
            return scaled if bounded else g.compress(scaled)
        if register.source == "reward":
            origin, factor = self._reward_units
            return g.clip(g.compress(g("Mul", g("Sub", value, origin), factor)), self._limit)
        return value

    def _push(self, register: _core.RegisterLayout, state: State, value: str) -> State:
        g = self._graph
        usual = g("Equal", value, register.usual)
        later = g("Add", state.since, g("Clip", state.since, 0.0, 1.0))
        added = (
            self._one_hot(register, value) if register.levels else g("Sub", value, register.origin)
        )
        older = g.columns(state.recent, 0, register.depth - 1) if register.depth > 1 else ""
        return State(
            pushes=g("Add", state.pushes, 1.0),
            first=g("Where", g("Equal", state.pushes, 0.0), value, state.first),
            last=g("Where", usual, state.last, value),
            since=g("Where", usual, later, 1.0),
            sums=g("Add", state.sums, added),
            recent=g.join(value, older),
        )

    def _read(self, register: _core.RegisterLayout, state: State, piece: _core.PieceLayout) -> str:
        """The piece's features, which are 0 while it is blank."""
        g = self._graph
        if piece.kind == "sum":
            return self._scaled(state.sums, piece.centre, piece.scale)
        if piece.kind in ("cell", "lag"):
            value = g.columns(state.recent, piece.delay, 1)
            known = g("Greater", state.pushes, float(piece.delay))
        elif piece.kind == "first":
            value, known = state.first, g("Greater", state.pushes, 0.0)
        else:
            value, known = state.last, g("Greater", state.since, 0.0)

        if piece.kind == "since":
            root = g("Sqrt", g("Relu", g("Sub", state.since, 1.0)))
            value = self._scaled(root, piece.centre, piece.scale)
        elif register.levels:
            value = self._one_hot(register, value)
        elif piece.kind in ("first", "last"):
            value = self._scaled(value, piece.centre, piece.scale)
        elif register.standardized:
            element = register.element
            value = self._scaled(value, self._means[element], self._factors[element])
        return g("Where", known, value, 0.0)

    def _scaled(self, value: str, centre: float, factor: float) -> str:
        g = self._graph
        return g.clip(g("Mul", g("Sub", value, centre), factor), self._limit)

    def _one_hot(self, register: _core.RegisterLayout, level: str) -> str:
        levels = np.arange(register.levels, dtype=np.float32)
        return self._graph.cast(self._graph("Equal", level, levels))
